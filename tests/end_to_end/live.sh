# shellcheck shell=bash
# -e live and -e live:NAME. heap/Makers.hs prints the bytes that it has kept.

# follows EVENT MODE SECONDS [RTS OPTION]...: sets KEPT. The program starts its work after the probes are in place.
follows() {
    rm -f go ghc-spy.eventlog && mkfifo go
    : >target.out
    start "${RUN[@]}" "${@:2:2}" +RTS "${@:4}" >>target.out <>go
    eventually grep -q ready target.out
    (eventually test -s ghc-spy.eventlog && sleep 0.3 && echo >go) &
    ghc-spy record -e "$1" -p "$PID" 2>err || die "$(cat err)"
    KEPT=$(awk '$1 == "kept" { print $2 }' target.out)
}

# live_bytes PATTERN [SELECTION...]
live_bytes() { folded --symbols "$TWIN" "${@:2}" 2>/dev/null | PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { print sum + 0 }'; }

# SECONDS RTS_OPTIONS...: long enough for 2,500 live samples, with which 10% is five standard errors.
leaking_path_is_told_from_the_tidy_one() {
    follows live@4999,alloc paths "$@"
    holds "with $*, what the tidy path allocates, in percent" "$(share Main.tidy -e alloc --symbols "$TWIN")" 'x > 65'
    lacks <(figure '.warnings[], "none"') 'live sample'
    within_percent "with $*, the leak" "$(live_bytes 'Main.leaking;Main.entries')" "$KEPT" 10
    holds "with $*, the tidy path, in percent" "$(share Main.tidy --symbols "$TWIN")" 'x < 1'
}

each_live_bytes_go_to_the_path_that_leaks() {
    needs_bpf
    named_program heap/Makers stripped -threaded
    leaking_path_is_told_from_the_tidy_one 5 -N1
}

rare_leak_is_found() {
    follows live:Main.Entry rare 1 "$@"
    holds 'the leak, in percent of allocation' "$(figure "100 * $KEPT / .runtime.allocated_bytes")" 'x < 0.0025'
    equal "with $*, the bytes of a rare leak" "$(live_bytes 'Main.leaking;Main.entries') $(figure .total)" "$KEPT $KEPT"
}

each_live_objects_of_one_kind_are_counted() {
    needs_bpf
    named_program heap/Makers stripped -threaded
    rare_leak_is_found -N1
    # The thunk's name is the one that a census gives it.
    start_until_ready "${RUN[@]}" thunks 100 </dev/null
    sleep 0.3
    local thunk
    thunk=$(ghc-spy heap -p "$PID" --json | jq -r '[.census[] | select(.name | startswith("thunk"))][0].name')
    kill "$PID"
    follows "live:$thunk" thunks 0.5
    equal "the bytes of $thunk" "$(live_bytes Main.postpone)" "$KEPT"
}

full_each_live_in_other_ways() {
    needs_bpf
    named_program heap/Makers stripped -threaded
    local option
    for option in -N2 -G3 -A32m; do
        leaking_path_is_told_from_the_tidy_one 15 $option
        rare_leak_is_found $option
    done
    rare_leak_is_found -G1
    follows live@4999 buffers 2
    within_percent 'large buffers that are kept' "$(live_bytes Main.keepBuffer)" "$KEPT" 25
    holds 'those that are dropped, in percent' "$(share Main.dropBuffer --symbols "$TWIN")" 'x < 1'
    named_program heap/Makers stripped
    leaking_path_is_told_from_the_tidy_one 5 -A1m
    rare_leak_is_found -A1m
    named_program heap/Makers -dynamic
    rare_leak_is_found -A1m
    has_profiling_libraries || return 0
    named_program heap/Makers -prof
    follows live:Main.Entry rare 1
    equal 'profiled, the bytes of a rare leak' "$(figure .total)" "$KEPT"
}

test_live_says_what_it_cannot_know() {
    needs_bpf
    named_program heap/Makers stripped -threaded
    follows live paths 0.5
    contains <(ghc-spy report) 'This rests on (only )?[0-9]+ live sample'
    follows live:Main.Entry rare 0.3 -c
    contains err 'cannot follow the objects of process [0-9]+ any longer, since the collector compacts'
    contains <(ghc-spy report) 'There is no census of process [0-9]+ after .*, since the collector compacts'
    follows live:Main.Entry rare 0.3 --nonmoving-gc
    contains err 'any longer, since the non-moving collector'
    holds 'the bytes of any census before that' "$(figure .total)" "x < $KEPT / 10"
    follows live:Main.Entry paths 0.5
    contains <(ghc-spy report) '^At least .* still alive of Main.Entry'
    start_until_ready "${RUN[@]}" rare 100 </dev/null
    ghc-spy record -e live:Main.Entry -d 0.3 -p "$PID" 2>err
    contains err '0 censuses .*, since no major collection was followed'
    refuses 1 "no objects called 'entry'; the nearest names are 'Main.Entry'" record -e live:entry -p "$PID"
    refuses 1 "no objects called 'thunk Main.nothing'" record -e 'live:thunk Main.nothing' -p "$PID"
    refuses 2 'the runtime builds it' record -e live:ARR_WORDS -p "$PID"
    refuses 2 'follows chosen programs' record -e live --cgroup /nowhere
}

# With more survivors than the table holds, fewer are followed, and each counts for more.
test_live_objects_past_the_limit_are_estimated() {
    needs_bpf
    named_program heap/Makers stripped -threaded
    ghc-spy record -e live:Main.Entry --probe-budget 100 -- "${RUN[@]}" paths 1 </dev/null >target.out
    KEPT=$(awk '$1 == "kept" { print $2 }' target.out)
    holds 'objects kept' "$((KEPT / 24))" 'x > 20000'
    within_percent 'their bytes' "$(figure .total)" "$KEPT" 10
    contains <(ghc-spy report) 'These bytes are estimates: .* only one in [0-9]+ could be followed'
}

# Objects cannot be followed before the runtime is found, which a program that starts at once outruns.
test_live_objects_that_are_missed_at_the_start_make_a_lower_bound() {
    needs_bpf
    named_program heap/Makers stripped -threaded
    ghc-spy record -e live:Main.Entry -- "${RUN[@]}" rare 0.5 </dev/null >target.out
    KEPT=$(awk '$1 == "kept" { print $2 }' target.out)
    equal 'exact, or else a lower bound' "$(figure ".total == $KEPT or (.estimated and .total < $KEPT)")" true
}

# Until something has been promoted, a major collection looks like a minor one.
test_live_census_at_a_programs_first_collection() {
    needs_bpf
    named_program heap/Makers stripped -threaded
    follows live:Main.Entry once 0 -A64m -I0
    equal 'the bytes kept' "$(figure .total)" "$KEPT"
    lacks <(ghc-spy report) estimates
}

full_live_in_pandoc() {
    needs_bpf
    markdown 2500 >in.md
    local convert=(pandoc -t json in.md in.md -o out.json)
    refuses 1 'too many to probe' record -e live:GHC.Types.: -- "${convert[@]}"
    ghc-spy record -e live:Data.Set.Internal.Bin,live:Text.Pandoc.Definition.Header,live@999 -- "${convert[@]}"
    holds 'the set of identifiers' "$(figure .total --at peak)" 'x > 10000'
    holds 'of it without a whole stack' "$(share 'broken|not kept' --at peak)" 'x < 1'
}
