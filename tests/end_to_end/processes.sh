# shellcheck shell=bash
# Targets, namespaces, privileges and the ptrace sampler.

in_new_pid_namespace() { unshare --pid --fork --kill-child "$@"; }
as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }

# Copies where any user can run them.
public_copies() {
    needs_root
    named_program Split
    cp "$BINARY" "$(command -v ghc-spy)" .
    chmod 777 .
}

test_command_that_execs_and_forks() {
    named_program Split
    record -- sh -c "'$BINARY' 0.3 & env '$BINARY' 0.3; wait"
    equal processes "$(figure '[.processes[] | select(.runtime)] | length')" 2
    leaf_has_its_callers named
    contains <(ghc-spy export -f folded) '^split;'
}

test_exit_status_is_the_commands() {
    exits 7 ghc-spy record -- sh -c 'exit 7'
    contains err 'no Haskell code'
    exits 0 ghc-spy report
    named_program Scenarios
    exits 134 ghc-spy record -- "${RUN[@]}" crash
    holds 'before the crash' "$(share Work.spin)" 'x > 60'
    [[ -s ghc-spy.eventlog.old ]]
}

test_in_pid_namespace() {
    needs_bpf && needs_root
    named_program Split
    in_new_pid_namespace --mount-proc ghc-spy record -F "$RATE" --sampler bpf -- "$BINARY" "$(stretched 0.5)"
    leaf_has_its_callers 'with its own /proc'
    holds pid "$(figure '.processes[0].pid')" 'x < 10'
    in_new_pid_namespace sh -c "'$BINARY' 60 & ghc-spy record -F $RATE --sampler bpf -d $(stretched 0.5) -p \$!"
    leaf_has_its_callers "with the host's /proc"
    unshare --pid ghc-spy record -F "$RATE" -- "$BINARY" "$(stretched 0.5)"
    leaf_has_its_callers 'without a fork'
}

test_container_from_the_host() {
    needs_root
    named_program Split
    mkdir private
    start unshare --pid --fork --kill-child --mount sh -c "mount -t tmpfs none private && cp '$BINARY' private/inside && exec private/inside 30"
    eventually pgrep -P "$PID" -x inside
    record -d 0.3 -p "$(pgrep -P "$PID")"
    leaf_has_its_callers named
}

test_binary_replaced_after_it_started() {
    named_program Split
    cp "$BINARY" program
    start ./program 30
    eventually grep -q program "/proc/$PID/comm"
    rm program
    cp /bin/ls program
    record -d 0.3 -p "$PID"
    leaf_has_its_callers named
}

test_whole_namespace() {
    needs_bpf && needs_root
    c_program native
    use_compiler trixie && named_program Scenarios -threaded
    local newer=("${RUN[@]}")
    use_compiler host && named_program Split
    cp "$BINARY" brief
    cp "$BINARY" outsider
    start ./outsider 30
    in_new_pid_namespace --mount-proc sh -c "
        '$BINARY' 30 & ./native 30 &
        (sleep 0.5; exec ${newer[*]} calls 30) &
        while ./brief 0.1; do :; done &
        ghc-spy record -a -F 999 -d 4"
    leaf_has_its_callers 'GHC 9.0' -p split
    holds 'GHC 9.6' "$(share 'Calls\.' -p scenarios)" 'x > 90'
    leaf_has_its_callers 'brief ones' -p brief
    holds C "$(share 'main;native_caller.*;native_leaf' -p native)" 'x > 95'
    holds 'brief processes' "$(figure '.processes | length' -p brief)" 'x >= 3'
    equal outsiders "$(figure .samples -p outsider)" 0
}

full_memory_stays_bounded_with_many_processes() {
    needs_bpf && needs_root
    named_program Scenarios
    in_new_pid_namespace --mount-proc bash -c "
        for _ in {1..20}; do nice -n 19 '$BINARY' duty 300 & done
        ghc-spy record -a -F 499 & spy=\$!
        for round in {1..5}; do
            for copy in {1..100}; do cp '$BINARY' copy; ./copy collect 0.02; rm copy; done
            echo \$(awk '/VmRSS|VmHWM/ { print \$2 / 1024 }' /proc/\$spy/status) \$(ls /proc/\$spy/fd | wc -l)
        done >sizes
        kill \$spy; wait \$spy"
    holds 'peak MB' "$(tail -n 1 sizes | cut -d' ' -f1)" 'x < 150'
    holds 'growth in MB' "$(awk 'NR == 2 { first = $2 } END { print $2 - first }' sizes)" 'x < 5'
    # Each copy that is deleted stays open until it has been idle for 30 s, and that can be more than
    # a round of a hundred. A leak would leave all 500.
    holds descriptors "$(tail -n 1 sizes | cut -d' ' -f3)" 'x < 300'
}

test_unprivileged_user() {
    public_copies
    exits 3 as_nobody ./ghc-spy record -F 499 -- sh -c './split 1; exit 3'
    contains err '^ghc-spy: using ptrace'
    near heavyCaller "$(share Main.heavyCaller --focus Main.leaf)" 75 8
    exits 1 as_nobody ./ghc-spy record -o missing/out.eventlog -- ./split 1
    lacks err ptrace
    start ./split 30
    exits 1 as_nobody ./ghc-spy record -p "$PID"
    contains err 'no permission to inspect process .*sudo'
    exits 1 as_nobody ./ghc-spy record --sampler bpf -- ./split 1
    contains err 'no permission to sample with BPF; .*CAP_BPF and CAP_PERFMON'
}

with_capabilities() { as_nobody --inh-caps "$1" --ambient-caps "$1" "${@:2}"; }

smallest_capabilities_suffice() {
    with_capabilities +bpf,+perfmon ./ghc-spy record -F "$RATE" --sampler bpf -- ./split "$(stretched 0.5)"
    leaf_has_its_callers 'own program'
    exits 1 with_capabilities +bpf ./ghc-spy record --sampler bpf -- true
    exits 1 with_capabilities +perfmon ./ghc-spy record --sampler bpf -- true
    start ./split 30
    with_capabilities +bpf,+perfmon,+sys_ptrace ./ghc-spy record -F "$RATE" --sampler bpf -d 0.5 -p "$PID"
    leaf_has_its_callers "another user's"
}

test_smallest_capabilities() {
    needs_bpf && public_copies
    (($(</proc/sys/kernel/perf_event_paranoid) < 3)) || skip "needs kernel.perf_event_paranoid=2"
    smallest_capabilities_suffice
}

test_under_sudo() {
    needs_root
    chmod 777 .
    SUDO_UID=65534 SUDO_GID=65534 ghc-spy record -- id -u >out
    equal user "$(<out)" 65534
    equal owner "$(stat -c %u ghc-spy.eventlog)" 65534
    echo precious >victim
    setpriv --reuid 1 --regid 1 --clear-groups ln -s victim trap
    refuses 1 'symbolic link' record -o trap -- true
    equal victim "$(<victim)" precious
}

test_ptrace_joins_stacks_of_running_threads() {
    named_program Scenarios -threaded
    ghc-spy record --sampler ptrace -F 999 -- "${RUN[@]}" calls 2
    near 'safe call' "$(share 'Calls.inSafeCall;c_outer')" 25 8
    near callback "$(share 'Calls.viaCallback;c_calls_back;.*Calls.calledBack')" 25 8
    few_are_broken
    start_until_asleep "${RUN[@]}" parked
    ghc-spy record --sampler ptrace -F 999 -d 0.5 -p "$PID"
    holds 'samples of an idle program' "$(figure .samples)" 'x < 20'
}

test_ptrace_sees_brief_threads() {
    c_program brief_threads
    ghc-spy record --sampler ptrace -F 499 -- ./brief_threads
    near 'outside the main thread' "$(figure '100 - 100 * ([.threads[].total] | max) / .total')" 50 20
}

test_ptrace_goes_unnoticed() {
    cc -O2 -D_GNU_SOURCE -o undisturbed "$PROJECT/tests/programs/undisturbed.c"
    ghc-spy record --sampler ptrace -F 4999 -- ./undisturbed >out
    equal outcome "$(<out)" '0 calls failed, 0 signals lost'
    holds samples "$(figure .samples)" 'x > 300'
}

test_target_outlives_a_killed_ptrace_sampler() {
    named_program Scenarios -threaded
    start_until_ready "${RUN[@]}" stress 3 20
    local target=$PID
    for _ in {1..8}; do timeout -s KILL 0.2 ghc-spy record --sampler ptrace -F 9999 -p "$target" || true; done
    wait "$target"
    contains target.out 'every sum was right'
}

attaching_at_exit() {
    needs_bpf
    named_program Split
    local round status
    for round in $(seq "$1"); do
        rm -f ghc-spy.eventlog
        "$BINARY" "0.$(printf %03d $((round * 7 % 120)))" &
        status=0
        ghc-spy record -p $! 2>err || status=$?
        if ((status == 0)); then ghc-spy report 2>err >/dev/null && is_empty err; else
            equal status $status 1
            contains err '^ghc-spy: (no process has pid|process [0-9]+ has exited)'
        fi
    done
}

test_attaching_at_exit() { attaching_at_exit 20; }

# Those of a profiler that is running elsewhere have an owner.
no_program_is_orphaned() {
    bpftool -j prog show | jq '.[] | select(.name | IN("on_sample", "on_fork", "on_exit")) | .id' | sort >loaded
    cat /proc/[0-9]*/fdinfo/* 2>/dev/null | awk '$1 == "prog_id:" { print $2 }' | sort -u >held || true
    [[ -z $(comm -23 loaded held) ]]
}

full_attaching_at_exit_leaves_nothing() {
    attaching_at_exit 200
    eventually no_program_is_orphaned
}

vm_cgroup() {
    named_program Split
    mkdir -p /sys/fs/cgroup/chosen/below
    cp "$BINARY" inside
    start ./inside 600
    echo "$PID" >/sys/fs/cgroup/chosen/below/cgroup.procs
    start "$BINARY" 600
    record --cgroup chosen -d 2
    equal processes "$(figure '[.processes[].name] | unique | join(" ")')" inside
    leaf_has_its_callers named
    refuses 1 'not a cgroup v2' record --cgroup /nowhere
}

vm_many_cpus_with_one_offline() {
    named_program Split
    holds CPUs "$(nproc)" 'x > 8'
    echo 0 >/sys/devices/system/cpu/cpu3/online
    start taskset -c 9 "$BINARY" 600
    record -a -d 2
    echo 1 >/sys/devices/system/cpu/cpu3/online
    leaf_has_its_callers 'on the last CPU' -p "$PID"
}

vm_capabilities_and_paranoia() {
    public_copies
    echo 3 >/proc/sys/kernel/perf_event_paranoid
    with_capabilities +bpf,+perfmon ./ghc-spy record --sampler bpf -- true 2>err || contains err 'perf_event_paranoid=2'
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    smallest_capabilities_suffice
}

vm_missing_btf_is_named() {
    exits 1 unshare --mount sh -c 'mount -t tmpfs none /sys/kernel && ghc-spy record --sampler bpf -- true'
    contains err 'CONFIG_DEBUG_INFO_BTF'
}

# Each kernel's verifier gives up on other things.
vm_the_kernel_accepts_every_bpf_program() {
    local live=live
    [[ $(uname -m) != aarch64 ]] || live=live:Main.Entry
    ghc-spy record --sampler bpf --markers -e "cpu,wall,alloc,gc,exceptions,requests,io,$live" -- true 2>err
    contains err 'wrote ghc-spy.eventlog'
}
