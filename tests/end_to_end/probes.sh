# shellcheck shell=bash
# Exceptions, calls and pauses, and the budget that they share with markers.

# counted PATTERN [SELECTION...]: the total weight of the folded stacks that match.
counted() {
    folded "${@:2}" | PATTERN=$1 awk '{ value = $NF; sub(/ [0-9]+$/, "") }
        $0 ~ ENVIRON["PATTERN"] { matched += value } END { print matched + 0 }'
}

# A slow machine must not turn known numbers into lower bounds.
record_exactly() { ghc-spy record --probe-budget 100 "$@"; }

# thrown FUNCTION TYPE COUNT
thrown() { equal "$2 under $1" "$(counted "(Main.|under )$1.*;.throws: $2.\$" --symbols "$TWIN")" "$3"; }

exceptions_are_counted() {
    exits 1 record_exactly -e exceptions --no-archive-search -- "${RUN[@]}" fatal
    thrown 'viaError.*;Main.checked' ErrorCall 110
    thrown viaThrow Broken 120
    thrown viaThrowIO Refused 130
    thrown viaBracket Refused 40
    thrown viaDictionary Holding 50
    thrown viaOpen IOException 60
    thrown viaDivision ArithException 70
    thrown viaSTM Aborted 30
    thrown viaTimeout Timeout 20
    thrown viaDeadlock BlockedIndefinitelyOnMVar 1
    equal 'timeouts with their thrower' "$(counted 'imeout.*;.thrown to a thread.;.*viaTimeout' --symbols "$TWIN")" 20
    equal 'uncaught' "$(counted ';.uncaught.;.throws: (Escaped|ErrorCall).$')" 6
    equal 'uncaught in all' "$(counted uncaught)" 6
    # Without -threaded, `timeout` starts a thread, and kills it if it has not finished.
    equal 'all of them' "$(($(counted .) - $(counted 'viaTimeout.*throws: AsyncException' --symbols "$TWIN")))" 637
    contains err 'was ended by an uncaught exception \(ErrorCall\), thrown at:'
    lacks ghc-spy.eventlog 'the secret'
}

each_exceptions_are_counted_with_their_types() {
    needs_bpf
    program probes/Throws -threaded stripped
    exceptions_are_counted
}

full_each_exceptions_are_counted_in_other_builds() {
    needs_bpf
    program probes/Throws stripped
    exceptions_are_counted
    program probes/Throws -threaded -with-rtsopts=-N2 stripped
    exceptions_are_counted
}

full_exceptions_are_counted_however_linked() {
    needs_bpf
    local linker
    for linker in lld mold; do
        program probes/Throws -threaded "-optl-fuse-ld=$linker"
        exceptions_are_counted
    done
    program probes/Throws -dynamic stripped
    exceptions_are_counted
}

test_exceptions_can_be_chosen_and_the_fatal_one_is_printed() {
    needs_bpf
    program probes/Throws -threaded
    exits 1 record_exactly -e exceptions:IOError+broken+Nonsense,exceptions:-Refused-Broken -- "${RUN[@]}" fatal
    contains err '^ghc-spy: +Main.lastWords'
    contains err 'no exception of the type Nonsense was thrown; .* Refused'
    equal 'chosen' "$(counted .)" 180
    equal 'not excluded' "$(counted . -e exceptions:-Refused-Broken)" 347
    equal 'the table' "$(figure '.exceptions[0] | "\(.type) \(.thrown) \(.uncaught)"' -e exceptions:-Refused-Broken)" 'ErrorCall 111 1'
}

each_exception_is_called_fatal_only_if_it_was() {
    needs_bpf
    program probes/Throws -threaded
    exits 0 record_exactly -e exceptions:Escaped -- "${RUN[@]}" bound
    equal 'in threads of forkIO and forkOS' "$(counted uncaught)" 6
    lacks err 'was ended by'
    exits 1 record_exactly -e exceptions -- "${RUN[@]}" stuck
    contains err 'was ended by an uncaught exception \(BlockedIndefinitelyOnMVar\)'
    contains err 'by the runtime'
}

test_exceptions_over_the_budget_do_not_hide_that_the_fatal_one_is_missed() {
    needs_bpf
    program probes/Throws -threaded
    exits 1 record --probe-budget 0.01 -e exceptions -- "${RUN[@]}" storm
    contains err 'ended while the probe was off|was ended by an uncaught exception \(ErrorCall'
}

calls_are_counted() {
    record_exactly -e calls:Main.visit,calls:Main.descend,calls:Main.countDown,calls:getppid "$@" -- "${RUN[@]}"
    # GHC 8.10 lifts each caller's loop out, into a private function.
    local lifted=''
    at_least 9.0 || lifted='[)]'
    equal 'from often' "$(counted "often$lifted;Main.visit$")" 3000
    equal 'from seldom' "$(counted "seldom$lifted;Main.relay;Main.visit$")" 1000
    equal 'though heap checks fail' "$(counted .)" 4000
    equal 'though stack checks fail' "$(counted . -e calls:Main.descend)" 500
    equal 'tail calls of itself' "$(counted . -e calls:Main.countDown)" 700
    equal 'of C' "$(counted "askParent$lifted;getppid$" -e calls:getppid)" 250
}

each_calls_are_counted_and_split_between_callers() {
    needs_bpf
    program probes/Entries -threaded stripped
    calls_are_counted --symbols "$TWIN"
}

full_each_calls_are_counted_without_threads() {
    needs_bpf
    program probes/Entries stripped
    calls_are_counted --symbols "$TWIN"
}

test_calls_of_a_private_function_take_its_label() {
    needs_bpf
    program probes/Entries -threaded stripped
    record_exactly -e calls:getppid -- "${RUN[@]}"
    local label
    label=$(folded | sed -E 's/.*;([^;]*);getppid.*/\1/')
    record_exactly -e "calls:$label" -- "${RUN[@]}"
    equal "calls of $label" "$(counted .)" 250
}

test_probes_say_what_they_need() {
    needs_bpf
    program probes/Entries -threaded
    refuses 1 "no function 'Main.inlined': it is inlined" record -e calls:Main.inlined -- "${RUN[@]}"
    refuses 1 "nearest names are 'Main.visit'" record -e calls:Main.vist -- "${RUN[@]}"
    refuses 1 'was stripped and needs --symbols' record --no-archive-search -e calls:Main.visit -- "$BINARY-stripped"
    # shellcheck disable=SC2016 # GHC's name for the worker
    exits 0 record_exactly -e 'calls:Main.$wvisit,calls:Main.mix' -- "${RUN[@]}"
    equal 'calls of the worker' "$(counted .)" 4000
    contains err 'Main.mix was never entered; .*NOINLINE'
    refuses 1 'need the BPF sampler, and root' record -e exceptions --sampler ptrace -- "${RUN[@]}"
}

test_a_probe_over_its_budget_gives_a_lower_bound() {
    needs_bpf
    program probes/Entries -threaded
    exits 0 record -e calls:Main.visit -- "${RUN[@]}" lists 100000000
    contains err 'armed only part of the time and misses some'
    equal 'calls that were made up' "$(figure '.total - .samples')" 0
    holds 'percent of the time' "$(figure .armed_percent)" 'x > 0 && x < 50'
    near 'from often' "$(share Main.often)" 75 10
    ghc-spy report >out
    contains out 'at least [0-9,]+ calls of Main.visit'
    contains out 'armed only [0-9.]+% of the time'
}

each_exception_that_is_passed_on_counts_once() {
    needs_bpf
    program probes/Rethrows -threaded
    record_exactly -e exceptions -- "${RUN[@]}"
    equal 'each type' "$(figure '[.exceptions[].thrown] | @text')" '[100,100,100,100]'
}

test_calls_of_a_runtime_function_in_pandoc() {
    needs_bpf
    markdown 100 >input.md
    exits 0 record_exactly -e calls:gcStableNameTable -- pandoc input.md -o /dev/null -t html
    lacks err 'GLib|assertion'
    equal 'one for each collection' "$(figure .total)" "$(figure '.runtime.collections | add')"
}

test_markers_keep_the_budget() {
    needs_bpf
    program probes/Entries -threaded
    exits 0 record --markers -- "${RUN[@]}" markers 5000000
    contains err 'probe for traceEvent .* armed only part of the time'
    holds markers "$(ghc-spy events ghc-spy.eventlog | grep -c tick)" 'x > 100 && x < 1000000'
}

code_of() { dd if="/proc/$PID/mem" bs=1 skip=$((0x$1)) count=256 status=none | md5sum; }
code_is() { [[ $(code_of "$1") == "$2" ]]; }
code_is_not() { ! code_is "$@"; }

test_no_breakpoint_outlives_a_kill() {
    needs_bpf
    program probes/Entries -threaded
    start_until_ready "${RUN[@]}" forever
    local address original
    address=$(nm "$BINARY" | awk '$3 == "Main_zdwvisit_info" { print $1 }')
    original=$(code_of "$address")
    ghc-spy record --probe-budget 100 -e calls:Main.visit -p "$PID" &
    STARTED+=($!)
    eventually code_is_not "$address" "$original"
    kill -KILL $!
    eventually code_is "$address" "$original"
}

# The kernel must step through every instruction of `mix`, which it does in a page of its own.
test_samples_in_the_trampoline_have_their_function() {
    needs_bpf
    program probes/Entries -threaded
    record --probe-budget 100 -e cpu,calls:Main.mix -- "${RUN[@]}" hot 20000
    holds 'in mix' "$(share 'Main.hot;Main.mix')" 'x > 50'
    equal 'in unknown code' "$(counted 'unknown code')" 0
}

pauses_agree_with_the_log() {
    shared_file
    record_exactly -e gc --no-archive-search -- "${RUN[@]}" +RTS -l "-ol$INSIDE"
    mv "$OUTSIDE" own.eventlog
    # shellcheck disable=SC2094 # the first is a command's name
    ghc-spy events own.eventlog >events
    local generation
    for generation in 0 1; do
        equal "collections of generation $generation" \
            "$(figure ".pauses.generations[] | select(.generation == $generation) | .count")" \
            "$(grep -c "GC of generation $generation" events)"
    done
    within_percent 'their sum' "$(figure .pauses.collecting)" \
        "$(awk '/starting GC/ { sum -= $2 } /finished GC/ { sum += $2 } END { printf "%.0f", sum }' events)" 5
}

each_pauses_agree_with_the_programs_log() {
    needs_bpf
    program probes/Pauses -threaded stripped
    pauses_agree_with_the_log
}

full_each_pauses_agree_without_threads() {
    needs_bpf
    program probes/Pauses stripped
    pauses_agree_with_the_log
}

# culprit_is HOW CULPRIT
culprit_is() {
    start_until_ready "${RUN[@]}" "$1" +RTS -N2
    record -e gc --symbols "$TWIN" -d "$(stretched 1.5)" -p "$PID"
    kill -KILL "$PID"
    local culprit
    culprit=$(figure '.pauses.culprits[0] | "\(.function) \(.call)"')
    # GHC 8.10 lifts the body out, into a private function.
    at_least 9.0 || culprit=$(sed -E 's/ \(private [0-9a-f]+, under (\w+)\)/.\1/' <<<"$culprit")
    equal "the culprit of $1" "$culprit" "$2"
    holds 'the longest pause, in ms' "$(figure '.pauses.max / 1e6')" 'x > 50'
}

each_stalled_collections_name_their_culprit() {
    needs_bpf
    program probes/Pauses -threaded stripped
    culprit_is loop 'Main.grind null'
    culprit_is call 'Main.doze usleep'
}

# This wait starts before the probes are placed, and never ends.
test_a_stall_shows_with_or_without_probes() {
    needs_bpf
    program probes/Pauses -threaded stripped
    culprit_is never 'Main.doze usleep'
    start_until_ready "${RUN[@]}" loop +RTS -N2
    record -d 1.5 -p "$PID"
    equal 'the finding' "$(figure '.findings[] | select(.id == "gc-stall") | .id')" gc-stall
    does_not_find parallel-gc ghc-spy.eventlog
}

# Linux 6.1 has only the older way to place probes, and a stricter verifier.
vm_probes_count_exactly_and_keep_the_budget() {
    program probes/Throws -threaded stripped
    exceptions_are_counted
    program probes/Entries -threaded
    # Emulated hits are so dear that the budget allows only one window, so that one must count,
    # although the loop hits the breakpoint while it is still being placed.
    start "${RUN[@]}" lists 2000000000
    exits 0 record -e calls:Main.visit,gc -p "$PID" -d 3
    contains err 'armed only part of the time'
    holds calls "$(counted .)" 'x > 0'
    holds 'percent of the time' "$(figure .armed_percent)" 'x < 50'
    holds collections "$(figure .pauses.count)" 'x > 0'
}
