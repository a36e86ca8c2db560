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

full_speedscope() {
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

# speedscope_stays_small RECORDING
speedscope_stays_small() {
    exits 0 ghc-spy export "$1" -o merged.json
    contains err 'to keep the samples within 30.* MB, equal stacks are merged'
    holds "MB for $1" "$(($(stat -c %s merged.json) / 1000000))" 'x <= 31'
    contains <(head -c 400 merged.json) '"name":"[^"]* \(equal stacks are merged'
    equal 'its total' "$(grep -o '"weights":[^]]*' merged.json | tr -c '0-9' '\n' | awk '{ sum += $1 } END { printf "%.0f", sum }')" \
        "$(ghc-spy export "$1" -f perf-script --hide . | awk '/cpu-clock:$/ { sum += $(NF - 1) } END { printf "%.0f", sum }')"
}

full_deep_recording_is_merged_for_speedscope() {
    made-up-recording deep deep.eventlog
    speedscope_stays_small deep.eventlog
}

full_long_recording_is_merged_for_speedscope() {
    made-up-recording long long.eventlog 2000000
    speedscope_stays_small long.eventlog
}

test_svg_and_perf_script() {
    record_split
    ghc-spy export -o profile.svg
    near 'width of heavyCaller' "$(xmllint --xpath 'sum(//*[starts-with(., "Main.heavyCaller:")]/*[local-name() = "rect"]/@width) div 11.8' profile.svg)" "$(share heavyCaller)" 0.2
    equal samples "$(ghc-spy export -f perf-script | grep -cE '^split [0-9]+/[0-9]+ [0-9]+\.[0-9]{6}: [0-9]+ cpu-clock:$')" "$SAMPLES"
}

test_eventlog_export_keeps_every_event_or_the_chosen_one() {
    local file=$RECORDINGS/several-events.eventlog event
    ghc-spy export "$file" -o all.eventlog
    for event in cpu wall alloc heap gc; do
        equal "$event, among all" "$(settled_figures -e $event all.eventlog)" "$(settled_figures -e $event "$file")"
        ghc-spy export "$file" -e $event -o one.eventlog
        equal "$event, alone" "$(settled_figures one.eventlog)" "$(settled_figures -e $event "$file")"
    done
    refuses 1 "has no event 'cpu'" report -e cpu one.eventlog
    equal metrics "$(metrics all.eventlog)" "$(metrics "$file")"
}

test_pprof_types() {
    local pair
    for pair in 'cpu samples/count cpu/nanoseconds' 'wall samples/count wall/nanoseconds' 'alloc samples/count alloc_space/bytes' \
        'heap inuse_objects/count inuse_space/bytes' 'gc samples/count gc_pause/nanoseconds'; do
        ghc-spy export "$RECORDINGS/several-events.eventlog" -e "${pair%% *}" -o profile.pb.gz
        pprof -raw profile.pb.gz >raw
        contains raw "^${pair#* }"
        equal "the total of $pair" "$(awk '/^ *[0-9]+ +[0-9]+:/ { sum += $2 } END { printf "%.0f", sum }' raw)" \
            "$(figure .total -e "${pair%% *}" "$RECORDINGS/several-events.eventlog")"
    done
}

# In this recording a few samples of `build` weigh more than many others.
test_formats_without_weights_are_resampled() {
    local file=$RECORDINGS/format-1-alloc.eventlog style expected
    expected=$(share Main.build "$file")
    holds 'points by which counting samples would be wrong' \
        "$(awk "BEGIN { print 100 * $(figure .samples --focus Main.build "$file") / $(figure .samples "$file") - $expected }")" 'x > 5 || x < -5'
    for style in 0.4 cost-centres; do
        ghc-spy export "$file" --eventlog-format $style -o "$style.eventlog"
        near "Main.build in $style" "$(share Main.build "$style.eventlog")" "$expected" 3
    done
    near 'Main.build in perf-script' "$(ghc-spy export "$file" -f perf-script | awk -v RS= '/Main.build/ { n++ } END { print 100 * n / NR }')" "$expected" 3
}

test_older_readers_get_markers_and_one_thread() {
    local file=$RECORDINGS/format-1.eventlog
    ghc-spy export "$file" --eventlog-format cost-centres -o centres.eventlog
    equal 'the middle phase' "$(share middlePhase --start middle --end last centres.eventlog)" 100
    named_program Scenarios -threaded
    record -- "$BINARY" collect 0.2
    holds 'ns of the collector, which is in no thread' "$(figure '[.threads[] | select(.id == null) | .gc] | add')" 'x > 0'
    exits 0 ghc-spy export --focus '^(Allocation\.collect|\[GC\])$' --eventlog-format 0.4 -o one.eventlog
    is_empty err
    equal threads "$(figure '.threads | length' one.eventlog)" 1
    exits 0 ghc-spy export "$RECORDINGS/format-1-wall.eventlog" --eventlog-format 0.4 -o several.eventlog
    contains err 'several threads; .* --no-aggregation'
    ghc-spy export "$RECORDINGS/format-1-wall.eventlog" --eventlog-format 0.4 --no-aggregation -o one.eventlog
    equal 'threads, with no aggregation' "$(figure '.threads | length' one.eventlog)" 1
}

# Adds a sample in ghc-stack-profiler's form for each return frame of a real info-table map.
test_frames_of_the_other_profiler_take_their_functions_name() {
    use_compiler trixie
    named_program Split
    shared_file
    "${RUN[@]}" 0.01 +RTS -l "-ol$INSIDE"
    mv "$OUTSIDE" own.eventlog
    local address
    head -c -2 own.eventlog >ghc-spy.eventlog
    for address in $(ghc-spy events own.eventlog | sed -n 's/.*info table \(0x[0-9a-f]*\) .*: closure type 53,.*/\1/p'); do
        # shellcheck disable=SC2001 # for each pair of digits
        printf %b "$(printf '00b5%016x0019ffca%08x%016x000101%016x' 5 0 1 "$address" | sed 's/../\\x&/g')"
    done >>ghc-spy.eventlog
    printf '\377\377' >>ghc-spy.eventlog
    holds frames "$(figure .samples)" 'x > 30'
    holds 'percent with no name' "$(share 'local code')" 'x < 20'
    ghc-spy report >out
    contains out Budget.forSeconds
    lacks out 'GC 0.0%'
}

test_census_events_of_the_nonmoving_collector_are_listed() {
    named_program formats/Requests -threaded
    "$BINARY" 2 +RTS --nonmoving-gc -ln -olown.eventlog
    ghc-spy events own.eventlog --match non-moving >out
    contains out 'non-moving heap, blocks of 32 bytes: [0-9]+ active segments, [0-9]+ filled, [0-9]+ live blocks'
    # GHC 9.0 has no event 208, so this log is made up: its header, and 3 segments pruned with 9 free.
    printf 'hdrbhetbetb\0\0\320\0\10\0\0\0\1x\0\0\0\0ete\0hetehdredatb\0\320\0\0\0\0\0\0\0\1\0\0\0\3\0\0\0\11\377\377' >pruned.eventlog
    contains <(ghc-spy events pruned.eventlog) 'non-moving heap: 3 segments pruned, 9 free'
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

test_further_events_have_records_of_their_own() {
    named_program formats/Requests -threaded
    record -e alloc,cpu -- "${RUN[@]}" 3
    # shellcheck disable=SC2094 # the first is a command's name
    ghc-spy events ghc-spy.eventlog >events
    equal descriptions "$(grep -c 'ghc-spy description,' events)" 1
    holds 'samples of the rarer event' "$({ figure .samples -e alloc && figure .samples -e cpu; } | sort -n | head -n 1)" 'x > 0'
    equal 'samples of the first event' "$(grep -c 'ghc-spy sample,' events)" "$(figure .samples -e alloc)"
    equal 'samples of the second' "$(grep -c 'ghc-spy sample of a further event,' events)" "$(figure .samples -e cpu)"
}
