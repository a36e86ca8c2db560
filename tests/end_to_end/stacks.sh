# shellcheck shell=bash
# Are the stacks true?

each_split_between_unexported_callers() {
    if at_least 9.2; then named_program Split stripped; else named_program Split; fi
    record -- "${RUN[@]}" "$(stretched 1.5)"
    if [[ ${IN_VM:-} ]]; then
        # There the main thread also spends long in the kernel, while it faults the program in.
        leaf_has_its_callers emulated
        SHARES_OF=(--focus '^Main.leaf$')
    fi
    near heavyCaller "$(share 'Main.heavyCaller;Main.leaf(;|$)')" 75
    near lightCaller "$(share 'Main.lightCaller;Main.leaf(;|$)')" 25
    holds 'duplicate leaves' "$(share 'Main.leaf;Main.leaf' --raw)" 'x == 0'
    few_are_broken
    equal source "$(figure '.functions[] | select(.name == "Main.leaf") | .file | split("/") | last')" Split.hs
}

each_deep_recursion() {
    named_program Scenarios
    ghc-spy record -- "${RUN[@]}" deep 0.5 20000
    holds 'raw frames' "$(folded --raw --focus Work.spin | awk -F'Depth.descend' '{ print NF - 1 }' | sort -n | tail -n 1)" 'x >= 20000 && x <= 20001'
    holds 'folded frames' "$(folded --focus Work.spin --hide '^[a-z_]' | awk -F';' '{ print NF }' | sort -n | tail -n 1)" 'x < 12'
    ghc-spy record -- "${RUN[@]}" deep 0.5 5000000
    holds truncated "$(share '^\[truncated\];Depth.descend' --focus Work.spin)" 'x == 100'
    ghc-spy record --max-stack 64k -- "${RUN[@]}" deep 0.3 20000
    holds 'truncated at 64k' "$(share '^\[truncated\]' --focus Work.spin)" 'x == 100'
}

each_quarters_across_c() {
    local runtime
    for runtime in -threaded ''; do
        named_program Scenarios $runtime
        record -- "${RUN[@]}" calls "$(stretched 2)"
        near Haskell "$(share 'Calls.inHaskell;.*Work.spin')" 25
        near 'unsafe call' "$(share 'Calls.inUnsafeCall;c_outer')" 25
        near 'safe call' "$(share 'Calls.inSafeCall;c_outer')" 25
        near callback "$(share 'Calls.viaCallback;c_calls_back;.*Calls.calledBack;.*Work.spin')" 25
        holds c_inner "$(share 'Call;c_outer;c_inner' --focus '^c_inner$')" 'x > 97'
        few_are_broken
    done
}

each_attaching_within_a_long_call() {
    local runtime kind
    for runtime in -threaded ''; do
        named_program Scenarios $runtime
        for kind in Safe Unsafe; do
            start_until_ready "${RUN[@]}" "long-${kind,}-call"
            record -p "$PID" -d "$(stretched 0.3)"
            holds "$kind $runtime" "$(share "Calls(.long${kind}Call| .private[^;]*);c_outer")" 'x > 95'
            few_are_broken
            kill "$PID"
        done
    done
}

each_gmp_is_under_its_caller() {
    named_program Scenarios -threaded
    record -- "${RUN[@]}" bignum 0.7
    holds 'GMP under multiply' "$(share 'Calls.multiply;.*integer_gmp|Calls.multiply;.*gmpn')" 'x > 85'
    few_are_broken
}

test_kernel_frames_are_under_their_caller() {
    needs_bpf
    named_program Scenarios -threaded
    record -- "${RUN[@]}" syscalls 0.5
    holds 'read under readZeros' "$(share 'Calls.readZeros;c_reads_zeros;.*do_syscall_64_\[k\]')" 'x > 80'
    holds kernel "$(figure '100 * .split.kernel / .total')" 'x > 80'
}

test_new_threads_have_whole_stacks() {
    needs_bpf
    c_program empty_threads
    record -- ./empty_threads
    holds 'starting a thread' "$(share 'ret_from_fork')" 'x > 0'
    few_are_broken
}

test_library_loaded_later() {
    named_program Scenarios -threaded
    g++ -O2 -g -shared -fPIC -o plugin.so "$PROJECT/tests/programs/plugin.cpp"
    record -- "${RUN[@]}" plugin 0.8 "$PWD/plugin.so"
    holds plugin "$(share 'Calls.plugin;.*c_runs_plugin;plugin_work;plugin::churn<int>')" 'x > 60'
    holds inlined "$(share 'plugin::churn<int>;inlined_step')" 'x > 20'
}

rts_figure() { sed -n "s/.*(\"$1\", \"\([0-9.]*\)\").*/\1/p" stats; }

each_gc_share_and_figures_without_symbols() {
    local runtime
    for runtime in -threaded ''; do
        named_program Scenarios $runtime stripped
        record --no-archive-search -- "${RUN[@]}" collect 3 +RTS -t --machine-readable 2>stats
        near "[GC] $runtime" "$(share '^\[GC\]')" "$(awk "BEGIN { print 100 * $(rts_figure GC_cpu_seconds) / $(rts_figure total_cpu_seconds) }")"
        within_percent allocated "$(figure .runtime.allocated_bytes)" "$(rts_figure allocated_bytes)" 5
        within_percent collections "$(figure '.runtime.collections | add')" "$(rts_figure num_GCs)" 5
        within_percent 'GC time' "$(figure '.runtime.gc_nanoseconds / 1e9')" "$(rts_figure GC_cpu_seconds)" 5
        within_percent copied "$(figure .runtime.copied_bytes)" "$(rts_figure copied_bytes)" 5
        within_percent 'peak heap' "$(figure .runtime.peak_heap_bytes)" "$(rts_figure max_mem_in_use_bytes)" 15
    done
}

each_collector_is_found_and_nothing_else() {
    local runtime
    for runtime in -threaded ''; do
        named_program Scenarios $runtime
        collectors "$BINARY" >found
        contains found '^GarbageCollect$'
        contains found '^nonmovingMark$'
        grep -v -E '^(GarbageCollect|gcWorkerThread|nonmoving|mark_closure|scavenge_compact)' found >others || true
        is_empty others
    done
}

stress_is_whole() {
    echo "measured with $*"
    record -- "${RUN[@]}" stress 0.7 20 +RTS "$@" >out
    contains out 'every sum was right'
    few_are_broken
}

each_runtime_flags_keep_stacks_whole() {
    named_program Scenarios -threaded
    local flag
    for flag in -N1 -N2 -c --nonmoving-gc; do stress_is_whole $flag; done
    for flag in '-kc2k -kb256' -kc1m; do
        # shellcheck disable=SC2086 # two flags
        stress_is_whole $flag
        # shellcheck disable=SC2086
        record --max-stack 1m -- "${RUN[@]}" thunks 0.5 +RTS $flag
        few_are_broken
    done
    record -- "${RUN[@]}" collect 1 +RTS --nonmoving-gc -N2
    holds 'marking outside [GC]' "$(share '^[^[].*(nonmovingMark|mark_closure)|^\[runtime.*(nonmovingMark|mark_closure|gcWorkerThread)')" 'x < 0.5'
    holds 'marking in [GC]' "$(share '^\[GC\].*nonmovingMark')" 'x > 1'
}

# way_keeps_stacks_whole FLAG...
way_keeps_stacks_whole() {
    program Scenarios -threaded "$@"
    stress_is_whole -N1
    holds "in a Haskell thread, $*" "$(figure '100 * ([.threads[] | select(.id) | .total] | add) / .total')" 'x > 40'
}

each_ways_keep_stacks_whole() {
    way_keeps_stacks_whole -O0 -g
    way_keeps_stacks_whole -dynamic -pie -fPIC
}

each_profiled_way_keeps_stacks_whole() {
    has_profiling_libraries || skip "needs the compiler's profiling libraries"
    way_keeps_stacks_whole -prof
}

each_interpreted_code() {
    local script='let f 0 a = a; f n a = f (n - 1) $! a + n in f (1500000 :: Int) 0'
    if [[ $ROOT ]]; then
        needs_root
        record -- bash -c ". '$PROJECT/scripts/lib/setup.sh'; in_root '$ROOT' ghc -e '$script'"
    else
        record -- "$GHC" -e "$script"
    fi
    holds interpreted "$(share '\[interpreted\]')" 'x > 10'
    holds 'percent broken' "$(figure '100 * .broken / .samples' --focus '^\[interpreted')" 'x < 1'
    holds 'dead frames' "$(share '(keepAlive_frame|Exceptionszh_ret);\[interpreted\]$' --raw)" 'x < 0.3'
}

full_rates_do_not_lock_step() {
    needs_bpf
    named_program Scenarios
    local rate
    for rate in 99 100; do start ghc-spy record -F $rate -o $rate.eventlog -- "${RUN[@]}" duty 10; done
    wait
    for rate in 99 100; do
        near "percent of the time at $rate Hz" "$(figure '.total / 1e8' --focus spinFor $rate.eventlog)" 10 2.5
    done
    equal 'the period at 100 Hz' "$(figure .period 100.eventlog)" 10101010
}

reaches_root() {
    few_are_broken
    holds 'Haskell stacks at their root' "$(share '^(stg_stop_thread|\[truncated\]|\[GC\]|\[runtime\])' --raw)" 'x > 97'
    holds Haskell "$(figure '100 * .split.haskell / .total')" 'x > 25'
}

launched_and_attached() {
    record -- "$@" >/dev/null
    reaches_root
    start "$@" >/dev/null
    record -p "$PID" -d 1
    reaches_root
}

test_pandoc() {
    markdown 2000 >input.md
    RATE=999 launched_and_attached pandoc input.md
    holds 'memcmp under Haskell' "$(share '^stg_stop_thread;.*;memcmp' --raw --focus '^memcmp$')" 'x > 95'
}

test_shellcheck() {
    shell_script 300 >input.sh
    RATE=999 launched_and_attached shellcheck input.sh
}

full_agda() {
    agda_command Data/Nat/Base
    RATE=999 record -- "${RUN[@]}"
    reaches_root
    holds "Agda's own functions" "$(figure '[.functions[] | select(.package == "Agda" and .quality == "exact")] | length')" 'x > 200'
    agda_command Data/Nat/Base
    start "${RUN[@]}"
    RATE=999 record -p "$PID" -d 2
    reaches_root
}

test_linkers() {
    local linker
    for linker in bfd gold lld mold; do
        program Split -g "-optl-fuse-ld=$linker"
        record -- "${RUN[@]}" 0.3
        leaf_has_its_callers "$linker"
    done
    program Split -g -optl-static -optl-pthread
    record -- "${RUN[@]}" 0.3
    leaf_has_its_callers static
}

test_perf_events() {
    needs_bpf
    named_program Scenarios -threaded
    ghc-spy record -e page-faults -c 1 -- "${RUN[@]}" collect 0.3
    holds 'page faults in GC' "$(share '^\[GC\]')" 'x > 10'
    ghc-spy record -e context-switches -c 1 -- "${RUN[@]}" duty 0.5
    holds 'switches in usleep' "$(figure .total --focus usleep)" 'x >= 35 && x <= 80'
    if ! ghc-spy record -e cycles -- "${RUN[@]}" collect 0.2 2>err; then contains err "cannot count 'cycles'.*use -e cpu"; fi
}

each_host_program_is_under_its_library() {
    local runtime
    for runtime in -threaded ''; do
        program stacks/Library -no-hs-main host.c -g $runtime
        record -- "${RUN[@]}"
        near serve_request "$(share ';main;serve_request;library_work;.*Library.work;Work.spin' --focus Work.spin)" 75
        near run_timer "$(share ';main;run_timer;library_work;.*Library.work;Work.spin' --focus Work.spin)" 25
        few_are_broken
    done
}

test_python_host_is_under_its_library() {
    program stacks/Library -no-hs-main -g -shared -dynamic -fPIC -flink-rts
    record -- /usr/bin/python3 -c "import ctypes
library = ctypes.CDLL('$BINARY')
library.hs_init(None, None)
for _ in range(400): library.library_work(300000)"
    holds 'under Python' "$(share 'Py_BytesMain;.*_PyEval_EvalFrameDefault;.*ffi_call;.*library_work;.*Work.spin' --focus Work.spin)" 'x > 99'
}

each_runtime_code_that_rewrites_the_stack() {
    named_program stacks/Unusual -threaded
    record -- "${RUN[@]}" composed 0.7
    few_are_broken
    holds 'in threadPaused' "$(share threadPaused)" 'x > 5'
    holds 'threadPaused with no caller' "$(share '^stg_returnToSched' --raw --focus threadPaused)" 'x < 1'
    at_least 9.6 || return 0 # which brought continuations
    record -- "${RUN[@]}" continuations 1
    holds 'resuming' "$(share stg_CONTINUATION_apply)" 'x > 0.3'
    holds 'broken while resuming' "$(share '^\[broken' --focus stg_CONTINUATION_apply)" 'x < 3'
    few_are_broken
}

# deep_half_is_half RATE SECONDS [ARGUMENT...]
deep_half_is_half() {
    ghc-spy record -F "$1" -- "${RUN[@]}" halves "${@:2}" 2>err
    near "the deep half at $1 Hz" "$(share deepLeaf --focus '(deep|shallow)Leaf')" 50 3
    equal lost "$(figure .lost)" 0
}

full_overload_cuts_stacks_and_keeps_samples() {
    needs_bpf
    named_program stacks/Unusual -threaded
    deep_half_is_half 10000 2
    # Samples share a stack's lower chunks, so a fast machine may have kept up. With the whole stack in
    # one chunk, each sample would have to copy 240 kB or more, five times the budget on any machine.
    deep_half_is_half 10000 2 +RTS -ki1m -kc1m
    holds truncated "$(figure .truncated)" 'x > 50'
    contains err 'deep stacks kept only the innermost frames.*; a lower -F'
}

full_each_overload_at_every_rate() {
    needs_bpf
    named_program stacks/Unusual -threaded
    deep_half_is_half 99 12
    holds 'truncated at the default rate' "$(figure .truncated)" 'x == 0'
    local rate
    for rate in 999 2999 4999 10000; do deep_half_is_half $rate 3; done
}

is_kept_off() { ! grep -hE "^Cpus_allowed_list:\s*$2([,-]|$)" "/proc/$1"/task/*/status; }

test_collector_keeps_off_the_targets_cpu() {
    needs_bpf
    (($(nproc) > 1)) || skip "needs two CPUs"
    named_program Scenarios
    start nice -n -10 taskset -c 0 "$BINARY" allocate 60
    start ghc-spy record -p "$PID"
    eventually is_kept_off "$PID" 0
    contains "/proc/$PID/status" '^Cpus_allowed_list:\s*1'
}
