# shellcheck shell=bash
# diff and its gate, and finding one stretch of a long recording.

# work_runs DIRECTORY ROUNDS COUNT: records a fixed amount of work so many times.
work_runs() {
    mkdir -p "$1"
    for ((run = 0; run < $3; run++)); do
        ghc-spy record -F 999 -o "$1/$run.eventlog" -- "${RUN[@]}" work "$2" 2>/dev/null
    done
}

test_gate() {
    ailments
    work_runs old 500 3
    work_runs new 1500 3
    exits 3 ghc-spy diff --fail-above 5% old/*.eventlog vs new/*.eventlog
    contains out '^FAILED: it grew by'
    contains out '^ +\+[12][0-9]{2}\.[0-9]% .* allocated$'
    exits 0 ghc-spy diff --fail-above 5 new/*.eventlog vs old/*.eventlog
    exits 0 ghc-spy diff --fail-above 5 old old
    exits 0 ghc-spy diff old/0.eventlog new/0.eventlog
    exits 0 ghc-spy diff old new
    contains err 'the 3 recordings in old are added up'
    equal 'the peak of runs that follow each other' "$(figure .runtime.peak_heap_bytes new)" \
        "$(for run in new/*.eventlog; do figure .runtime.peak_heap_bytes "$run"; done | sort -n | tail -n 1)"
    exits 3 ghc-spy diff --fail-above 5% old new --json
    equal 'runs and verdict' "$(jq -c '[.runs.before, .runs.after, .gate.failed, .noise_percent > 0]' out)" '[3,3,true,true]'
    near 'growth in allocation' "$(jq .measures.allocated_bytes.growth_percent out)" 200 20
    equal 'other measures' "$(jq -c '.measures | [.gc_nanoseconds, .live_bytes] | map(type)' out)" '["object","object"]'
    refuses 2 'which of the 3 recordings' diff old/[012].eventlog
    refuses 2 'argument is missing' diff old/0.eventlog
    refuses 2 'fail-above cannot be' diff --fail-above much old new
    refuses 1 'no span in common' diff --per span old vs new
    ghc-spy record -F 1 -o empty.eventlog -- true
    refuses 1 'nothing to judge' diff --fail-above 5 old empty.eventlog
    head -c "$(($(stat -c %s new/0.eventlog) / 4))" new/0.eventlog >cut.eventlog
    equal 'damage in JSON' "$(figure '.damage | type' cut.eventlog)" string
    exits 1 ghc-spy diff --fail-above 5 old cut.eventlog
    contains err 'cannot judge a part of a run, such as cut.eventlog'
    exits 1 ghc-spy diff --fail-above 5 --focus renamed old new
    contains err 'no samples of the second side'
    cp old/0.eventlog first
    refuses 2 'first' diff first new/0.eventlog -o first
    cmp first old/0.eventlog
}

test_times_by_the_clock_and_from_the_end() {
    cp "$PROJECT/tests/recordings/format-1.eventlog" ghc-spy.eventlog
    local start duration half later spelling
    start=$(date -d "$(figure .date)" +%s%N)
    duration=$(figure .duration)
    half=$((duration / 2 - duration / 2 % 1000))
    later=$(figure .samples --from "${half}ns")
    holds 'samples in the second half' "$later" "x > 0 && x < $(figure .samples)"
    equal 'from the end' "$(figure .samples --from "-$((duration - half))ns")" "$later"
    local instant
    instant=@$(((start + half) / 1000000000)).$(printf %09d $(((start + half) % 1000000000)))
    export TZ=XYZ-5:30
    for spelling in '%T.%6N' '%F %T.%6N' '%FT%T,%6N%:z' ' %T.%6N %z'; do
        equal "from $spelling" "$(figure .samples --from "$(date -d "$instant" "+$spelling")")" "$later"
    done
    equal 'in UTC' "$(figure .samples --from "$(date -u -d "$instant" '+%F %T.%6N UTC')")" "$later"
    equal 'from a minute that began earlier' "$(figure .samples --from "$(date -d "@$((start / 1000000000))" +%-H:%M)")" "$(figure .samples)"
    ghc-spy report >out
    contains out "^From $(date -d "@$((start / 1000000000))" '+%F %T') XYZ"
    refuses 1 'is after the recording' report --from "$(date -d "@$((start / 1000000000 + 600))" +%H:%M)"
    refuses 1 'is before the recording' report --to 1999-01-01
    contains <(ghc-spy report --from 1405) 'past the end of the recording'
    refuses 2 'from cannot be' report --from 25:00
    refuses 2 'from cannot be' report --from yesterday
    refuses 1 "no event 'heap'" report --at 1s

    ghc-spy diff ghc-spy.eventlog --before-to "${half}ns" --after-from "${half}ns" --json >sides.json
    equal 'each side has its range' "$(jq -c '[.per, .total.before, .total.after]' sides.json)" \
        "[\"second\",$(figure .total --to "${half}ns"),$(figure .total --from "${half}ns")]"
}

test_a_directory_by_interval() {
    named_program Split
    mkdir kept
    ghc-spy agent -F 499 --output-dir kept --interval 1s -d 2.5s -- "${RUN[@]}" 2.6
    ghc-spy report kept --by interval >out
    equal rows "$(grep -cE '^[0-9-]{10} [0-9:]{8} .* Main.leaf' out)" "$(find kept -name '*.eventlog' | wc -l)"
    equal 'they add up' "$(figure '([.intervals[].total] | add) + .lost_weight == .total' kept --by interval)" true
    equal 'at most as many as asked for' "$(figure '.intervals | length <= 2' kept --by interval -n 2)" true
}
