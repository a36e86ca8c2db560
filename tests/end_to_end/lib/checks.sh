# shellcheck shell=bash
# Assertions, and figures from recordings.

SKIPPED=77
HAS_BPF=
# An emulated CPU is too slow for a high rate, and so gets longer runs and wider margins. There a
# program takes half a second to start, so shares are of the samples in Haskell threads.
RATE=4999 MARGIN=3 STRETCH=1 MOST=80 SHARES_OF=()
[[ -z ${IN_VM:-} ]] || RATE=299 MARGIN=10 STRETCH=3 MOST=40 SHARES_OF=(--focus '^stg_stop_thread$')
stretched() { awk "BEGIN { print $1 * $STRETCH }"; }

die() { echo "$*" >&2 && exit 1; }
skip() { echo "$*" && exit $SKIPPED; }
needs_bpf() { [[ $HAS_BPF ]] || skip "needs BPF"; }
needs_root() { ((EUID == 0)) || skip "needs root"; }

# holds WHAT VALUE CONDITION: the condition is in awk, about x.
holds() {
    echo "measured $1: $2 (should have $3)"
    if [[ ! $2 =~ ^-?[0-9.e+-]+$ ]] || ! awk -v x="$2" "BEGIN { exit !($3) }"; then die "$1 is '$2', but should have $3"; fi
}
near() { holds "$1" "$2" "x >= $3 - ${4:-$MARGIN} && x <= $3 + ${4:-$MARGIN}"; }
within_percent() { holds "$1, in percent of $3" "$(awk "BEGIN { print 100 * $2 / $3 }")" "x >= 100 - $4 && x <= 100 + $4"; }
# Two commands that both failed would print the same, as would two queries for a field that is
# missing. So nothing is never equal to nothing.
equal() {
    [[ $3 && $3 != null ]] || die "$1 is compared with nothing; to expect nothing, use is_empty"
    [[ $2 == "$3" ]] || die "$1 is '$2', but should be '$3'"
}
contains() { grep -qE -- "$2" "$1" || die "$1 lacks /$2/: $(head -c 1500 "$1")"; }
# A file that is missing or empty lacks everything, so that fails too.
lacks() {
    local text
    text=$(tr -d '\0' <"$1") || die "$1 cannot be read"
    [[ $text ]] || die "$1 is empty; to expect that, use is_empty"
    ! grep -aE -m 3 -- "$2" <<<"$text" || die "$1 has /$2/"
}
is_empty() {
    local text
    text=$(head -c 1500 "$1") || die "$1 cannot be read"
    [[ -z $text ]] || die "$1 should be empty, but has: $text"
}

# exits STATUS COMMAND...: leaves its output in "out" and "err".
exits() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    equal "the status of ${*:2} ($(tail -n 3 err))" "$status" "$1"
}

# refuses STATUS PATTERN ARGUMENTS...: one line, with a cause and after a semicolon a fix.
refuses() {
    exits "$1" ghc-spy "${@:3}"
    contains err "^ghc-spy: .*$2"
    contains err '; '
    equal "lines of error" "$(wc -l <err)" 1
}

record() { ghc-spy record -F "$RATE" "$@"; }
folded() { ghc-spy export -f folded --no-aggregation "$@"; }
figure() { ghc-spy report --json "${@:2}" | jq -r "$1"; }

# share PATTERN [SELECTION...]: the percentage of the profile whose folded stack matches.
share() {
    folded "${SHARES_OF[@]}" "${@:2}" | PATTERN=$1 awk '{ value = $NF; all += value; sub(/ [0-9]+$/, "") }
        $0 ~ ENVIRON["PATTERN"] { matched += value } END { print all ? 100 * matched / all : "none" }'
}

# leaf_has_its_callers WHAT [SELECTION...]: for Split.hs. How much of a short run goes to starting up
# and to the kernel depends on the machine, so only the second check is tight.
leaf_has_its_callers() {
    holds "$1, the leaf" "$(share 'Main.leaf' "${@:2}")" "x > $MOST"
    holds "$1, its callers" "$(share 'Caller;Main.leaf' "${@:2}" --focus '^Main.leaf$')" 'x > 95'
}

few_are_broken() {
    holds samples "$(figure .samples "$@")" 'x > 100'
    holds 'percent broken' "$(figure '100 * .broken / .samples' "$@")" 'x < 0.5'
}

# eventually COMMAND...: tries for up to a minute.
eventually() {
    for _ in {1..1200}; do
        "$@" && return
        sleep 0.05
    done
    die "never happened: $*"
}

STARTED=()
# start COMMAND...: in the background, until the test ends. Sets PID.
start() {
    "$@" &
    PID=$!
    STARTED+=("$PID")
}

stop_started() {
    trap - ERR
    set +e
    ((${#STARTED[@]} == 0)) || { kill -KILL "${STARTED[@]}" && wait; } 2>/dev/null
    true
}

start_until_ready() {
    : >target.out
    start "$@" >>target.out
    eventually grep -q ready target.out
}

# A program that says it is ready has yet to fall asleep, and its last delay wakes the timer manager.
all_asleep() { ! grep -qv ') S ' /proc/"$PID"/task/*/stat; }
start_until_asleep() {
    start_until_ready "$@"
    eventually all_asleep
}
