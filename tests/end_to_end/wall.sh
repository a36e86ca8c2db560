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
        ghc-spy record -e wall -F 499 -- "${RUN[@]}" collect 2 +RTS -t --machine-readable 2>stats
        near "[GC] $runtime" "$(share '^\[GC\]' --focus '^\[GC\]|Allocation.collect|Budget')" \
            "$(awk "BEGIN { print 100 * $(rts_figure GC_wall_seconds) / $(rts_figure total_wall_seconds) }")" 8
    done
}
