# shellcheck shell=bash
# The heap profiles that a program writes of itself.

# profiles_itself RTS_OPTIONS...: leaves own.eventlog, and own.hp from the same run.
profiles_itself() {
    local directory
    directory=$(mktemp -d "$ROOT/tmp/ghc-spy-test-XXXXXX")
    "${ENTER[@]}" env -C "${directory#"$ROOT"}" "${RUN[-1]}" +RTS -i0 -A64m -l "$@" >/dev/null
    mv "$directory"/*.eventlog own.eventlog
    mv "$directory"/*.hp own.hp
    [[ $* != *-p* ]] || mv "$directory"/*.prof own.prof
    rm -r "$directory"
}

# agrees_with_hp WHAT BAND: the pattern is for the name of the largest band at the peak.
agrees_with_hp() {
    awk -F '\t' '/^BEGIN_SAMPLE/ { sum = 0 } NF == 2 { sum += $2 } /^END_SAMPLE/ && sum { print sum }' own.hp >totals
    ghc-spy report own.eventlog -e heap --json >report.json
    equal "$1: censuses" "$(jq '.heap[0].censuses' report.json)" "$(wc -l <totals)"
    equal "$1: the last" "$(jq .total report.json)" "$(tail -n 1 totals)"
    contains <(jq -r '.warnings[]' report.json) "not the largest census.*'--at peak'"
    ghc-spy report own.eventlog --at peak --json >report.json
    equal "$1: the peak" "$(jq .total report.json)" "$(sort -n totals | tail -n 1)"
    equal "$1: warnings at the peak" "$(jq -c .warnings report.json)" '[]'
    contains <(jq -r '.functions[0].name' report.json) "$2"
}

each_programs_own_heap_profile_is_read() {
    local flags=()
    at_least 9.2 && flags=(-finfo-table-map -fdistinct-constructor-tables)
    program heap/Peak "${flags[@]}"
    profiles_itself -hT
    agrees_with_hp -hT '^THUNK'
    ghc-spy report own.eventlog --at ' Peak' >report.txt
    contains report.txt '^Heap of process [0-9]+: .* growing by'
    contains report.txt 'B +GHC.(Internal.)?Maybe.Just$'
    lacks report.txt 'held by|pause:|pointers not followed'
    ghc-spy export own.eventlog -o own.html
    contains own.html 'Maybe.Just'
    # The census that a log is cut in is not shown in part.
    head -c "$(($(grep -abo 'Maybe.Just' own.eventlog | sed -n '5s/:.*//p') + 20))" own.eventlog >cut.eventlog
    equal 'the last whole census' "$(figure .total cut.eventlog 2>/dev/null | grep -cxFf - totals)" 1
    refuses 1 'is a heap profile in the .hp format; add -l' report own.hp
    refuses 2 'give peak' report own.eventlog --at top
    at_least 9.2 || return 0
    profiles_itself -hi
    agrees_with_hp -hi '^thunk Main\.remember \(Peak.hs:11\)$'
    contains <(jq -r '.functions[].name' report.json) '^Just in Main'
}

test_a_profiled_programs_own_heap_profile_is_read() {
    program heap/Peak -prof -fprof-auto
    profiles_itself -hc -p
    agrees_with_hp -hc '^Main\.remember$'
    contains <(folded own.eventlog --at peak) '^Main\.main;.*Main\.remember [0-9]+$'
    equal events "$(figure '[.events[].name] | join(",")' own.eventlog)" cpu,heap
    refuses 1 'is a cost-centre report in the .prof format; run with \+RTS -p -l' report own.prof
    profiles_itself -hy
    agrees_with_hp -hy '^(Int|\*)$'
}
