# shellcheck shell=bash
# Runs the commands of docs/recipes.md as they are written there.

# follow HEADING: runs the commands under that heading, and leaves what they print in "out". Every
# name that the manual's output shows must be in it.
follow() {
    awk -v heading="## $1" '/^## / { inside = $0 == heading } inside && /^    /' "$PROJECT/docs/recipes.md" >section
    sed -nE 's/^    [$>] //p' section >commands
    contains commands ghc-spy
    PID=${PID:-} CPU=$(first_cpu) exits "${2:-0}" bash -e commands
    local name
    # shellcheck disable=SC2013 # each name is one word
    for name in $(grep -vE '^    [$>] ' section | grep -oE 'Main\.[a-z][A-Za-z]+\b' | sort -u); do
        contains out "$name"
    done
}

shop() {
    program report/Shop -threaded ${WITH_LINES:+-g}
    ln -s "$BINARY" shop
    (($# == 0)) || start_until_ready ./shop "$@"
}

test_recipe_it_is_slow() {
    needs_bpf
    shop
    follow 'It is slow'
    contains out '^ [89][0-9.]+% .* Main.countCustomers'
    contains out ' 9[0-9.]+% .* MB  Main.formatInvoice'
}

test_recipe_collecting_takes_the_time() {
    needs_bpf
    WITH_LINES=1 shop
    follow 'Collecting takes the time'
    contains out '% .* ms    Main.Price  mostly held by GHC.Types.:$'
    contains out '^ *(9[0-9]|100)\.[0-9]% .* listPrices day = '
}

test_recipe_memory_grows() {
    needs_bpf
    WITH_LINES=1 shop serve
    follow 'Memory grows'
    contains out '^Finding 1 \(heap-growth\).* is thunk Main.recordView.*MUT_VAR > Data.Map.Internal.Bin'
    contains out "which calls make it: ghc-spy record -e live -p $PID"
    contains out '^ *[0-9.]+% .* recordView views item = '
}

test_recipes_for_a_server() {
    needs_bpf
    shop serve
    follow 'p99 is bad'
    contains out '^Finding 1 \(lock-convoy\).* in Main.checkOut.* in Main.askBank'
    contains out '% waiting: MVar'
    follow 'It throws'
    contains out 'ErrorCall  from Main.parseQuantity'
}

test_recipe_it_hangs() {
    shop settle
    follow 'It hangs'
    contains out '^Deadlock: thread [0-9]+ \(Main.pay\) waits for thread [0-9]+ \(Main.refund\)'
}

test_recipe_guard_it_in_ci() {
    shop
    follow 'Guard it in CI' 3
    contains <(grep -A 1 ' grew or shrank' out) Main.countCustomers
}

# On a threaded server, the time between two markers holds other threads' work too.
test_stretches_between_markers_warn_of_other_threads() {
    needs_bpf
    shop serve
    ghc-spy record -e wall --markers -d 0.7s -p "$PID"
    ghc-spy report --start 'START /checkout' --end 'STOP /checkout' >out
    contains out 'the work of every thread in it is included; --span LABEL'
    ghc-spy report --span /checkout >out
    lacks out 'every thread in it|Main.recordView|Main.parseQuantity'
    ghc-spy diff ghc-spy.eventlog --before-to 0.3 --after-from 0.3 --span /checkout --per span --json >out
    holds 'cost of a span, in ms' "$(jq '.spans[0].cost.after / 1e6' out)" 'x > 8'
}
