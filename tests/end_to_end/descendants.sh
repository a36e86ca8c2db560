# shellcheck shell=bash
# The whole program is profiled, whatever shape its processes have, with either sampler.

samplers() { echo ${HAS_BPF:+bpf} ptrace; }
burns() {
    holds "$1, samples" "$(figure .samples)" 'x > 15'
    holds "$1, percent broken" "$(figure '100 * .broken / .samples')" 'x < 5'
    holds "$1, in burn" "$(share 'Main.burn' --focus '^stg_stop_thread$')" 'x > 50'
}

test_descendants_from_before_the_attach() {
    lives
    local sampler parent
    start_until_ready sh -c "${RUN[*]} prefork; true"
    parent=$(pgrep -P "$PID")
    STARTED+=("$parent" "$(pgrep -P "$parent")")
    for sampler in $(samplers); do
        ghc-spy record --sampler "$sampler" -F 999 -d 0.4 -p "$PID"
        burns "under a shell, with $sampler"
        ghc-spy record --sampler "$sampler" -e cpu,wall -F 999 -d 0.3 -p "$parent" --no-children
        equal 'processes without children' "$(figure '[.processes[].pid] | @text' -e wall)" "[$parent]"
        holds 'samples without children' "$(figure .samples)" 'x < 15'
    done
    refuses 1 "not a GHC program, but has started one; use -p $parent" record -p "$PID" --no-children
    refuses 1 "use -p $parent" dump -p "$PID"
    # As "$(pgrep NAME | xargs)" gives them.
    ghc-spy record -e wall -d 0.3 --no-children -p "${STARTED[*]: -2}"
    equal 'processes given with a space between' "$(figure '.processes | length')" 2
}

test_pids_may_be_parted_by_commas_or_spaces() {
    named_program Split
    start "$BINARY" 60
    local first=$PID separator
    start "$BINARY" 60
    for separator in ',' ' ' ', '; do
        record -p "$first$separator$PID" -d 300ms
        equal "processes, with '$separator'" "$(figure '.processes | length')" 2
    done
}

test_daemon() {
    lives
    local sampler
    for sampler in $(samplers); do
        # shellcheck disable=SC2094 # the first is a mode's name
        ghc-spy record --sampler "$sampler" -F 999 -d 0.8 -- "${RUN[@]}" daemon >daemon
        kill -KILL "$(<daemon)"
        holds seconds "$(figure '.duration / 1e9')" 'x >= 0.8'
        burns "with $sampler"
    done
    : >daemon
    # shellcheck disable=SC2094 # the first is a mode's name
    ghc-spy record -- "${RUN[@]}" daemon >>daemon 2>err
    eventually test -s daemon
    kill -KILL "$(<daemon)"
    contains err 'has exited, but its child .* runs on; give -d'
}

# The second fork comes at various times after the command's exit, and so while we look for children.
test_daemon_that_forks_during_the_search() {
    local turns
    for turns in {0..2000..50}; do
        rm -f daemon
        # shellcheck disable=SC2016 # for the inner shell
        ghc-spy record --sampler ptrace -o /dev/null -- \
            sh -c '(i=0; while [ $i -lt $0 ]; do i=$((i + 1)); done; sleep 20 & echo $! >daemon) &' "$turns" 2>err
        eventually test -s daemon
        kill -KILL "$(<daemon)"
        contains err 'has exited, but its child .* runs on'
    done
}

test_process_without_its_main_thread() {
    lives
    local sampler
    start_until_ready "${RUN[@]}" headless
    eventually grep -q zombie "/proc/$PID/status"
    ghc-spy dump -p "$PID" >dump.txt
    contains dump.txt '^lives \(pid'
    contains dump.txt '^1 thread (running|runnable)'
    for sampler in $(samplers); do
        ghc-spy record --sampler "$sampler" -F 999 -d 0.4 -p "$PID"
        burns "attached, with $sampler"
    done
    kill -KILL "$PID"
    for sampler in $(samplers); do
        ghc-spy record --sampler "$sampler" -F 999 -- timeout --foreground -s KILL 1 "${RUN[@]}" headless || true
        burns "launched, with $sampler"
        equal processes "$(figure '[.processes[] | select(.runtime)] | length')" 1
    done
}

test_packed_program_is_called_so() {
    lives -optl-static -optl-pthread
    cc -O2 -D_GNU_SOURCE -fPIE -pie -o unpacker "$PROJECT/tests/programs/process/unpacker.c"
    local way
    for way in anonymous memfd; do
        start_until_ready ./unpacker $way "$BINARY" burn
        refuses 1 'is a packed GHC program.*upx -d' record -d 0.1 -p "$PID"
        refuses 1 'is a packed GHC program' dump -p "$PID"
        kill -KILL "$PID"
    done
    start ghc-spy record -- ./unpacker anonymous "$BINARY" burn 2>err
    eventually grep -q 'is a packed GHC program' err
    kill -TERM "$PID"
    exits 143 wait "$PID"
}

test_in_time_namespace() {
    needs_root
    lives
    local sampler offset
    for sampler in $(samplers); do
        for offset in -10 1000; do
            unshare --time --fork --monotonic=$offset ghc-spy record --sampler "$sampler" -F 999 -- \
                timeout 0.4 "${RUN[@]}" burn || true
            burns "$offset s off, with $sampler"
            holds 'samples in the second half' "$(figure .samples --from 0.2)" 'x > 5'
        done
    done
}
