# shellcheck shell=bash
# Each format, opened by a program that people would open it with.

record_split() {
    named_program Split
    record -- "${RUN[@]}" 0.4
    SAMPLES=$(figure .samples)
}

test_ghc_events_reads_recordings() {
    record_split
    equal 'standard stacks' "$(ghc_events count ghc-spy.eventlog | cut -d' ' -f2)" "$SAMPLES"
    local style
    for style in 0.5 0.4 cost-centres; do
        ghc-spy export --eventlog-format $style -o "$style.eventlog"
        equal "events in $style" "$(ghc_events count "$style.eventlog" | cut -d' ' -f1)" "$(ghc-spy events "$style.eventlog" | wc -l)"
        equal "samples in $style" "$(figure .samples "$style.eventlog")" "$SAMPLES"
        near "heavyCaller in $style" "$(share 'Main.heavyCaller;Main.leaf' "$style.eventlog")" "$(share 'Main.heavyCaller;Main.leaf')" 0.01
    done
}

test_pprof() {
    record_split
    ghc-spy export -o profile.pb.gz
    pprof -top -sample_index=samples profile.pb.gz >out
    contains out "of $SAMPLES total"
    equal heavyCaller "$(awk '$6 == "Main.heavyCaller" { print $4 }' out)" "$(figure .samples --focus heavyCaller)"
    pprof -top -lines profile.pb.gz >out
    contains out 'Main.leaf .*Split.hs:8'
}

test_speedscope() {
    record_split
    local file expected
    expected=$(figure '.functions[] | select(.name == "Main.heavyCaller") | .total / 1e6')
    for file in profile.json profile.pb.gz; do
        ghc-spy export --no-aggregation -o $file
        speedscope $file >out
        near "ms in heavyCaller, from $file" "$(grep -B 2 -m 1 '^Main.heavyCaller' out | head -n 1 | sed 's/ms.*//')" "$expected" 0.1
    done
    # In perf's format a sample lasts until the next, so time off the CPU counts too.
    ghc-spy export --no-aggregation -o profile.perf
    speedscope profile.perf >out
    near 'percent in heavyCaller' "$(grep -B 2 -m 1 '^Main.heavyCaller' out | sed -n '1s/.*(\(.*\)%)/\1/p')" "$(share heavyCaller)" 25
    ghc-spy export -o profile.folded
    speedscope profile.folded >out
    equal 'samples in heavyCaller' "$(grep -B 2 -m 1 '^Main.heavyCaller' out | head -n 1 | sed 's/,//; s/ .*//')" "$(figure .samples --focus heavyCaller)"
}

test_svg_and_perf_script() {
    record_split
    ghc-spy export -o profile.svg
    near 'width of heavyCaller' "$(xmllint --xpath 'sum(//*[starts-with(., "Main.heavyCaller:")]/*[local-name() = "rect"]/@width) div 11.8' profile.svg)" "$(share heavyCaller)" 0.2
    equal samples "$(ghc-spy export -f perf-script | grep -cE '^split [0-9]+/[0-9]+ [0-9]+\.[0-9]{6}: [0-9]+ cpu-clock:$')" "$SAMPLES"
}

is_plain_text() {
    iconv -f UTF-8 -t UTF-8 "$1" >/dev/null
    lacks "$1" $'\033'
    lacks "$1" '^d</script>'
}

test_awkward_text_stays_text() {
    use_compiler trixie
    named_program Scenarios -threaded
    local name=$'a"\';\nd<img>\033[1m\xff' format
    shared_file
    objcopy --redefine-sym "Work_zdwspin_info=$name" "$BINARY" "$OUTSIDE$name"
    start_until_ready "${ENTER[@]}" "$INSIDE$name" labels 60
    rm "$OUTSIDE" "$OUTSIDE$name"
    record -p "$PID" -d 0.3 2>err
    is_plain_text err
    equal label "$(figure '.threads[0].label')" $'a"b\';c\nd</script><img src=x onerror=document.title=1>\033[31mλ漢'
    for command in 'report --per-thread' 'report --by thread' 'events ghc-spy.eventlog' "dump -p $PID" "inspect -p $PID" \
        'diff ghc-spy.eventlog ghc-spy.eventlog' 'annotate spin'; do
        # shellcheck disable=SC2086 # several words
        ghc-spy $command >out 2>&1
        is_plain_text out
    done
    for format in folded svg speedscope perf-script html; do
        ghc-spy export --per-thread -f $format >"out.$format"
        is_plain_text "out.$format"
    done
    equal 'folded lines that are whole' "$(grep -cE '^thread [0-9]+ "a"b'\'':c\\nd</script>[^;]*;.* [0-9]+$' out.folded)" "$(grep -c '^thread' out.folded)"
    xmllint --noout out.svg
    jq -e '.profiles[0].name | contains("</script>")' out.speedscope
    ghc-spy export -f pprof | gunzip | decode_pprof >/dev/null
    ghc_events count ghc-spy.eventlog
    browser awkward out.html
}

test_progress_line_and_interrupt() {
    named_program Split
    start "$BINARY" 120
    start_terminal
    terminal send-keys "ghc-spy record -p $PID; echo status \$?" Enter
    screen_shows '^recording: .* samples'
    terminal send-keys C-c
    screen_shows '^status 0'
    contains screen 'samples taken in .* kept, 0 lost; 0 truncated'
    contains screen 'next: ghc-spy report'
    lacks screen 'recording: '
    kill -0 "$PID"
}
