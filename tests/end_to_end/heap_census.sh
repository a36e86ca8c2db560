# shellcheck shell=bash
# The census of the heap against the program's own, at the same instant.

is_stopped_by_signal() {
    local state
    state=$(ps -o stat= -p "$1") || die "process $1 has ended"
    [[ $state == T* ]]
}

# zoo_at_census RTS_OPTIONS...: runs RUN until it stops itself at a census. Leaves that census in
# "own", as "BYTES LABEL" lines.
zoo_at_census() {
    local directory
    directory=$(mktemp -d "$ROOT/tmp/ghc-spy-test-XXXXXX")
    # The limit keeps a dump from holding the terabyte that the runtime reserves.
    start prlimit --as=4000000000 "${ENTER[@]}" env -C "${directory#"$ROOT"}" "${RUN[-1]}" +RTS -i0.01 "$@"
    eventually is_stopped_by_signal "$PID"
    # A dynamic program may have a constructor's table twice, and then lists its name twice.
    awk -F '\t' '/^BEGIN_SAMPLE/ { split("", bytes) } NF == 2 { bytes[$1] += $2 }
        END { for (label in bytes) print bytes[label], label }' "$directory"/*.hp | sort >own
    rm -r "$directory"
}

# census_is_own WHAT TABLE ARGUMENTS...: -hT counts pinned arrays in a way of its own, which the JSON
# gives beside the truth.
census_is_own() {
    ghc-spy heap --json "${@:3}" >heap.json
    equal "$1: doubts" "$(jq -c '[.unfollowed, .may_be_short]' heap.json)" '[0,false]'
    jq -r --arg table "$2" '(.as_hT[] | select(.name == "ARR_WORDS")) as $arrays |
        (.pinned_as_profiled_bytes - .pinned_live_bytes) as $pinned | .[$table][] |
        "\(.bytes + if [.bytes, .objects] == [$arrays.bytes, $arrays.objects] then $pinned else 0 end) \(.name)"' heap.json | sort >ours
    holds "$1: bands" "$(wc -l <own)" 'x > 30'
    diff own ours >&2 || die "$1: the census differs from the program's own"
    equal "$1: the retainers' sum" "$(jq '[.retainers[].own_bytes] | add' heap.json)" "$(jq .live_bytes heap.json)"
}

zoo() {
    local flags=(-package ghc-compact)
    at_least 9.2 && flags+=(-finfo-table-map -fdistinct-constructor-tables)
    program heap/Zoo stop_at_census.c stripped "${flags[@]}" "$@"
}

each_heap_census_equals_the_programs_own() {
    zoo -threaded
    zoo_at_census -hT
    census_is_own 'short pause' as_hT -p "$PID"
    local type
    for type in AP_STACK BLACKHOLE BLOCKING_QUEUE COMPACT_NFDATA PAP SMALL_MUT_ARR_PTRS THUNK_SELECTOR TREC_CHUNK WEAK Main.Stable Main.WeakValue; do
        contains own "[ :]$type"
    done
    equal threads "$(jq -c '.threads | [.stm, .blackhole, .throwto, .finished >= 30, .deadlocked]' heap.json)" '[20,2,1,true,null]'
    census_is_own 'full stop' as_hT -p "$PID" --full-stop --paths shortest
    gcore -o core "$PID" >/dev/null 2>&1
    census_is_own core as_hT --core "core.$PID"
    zoo_at_census -hT -N4
    census_is_own -N4 as_hT -p "$PID"
    zoo_at_census -hT -c
    census_is_own -c as_hT -p "$PID"
    at_least 9.2 || return 0
    zoo_at_census -hi
    census_is_own -hi as_hi -p "$PID"
    holds 'bytes of the type Tree' "$(jq '.by_type[] | select(.name == "Tree") | .bytes' heap.json)" 'x > 10000'
    holds 'bytes with a source position' "$(jq '[.by_source[] | select(.name | test("Zoo.hs:")) | .bytes] | add' heap.json)" 'x > 100000'
}

full_each_heap_census_in_other_ways() {
    local option
    zoo -threaded
    for option in -G1 -G3 -A64m; do
        zoo_at_census -hT "$option"
        census_is_own "$option" as_hT -p "$PID"
    done
    zoo
    zoo_at_census -hT
    census_is_own 'not threaded' as_hT -p "$PID"
    zoo -threaded -dynamic
    zoo_at_census -hT
    census_is_own dynamic as_hT -p "$PID"
}

full_each_heap_census_of_a_profiled_program() {
    has_profiling_libraries || skip "needs the compiler's profiling libraries"
    zoo -threaded -prof
    # Before 9.2, a profiled program counts its threads only if it is asked to.
    if at_least 9.2; then zoo_at_census -hT; else zoo_at_census -hT -xt; fi
    census_is_own profiled as_hT -p "$PID"
}

# marked_censuses_are_exact COUNT RTS_OPTIONS...
marked_censuses_are_exact() {
    start_until_ready "${RUN[@]}" +RTS --nonmoving-gc "${@:2}"
    for _ in $(seq "$1"); do
        ghc-spy heap -p "$PID" --json >heap.json
        equal "the census with ${*:2}" "$(jq -c '(.census | map({(.name): .objects}) | add) as $all |
            [.unfollowed, .may_be_short, $all["Main.Link", "Main.OfBlocked", "Main.OfBusy", "Main.OfWeak"],
             ($all["Main.Passing"] // 0) <= 10000, .threads.deadlocked]' heap.json)" '[0,false,500000,5000,3,20000,true,null]'
    done
}

each_heap_census_under_the_nonmoving_collector() {
    program heap/Marked stripped -threaded
    marked_censuses_are_exact 10 -N2
    contains heap.json 'the non-moving collector reuses old space'
    record -d 0.5 -p "$PID"
    holds 'the part of the time in which a mark runs' "$(figure '100 * ([.collector[] | select(.phase == "marking").total] | add) / .duration')" 'x > 10'
}

full_each_heap_census_under_the_nonmoving_collector_many_times() {
    program heap/Marked stripped -threaded
    marked_censuses_are_exact 100 -N1
    kill "$PID"
    program heap/Marked stripped
    marked_censuses_are_exact 30
}
