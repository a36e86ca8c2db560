# shellcheck shell=bash
# What is read from the runtime itself: its settings, its sparks and its totals.

metric() { metrics ghc-spy.eventlog | sed -n "s/^$1 $2 //p" | tail -n 1; }

# settings_are NAME=VALUE...
settings_are() {
    local pair
    for pair in "$@"; do equal "${pair%=*}" "$(metric settings "${pair%=*}")" "${pair#*=}"; done
}

each_settings_and_sparks_without_symbols() {
    program runtime/Sparks -threaded stripped
    ghc-spy record --no-archive-search -- "${RUN[@]}" +RTS -N3 -A3m -I2 -G3 -t --machine-readable 2>stats
    settings_are capabilities=3 nursery_bytes=3145728 idle_gc_nanoseconds=2000000000 generations=3 parallel_gc=1 \
        threaded=1 collector=copying rts_options=all "cpus=$(nproc)"
    equal created "$(metric sparks created)" 300
    local kind
    for kind in converted fizzled gcd; do equal $kind "$(metric sparks $kind)" "$(rts_figure "sparks_$kind")"; done
    ghc-spy record --no-archive-search -- "${RUN[@]}" +RTS -N2 -qg -I0 -c
    settings_are capabilities=2 idle_gc_nanoseconds=0 parallel_gc=0 collector=compacting
    program runtime/Sparks -rtsopts=some -with-rtsopts=--nonmoving-gc stripped
    ghc-spy record --no-archive-search -- "${RUN[@]}"
    settings_are capabilities=1 threaded=0 idle_gc_nanoseconds=0 collector=nonmoving rts_options=some
}

each_brief_run_has_its_true_totals() {
    needs_bpf
    named_program Scenarios -threaded stripped
    ghc-spy record -e cpu,alloc -- "${RUN[@]}" allocate 0.1 +RTS -t --machine-readable 2>stats
    equal allocated "$(figure .runtime.allocated_bytes)" "$(rts_figure allocated_bytes)"
    equal collections "$(figure '.runtime.collections | add')" "$(rts_figure num_GCs)"
    within_percent 'the allocation profile' "$(figure .total -e alloc)" "$(rts_figure allocated_bytes)" 0.1
}

test_live_data_is_not_that_of_the_exit() {
    program runtime/Linger -threaded
    ghc-spy record -- "${RUN[@]}"
    holds 'live bytes' "$(figure .runtime.live_bytes)" 'x > 25e6'
}
