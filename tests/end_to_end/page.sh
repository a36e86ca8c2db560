# shellcheck shell=bash
# The page, in a real browser.

test_page() {
    named_program Scenarios -threaded
    record -o profile.html --eventlog own.eventlog -- "${RUN[@]}" phases +RTS -l -olown.eventlog
    ln -s profile.eventlog ghc-spy.eventlog
    near 'the middle phase, of the three' "$(share middlePhase --focus 'Timing\.(first|middle|last)Phase')" 42.5 12.5
    browser page profile.html "$(figure .samples)" "$(figure .samples --thread phased)" \
        "$(share firstPhase)" "$(share middlePhase)" "$(share 'Timing\.(first|middle|last)Phase')"
    lacks profile.html '(src|href)="?https?:'
}

page_checks() { /usr/bin/python3 -B "$PROJECT/tests/end_to_end/lib/page_checks.py" "$@"; }

test_page_with_known_figures() {
    local sources=src/a/long/way/down/the/tree
    mkdir -p $sources
    printf '%s\n' 'secret = 42' 'quote item = Map.lookup item prices' \
        $'\t<|> fallback -- </script><img src=x onerror=document.title=1>\r' >$sources/Pricing.hs
    made-up-recording shop shop.eventlog
    made-up-recording shop slower.eventlog slower
    ghc-spy export shop.eventlog -o shop.html
    ghc-spy export shop.eventlog --from 2 --to 5 -o part.html
    ghc-spy diff shop.eventlog slower.eventlog -o difference.html >/dev/null
    head -c 100000 shop.eventlog >cut.eventlog
    ghc-spy export cut.eventlog -o cut.html
    made-up-recording pair pair.eventlog
    made-up-recording pair later.eventlog later
    ghc-spy export pair.eventlog -o pair.html
    ghc-spy export pair.eventlog --focus Peak -e heap -o focus.html
    ghc-spy export pair.eventlog --from 4 --to 7.5 -o stretch.html
    ghc-spy diff pair.eventlog later.eventlog -o change.html >/dev/null
    page_checks shop
}

test_page_in_firefox() {
    made-up-recording pair pair.eventlog
    ghc-spy export pair.eventlog -o pair.html
    /usr/bin/python3 -B "$PROJECT/tests/end_to_end/lib/page_firefox_checks.py" pair.html
}

# Leaves service.html, of every event. Its probes need BPF.
page_of_a_service() {
    program probes/Service -threaded stripped
    start_until_ready "${RUN[@]}"
    local service=$PID PORT
    PORT=$(cut -d' ' -f2 target.out)
    load report 1 20
    load stock 12 1
    load order 2 5
    ghc-spy record -F 999 -p "$service" -d 1.5 -e cpu,alloc,wall,heap,live,gc,exceptions,requests,io \
        --heap-interval 200ms --symbols "$TWIN" -o service.eventlog
    kill "${STARTED[@]: -4}"
    ghc-spy export service.eventlog -o service.html
}

test_page_of_real_events() {
    program page/Shop -threaded -g
    start_until_ready "${RUN[@]}" 6000
    # Censuses are spaced by their cost, so how long two take depends on the machine.
    for seconds in 2 8 30; do
        ghc-spy record -F 499 -e cpu,wall,heap --heap-interval 300ms -p "$PID" -d $seconds -o leak.eventlog
        (($(figure .total -e heap leak.eventlog --at 0) == $(figure .total -e heap leak.eventlog))) || break
    done
    ghc-spy export leak.eventlog -o leak.html
    ghc-spy heap -p "$PID" --json -o snapshot.html >snapshot.json
    kill "$PID"
    [[ -z $HAS_BPF ]] || page_of_a_service
    page_checks real ${HAS_BPF:+service}
}

# large_pages SAMPLES: of 48 hours.
large_pages() {
    made-up-recording long long.eventlog "$1"
    ghc-spy export long.eventlog -o long.html
    holds 'MB in the page of 48 hours' "$(($(stat -c %s long.html) / 1000000))" 'x < 30'
    made-up-recording deep deep.eventlog
    ghc-spy export deep.eventlog -o deep.html
    ghc-spy export deep.eventlog -o deep.svg
    holds 'kB in the page of deep stacks' "$(($(stat -c %s deep.html) / 1000))" 'x < 8000'
    holds 'kB in their picture' "$(($(stat -c %s deep.svg) / 1000))" 'x < 5000'
    xmllint --noout deep.svg
    contains deep.svg 'drawn only in part'
    page_checks large long deep
}

full_page_of_large_recordings() { large_pages 320000; }
# At 99 samples a second.
full_page_of_48_hours() { large_pages 17107200; }
