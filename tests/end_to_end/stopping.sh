# shellcheck shell=bash
# What a target must not suffer from being stopped, and from the signals that ghc-spy gets.

# shellcheck disable=SC2120 # descendants.sh gives it flags
lives() { program process/Lives -threaded lives.c "$@"; }

# The target makes its exec when it sees that it is being stopped. On a busy machine it may not get
# to look in time, so it is dumped until it has.
dump_until_the_exec() {
    grep -q 'the exec is done' target.out && return
    timeout 30 ghc-spy dump -p "$PID" --max-pause 20s >out 2>err || contains err 'has exited|no process has pid|not a GHC program'
    return 1
}

test_stop_survives_an_exec() {
    lives
    start_until_ready "${RUN[@]}" exec-trap
    eventually dump_until_the_exec
}

# An exec kills the other threads, and waits for them to be freed. One that is being sampled just
# then can be freed only by ghc-spy.
test_sampling_with_ptrace_survives_execs() {
    lives
    exits 0 timeout -s KILL 60 ghc-spy record --sampler ptrace -F 4999 -- "${RUN[@]}" execs 60 +RTS -N2
    contains out 'the last exec is done'
}

torment() {
    lives
    python3 "$PROJECT/tests/end_to_end/lib/torment.py" "$1" "$2" "${RUN[@]}" >outcomes
    echo "measured outcomes of $2: $(<outcomes)"
    holds 'kinds of outcome' "$(jq length outcomes)" 'x >= 3'
}

test_stop_under_random_signals() { torment 30 dump && torment 16 ptrace; }
full_stop_two_thousand_times() { torment 2000 dump; }
full_stop_for_samples_under_random_signals() { torment 200 ptrace; }

# Each call waits twice for a second. If dumps restarted them, they would last as long as the dumps.
test_stop_leaves_timeouts_running() {
    lives
    start_until_ready "${RUN[@]}" timeouts
    ghc-spy dump -p "$PID" --json >dump.json
    local end=$((SECONDS + 8))
    while ((SECONDS < end)) && ghc-spy dump -p "$PID" >/dev/null 2>&1; do sleep 0.1; done
    wait "$PID"
    equal 'calls that expired on time' "$(grep -c '^timed out after [23] s' target.out)" 3
    equal 'stacks with their C frames' "$(jq '[.threads[] | select(.stack | index("timed_wait"))] | length' dump.json)" 3
}

test_censuses_leave_timeouts_running() {
    lives
    ghc-spy record -e heap --heap-interval 50ms -- "${RUN[@]}" timeouts >target.out
    equal 'calls that expired on time' "$(grep -c '^timed out after [23] s' target.out)" 3
    holds censuses "$(figure '.heap[0].censuses')" 'x >= 4'
}

test_stop_keeps_to_its_budget() {
    named_program Scenarios -threaded
    start_until_ready "${RUN[@]}" crowd 30000
    refuses 1 'could not be copied in a pause of 1(\.0+)? ms, and runs on; .*--max-pause' dump -p "$PID" --max-pause 1ms
    cat "/proc/$PID"/task/*/status >status
    lacks status 'tracing stop|TracerPid:.[1-9]'
    ghc-spy dump -p "$PID" --max-pause 1m --json >dump.json
    holds threads "$(jq '.threads | length' dump.json)" 'x > 30000'
}

# record_clean_up OPTIONS...: in a process group of its own, and with SIGINT not ignored.
record_clean_up() {
    : >target.out
    start setsid env --default-signal=INT ghc-spy record "$@" -- "${RUN[@]}" clean-up >>target.out 2>err
    eventually grep -q ready target.out
}

ends_with() {
    local status=0
    wait "$PID" || status=$?
    equal status "$status" "$1"
    equal output "$(xargs <target.out)" "$2"
}

test_command_gets_each_signal_once() {
    lives
    record_clean_up
    kill -INT -- "-$PID"
    ends_with 130 'ready cleaned up'
    record_clean_up
    kill -INT "$PID"
    ends_with 130 'ready cleaned up'
    record_clean_up
    kill -TERM "$PID" && kill -TERM -- "-$PID" # as timeout(1) does
    ends_with 0 'ready terminated cleaned up'
}

test_command_gets_time_to_clean_up() {
    lives
    record_clean_up -d 0.1
    eventually grep -q 'waiting for' err
    kill -TERM "$PID"
    ends_with 0 'ready terminated cleaned up'
    # The exit of PID 1 would kill the command, so there even a second signal must not end the wait.
    needs_root
    start_until_ready unshare --pid --fork --kill-child --mount-proc ghc-spy record -d 0.1 -- "${RUN[@]}" clean-up 2>err
    eventually grep -q 'waiting for' err
    kill -TERM "$(pgrep -P "$PID")"
    eventually grep -q terminated target.out
    kill -TERM "$(pgrep -P "$PID")" || true
    wait "$PID"
    contains target.out 'cleaned up'
}

# Standard error is a full pipe that nobody reads, so the main thread sticks at its first notice.
test_signal_is_answered_when_stuck() {
    lives
    start_until_ready "${RUN[@]}" clean-up
    mkfifo full
    exec 3<>full
    dd if=/dev/zero of=full bs=1 oflag=nonblock 2>/dev/null || true
    start ghc-spy record -d 0.1 -p "$PID" 2>full
    eventually grep -q pipe_write "/proc/$PID/wchan"
    kill -TERM "$PID"
    exits 143 wait "$PID"
}
