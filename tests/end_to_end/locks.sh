# shellcheck shell=bash
# Locks, transactions and leaked threads, in dumps and in wall profiles.

# locked MODE [SIZE]: starts Locks.hs, after ending the one before.
locked() {
    stop_locked
    named_program process/Locks -threaded
    start_until_ready "${RUN[@]}" "$@" +RTS -N2 -I0
}
stop_locked() { [[ -z ${PID:-} ]] || kill -KILL "$PID" 2>/dev/null || true; }
dump_both() { ghc-spy dump -p "$PID" --json >dump.json && COLUMNS=200 ghc-spy dump -p "$PID" >dump.txt; }
wall_for() { ghc-spy record -e wall -F 199 -d "$1" -p "$PID" && ghc-spy report --json | jq .locks >locks.json; }
in_dump() { jq -r "$1" dump.json; }
in_locks() { jq -r "$1" locks.json; }

each_lock_convoy() {
    locked convoy
    wall_for 1
    equal convoy "$(in_locks '.contended[0] | [.kind, .convoy, .threads] | @text')" '["mvar",true,8]'
    holds 'mean queue' "$(in_locks '.contended[0].mean_queue')" 'x > 6 && x <= 8'
    equal 'where they wait' "$(in_locks '.contended[0].waiter.stack | any(startswith("Main.deposit"))')" true
    equal 'what the holder does' "$(in_locks '.contended[0].holder.function')" Main.settle
    COLUMNS=200 ghc-spy report >report.txt
    contains report.txt 'held by +Main.settle'
}

test_lock_convoys_of_other_kinds() {
    local mode
    for mode in busy-convoy by-hand; do
        locked $mode
        wall_for 1
        equal "$mode" "$(in_locks '.contended[0].convoy')" true
    done
}

# The lock passes on many times during one listing, and its holder often waits for a CPU.
test_lock_convoy_on_a_busy_machine() {
    start sh -c 'while :; do :; done'
    PID=
    locked busy-convoy
    for _ in 1 2 3; do
        wall_for 1
        equal convoy "$(in_locks '.contended[0].convoy')" true
    done
}

test_lock_of_an_idle_pool_is_no_convoy() {
    locked pools
    wall_for 1
    holds queues "$(in_locks '[.contended[] | select(.mean_queue > 4)] | length')" 'x >= 1'
    equal ailments "$(in_locks 'any(.contended[]; .convoy) or .threads.leak')" false
}

each_lock_holders_in_a_dump() {
    locked deadlock
    dump_both
    contains dump.txt '^Deadlock: thread [0-9]+ \(Main.forward\) waits for thread [0-9]+ \(Main.backward\), which waits for'
    equal deadlocks "$(in_dump '.deadlocks | map(length) | @text')" '[2]'
    equal managers "$(in_dump '[.threads[] | select(.idle_manager)] | length')" 3
    lacks dump.txt 'in a foreign call'
    locked black-hole
    dump_both
    equal 'black hole' "$(in_dump '.locks | map([.kind, .waiters]) | @text')" '[["blackhole",5]]'
    # shellcheck disable=SC2016 # a variable of jq's
    equal owner "$(in_dump '.locks[0].holder as $id | .threads[] | select(.id == $id) | .state')" delay
    equal deadlocks "$(in_dump '.deadlocks | length')" 0
    wall_for 0.3
    equal 'in a profile' "$(in_locks '.contended[0] | [.kind, .longest_queue, .holder != null, .convoy] | @text')" '["blackhole",5,true,false]'
}

each_lock_transactions_are_named() {
    # A doomed transaction runs to the end of its time slice. That is long here, so that it does
    # not matter how soon the writer gets a CPU.
    locked stm 1 +RTS -C0.2 -RTS
    dump_both
    equal waiters "$(in_dump '[.threads[] | select(.state == "stm" and .stack[0] == "Main.awaitTurn")] | length')" 20
    contains dump.txt 'TVar 0x[0-9a-f]+: 20 waiters, in Main.awaitTurn'
    # So long a transaction is slow to read, and the threads are listed only about five times a second.
    wall_for 3
    equal TVar "$(in_locks '.contended[0] | [.kind, .longest_queue, .waiter.function] | @text')" '["tvar",20,"Main.awaitTurn"]'
    equal restarts "$(in_locks '.transactions[0] | [(.place.function | test("tally")), .starved] | @text')" '[true,true]'
    locked stm 0
    wall_for 0.5
    equal 'with no writer' "$(in_locks '.transactions | [length > 0, (map(.doomed_time) | add)] | @text')" '[true,0]'
}

test_lock_dump_of_many_threads_is_short() {
    locked crowd 40000
    ghc-spy dump -p "$PID" --max-pause 1m --json >dump.json
    COLUMNS=80 ghc-spy dump -p "$PID" --max-pause 1m >dump.txt
    holds lines "$(wc -l <dump.txt)" 'x <= 48'
    contains dump.txt '^40,000 threads waiting on an MVar each'
    contains dump.txt '^40,0.. finished threads are still in memory'
    near 'finished threads' "$(in_dump .finished_threads)" 40005 5
}

test_lock_thread_leak() {
    locked leak
    wall_for 3
    equal leak "$(in_locks .threads.leak)" true
}

full_each_lock_dump_of_deep_stacks_is_bounded() {
    locked deep 2000
    command time -f %M -o peak ghc-spy dump -p "$PID" --max-pause 1m --json >dump.json
    holds 'peak MB' "$(($(<peak) / 1024))" 'x < 300'
    equal threads "$(in_dump '[.threads[] | select(any(.stack[]; test("descend")))] | length')" 2000
}

each_lock_pending_collection() {
    locked unsafe 600000000
    eventually eval 'dump_both; jq -e .pending_collection dump.json'
    contains dump.txt 'collection is pending, .* It is in Main.ringBell, in an unsafe foreign call'
    # shellcheck disable=SC2016 # a variable of jq's
    equal culprit "$(in_dump '.pending_collection.thread as $id | .threads[] | select(.id == $id) | .state')" running
}

each_wall_clock_of_an_unsafe_call() {
    locked unsafe 200000
    sleep 0.2
    wall_for 1.5
    holds 'with C frames' "$(share 'Main.ringBell;usleep;.*\[off CPU\]$' --focus 'ringBell')" 'x > 95'
    holds 'percent broken' "$(figure '100 * .broken / .samples')" 'x < 2'
    # The thread that does not sleep is there for the same time as the one that does.
    holds 'shortest thread, in percent of the longest' \
        "$(figure '[.threads[].total] | 100 * min / max' --focus '^stg_stop_thread$')" 'x > 60'
}

# No thread waits inside `crunch`, which is pure, however fast they wake each other.
test_wall_clock_state_and_stack_agree() {
    locked exchange
    ghc-spy record -e wall -F 999 -d 1.5 -p "$PID"
    folded >stacks
    holds 'percent waiting' "$(share 'waiting: MVar')" 'x > 10'
    equal 'waits in pure code' "$(grep 'waiting: MVar' stacks | grep -c crunch)" 0
}
