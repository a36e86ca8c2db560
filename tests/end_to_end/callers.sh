# shellcheck shell=bash
# Callers that are inferred from continuations. The programs in tests/programs/callers give each
# sample its true function, as the id of its thread: see tests/programs/Truth.hs.

# These were written without knowledge of the rule, and are not for tuning it.
HELD_OUT=(tagless carriers lens servant)
HELD_OUT_CONTROLS=(control-callbacks control-undo)

styled() { program "callers/$1/Main" truth.c "${@:2}"; }

# record_for SECONDS OPTIONS...: the programs would run for far longer.
record_for() {
    start "${RUN[@]}" 100000 >/dev/null
    eventually test "/proc/$PID/exe" -ef "$BINARY"
    ghc-spy record -F "$((RATE < 999 ? RATE : 999))" -d "$(stretched "$1")" -p "$PID" "${@:2}"
    kill "$PID"
}

# judge [SELECTION...]: sets RIGHT, the percentage of the program's samples that have the true
# function, and WRONG, that of those with an inferred caller which is another of the three.
judge() {
    read -r RIGHT WRONG < <(ghc-spy export -f folded --per-thread --symbols "$TWIN" "$@" | awk -F ';' '
        BEGIN { truth["thread 101"] = "Heavy"; truth["thread 102"] = "Medium"; truth["thread 103"] = "Light" }
        $1 ~ /^thread 10[0-3]$/ && !/\[GC\]|_\[k\]/ {
            weight = $NF; sub(/.* /, "", weight); sub(/ [0-9]+$/, ""); is_right = is_wrong = 0
            for (i = 2; i <= NF; i++) {
                module = $i; sub(/[. _].*/, "", module)
                if (module == truth[$1]) is_right = 1
                else if (module ~ /^(Heavy|Medium|Light)$/ && $i ~ /_\[i\]$/) is_wrong = 1
            }
            all += weight; right += is_right * weight; wrong += is_wrong * weight
        }
        END { printf "%.1f %.1f\n", 100 * right / all, 100 * wrong / all }')
}

# is_judged WHAT LEAST_RIGHT MOST_WRONG [SELECTION...]
is_judged() {
    judge "${@:4}"
    holds "$1, percent right" "$RIGHT" "x >= $2"
    holds "$1, percent wrong" "$WRONG" "x <= $3"
}

# The control's driver ends each round by applying the chain, whose links then call one another as
# continuations do. That takes 0.5 to 1.5% of the time, by the CPU, and is a limit in
# docs/lazy-code.md. While the chain is only held, no link is a caller.
holds_functions_as_data() {
    is_judged "$1, while they are held" "$2" 0.5 --thread 101 --thread 102 --thread 103
    is_judged "$1, with their calls" "$2" 3
}

each_callers_are_inferred() {
    styled parser stripped
    record_for 1
    is_judged 'a grammar' 70 3
    # Under emulation each program takes a quarter of a minute, and one shows that the kernel's part works.
    [[ -z ${IN_VM:-} ]] || return 0
    styled stack
    record_for 1
    is_judged 'a transformer stack' 85 3
    styled control-rules stripped
    record_for 1
    holds_functions_as_data 'functions as data' 95
    styled control-handler
    record_for 0.5
    is_judged 'a handler that is held for a tail call' 90 1
}

test_callers_of_every_event_and_sampler() {
    styled stack
    record_for 0.7 --sampler ptrace
    is_judged ptrace 85 3
    needs_bpf
    record_for 1 -e wall,alloc
    is_judged wall 85 3 -e wall
    is_judged alloc 85 3 -e alloc
    record_for 0.3 --no-inferred
    lacks <(folded) '_\[i\]'
    contains <(folded) '(Heavy.receive|Medium.recount);stg_(ap|PAP)_'
}

each_callers_of_waits_and_exceptions() {
    program callers/waits/Main -threaded
    start_until_ready "${RUN[@]}" 10
    ghc-spy dump -p "$PID" >dump.txt
    contains dump.txt '^    Steps.fetchOrder \[inferred\]'
    equal 'threads under fetchOrder' "$(ghc-spy dump -p "$PID" --json |
        jq '[.threads[] | select(.inferred[.stack | index("Steps.fetchOrder") // 1000])] | length')" 10
    lacks <(ghc-spy dump -p "$PID" --no-inferred) 'fetchOrder|inferred'
    needs_bpf
    ghc-spy record -e wall,exceptions -d 0.5 -p "$PID"
    holds 'waits under fetchOrder' "$(share 'Steps.fetchOrder_\[i\].*waiting: MVar' -e wall --focus 'waiting: MVar')" 'x > 99'
    holds 'throws under checkOrder' "$(share 'Steps.checkOrder_\[i\].*throws: ErrorCall' -e exceptions)" 'x > 99'
    lacks <(folded -e exceptions) fetchOrder
}

test_a_dump_infers_callers_for_part_of_a_crowd() {
    program callers/waits/Main
    start_until_ready "${RUN[@]}" 1500
    ghc-spy dump -p "$PID" >dump.txt
    contains dump.txt '^1,000 threads .*MVar'
    contains dump.txt 'no callers were inferred for 500 threads'
    lacks <(ghc-spy dump -p "$PID" --no-inferred) 'inferred'
}

test_inferred_callers_in_every_view() {
    styled stack
    record_for 1 -o all.eventlog
    local heavy='.functions[] | select(.name == "Heavy.receive")' truth total plain
    truth=$(figure '100 * (.threads[] | select(.id == 101) | .total) / .total' all.eventlog)
    total=$(figure "$heavy | .total" all.eventlog)
    plain=$(figure "$heavy | .total" all.eventlog --no-inferred)
    holds "its total, of a true $truth" "$(figure "100 * $total / .total" all.eventlog)" "x <= $truth && x > $truth - 6"
    equal 'the inferred part' "$(figure "$heavy | .inferred" all.eventlog)" $((total - plain))
    equal 'rows of that name' "$(figure "[$heavy] | length" all.eventlog)" 1
    equal 'under --only' "$(figure "$heavy | .self" all.eventlog --only Heavy)" "$total"
    ghc-spy report --full all.eventlog >report.txt
    contains report.txt '≥[0-9.]+% .* Heavy.receive$'
    contains report.txt 'Heavy.receive \[inferred\]'
    contains <(ghc-spy report all.eventlog --hide Main --callers Common.move) '≥.* Heavy.receive'
    lacks <(ghc-spy report all.eventlog --no-inferred) '≥|inferred\]'
    ghc-spy export all.eventlog --no-inferred -o plain.eventlog
    lacks <(folded plain.eventlog) '_\[i\]'
    equal 'the growth in diff' "$(ghc-spy diff plain.eventlog all.eventlog --json --per run |
        jq '.changes[] | select(.name == "Heavy.receive") | .total.after > 2 * .total.before')" true
    ghc-spy export all.eventlog -o again.eventlog
    equal 'after an export' "$(figure "$heavy | .inferred" again.eventlog)" $((total - plain))
    for format in folded speedscope perf-script; do
        contains <(ghc-spy export all.eventlog -f $format -o -) 'Heavy.receive_\[i\]'
    done
    contains <(ghc-spy export all.eventlog -f svg -o -) 'Heavy.receive \(inferred\): at least'
    ghc-spy export all.eventlog -o all.pb.gz
    contains <(pprof -raw all.pb.gz) 'Heavy.receive .*\(Heavy.receive_\[i\]\)'
    equal "pprof's rows" "$(pprof -top all.pb.gz | grep -c 'Heavy.receive')" 1
    ghc-spy export all.eventlog -o inferred.html
    page_checks inferred
}

each_finding_unspecialised_code() {
    styled stack
    record_for 1 -o ill
    finds unspecialised '^(Common.move|Heavy.receive) takes .* INLINABLE in (Common|Heavy),' ill
    styled stack stripped
    record_for 1 -o stripped
    finds unspecialised 'unknown calls .* INLINABLE' stripped
    styled stack -DSPECIALISED
    record_for 1 -o cured
    does_not_find unspecialised cured
    holds 'percent left in unknown calls' "$(share ';stg_(ap_|PAP)[^;]*$' cured)" "x < $(share ';stg_(ap_|PAP)[^;]*$' ill) / 2"
}

# The figures of docs/lazy-code.md. For the programs that the rule was tuned on, only the wrong share has a bound.
full_each_callers_in_many_styles() {
    local name build shares libraries=(libghc-{lens,servant-server,pipes,prettyprinter}-dev)
    if [[ $ROOT ]]; then debian_root "${ROOT##*/}" "${ROOT##*/}" "${libraries[@]}"; else install_packages "${libraries[@]}"; fi
    for build in '' stripped; do
        shares=()
        for name in "${HELD_OUT[@]}" "${HELD_OUT_CONTROLS[@]}"; do
            styled "$name" ${build:+"$build"}
            record_for 2
            judge
            echo "measured $name $build, percent right: $RIGHT"
            holds "$name $build, percent wrong" "$WRONG" "x <= $([[ $name == control-* ]] && echo 1 || echo 3)"
            [[ $name == control-* ]] || shares+=("$RIGHT")
        done
        holds "the lower median $build" "$(printf '%s\n' "${shares[@]}" | sort -n | sed -n 2p)" 'x >= 70'
    done
    for name in parser stack freer pipes pretty control-{rules,handler,builder}; do
        styled "$name"
        record_for 2
        judge
        echo "measured $name: $RIGHT right, $WRONG wrong"
        holds "$name, percent wrong" "$WRONG" 'x <= 5'
    done
}

full_callers_in_other_ways_of_building() {
    local flags
    for flags in -dynamic -prof -O0 -O2 -threaded; do
        styled stack $flags
        record_for 1
        is_judged $flags 70 3
        # Unoptimised, even `return` in IO is an unknown call, so a chain of functions that is returned
        # looks just like one of continuations. docs/lazy-code.md has that limit.
        styled "$([[ $flags == -O0 ]] && echo control-handler || echo control-rules)" $flags
        record_for 1
        if [[ $flags == -O0 ]]; then is_judged 'a handler with -O0' 90 1; else holds_functions_as_data "functions as data with $flags" 90; fi
    done
}
