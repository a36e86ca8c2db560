# shellcheck shell=bash
# -e alloc.

test_allocation_in_a_tiny_nursery() {
    needs_bpf
    named_program Scenarios
    ghc-spy record -e alloc -F 499 -- "${RUN[@]}" collect 1.5 +RTS -A16k
    holds 'with a stack' "$(share Allocation.collect)" 'x > 85'
}

# allocation_is_split SECONDS MARGIN RTS_FLAGS...
allocation_is_split() {
    ghc-spy record -e alloc -F 999 -- "${RUN[@]}" allocate "$1" +RTS -t --machine-readable "${@:3}" 2>stats
    near "allocatesMuch ${*:3}" "$(share allocatesMuch --symbols "$TWIN")" 75 "$2"
    near allocatesLittle "$(share allocatesLittle --symbols "$TWIN")" 25 "$2"
    within_percent bytes "$(folded | awk '{ sum += $NF } END { printf "%.0f", sum }')" "$(rts_figure allocated_bytes)" 1
    holds 'samples a second' "$(figure '.samples / .duration * 1e9')" 'x > 300 && x < 2000'
}

each_allocation_split() {
    needs_bpf
    named_program Scenarios -threaded stripped
    allocation_is_split 3 5
    allocation_is_split 3 5 -A64m -N2
    allocation_is_split 6 5 -A256k
}

each_allocation_of_large_and_pinned_objects() {
    needs_bpf
    named_program Scenarios -threaded
    ghc-spy record -e alloc -F 999 -- "${RUN[@]}" buffers 4
    near large "$(share largeBuffers)" 33 3
    near pinned "$(share pinnedBuffers)" 33.5 3
}

each_allocation_of_small_arrays() {
    needs_bpf
    named_program Scenarios -threaded
    ghc-spy record -e alloc -F 999 -- "${RUN[@]}" arrays 4
    near 'small arrays' "$(share smallArrays)" 50 3
}

each_allocation_of_arrays_that_are_never_written() {
    needs_bpf
    families
    # Only two of an array's 14 words can be hit, so it takes that much longer to get enough hits.
    ghc-spy record -e alloc -F $((RATE > 999 ? RATE : 999)) -- "${RUN[@]}" blanks 84000 +RTS -A8m
    near 'blank arrays' "$(share blanks)" 50 10
}

# The recording's figures, which are read apart from the profile, hold the runtime's own count.
test_allocation_in_a_short_stretch() {
    needs_bpf
    named_program Scenarios -threaded
    ghc-spy record -e alloc -F 999 -- "${RUN[@]}" buffers 2
    allocation-by-stretch ghc-spy.eventlog >stretches
    holds stretches "$(wc -l <stretches)" 'x > 10'
    holds 'the median error of 100 ms, in percent' "$(sort -n stretches | awk '{ all[NR] = $1 } END { print all[int(NR / 2)] }')" 'x < 3'
}

test_allocation_watched_twice_is_refused() {
    needs_bpf
    named_program Scenarios -threaded
    start "$BINARY" allocate 60
    local target=$PID
    start ghc-spy record -e alloc -p "$target" -o first.eventlog
    eventually has_samples first.eventlog
    refuses 1 "cannot watch process $target allocate.*watchpoints are in use" record -e alloc -p "$target" -d 30
}

has_samples() { (($(figure .samples "$1" 2>/dev/null || echo 0) > 0)); }

vm_rate_above_the_kernels_limit() {
    named_program Scenarios
    local limit=/proc/sys/kernel/perf_event_max_sample_rate usual
    usual=$(<$limit)
    echo 500 >$limit
    ghc-spy record -F 2999 -- "${RUN[@]}" allocate 3 +RTS -tstats --machine-readable 2>err || true
    echo "$usual" >$limit
    contains err 'sampling cpu at 250 Hz.*; raise the sysctl'
    # An emulated CPU that the host does not run for a while misses ticks, and yet the guest counts
    # that time as the program's. The report then has a row for the rest.
    holds 'percent of the CPU time' "$(figure ".total / 1e7 / $(rts_figure total_cpu_seconds)")" 'x > 75 && x < 115'
    equal 'the period' "$(figure '.period / 1e6 | round')" 4
}

vm_totals_are_read_at_exit() {
    named_program Scenarios -threaded
    ghc-spy record -- "${RUN[@]}" allocate 2 +RTS -t --machine-readable 2>stats
    equal allocated "$(figure .runtime.allocated_bytes)" "$(rts_figure allocated_bytes)"
}

# pandoc has code that allocates more than a block at once, which puts groups of blocks in its nursery.
full_three_events_of_pandoc_agree_with_single_runs() {
    needs_bpf
    markdown 4000 >input.md
    local event module=Text.Pandoc.Readers.Markdown
    ghc-spy record -F 999 -e cpu,alloc -e wall -o all.eventlog -- pandoc input.md -o /dev/null -t html +RTS -t --machine-readable 2>stats
    within_percent 'CPU time' "$(figure '.total / 1e9' -e cpu all.eventlog)" "$(rts_figure total_cpu_seconds)" 10
    within_percent bytes "$(figure .total -e alloc all.eventlog)" "$(rts_figure allocated_bytes)" 1
    holds 'bytes with a stack' "$(share '^stg_stop_thread|^\[truncated' -e alloc --raw all.eventlog)" 'x > 85'
    # In wall time, only the thread that does the work is compared, and only while it runs Haskell.
    for event in cpu alloc wall; do
        ghc-spy record -F 999 -e $event -o one.eventlog -- pandoc input.md -o /dev/null -t html
        near "$event in the reader" "$(share $module -e $event --focus '^~?Text.Pandoc' all.eventlog)" \
            "$(share $module --focus '^~?Text.Pandoc' one.eventlog)" 10
    done
}

# alloc holds its samples back for half a second, and the agent must not put them in the next file.
test_allocation_stays_in_its_interval() {
    needs_bpf
    named_program Scenarios -threaded
    start "$BINARY" allocate 60
    ghc-spy agent -p "$PID" -e alloc -F 499 --output-dir files --interval 1s -d 3.2s
    local file=(files/*.eventlog)
    holds 'percent of the bytes in its first 10 ms' \
        "$((100 * $(figure .total --to 10ms "${file[1]}") / $(figure .total "${file[1]}")))" 'x < 12'
}
