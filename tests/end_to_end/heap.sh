# shellcheck shell=bash
# ghc-spy heap and -e heap: leaks, the short pause, and refusals.

band() { jq --arg name "$1" "[.census[] | select(.name | test(\$name)) | .$2] | add" heap.json; }

# leak NAME: takes a census of RUN's leak, in heap.json and in the first 15 lines of heap.txt.
leak() {
    start_until_ready "${RUN[@]}" "$1" 20
    ghc-spy heap -p "$PID" --json >heap.json
    COLUMNS=100 ghc-spy heap -p "$PID" >screen.txt
    kill "$PID"
    holds "lines for $1" "$(wc -l <screen.txt)" 'x <= 35'
    head -n 15 screen.txt | tr -s '\n ' ' ' >heap.txt
    equal "$1: doubts" "$(jq -c '[.unfollowed, .may_be_short]' heap.json)" '[0,false]'
    # Up to 4 MiB of old data are copied in a full stop, which is as short.
    [[ $(jq .short_pause heap.json) == true ]] || contains heap.txt 'the heap is small'
}

each_heap_leads_to_planted_leaks() {
    named_program heap/Leaks -threaded
    leak map
    equal 'a short pause' "$(jq .short_pause heap.json)" true
    contains heap.txt 'Main.Visits > .*MUT_VAR > Data.Map.Internal.Bin x500 > thunk Main.remember[^ ]* x100,000'
    equal 'what the map alone holds' "$(jq '.retainers[] | select(.path[-1] == "Data.Map.Internal.Bin") | .objects > 199000' heap.json)" true
    leak accumulator
    contains heap.txt 'frame Main.* > Main.Totals.* thunk Main.tally'
    equal thunks "$(band '^thunk Main.tally' objects)" 200000
    leak slices
    contains heap.txt 'Slices of 3.20 kB keep 10.0 MB of buffers alive.*Main.Request x200 > .*ARR_WORDS x200'
    equal slices "$(jq -c '[.sliced_used_bytes, .sliced_buffer_bytes]' heap.json)" '[3200,10000000]'
    leak caf
    contains heap.txt 'CAF Main.squares > GHC.Types.: x100,000'
    leak threads
    contains heap.txt 'thread in Main.attend.* STACK x4,000'
    holds 'blocked threads' "$(jq .threads.mvar heap.json)" 'x >= 4000 && x <= 4001'
    leak recursion
    contains heap.txt "Stacks take 3.* MB, as in a deep recursion; 'ghc-spy dump'.*thread in Main.* > STACK"
}

test_heap_of_a_stripped_program_names_constructors() {
    named_program heap/Leaks -threaded stripped
    leak map
    contains heap.txt 'Main.Visits > .*MUT_VAR > Data.Map.Internal.Bin x500 > thunk .* x100,000'
    equal 'the map' "$(band '^Data.Map.Internal.Bin$' bytes)" 24000
    equal 'the tables' "$(jq '. as $all | [.census, .by_closure, .by_module, .by_package | map(.bytes) | add] | unique == [$all.live_bytes]' heap.json)" true
    within_percent 'the parts of memory' "$(jq '.live_bytes + .garbage_bytes + .nursery_bytes + .pinned_waste_bytes + .free_bytes + .foreign_bytes + .file_bytes' heap.json)" "$(jq .resident_bytes heap.json)" 1
}

test_heap_tells_waste_and_dead_threads_apart() {
    program heap/Waste -threaded
    start_until_ready "${RUN[@]}" +RTS -I0
    ghc-spy heap -p "$PID" --json >heap.json
    equal 'dead threads' "$(jq -c '.threads | [.deadlocked, .finished]' heap.json)" '[7,2000]'
    holds 'what the deadlocked hold' "$(jq .deadlocked_bytes heap.json)" 'x >= 7 * 400000 && x < 7 * 440000'
    holds 'blocks held for pinned data' "$(jq '.pinned_waste_bytes / .pinned_live_bytes' heap.json)" 'x > 10'
    holds 'memory from malloc' "$(jq .foreign_bytes heap.json)" 'x >= 30e6 && x < 34e6'
    ghc-spy heap -p "$PID" >heap.txt
    contains heap.txt '^Pinned data of .* holds .* of blocks'
    contains heap.txt '^7 deadlocked threads'
    contains heap.txt '^2,000 finished threads are still held'
    contains heap.txt 'deadlocked thread in Main'
    contains heap.txt '\[shared: GHC.STRef.STRef under CAF Main.*, and thread.*Main.Common'
    ghc-spy heap -p "$PID" --paths shortest >heap.txt
    lacks heap.txt '\[shared'
    contains heap.txt 'Main.Common'
}

each_heap_paths_name_fields_routes_and_the_contents_of_regions() {
    program heap/Paths stripped -package ghc-compact
    start_until_ready "${RUN[@]}"
    local paths
    for paths in shortest dominators; do
        ghc-spy heap -p "$PID" --paths $paths --json -o heap.eventlog >heap.json
        equal "the maps by field, with $paths" "$(jq -c '[.retainers[] | select(.path[-2:] == ["Main.Shop", "Data.IntMap.Internal.Bin"]) |
            [.fields[-1], .own_objects]]' heap.json)" '[[2,29999],[3,9999]]'
        equal "the region, with $paths" "$(jq -c '[.retainers[] | select(.path[-2:] == ["COMPACT_NFDATA", "Main.Entry"]) |
            .own_objects, .own_bytes]' heap.json)" '[50000,1200000]'
    done
    equal 'entries in the census' "$(band '^Main.Entry$' objects)" 50000
    equal 'the tables' "$(jq '. as $all | [.census, .as_hT, .as_hi, [.retainers[] | {bytes: .own_bytes}] | map(.bytes) | add] | unique == [$all.live_bytes]' heap.json)" true
    lacks <(jq -r '.as_hT[].name' heap.json) Entry
    contains <(folded heap.eventlog) ';Main.Shop;\[field 3\];Data.IntMap.Internal.Bin [0-9]+$'
    ghc-spy heap -p "$PID" -n 20 >heap.txt
    contains heap.txt '\[field 2\] > Data.IntMap.Internal.Bin x29,999'
    contains heap.txt '\[shared: Main.Cache, and Main.Session\] > Main.Article'
    contains heap.txt '\[shared: Main.Cache under .*, and Main.Session under .*\] > Main.Draft'
}

test_heap_is_kept_as_a_recording_or_a_page() {
    named_program heap/Leaks -threaded
    start_until_ready "${RUN[@]}" map 20
    ghc-spy heap -p "$PID" --json -o heap.html >heap.json
    contains heap.html '<html'
    equal 'the total' "$(figure .total heap.eventlog)" "$(jq .live_bytes heap.json)"
    refuses 1 'no code addresses' report heap.eventlog --symbols "$TWIN"
    folded heap.eventlog >folded.txt
    contains folded.txt ';Main.Visits;.*;Data.Map.Internal.Bin;thunk Main.remember[^ ;]* 3200000$'
    ghc-spy heap -p "$PID" --paths none -o - | ghc-spy export -f folded - >folded.txt
    contains folded.txt '^Data.Map.Internal.Bin 24000$'
}

has_censuses() { sleep 0.5 && [[ $(figure ".heap[0].censuses >= $1" -e heap 2>/dev/null) == true ]]; }

test_heap_over_time_says_what_grows() {
    named_program heap/Leaks -threaded
    start "${RUN[@]}" map 100000
    start ghc-spy record -p "$PID" -e cpu,heap --heap-interval 100ms 2>err
    eventually has_censuses 6
    kill -TERM "$PID"
    wait "$PID"
    ghc-spy report -e heap --json >report.json
    equal 'the fastest band' "$(jq -r '.heap[0].bands[0] | [.bytes.is_growing, (.name, .holder | test("thunk Main.remember")),
        (.holder | test("Main.Visits > .*Bin"))] | unique | @text' report.json)" '[true]'
    equal 'the last census' "$(jq .total report.json)" "$(jq '.heap[0].latest.live_bytes' report.json)"
    contains err "^ghc-spy: $(jq '.heap[0].censuses' report.json) censuses of the heap taken in"
    holds 'the resident size at the first census, in percent of the last' \
        "$((100 * $(figure '.heap[0].latest.resident_bytes' -e heap --at 0) / $(jq '.heap[0].latest.resident_bytes' report.json)))" 'x < 100'
    equal 'lost samples' "$(figure .lost -e cpu)" 0
    ghc-spy report -e heap >report.txt
    contains report.txt 'held by thread .*Main.Visits'
    # `ghc_events heap` fails unless the log is as eventlog2html needs it.
    ghc-spy export --heap-profile hi -o tables.eventlog
    ghc_events heap ghc-spy.eventlog >bands.txt
    equal 'censuses for eventlog2html' "$(wc -l <bands.txt)" "$(jq '.heap[0].censuses' report.json)"
    equal 'the last of them' "$(tail -n 1 bands.txt)" "HeapProfBreakdownClosureType $(jq .total report.json)"
    equal 'by info table' "$(ghc_events heap tables.eventlog)" "$(sed s/ClosureType/InfoTable/ bands.txt)"
}

test_heap_finding_tells_two_leaks_apart() {
    named_program heap/Leaks -threaded
    start "${RUN[@]}" both 100000
    start ghc-spy record -p "$PID" -e heap --heap-interval 200ms
    eventually has_censuses 6
    kill -TERM "$PID"
    wait "$PID"
    ghc-spy report >report.txt
    contains report.txt 'growth is ARR_WORDS, held by .*Main.Request .* growth is thunk Main.remember[^ ]*, held by .*MUT_VAR'
    contains report.txt 'For ARR_WORDS: Small slices .*ByteString.copy.* For the thunks: .* never evaluated'
}

# The first search for pandoc's names lasts far longer than these censuses.
full_heap_censuses_go_on_while_names_are_found() {
    install_packages pandoc
    mkfifo input
    start sh -c 'exec pandoc <>input'
    XDG_CACHE_HOME=$PWD/cache ghc-spy record -p "$PID" -e heap --heap-interval 200ms -d 5
    holds censuses "$(figure '.heap[0].censuses')" 'x >= 3'
}

with_free_memory() {
    echo "MemAvailable: $1 kB" >meminfo
    unshare --mount sh -c 'mount --bind meminfo /proc/meminfo && exec "$@"' - "${@:2}"
}

test_heap_refuses_clearly() {
    named_program heap/Leaks -threaded
    refuses 2 'needs one program' heap
    refuses 2 "did you mean '-p 123'" heap 123
    refuses 2 "did you mean '--core core.123'" heap core.123
    start_until_ready "${RUN[@]}" accumulator 150
    refuses 1 'max-pause' heap -p "$PID" --full-stop --max-pause 1ms
    refuses 1 'missing/heap.eventlog' heap -p "$PID" -o missing/heap.eventlog
    [[ $(ps -o stat= -p "$PID") == [RS]* ]] || die 'the program was left stopped'
}

test_heap_keeps_within_the_memory_that_is_free() {
    needs_root
    named_program heap/Leaks -threaded
    start_until_ready "${RUN[@]}" accumulator 150 +RTS -I0.01
    ghc-spy heap -p "$PID" --json >heap.json
    local live kilobytes=20000
    live=$(jq .live_bytes heap.json)
    exits 1 with_free_memory "$kilobytes" ghc-spy heap -p "$PID"
    contains err 'needs .* MB, and this machine has only .* to spare; give ghc-spy more memory'
    # The first that is enough for the copy is too little for the graph.
    while ! with_free_memory $((kilobytes += 5000)) ghc-spy heap -p "$PID" --json >heap.json 2>err; do contains err 'to spare'; done
    while [[ $(jq .may_be_short heap.json) == true ]]; do
        with_free_memory $((kilobytes += 3000)) ghc-spy heap -p "$PID" --json >heap.json 2>err
    done
    contains err 'no room to find who holds the heap'
    equal 'the census alone' "$(jq -c '[.live_bytes, .retainers]' heap.json)" "[$live,[]]"
}

# short_pauses_agree WHAT: for the ten in twins.txt.
short_pauses_agree() {
    echo "measured $1, error in percent: $(cut -d ' ' -f 1 twins.txt | sort -g | xargs)"
    holds "$1, exact censuses" "$(awk '$1 == 0' twins.txt | wc -l)" 'x == 10'
    holds "$1, the least that was live" "$(cut -d ' ' -f 2 twins.txt | sort -n | head -n 1)" 'x > 3e6'
}

each_heap_short_pause_agrees_with_a_full_stop() {
    program heap/Busy -threaded stripped
    start_until_ready "${RUN[@]}" +RTS -N2 -qg -F8
    heap-twins "$PID" 10 >twins.txt
    short_pauses_agree 'a busy program'
}

# With -F under 1, every collection is a major one.
test_heap_of_a_program_that_always_collects_everything() {
    program heap/Busy -threaded stripped
    start_until_ready "${RUN[@]}" +RTS -F0.5
    ghc-spy heap -p "$PID" --json >heap.json
    equal doubts "$(jq -c '[.unfollowed, .may_be_short]' heap.json)" '[0,false]'
    holds 'live bytes' "$(jq .live_bytes heap.json)" 'x > 3 * 20000 * (48 + 16 + 24)'
    refuses 1 'max-pause' heap -p "$PID" --max-pause 1ms
}

# Near its limit, a program spends nearly all of its time collecting.
test_heap_of_a_program_that_collects_without_a_break() {
    program workloads/Sleepers -threaded
    start_until_ready "${RUN[@]}" 300000 +RTS -G1 -A16k -F0.01
    equal 'the map' "$(ghc-spy heap -p "$PID" --json --paths none | jq '.census[] | select(.name == "Data.Map.Internal.Bin") | .objects >= 300000')" true
}

test_heap_without_a_census_gives_no_size() {
    ghc-spy record -e heap -- true 2>err || true
    ghc-spy report >out
    contains out 'No census of the heap'
    lacks out '0 B live'
}

has_grown() { (($(ps -o rss= -p "$PID") > $1)); }

# These programs end by themselves, so they are run as often as it takes.
twins_of() {
    : >twins.txt
    while (($(wc -l <twins.txt) < 10)); do
        "$1"
        start "${RUN[@]}"
        eventually has_grown 150000
        missing=$((10 - $(wc -l <twins.txt)))
        heap-twins "$PID" "$missing" >>twins.txt || continue
        kill "$PID" || true
    done
}

pandoc_of_a_long_text() {
    markdown 4000 >long.md
    RUN=(pandoc long.md -t html -o /dev/null)
}

agda_of_the_rationals() { agda_command Data/Rational/Properties; }

full_heap_short_pause_of_pandoc() {
    install_packages pandoc
    twins_of pandoc_of_a_long_text
    short_pauses_agree pandoc
}

full_heap_short_pause_of_agda() {
    twins_of agda_of_the_rationals
    short_pauses_agree Agda
}

# Both runs print the same sums, as far as the shorter gets.
snapshots_change_nothing() {
    program heap/Busy -threaded stripped
    start_until_ready "${RUN[@]}" +RTS -N2 -qg -F8
    for _ in $(seq "$1"); do ghc-spy heap -p "$PID" --json --paths none | jq -c '[.may_be_short, .live_bytes]'; done >censuses.json
    kill "$PID"
    head -n -1 target.out >disturbed.txt
    "${RUN[@]}" 2>/dev/null | head -n "$(wc -l <disturbed.txt)" >undisturbed.txt || true
    holds 'lines of output' "$(wc -l <disturbed.txt)" 'x > 2'
    cmp disturbed.txt undisturbed.txt
    equal censuses "$(wc -l <censuses.json)" "$1"
    holds 'censuses that may be short' "$(grep -c true censuses.json || true)" 'x == 0'
    # Three maps of 20,000 entries are always alive, in a register if nowhere else.
    holds 'the smallest census' "$(jq -s 'map(select(.[0] | not)[1]) | min' censuses.json)" 'x > 3 * 20000 * (48 + 16 + 24)'
}

test_heap_snapshots_change_nothing() { snapshots_change_nothing 10; }
full_heap_thousand_snapshots_change_nothing() { snapshots_change_nothing 1000; }
