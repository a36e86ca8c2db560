# shellcheck shell=bash
# ghc-spy dump.

state_in() { jq -r --arg name "$1" '[.threads[] | select(any(.stack[]; test($name))) | .state] | unique | join(" ")' dump.json; }
labelled() { jq -r --arg name "$1" ".threads[] | select(.label == \$name) | $2" dump.json; }

parked_threads_are_told_apart() {
    equal MVar "$(state_in Parked.onMVar)" mvar
    equal STM "$(state_in Parked.onSTM)" stm
    equal delay "$(state_in Parked.onDelay)" delay
    equal socket "$(state_in Parked.onSocket)" io
    at_least 9.6 || return 0
    equal 'black hole' "$(labelled 'black hole' '[.state, .waits_for_thread] | @text')" "[\"blackhole\",$(labelled owner .id)]"
    equal throwTo "$(labelled thrower '[.state, .waits_for_thread] | @text')" "[\"throwto\",$(labelled owner .id)]"
    equal 'the shared MVar' "$(labelled 'first taker' .lock)" "$(labelled 'second taker' .lock)"
}

each_dump_tells_what_threads_wait_for() {
    local runtime
    for runtime in -threaded ''; do
        named_program Scenarios $runtime
        start_until_asleep "${RUN[@]}" parked
        ghc-spy dump -p "$PID" --json >dump.json
        parked_threads_are_told_apart
        ghc-spy dump -p "$PID" >dump.txt
        contains dump.txt '^2 threads waiting on MVar 0x[0-9a-f]+, which has 2 waiters'
    done
}

each_dump_without_symbols() {
    named_program Scenarios -threaded stripped
    start_until_asleep "${RUN[@]}" parked
    ghc-spy dump -p "$PID" --json --symbols "$(dirname "$BINARY")" >dump.json
    parked_threads_are_told_apart
    ghc-spy dump -p "$PID" --json >dump.json
    equal states "$(jq -c '[.threads[].state] | unique' dump.json)" '["blackhole","delay","foreign","io","mvar","stm","throwto"]'
    program Scenarios -threaded -dynamic -pie -fPIC stripped
    start_until_asleep "${RUN[@]}" parked
    ghc-spy dump -p "$PID" --json >dump.json
    equal 'states when dynamic' "$(jq -c '[.threads[].state] | unique' dump.json)" '["blackhole","delay","foreign","io","mvar","stm","throwto"]'
}

each_dump_of_a_core() {
    named_program Scenarios -threaded
    # Or the dump would hold the terabyte that the runtime reserves.
    start_until_asleep prlimit --as=1000000000 "${RUN[@]}" parked
    gcore -o core "$PID" >/dev/null 2>&1
    kill "$PID"
    ghc-spy dump --core "core.$PID" --json >dump.json
    parked_threads_are_told_apart
}

each_dump_of_a_crowd() {
    named_program Scenarios -threaded
    start_until_asleep "${RUN[@]}" crowd 10000
    ghc-spy dump -p "$PID" >dump.txt
    contains dump.txt '^10,000 threads waiting on an MVar each'
    ghc-spy record -e wall -p "$PID" -d 1
    within_percent 'thread time' "$(figure '.total / .duration' --focus onMVar)" 10000 3
    holds samples "$(figure .samples)" 'x < 5000'
}

# Every worker is there exactly once, and no stack is broken.
dumps_are_consistent() {
    named_program Scenarios -threaded
    start_until_ready "${RUN[@]}" stress 3600 20 +RTS -N2 -A256k
    for _ in $(seq "$1"); do ghc-spy dump -p "$PID" --json; done >dumps.json
    equal 'torn dumps' "$(jq -s 'map(.threads | (map(.id)) as $ids | select(($ids | unique | length) != length or
        any(.[].stack[]; . == "[broken stack]") or ($ids | map(select(. < 60)) | length) < 21)) | length' dumps.json)" 0
    # It checks every sum, and would have failed at a wrong one.
    kill -INT "$PID"
    eventually grep -q 'every sum was right' target.out
}

each_dumps_of_a_busy_program() { dumps_are_consistent 20; }
full_each_thousand_dumps() { dumps_are_consistent 1000; }

each_dump_of_a_loop_that_does_not_allocate() {
    named_program Scenarios -threaded
    start_until_ready "${RUN[@]}" spin +RTS -N2
    sleep 0.4
    ghc-spy dump -p "$PID" --json >dump.json
    equal 'the running thread' "$(jq -r '.threads[] | select(.state == "running") | .stack[0]' dump.json)" Work.spin
}
