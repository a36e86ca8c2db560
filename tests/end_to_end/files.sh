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

test_no_output_replaces_an_input() {
    cp "$RECORDINGS/format-1.eventlog" p.eventlog.old
    cp "$RECORDINGS/deep-chain.eventlog" p.eventlog
    cp p.eventlog r1
    mkdir directory
    cp p.eventlog directory/a.eventlog
    ln -s r1 link.folded
    md5sum p.eventlog* r1 directory/* >sums
    refuses 2 'p.eventlog.old, which is an input' export p.eventlog.old -o p.eventlog
    refuses 2 'is the recording itself' export p.eventlog -o ./p.eventlog
    refuses 2 'is the recording itself' export r1 -o link.folded
    refuses 2 'is the recording itself' export directory -o directory/a.eventlog
    refuses 2 'another input' export p.eventlog --eventlog r1 -f folded -o r1
    refuses 2 'another input' diff r1 p.eventlog -o r1
    refuses 2 'another input' diff p.eventlog r1 -o r1
    cp /bin/true program
    refuses 2 'program is a program' record -o program -- ./program
    refuses 2 'program is a program' record -o program -p $$
    printf '#!/bin/sh\n' >script && chmod +x script
    refuses 2 'another input' record -o script -- ./script
    exits 0 ghc-spy record -o script -- true
    contains err 'the earlier script is kept as script.old'
    cmp program /bin/true
    md5sum --check --quiet sums
}

test_failed_run_keeps_earlier_files() {
    echo newer >keep.eventlog
    echo older >keep.eventlog.old
    printf '#!/no/such/interpreter\n' >script
    chmod +x script
    if ghc-spy record -o keep.eventlog -- ./script; then die 'a script with no interpreter was recorded'; fi
    equal 'the earlier files' "$(cat keep.eventlog keep.eventlog.old | xargs)" 'newer older'
    equal 'the directory' "$(find . -type f | sort | xargs)" './keep.eventlog ./keep.eventlog.old ./script'
    record -o keep.eventlog -- true
    equal 'the one before' "$(<keep.eventlog.old)" newer
    equal 'the new one' "$(figure .target keep.eventlog)" true
}

test_export_to_a_full_disk_keeps_the_earlier_file() {
    needs_root
    mkdir small
    exits 1 unshare --mount sh -c "mount -t tmpfs -o size=8k none small && echo earlier >small/p.html &&
        { ghc-spy export '$RECORDINGS/format-1.eventlog' -o small/p.html; status=\$?; cp -r small kept; exit \$status; }"
    contains err 'cannot write small/p.html: No space left on device; free some space'
    equal 'what is left' "$(find kept -type f) $(<kept/p.html)" 'kept/p.html earlier'
}

test_directory_is_no_output() {
    cp "$RECORDINGS/format-1.eventlog" ghc-spy.eventlog
    refuses 1 'newdir/: it names a directory' record -o newdir/ -- true
    refuses 1 'newdir/: it names a directory' export -f svg -o newdir/
    refuses 2 'newdir/ names a directory' export -o newdir/
    [[ ! -e newdir ]]
}

test_joined_recordings() {
    local first=$RECORDINGS/format-1.eventlog second=$RECORDINGS/deep-chain.eventlog both
    both=$(($(figure .total "$first") + $(figure .total "$second")))
    cat "$first" "$second" | exits 0 ghc-spy report --json -
    is_empty err
    equal 'the time in both' "$(jq .total out)" "$both"
    cat "$second" "$first" >reversed.eventlog
    equal 'the same, the later first' "$(figure .total reversed.eventlog 2>err)" "$both"
    contains err 'log 2 of reversed.eventlog is older than the first recording.*; .*oldest first'
    equal events "$(ghc-spy events reversed.eventlog | wc -l)" $(($(ghc-spy events "$first" | wc -l) + $(ghc-spy events "$second" | wc -l)))
    { head -c 100 "$first" && cat "$first"; } >joined.eventlog
    equal 'after a cut header' "$(figure .total joined.eventlog 2>err)" "$(figure .total "$first")"
    contains err 'left out: log 1 of joined.eventlog is cut'
    head -c 20000 "$first" >cut.eventlog
    cat cut.eventlog "$first" >joined.eventlog
    exits 0 ghc-spy report --json joined.eventlog
    contains err 'log 1 of joined.eventlog is cut short'
    equal 'after a cut event' "$(jq .samples out)" $(($(figure .samples "$first") + $(figure .samples cut.eventlog)))
    holds 'its ns' "$(jq .duration out)" "x <= 2 * $(figure .duration "$first")"
    cat "$first" "$RECORDINGS/format-1-alloc.eventlog" >mixed.eventlog
    refuses 1 'log 2 of mixed.eventlog measures alloc, but those before it cpu' report mixed.eventlog
    { cat "$first" && echo 'something else'; } >trailing.eventlog
    exits 0 ghc-spy report trailing.eventlog
    contains err 'goes on with something that is no eventlog'
}

sorted_stacks() { folded --raw "$@" | sort; }

test_compressed_recordings() {
    install_packages zstd
    cp "$RECORDINGS/format-1.eventlog" a.eventlog
    local expected packer packed
    expected=$(sorted_stacks a.eventlog)
    for packer in gzip zstd; do
        mkdir $packer
        packed=$packer/a.eventlog.$([[ $packer == gzip ]] && echo gz || echo zst)
        $packer -c a.eventlog >"$packed"
        equal "$packer, as a file" "$(sorted_stacks "$packed")" "$expected"
        equal "$packer, from a pipe" "$($packer -c a.eventlog | sorted_stacks -)" "$expected"
        equal "$packer, in a directory" "$(sorted_stacks $packer)" "$expected"
        equal "$packer, twice" "$(cat "$packed" "$packed" | figure .samples -)" $((2 * $(figure .samples a.eventlog)))
        cp a.eventlog $packer
        equal "$packer, beside the plain file" "$(sorted_stacks $packer)" "$expected"
        head -c -2000 "$packed" >cut.packed
        ghc-spy report cut.packed >out 2>err || true
        contains err 'cut.packed is (cut short|empty)'
        { yes || true; } | { $packer -c || true; } | refuses 1 'not a GHC eventlog' report -
    done
}

test_pipe_that_nobody_reads() {
    named_program Split
    start "$BINARY" 120
    local target=$PID
    mkfifo pipe
    exec 9<>pipe
    head -c 65536 /dev/zero >&9
    exits 1 timeout -s KILL 60 ghc-spy record -p "$target" -d 0.3 -o pipe
    contains err 'cannot write pipe: its reader has stopped reading'
    start ghc-spy record -p "$target" -o - >&9 2>err
    sleep 1
    kill -TERM "$PID"
    timeout 60 tail --pid="$PID" -s 0.1 -f /dev/null
    contains err 'cannot write standard output: its reader has stopped reading'
}

test_slow_reader_of_a_pipe_gets_everything() {
    named_program Split
    record -o - -- "$BINARY" 1 2>err | { sleep 1.5 && cat; } >ghc-spy.eventlog
    holds bytes "$(stat -c %s ghc-spy.eventlog)" 'x > 65536'
    equal samples "$(figure .samples 2>notices)" "$(kept_by_agent)"
    is_empty notices
}
