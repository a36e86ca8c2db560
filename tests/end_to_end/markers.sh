# shellcheck shell=bash
# Markers, from probes and from the program's own eventlog.

# Setting a marker takes time too, which on an emulated CPU is a few samples in a hundred. The
# runtime's ticker is left out: it ticks by the clock, so its share grows on a busy machine.
only_the_middle_phase() {
    near "middle phase, $*" "$(share middlePhase --start 'middle b' --end last --focus '^stg_stop_thread$' "$@")" 100
    holds others "$(share '(first|last)Phase' --start middle --end last "$@")" 'x < 1'
}

each_markers_select_the_middle_phase() {
    needs_bpf
    named_program Scenarios -threaded
    if at_least 9.12; then
        record --markers -- "${RUN[@]}" phases +RTS -l -ol/dev/null
    else
        record --markers -- "${RUN[@]}" phases
    fi
    only_the_middle_phase
}

test_markers_of_a_stripped_program() {
    needs_bpf
    named_program Scenarios -threaded stripped
    record --markers --no-archive-search -- "${RUN[@]}" phases
    only_the_middle_phase --symbols "$TWIN"
}

each_markers_and_labels_from_the_programs_log() {
    named_program Scenarios -threaded
    shared_file
    record -- "${RUN[@]}" phases +RTS -l "-ol$INSIDE"
    mv "$OUTSIDE" own.eventlog
    only_the_middle_phase --eventlog own.eventlog
    holds 'by label' "$(share Phase --thread phased --eventlog own.eventlog)" 'x > 97'
    ghc-spy export --merge own.eventlog -o merged.eventlog
    equal 'merged stacks' "$(ghc_events count merged.eventlog | cut -d' ' -f2)" "$(figure .samples)"
    only_the_middle_phase merged.eventlog
}

test_programs_log_is_read_after_it_exits() {
    named_program Scenarios -threaded
    record -d 0.55 --eventlog own.eventlog -- "${RUN[@]}" phases +RTS -l -olown.eventlog
    only_the_middle_phase
}

# The program runs on for long after the recording has ended, and its log with it.
test_programs_log_adds_the_same_while_recording_and_later() {
    named_program formats/Requests -threaded
    record -d 0.3 --eventlog own.eventlog -- "$BINARY" 20 +RTS -l -olown.eventlog
    holds 'spans in the log' "$(figure '[.spans[].count] | add' own.eventlog)" "x > $(figure '[.spans[].count] | add')"
    local spans='[.spans[] | del(.parts)] | tojson'
    equal spans "$(figure "$spans" --eventlog own.eventlog)" "$(figure "$spans")"
    ghc-spy export --eventlog own.eventlog -o whole.eventlog
    equal 'the length of an export' "$(figure .duration whole.eventlog)" "$(figure .duration)"
}
