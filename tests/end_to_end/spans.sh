# shellcheck shell=bash
# Spans, from probes and from a program's own log. tests/unit/spans.c has the exact cases.

span() { figure ".spans[] | select(.name == \"$1\") | $2" "${@:3}"; }

# For Requests.hs, serving 10 of each.
spans_are_counted() {
    equal spans "$(figure '[.spans[] | "\(.name) \(.count) \(.unfinished)"] | sort | join(", ")' "$@")" '/compute 10 0, /store 10 0, disk 10 0'
    holds 'ms of the middle sleep' "$(span disk '.p50 / 1e6' "$@")" 'x >= 20'
    equal 'in order' "$(span /compute '.p50 <= .p99 and .p99 == .max' "$@")" true
}

spans_select_their_own_thread() {
    holds "crunch in /compute" "$(share 'Main.crunch' --span /compute "$@")" 'x > 90'
    equal "the other's work in /compute" "$(share 'Main.build' --span /compute "$@")" 0
    equal "the other's work in /store" "$(share 'Main.crunch' --span /store "$@")" 0
    local longest
    longest=$(span /compute .max "$@")
    equal 'the slowest' "$(span /compute .count --slower-than "${longest}ns" "$@")" 1
    holds 'its share of the samples' "$(figure .samples --span /compute --slower-than "${longest}ns" "$@")" \
        "x > 0 && x < 0.7 * $(figure .samples --span /compute "$@")"
}

each_spans_from_the_programs_own_log() {
    named_program formats/Requests -threaded
    shared_file
    record -e cpu,wall@999 -- "${RUN[@]}" 10 +RTS -l "-ol$INSIDE"
    mv "$OUTSIDE" own.eventlog
    spans_are_counted own.eventlog
    spans_are_counted --eventlog own.eventlog
    spans_select_their_own_thread --eventlog own.eventlog
    holds 'percent of the sleep that is waiting' \
        "$(span disk '100 * ((.parts["waiting: delay"] // 0) + (.parts.runnable // 0) + (.parts.collecting // 0)) / .total' --eventlog own.eventlog)" 'x > 70'
    holds 'ms of /store that is collecting' "$(span /store '.parts.collecting / 1e6' --eventlog own.eventlog)" 'x > 0'
    equal 'the parts add up' "$(figure '[.spans[] | (.parts | add) == .total] | all' --eventlog own.eventlog)" true
    refuses 1 "there is no span '/nope'; choose one of '/" report --eventlog own.eventlog --span /nope
    refuses 1 'no span took' report --eventlog own.eventlog --slower-than 1h
    refuses 1 'has no spans' report --span /compute
    ghc-spy export --eventlog own.eventlog -o whole.eventlog
    equal 'spans, exported' "$(figure '.spans | tojson' whole.eventlog)" "$(figure '.spans | tojson' --eventlog own.eventlog)"
}

test_spans_from_probes() {
    needs_bpf
    named_program formats/Requests -threaded
    record --markers -- "$BINARY" 10 +RTS -l -olown.eventlog
    spans_are_counted
    spans_select_their_own_thread
    spans_are_counted --eventlog own.eventlog
    within_percent 'the sleeps, by probes' "$(span disk .total)" "$(span disk .total own.eventlog)" 5
    ghc-spy events ghc-spy.eventlog --match '(START|STOP) 1 disk' >out
    contains out '^ *[0-9.]+ms .* START 1 disk \(thread [0-9]+'
    holds 'ms from START to STOP' "$(awk 'NR == 1 { print $1 + 0 }' out)" 'x >= 20'
}

test_spans_added_while_recording() {
    named_program formats/Requests -threaded
    record --eventlog own.eventlog -- "$BINARY" 10 +RTS -l -olown.eventlog
    spans_are_counted
    spans_select_their_own_thread
}

test_spans_have_no_limit() {
    program formats/ManySpans -threaded
    local count sizes=()
    for count in 300000 1500000; do
        "$BINARY" $count +RTS -N2 -l -olown.eventlog
        python3 -c 'import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=open("report.json", "w"), check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' ghc-spy report --json own.eventlog >peak
        equal spans "$(jq -r '[.spans[] | "\(.name) \(.count) \(.unfinished)"] | join(", ")' report.json)" "step $count 0"
        sizes+=("$(<peak)")
    done
    [[ ${SANITIZED:-} ]] || holds 'MB more for five times as many' $(((sizes[1] - sizes[0]) / 1000)) 'x < 10'
}
