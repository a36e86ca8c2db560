# shellcheck shell=bash
# The standard events from which ThreadScope and eventlog2html draw.

# threadscope_draws FILE: prints how many pixels of its timeline show a thread running and how many a
# collection, or fails if it dies.
threadscope_draws() {
    install_packages threadscope xvfb xauth
    xvfb-run -a -s "-screen 0 1000x700x24 -fbdir $PWD" /usr/bin/python3 "$PROJECT/tests/end_to_end/lib/threadscope.py" "$1" Xvfb_screen0
}

record_requests() {
    named_program formats/Requests -threaded
    record -- "$BINARY" 10 +RTS -N2 -qg -l -olown.eventlog
}

full_threadscope_shows_the_timeline() {
    record_requests
    local file running collecting
    ghc-spy export --eventlog own.eventlog --eventlog-format threadscope -o exact.eventlog
    for file in ghc-spy.eventlog exact.eventlog; do
        threadscope_draws $file >pixels
        read -r running collecting <pixels
        holds "pixels of running threads in $file" "$running" 'x > 500'
        holds "pixels of collections in $file" "$collecting" 'x > 20'
    done
}

test_timeline_agrees_with_the_samples() {
    record_requests
    local capabilities running collecting
    ghc_events timeline ghc-spy.eventlog >sums
    read -r capabilities running collecting _ <sums
    equal capabilities "$capabilities" 2
    within_percent 'time running' "$running" "$(figure '[.threads[] | select(.id) | .total - .gc] | add')" 15
    holds 'ns collecting' "$collecting" "x > 0 && x < 1.2 * $(figure .split.gc)"
    ghc-spy export --eventlog own.eventlog -o exact.eventlog
    ghc_events timeline exact.eventlog >sums
    within_percent 'exact collections' "$(cut -d' ' -f4 sums)" "$(ghc-spy events own.eventlog | grep -c 'GC of generation')" 2
}

# `ghc_events heap` fails unless the log is as eventlog2html needs it.
test_heap_profile_is_fit_for_eventlog2html() {
    local file=$RECORDINGS/several-events.eventlog live
    live=$(figure .total -e heap "$file")
    ghc-spy export "$file" -o closures.eventlog
    ghc-spy export "$file" --heap-profile hi -o tables.eventlog
    equal 'as recorded' "$(ghc_events heap "$file" | tail -n 1)" "HeapProfBreakdownClosureType $live"
    equal 'by closure type' "$(ghc_events heap closures.eventlog)" "$(ghc_events heap "$file")"
    equal 'by info table' "$(ghc_events heap tables.eventlog)" "$(ghc_events heap "$file" | sed s/ClosureType/InfoTable/)"
    holds censuses "$(ghc_events heap "$file" | wc -l)" 'x >= 2'
    refuses 1 'holds no heap census' export "$RECORDINGS/format-1.eventlog" --heap-profile hi -o none.eventlog
}
