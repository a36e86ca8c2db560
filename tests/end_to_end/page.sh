# shellcheck shell=bash
# The page, in a real browser.

test_page() {
    named_program Scenarios -threaded
    record -o profile.html --eventlog own.eventlog -- "${RUN[@]}" phases +RTS -l -olown.eventlog
    browser page profile.html "$(figure .samples profile.eventlog)"
    lacks profile.html '(src|href)="?https?:'
}
