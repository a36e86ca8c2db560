# shellcheck shell=bash
# What earlier releases wrote and accepted must go on working. The expected files in tests/recordings
# were made by running those through the functions at the top of this file: commit e3c878b for
# every-event, and f93fc8c for the other recordings. The options and fields are those of both.

RECORDINGS=$PROJECT/tests/recordings

# The figures of a report that no later release may change.
settled_figures() {
    ghc-spy report --json "$@" | jq -cS '{event, unit, period, duration, samples, lost, truncated, broken, total, split,
        functions: [.functions[] | [.name, .self, .total]] | sort, threads: [.threads[] | [.name, .total]] | sort}'
}

every_event() {
    local event
    for event in cpu wall alloc heap gc exceptions calls page-faults; do "$@" -e $event "$RECORDINGS/every-event.eventlog"; done
}

figures_of_every_event() {
    every_event settled_figures
    ghc-spy report --json "$RECORDINGS/every-event.eventlog" | jq -cS '[.spans[] | {name, count, total, max}] | sort'
}

# Each command's options, with "=" after those that take a value.
accepted_options() {
    local command
    for command in record report export top dump heap diff annotate inspect events agent; do
        ghc-spy "$command" --help | sed -nE "s/^ +(-[a-zA-Z], )?(--[a-z-]+)( [^ ]+)?.*/$command \1\2\3/p" |
            sed -E 's/(--[a-z-]+) .*/\1=/'
    done | sort
}

# fields_of NAME: each path in the JSON on standard input that has a value, with its type.
fields_of() {
    jq -r --arg name "$1" 'paths(. != null) as $path |
        "\($name) \($path | map(if type == "number" then "[]" else ".\(.)" end) | join("")) \(getpath($path) | type)"'
}

json_fields() {
    local file
    for file in "$RECORDINGS"/format-1*.eventlog "$RECORDINGS/deep-chain.eventlog"; do
        ghc-spy report --json "$file" | fields_of report
    done
    every_event ghc-spy report --json | fields_of report
    ghc-spy diff --json "$RECORDINGS/format-1.eventlog" "$RECORDINGS/deep-chain.eventlog" | fields_of diff
    named_program Scenarios -threaded
    start_until_asleep "${RUN[@]}" parked
    ghc-spy dump --json -p "$PID" | fields_of dump
    ghc-spy inspect --json -p "$PID" | fields_of inspect
}

test_recordings_of_the_last_release_open_whole() {
    local name
    for name in format-1 format-1-wall format-1-alloc deep-chain several-events; do
        exits 0 settled_figures "$RECORDINGS/$name.eventlog"
        is_empty err
        equal "the figures of $name" "$(<out)" "$(<"$RECORDINGS/$name.json")"
    done
    exits 0 figures_of_every_event
    is_empty err
    equal 'the figures of every event' "$(<out)" "$(<"$RECORDINGS/every-event.json")"
}

test_options_of_the_last_release_are_accepted() {
    accepted_options >options
    holds 'options of the last release' "$(wc -l <"$RECORDINGS/options.txt")" 'x > 100'
    comm -13 options "$RECORDINGS/options.txt" >missing
    is_empty missing
    cp "$RECORDINGS/format-1.eventlog" ghc-spy.eventlog
    local arguments
    for arguments in 'report --by '{function,module,package,thread,process} 'report --tree --min-percent 2 -n 3' \
        'report --callers middlePhase --from 1ms --to 1h --raw' 'report --start middle --end last --per-thread' \
        'report --focus Phase --hide stg_ --per-capability --no-archive-search' 'report -p scenarios --per-process' \
        'export -f '{folded,html,svg,speedscope,pprof,perf-script,eventlog} 'export --eventlog-format '{0.5,0.4,cost-centres} \
        'diff ghc-spy.eventlog ghc-spy.eventlog --by '{function,module,package} \
        'events ghc-spy.eventlog --match marker --from 0 --to 1h --sort --max-lookahead 5'; do
        # shellcheck disable=SC2086 # several words
        exits 0 ghc-spy $arguments
        [[ -s out ]] || die "'$arguments' printed nothing"
    done
}

test_json_fields_of_the_last_release_remain() {
    json_fields >fields
    holds 'fields of the last release' "$(wc -l <"$RECORDINGS/fields.txt")" 'x > 100'
    comm -13 <(sort -u fields) "$RECORDINGS/fields.txt" >missing
    is_empty missing
}
