# shellcheck shell=bash
# Where one symptom has several causes, the finding is that of the true one. findings.sh has the helpers.

causes() { program report/Causes -threaded "$@"; }

# cures ID PATTERN 'RECORD OPTIONS' 'ARGUMENTS' 'REMEDY' PERCENT [FIGURE]: the finding comes first, and
# the remedy removes it and leaves under that much of the cost.
cures() {
    with_and_without "$3" "$4" "$5"
    finds "$1" "$2" ill
    equal 'the first finding' "$(figure '.findings[0].id' ill)" "$1"
    does_not_find "$1" cured
    cost_falls "$6" "${7:-}"
}

# Stripped, since the runtime's functions must then be told by their code.
each_cause_of_collecting() {
    causes
    cures forced-gc 'collections that Main.trainStep asks for' '-F 999' 'force 100' cured 50
    equal 'other findings' "$(finding_ids ill)" '(forced-gc)'
    causes stripped
    cures mutable-objects 'remembered set.* above all MUT_ARR_PTRS' '-F 999' 'cells 3000' cured 50
    equal 'other findings' "$(finding_ids ill)" '(mutable-objects)'
    cures stable-pointers 'freeStablePtr' '-F 999' 'callbacks 4000' cured 50
}

test_cause_of_long_pauses() {
    needs_bpf
    causes
    ENDS_WITH=143 cures large-live-heap 'all [0-9.]+ MB of live data.* --nonmoving-gc' '-e cpu,gc' 'history 9000000' '+RTS --nonmoving-gc' 50 .pauses.max
}

# The option is right too, but saves less.
test_cause_in_own_code_comes_before_an_option() {
    causes
    cures hot-function '^Main.validate takes [0-9]+% of the CPU time' '-F 999' 'serve 40' cured 75
    equal 'all findings' "$(finding_ids ill)" '(hot-function small-nursery)'
    equal 'findings after the remedy' "$(finding_ids cured)" '(small-nursery)'
}

each_cause_in_the_runtime() {
    causes stripped
    cures bound-thread 'The main thread is bound.* runInUnboundThread' '-F 999' 'ask 60000' cured 25
    cures safe-calls 'safe foreign calls, above all those of ~?Main' '-F 999' 'clamp 10000000' cured 50
    cures large-transaction 'readTVarIO' '-F 999' 'tally 20000' cured 25
}

each_cause_of_threads_that_stand_still() {
    program report/Causes
    ghc-spy record -e wall -o ill -- "${RUN[@]}" tick 10000 >ticks.ill
    finds blocking-call 'a foreign call of Main.(runTool|system) stopped every thread.* -threaded' ill
    ghc-spy record -e wall -o asleep -- "${RUN[@]}" tick 60000000 >/dev/null
    equal 'findings if the other thread is not due' "$(finding_ids asleep)" '()'
    causes
    ghc-spy record -e wall -o cured -- "${RUN[@]}" tick 10000 >ticks.cured
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    holds 'ticks after the remedy' "$(<ticks.cured)" "x > 5 * $(<ticks.ill) + 5"
    cures blocking-call 'an unsafe foreign call of Main.* Make that foreign import safe' '-e wall' 'poll 2' cured 25 \
        '[.functions[] | select(.name == "[off CPU]") | .total] | add // 0'
    start "${RUN[@]}" spin 0
    ghc-spy record -d 2.5 -o spin -p "$PID"
    contains <(ghc-spy report spin) 'has run without allocating'
}

# leak_of NAME PATTERN [FINDING]
leak_of() {
    mkdir "$1" && cd "$1" || return
    with_and_without '-e heap --heap-interval 150ms' "$1 2.5" cured
    finds "${3:-heap-growth}" "$2" ill
    lacks ill.finding 'Force each'
    [[ $1 == entries ]] || lacks ill.finding 'drop old'
    equal "findings in $1 after the remedy" "$(finding_ids cured)" '()'
    cost_falls 25 '.heap[0].live_bytes.last'
}

# They are paced, and so can run side by side.
side_by_side() {
    local jobs=() job
    while (($#)); do
        (leak_of "$1" "$2" "$3") &
        jobs+=("$!")
        shift 3
    done
    for job in "${jobs[@]}"; do wait "$job"; done
}

each_cause_of_a_leak_has_its_own_remedy() {
    causes
    side_by_side call-stack 'thunk Main.nextSlot.* HasCallStack' '' \
        stack 'is STACK, held by thread in .* its own \(\*>\)' ''
    side_by_side caf 'held by CAF Main.tickets.* top-level value' '' \
        stable 'held by \[stable pointers\].* freeStablePtr' ''
    side_by_side channel 'A channel keeps what has not been read' '' \
        handles 'Those are Handles' ''
    side_by_side entries 'IntMap.* drop old entries.* -e live' '' \
        ping 'Most wait in Main.keepAlive. With them, live data has grown' thread-leak
    equal 'findings of threads that hold data' "$(finding_ids ping/ill)" '(thread-leak)'
}

test_cause_is_none_where_threads_come_and_go() {
    causes
    ghc-spy record -e wall,heap --heap-interval 200ms -o naps -- "${RUN[@]}" nap 3.5
    holds threads "$(figure '.heap[0].threads.last' naps)" 'x > 1000'
    equal findings "$(finding_ids naps)" '()'
}

full_cause_of_a_call_stack_in_unoptimised_code() {
    causes -O0
    leak_of call-stack HasCallStack
}

test_cause_of_a_leak_that_cannot_be_followed() {
    causes
    ghc-spy record -e heap --heap-interval 150ms -o ill -- "${RUN[@]}" entries 2 +RTS --nonmoving-gc
    finds heap-growth 'MUT_VAR > .*Data.IntMap.* record -e alloc ' ill
}

test_cause_of_growth_that_starts_late_or_ends_early() {
    needs_bpf
    causes
    exits 137 ghc-spy record -o plain -- "${RUN[@]}" late 3 &
    local plain=$!
    ghc-spy record -e heap --heap-interval 200ms -o ill -- "${RUN[@]}" late 3 || true
    wait "$plain"
    finds heap-growth 'grows steadily, by [34][0-9.]+ MB a second.* held by .*MUT_VAR' ill
    finds heap-growth 'grows steadily, by [2-5][0-9.]+ MB a second' plain
    contains ill.txt '^causes \(pid [0-9]+\) was killed by SIGKILL at [0-9.]+ s\.$'
    lacks ill.txt 'Nothing in it grows'
    equal 'findings up to before its end' "$(finding_ids plain --to -0.1)" '(heap-growth)'
    equal ending "$(figure '.processes[0].ended | [.status, .signal, .out_of_memory] | tostring' ill)" '[null,9,false]'
    exits 251 ghc-spy record -o full -- "${RUN[@]}" spike 3000000 +RTS -M20m
    contains <(ghc-spy report full) 'exited with status 251 \(heap exhausted\)'
    "${RUN[@]}" lazy-sum 1.5 +RTS -hT -i0 -l -olown.eventlog
    finds heap-growth 'grew steadily.* before it was used up' own.eventlog
    equal 'the last census in JSON' "$(figure '.heap[0].live_bytes.last == .total' own.eventlog)" true
    ghc-spy record --sampler ptrace -o asleep -- "${RUN[@]}" tick 60000000 >/dev/null
    holds 'seconds until a sleeper ended' "$(figure '[.processes[].ended.time] | max / 1e9' asleep)" 'x > 0.6'
}

test_cause_of_memory_outside_the_heap() {
    causes
    ghc-spy record -e heap --heap-interval 200ms -o kept -- "${RUN[@]}" gallery 2.2 &
    local kept=$!
    cures pending-finalizers 'hold about [0-9.]+ MB.* finalizeForeignPtr' '-e heap --heap-interval 200ms' 'images 2.2' cured 25 \
        '.heap[0].latest.foreign_bytes'
    equal 'other findings' "$(finding_ids ill)" '(pending-finalizers)'
    wait "$kept"
    finds foreign-memory 'objects with finalizers are kept alive' kept
}

test_cause_of_memory_that_was_given_back() {
    needs_root
    causes
    start_until_ready "${RUN[@]}" spike 1500000
    ghc-spy record -e heap -d 0.3 -o ill -p "$PID"
    finds lazy-free 'Run it with \+RTS --disable-delayed-os-memory-return' ill
    within_percent 'given back' "$(figure '.heap[0].latest.given_back_bytes' ill)" \
        "$(awk '/^LazyFree/ { print $2 * 1024 }' "/proc/$PID/smaps_rollup")" 5
    contains <(ghc-spy heap -p "$PID") 'is resident but was given back'
    start_until_ready "${RUN[@]}" spike 1500000 +RTS --disable-delayed-os-memory-return
    ghc-spy record -e heap -d 0.3 -o cured -p "$PID"
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 25 '.heap[0].latest.resident_bytes'
}

test_cause_of_descriptors_that_pile_up() {
    needs_bpf
    causes
    start "${RUN[@]}" files 20
    ghc-spy record -o plain -d 1.5 -p "$PID" &
    local plain=$!
    cures descriptor-leak 'Most are of the file /etc/passwd. Main.readLoad opened 8[0-9]%' '-e descriptors --probe-budget 100' \
        'files 1.5' cured 25
    wait "$plain"
    finds descriptor-leak "'ghc-spy record -e descriptors -p $PID' shows who" plain
    holds 'open for the one that closes them' "$(figure '[.functions[] | select(.name == "Main.readPage") | .total] | add // 0' ill)" 'x <= 1'
    near 'percent that are pipes' "$(share openPipe ill --focus Main)" 16.7 2
}

# The kernel's log is the independent witness of why it died.
vm_cause_of_a_death_by_memory_limit() {
    causes
    local group=/sys/fs/cgroup/limited
    echo +memory >/sys/fs/cgroup/cgroup.subtree_control
    mkdir "$group"
    echo 70M >"$group/memory.max"
    # shellcheck disable=SC2016
    local inside=(bash -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" "${RUN[@]}")
    exits 137 ghc-spy record -o ill -- "${inside[@]}" gallery 200
    contains "$group/memory.events" '^oom_kill 1'
    finds memory-limit 'may use 73.4 MB of memory.* the kernel killed it' ill
    equal 'the first finding' "$(figure '.findings[0].id' ill)" memory-limit
    equal ending "$(figure '.processes[] | select(.name == "causes") | .ended | [.signal, .out_of_memory] | tostring' ill)" '[9,true]'
    echo 1200M >"$group/memory.max"
    start "${inside[@]}" gallery 200
    eventually grep -q causes "/proc/$PID/comm"
    ghc-spy record -d 3 -o near -p "$PID"
    finds memory-limit 'it will reach the limit in about .* The finding foreign-memory says' near
    kill -KILL "$PID" && { wait "$PID" || true; }
    start "${inside[@]}" images 200 cured
    eventually grep -q causes "/proc/$PID/comm"
    ghc-spy record -d 3 -o cured -p "$PID"
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    holds 'MB in use after the remedy' "$(($(<"$group/memory.current") >> 20))" 'x < 35'
}
