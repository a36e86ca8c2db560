# shellcheck shell=bash
# The default report is one screen, and is about what someone waits for.

# fits REPORT_ARGUMENTS...: leaves the text in "screen".
fits() {
    COLUMNS=100 ghc-spy report "$@" >screen
    holds "lines for $*" "$(wc -l <screen)" 'x > 5 && x <= 45'
    holds "columns for $*" "$(wc -L <screen)" 'x <= 100'
    holds "lines in a pipe for $*" "$(ghc-spy report "$@" | fold -w 100 | wc -l)" 'x <= 45'
}

first_row() { grep -m 1 -A 1 -E -- "$1" screen | tail -n 1; }

test_screen_opens_with_own_code() {
    needs_bpf
    program report/Shop -threaded
    ghc-spy record -e cpu@999,alloc,wall,heap,gc,exceptions --heap-interval 100ms -o shop -- "${RUN[@]}" invoices 8000 >/dev/null
    fits shop
    contains <(grep -m 1 ' self  *total' screen) 'function of your own'
    contains <(first_row 'function of your own') 'Main.countCustomers +[0-9]+% in '
    lacks screen 'thread [0-9]|  module$|call tree'
    contains <(tail -n 1 screen) '^--full'
    ghc-spy report --full shop >full
    contains full '  module$'
    contains full 'call tree'
    for event in alloc wall heap gc; do fits shop -e "$event"; done
}

test_screen_of_a_recorded_heap_is_that_of_a_live_one() {
    causes
    start_until_ready "${RUN[@]}" hold 100000
    ghc-spy heap -p "$PID" -o census.eventlog >live
    fits census.eventlog
    lacks screen 'function|call tree'
    holders() { sed -n '/^Who holds it/,/^$/p' "$1" | tail -n +2 | tr -s ' \n' ' '; }
    equal holders "$(holders screen)" "$(holders live)"
    equal 'the largest kind' "$(first_row '^What it is')" "$(grep -A 1 '^What it is' live | tail -n 1)"
    contains <(first_row '^Who holds it') ' thread in Main.holding > '
}

test_screen_of_wall_time_leaves_out_idle_threads() {
    needs_bpf
    program report/Idlers -threaded
    ghc-spy record -e wall -o wall -- "${RUN[@]}" 1.5
    fits wall
    contains <(first_row 'function of your own') '^ *(9[0-9]|100)\.[0-9]% .* Main.askBank +[0-9]+% in \[waiting: delay\]'
    contains <(tr -s ' \n' ' ' <screen) 'Left out: .* that nobody seems to wait for, in '
    lacks <(sed -n '/function of your own/,$p' screen) 'sweep|new connections|Reaper'
    ghc-spy report --full wall >full
    contains full 'Main.sweep'
    contains full 'new connections'
    holds 'percent of askBank that keeps its reason' "$(share '^Main.*askBank;\[waiting: delay\]$' wall --only main --focus askBank)" 'x > 90'
    ghc-spy record -e wall -o queued -- "${RUN[@]}" 1 queued
    contains <(ghc-spy report queued) '% .* Main.askBank +[0-9]+% in \[waiting: delay\]'
}

test_screen_under_cabal_is_about_the_program() {
    cp "$PROJECT"/tests/programs/{Split,Budget}.hs .
    cat >tiny.cabal <<-'END'
		cabal-version: 2.4
		name: tiny
		version: 0
		executable tiny
		  main-is: Split.hs
		  other-modules: Budget
		  build-depends: base
		  default-language: Haskell2010
	END
    mkdir home && touch home/config
    CABAL_DIR=$PWD/home ghc-spy record -F 499 -o run -- cabal run -v0 --offline tiny -- 0.3 >/dev/null
    holds 'percent in the program' "$(figure '100 * ([.processes[] | select(.name == "tiny") | .total] | add) / .total' run)" 'x < 75'
    fits run
    contains screen '^This is about tiny, and not the build tools'
    contains <(first_row 'function of your own') '^ *(9[0-9]|100)\.[0-9]% .* Main'
    contains <(ghc-spy report --by process run) ' ghc \(pid'
    equal 'the total in a diff' "$(ghc-spy diff --json run run | jq .total.before)" "$(figure .total run --pid tiny)"
}

test_screen_of_a_diff_leads_with_what_changed() {
    causes
    with_and_without '-F 999' 'serve 40' cured
    ghc-spy diff ill cured >screen
    contains <(first_row ' self time ') '^ *-[0-9.]+ ms .* Main.validate$'
    holds 'rows of noise' "$(grep -c 'may be noise' screen || true)" 'x <= 3'
}

test_screen_has_no_census_of_a_process_that_had_ended() {
    causes
    ghc-spy record -e heap --heap-interval 100ms -o both -- sh -c "${RUN[*]} entries 0.7; ${RUN[*]} entries 0.7 cured"
    equal 'processes at the end' "$(figure '[.processes[] | select(.total > 0)] | length' both)" 1
    holds 'bytes at the end' "$(figure .total both)" 'x < 1e6'
    holds 'bytes at the peak' "$(figure .total both --at peak)" 'x > 2e6'
    refuses 2 'has no rate' diff --per second both both
}
