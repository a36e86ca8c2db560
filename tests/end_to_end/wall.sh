# shellcheck shell=bash
# -e wall.

each_wall_clock_split() {
    local runtime
    for runtime in -threaded ''; do
        named_program Scenarios $runtime
        ghc-spy record -e wall -F 499 -- "${RUN[@]}" latency 2 >truth
        near waiting "$(share 'Timing.waits;.*\[waiting: delay\]$' --focus 'Timing.(waits|works)')" "$(<truth)" 5
    done
}

each_wall_clock_sees_the_collector() {
    local runtime
    for runtime in -threaded ''; do
        named_program Scenarios $runtime
        ghc-spy record -e wall -F 999 -- "${RUN[@]}" collect 2 +RTS -t --machine-readable 2>stats
        near "[GC] $runtime" "$(share '^\[GC\]' --focus '^\[GC\]|Allocation.collect|Budget')" \
            "$(awk "BEGIN { print 100 * $(rts_figure GC_wall_seconds) / $(rts_figure total_wall_seconds) }")" 8
    done
}

# Two threads are always busy. With -qg, one OS thread collects for both; without, each has its own.
# Only GarbageCollect counts, since the other thread runs on until that starts.
each_wall_clock_counts_the_threads_that_a_collection_holds_up() {
    families
    local options threads
    while read -r threads options; do
        # shellcheck disable=SC2086 # several options
        start_until_ready "${RUN[@]}" serve 3000 +RTS -G1 $options
        ghc-spy record -e wall,cpu -F 999 -d 1s -p "$PID"
        kill "$PID"
        within_percent "time in the collector with $options" "$(figure .split.gc -e wall --focus ^GarbageCollect)" \
            "$((threads * $(figure .split.gc -e cpu --focus ^GarbageCollect)))" 10
    done <<<$'2 -N3 -qg\n1 -N2'
}

each_wall_clock_gives_a_held_up_thread_its_time_once() {
    program probes/Pauses -threaded
    local how collector
    # In newer runtimes a parallel collector with no work sleeps, and gives its thread no samples.
    local -A least=([-qg]=5.75 [-qg0]=5)
    for how in loop force; do
        for collector in -qg -qg0; do
            start_until_ready "${RUN[@]}" $how +RTS -N2 $collector
            # The collector's time is by CPU samples, once for each thread. A second of them errs by 0.07.
            ghc-spy record -e wall -F 499 -d 3s -p "$PID"
            kill "$PID"
            holds "threads, with $how and $collector" "$(figure '.total / .duration')" "x <= 6.25 && x >= ${least[$collector]}"
        done
    done
}

test_wall_clock_sees_one_thread_beside_a_throng() {
    named_program Scenarios -threaded
    start_until_ready "${RUN[@]}" throng 20000
    ghc-spy record -e wall -d 1s -p "$PID"
    near 'the one' "$(figure '.total / .duration' --focus onDelay)" 1 0.05
    within_percent 'the others' "$(figure '.total / .duration' --focus onMVar)" 20000 3
}

# running_agrees_with_cpu: for a recording of both.
running_agrees_with_cpu() {
    within_percent 'running time' "$(figure '.total - .split.waiting' -e wall)" "$(figure .total -e cpu)" 10
}

test_wall_clock_of_a_program_that_shares_its_cpu() {
    needs_bpf
    named_program Scenarios -threaded
    for _ in 1 2; do start taskset -c "$(first_cpu)" sh -c 'while :; do :; done'; done
    ghc-spy record -e wall,cpu -F 499 -- taskset -c "$(first_cpu)" "${RUN[@]}" collect 1
    running_agrees_with_cpu
    within_percent 'running and runnable' "$(figure '.total - ([.functions[] | select(.name | test("^.waiting")) | .total] | add)' -n 1000)" "$(figure .duration)" 15
    holds 'runnable, in percent of running' "$(figure '100 * (.functions[] | select(.name == "[runnable]") | .total) / (.total - .split.waiting)' -n 1000)" 'x > 50'
}

each_wall_clock_under_the_nonmoving_collector() {
    program workloads/Sleepers -threaded
    start_until_ready "${RUN[@]}" 300000 +RTS -xn
    ghc-spy record -e wall -d 2 -p "$PID"
    within_percent 'a hundred threads' "$(figure '.functions[] | select(.name == "[waiting: MVar]") | .total')" "$(figure '100 * .duration')" 5
    holds 'the most of any one thread, in percent' "$(figure '100 * ([.threads[] | select(.id) | .total] | max) / .duration')" 'x <= 110'
    for _ in 1 2 3 4 5; do equal 'in a dump' "$(ghc-spy dump -p "$PID" --json | jq '[.threads[] | select(.state == "mvar")] | length')" 100; done
}

states_in_dump() { ghc-spy dump -p "$PID" --json "$@" | jq -c '[("mvar", "delay", "unknown") as $state | [.threads[] | select(.state == $state)] | length]'; }

test_delays_are_never_called_waits_for_an_mvar() {
    program workloads/Sleepers -threaded stripped
    start_until_ready "${RUN[@]}" 1000
    equal 'with names' "$(states_in_dump --symbols "$TWIN")" '[100,10,0]'
    equal 'in a census' "$(ghc-spy heap -p "$PID" --json --symbols "$TWIN" | jq -c '.threads | [.mvar, .delay]')" '[100,10]'
    equal 'without names' "$(XDG_CACHE_HOME=$PWD states_in_dump --no-archive-search | jq -c '[.[0], .[1] + .[2]]')" '[100,10]'
}

vm_throttling_is_called_that() {
    families
    local group=/sys/fs/cgroup/limited
    echo '+cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control
    mkdir -p $group/below
    echo '20000 100000' >$group/cpu.max
    start_until_ready "${RUN[@]}" serve 3000 +RTS -N2
    echo "$PID" >$group/below/cgroup.procs
    echo 2000000000 >$group/memory.max
    ghc-spy record -e wall,cpu,gc -F 99 -d 15 -p "$PID"
    # An emulated kernel spends much of the quota on threads that hold no capability.
    within_percent 'time in Haskell and the collector' "$(figure '.split | .haskell + .gc' -e wall)" "$(figure '.split | .haskell + .gc' -e cpu)" 10
    holds 'throttled, in percent of running' "$(figure '100 * (.functions[] | select(.name == "[throttled]") | .total) / (.total - .split.waiting)' -n 1000)" 'x > 200'
    equal limits "$(figure '.settings | [.cpu_quota_percent, (.memory_limit_bytes / 1e6 | round)] | @text')" '[20,2000]'
    finds cpu-throttled 'may use 20(\.0)? ms of CPU time in each 100 ms.*-N1' ghc-spy.eventlog
    does_not_find gc-stall ghc-spy.eventlog
    lacks ghc-spy.eventlog.txt 'unsafe call|does not allocate'
    echo '400000 100000' >$group/cpu.max
    ghc-spy record -e wall -F 99 -d 2 -o cured -p "$PID"
    does_not_find cpu-throttled cured
    holds 'percent throttled after the remedy' "$(share '\[throttled\]$' cured)" 'x < 2'
}
