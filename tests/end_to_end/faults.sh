# shellcheck shell=bash
# Bad input, and things that go wrong during a recording.

test_errors_name_cause_and_fix() {
    start sleep 60
    refuses 1 'no process has pid 4194303' record -p 4194303
    refuses 1 "process $PID \(sleep\) is not a GHC program" record -p "$PID"
    refuses 1 'not a GHC program' dump -p "$PID"
    refuses 1 'cannot write missing/out.eventlog' record -o missing/out.eventlog -- touch ran
    [[ ! -e ran ]]
    refuses 1 'cannot run no-such-program' record -- no-such-program
    refuses 1 'cannot read ghc-spy.eventlog' report
    refuses 1 'not a GHC eventlog' report /etc/passwd
    refuses 1 'is empty' events /dev/null
    mkdir none
    refuses 1 'holds no recording' export none
    refuses 1 'is a directory' events none
    refuses 1 'not an x86-64 or aarch64 core dump' dump --core /bin/ls
    refuses 2 "frequency cannot be 'fast'" record -F fast -- true
    refuses 2 "frequency cannot be '0'" record -F 0 -- true
    refuses 2 "duration cannot be '5x'" record -d 5x -- true
    refuses 2 "max-stack cannot be '1g'" record --max-stack 1g -- true
    refuses 2 "no event 'heat'" record -e heat -- true
    refuses 2 "no format 'gif'" export -f gif
    refuses 2 'a target is missing' record
    refuses 2 "two targets, since 'gc' is taken for a command" record -p "$PID" -e cpu, gc
    refuses 1 "write -p $PID" record "$PID"
    refuses 2 "write -p $PID" dump "$PID"
    refuses 2 'name their directory' report a.eventlog b.eventlog
    cp /bin/true here
    refuses 1 'write ./here' record -- here
    refuses 2 'no option --loud' report --loud
    refuses 2 "no command 'recrod'" recrod
}

has_recorded_for() { [[ $(figure ".duration >= $1 * 1e9" 2>/dev/null) == true ]]; }

cpu_seconds() { awk '{ print $1 / 1e9 }' "/proc/$1/schedstat"; }
has_used_cpu() { awk "BEGIN { exit !($(cpu_seconds "$1") >= $2) }"; }

test_stopped_recorder_counts_what_it_loses() {
    needs_bpf
    named_program Scenarios
    # In one chunk, so that no sample is made small by sharing the stack's lower part.
    start "$BINARY" deep 60 20000 +RTS -ki1m
    local target=$PID before after
    ghc-spy dump -p "$target" >/dev/null
    kill -STOP "$target"
    start ghc-spy record -F 4999 -p "$target" 2>err
    eventually has_recorded_for 0.1
    before=$(cpu_seconds "$target")
    kill -STOP "$PID"
    kill -CONT "$target"
    # Long enough to fill the kernel's buffer even with stacks that are cut.
    eventually has_used_cpu "$target" "$before + 3"
    kill -CONT "$PID"
    sleep 0.5
    kill -STOP "$target"
    sleep 0.1
    after=$(cpu_seconds "$target")
    kill -TERM "$PID"
    wait "$PID"
    holds lost "$(figure .lost)" 'x > 300'
    within_percent 'kept and lost' "$(figure '.samples + .lost')" "$(awk "BEGIN { print ($after - $before) * 4999 }")" 10
    equal summary "$(sed -n 's/,//g; s/^ghc-spy: \([0-9]*\) samples taken.*/\1/p' err)" "$(figure '.samples + .lost')"
}

# The kernel's reports of mappings overflow while the recorder is stopped.
test_lost_reports_do_not_split_a_process() {
    needs_bpf
    named_program Scenarios -threaded
    start ghc-spy record -e alloc -F 499 -- "${RUN[@]}" allocate 4 +RTS -t --machine-readable 2>stats
    eventually has_recorded_for 0.4
    kill -STOP "$PID"
    for _ in {1..600}; do taskset -c 0 true; done
    kill -CONT "$PID"
    wait "$PID"
    lacks stats 'cannot watch'
    equal processes "$(figure '.processes | length')" 1
    within_percent allocated "$(figure .runtime.allocated_bytes)" "$(rts_figure allocated_bytes)" 5
}

has_sampled_the_plugin() { [[ $(figure '.samples > 400' --focus plugin::churn 2>/dev/null) == true ]]; }

test_file_truncated_during_the_recording() {
    named_program Scenarios -threaded
    g++ -O2 -g -shared -fPIC -o plugin.so "$PROJECT/tests/programs/plugin.cpp"
    start ghc-spy record -F 999 -- "${RUN[@]}" plugin 60 "$PWD/plugin.so"
    eventually has_sampled_the_plugin
    : >plugin.so
    local status=0
    wait "$PID" || status=$?
    holds "the target's own status" $status 'x == 135 || x == 139'
    exits 0 ghc-spy report
    is_empty err
    holds 'before that' "$(share plugin::churn)" 'x > 50'
}

# AddressSanitizer needs terabytes of address space, so there it enforces the limit on memory itself.
under_caps() {
    if [[ ${SANITIZED:-} ]]; then
        ASAN_OPTIONS=$ASAN_OPTIONS:max_allocation_size_mb=1000:hard_rss_limit_mb=1000 prlimit --cpu=20 "$@"
    else
        prlimit --as=1000000000 --cpu=20 "$@"
    fi
}

# Appends one of our own records to a log that has no end yet.
with_record() {
    head -c -2 "$PROJECT/tests/recordings/format-1.eventlog"
    printf '\0\265\0\0\0\0\0\0\0\1\0%b%b' "\\0$(printf %o $(($(printf %b "$1" | wc -c) + 4)))" "GSpy$1"
    printf '\377\377'
}

test_limits_are_refused_quickly() {
    with_record '\2\1' >future.eventlog
    refuses 1 'is in format 2, but this ghc-spy reads only up to 1' report future.eventlog
    with_record '\1\77unknown kind' >later.eventlog
    exits 0 under_caps ghc-spy report later.eventlog
    is_empty err
    # A sample whose stack claims 2^35 frames.
    with_record '\1\5\1\1\1\1\1\0\0\0\0\200\200\200\200\200\1\0\2\3\377\377\377\377\177' >deep.eventlog
    exits 0 under_caps ghc-spy report deep.eventlog
    contains err '1 of its samples cannot be read'
    printf 'hdrbhetbetb\0\0\1\0\0\377\377\377\377' >header.eventlog
    exits 1 under_caps ghc-spy events header.eventlog
    contains err 'damaged within its header'
    exits 1 under_caps ghc-spy report /dev/zero
    contains err 'not a GHC eventlog'
}

output_is_unchanged() {
    named_program Scenarios -threaded
    RATE=5000 record -- "${RUN[@]}" stress "$1" 1000 +RTS -N2 >out
    equal output "$(<out)" $'ready\nevery sum was right'
    few_are_broken
    holds 'percent lost' "$(figure '100 * .lost / .samples')" 'x < 1'
}

test_a_thousand_threads_are_unharmed() { output_is_unchanged 3; }
full_a_thousand_threads_are_unharmed_for_a_minute() { output_is_unchanged 120; }

test_kernels_that_lack_perf_events_or_seccomp() {
    c_program refuse_call
    named_program Split stripped
    exits 0 ./refuse_call perf ghc-spy record -F 499 -- "${RUN[@]}" 0.3
    equal sampler "$(figure .sampler)" ptrace
    XDG_CACHE_HOME=$PWD/cache exits 0 ./refuse_call seccomp ghc-spy inspect "$BINARY"
    contains err 'seccomp filters cannot be installed here'
}
