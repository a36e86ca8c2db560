# shellcheck shell=bash
# Output files that cannot be written, and recordings that are not whole.

test_recording_does_not_collide_with_the_programs_log() {
    named_program Split
    record -o split.html -- "$BINARY" 0.2 +RTS -l
    holds ours "$(share Main.leaf split.ghc-spy.eventlog)" 'x > 80'
    contains <(ghc-spy events split.eventlog) 'running thread'
    refuses 2 "program's own log too" record -o ./split.eventlog -- "$BINARY" 0.2 +RTS -l
    refuses 2 "program's own log too" record -o own.eventlog --eventlog own.eventlog -- true
}

test_recording_cut_short() {
    record_split
    head -c $(($(stat -c %s ghc-spy.eventlog) / 2)) ghc-spy.eventlog >half.eventlog
    exits 0 ghc-spy report --json half.eventlog
    contains err 'is cut short at byte [0-9]+; reading the whole samples before that'
    within_percent samples "$(jq .samples out)" $((SAMPLES / 2)) 30
}

test_full_disk() {
    needs_root
    named_program Split
    mkdir small
    exits 1 unshare --mount sh -c "mount -t tmpfs -o size=64k none small &&
        { ghc-spy record -F $RATE -o small/out.eventlog -- '$BINARY' 2; status=\$?; cp small/out.eventlog .; exit \$status; }"
    contains err 'cannot write small/out.eventlog: No space left on device; free some space'
    holds 'samples before that' "$(figure .samples out.eventlog)" 'x > 100'
    echo earlier >profile.svg
    exits 1 prlimit --fsize=500 ghc-spy export out.eventlog -o profile.svg
    contains err 'File too large'
    equal 'the earlier file' "$(<profile.svg)" earlier
    ghc-spy report out.eventlog >/dev/full 2>err || true
    contains err 'cannot write standard output: No space'
}

test_closed_pipe() {
    named_program Split
    start "$BINARY" 60
    { record -p "$PID" -o - 2>err || echo $? >status; } | head -c 2000 >/dev/null
    equal status "$(<status)" 1
    contains err 'cannot write standard output: Broken pipe'
    record -p "$PID" -d 1 -o - | ghc-spy export - -f eventlog >ghc-spy.eventlog
    { ghc-spy events ghc-spy.eventlog 2>err || true; } | head -n 1 >/dev/null
    is_empty err
}

test_killed_recorder_leaves_all_but_the_last_second() {
    named_program Split
    start "$BINARY" 60
    local target=$PID began
    start ghc-spy record -F 499 -p "$target"
    eventually has_recorded_for 0
    began=$EPOCHREALTIME
    sleep 2.3
    kill -KILL "$PID"
    holds 'seconds missing' "$(awk "BEGIN { print $EPOCHREALTIME - $began - $(figure '.duration / 1e9' 2>/dev/null) }")" 'x < 1'
    leaf_has_its_callers named
    kill -0 "$target"
}
