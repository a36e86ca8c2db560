# shellcheck shell=bash
# Do the replays notice a wrong offset?

# replays_notice OFFSET...: makes each a word larger in turn, in the code that captures and unwinds.
replays_notice() {
    local offset flags libraries
    read -ra flags < <(make -s -C "$PROJECT" source-flags)
    read -ra libraries < <(make -s -C "$PROJECT" libraries)
    mkdir -p wrong/rts wrong/arch/x86_64
    for offset in none "$@"; do
        for header in rts/{,closure_}layout.h arch/{.,x86_64}/abi.h; do
            sed -E "s/^(    $offset = [^,]*),/\\1 + 8,/" "$PROJECT/include/$header" >"wrong/$header"
        done
        [[ $offset == none ]] || grep -rq " $offset = .* + 8," wrong || die "there is no offset $offset"
        local here=$PWD status=0
        (cd "$PROJECT" && cc -w -I"$here/wrong" "${flags[@]}" src/capture/capturer.c src/unwind/{stg,native,unwinder}.c \
            src/arch/x86_64/calls.c build/tests/unit/{main,replays}.o build/tests/fixtures/replay.o build/core.a \
            "${libraries[@]}" -lcunit -o "$here/units")
        (cd "$PROJECT" && "$here/units") >out || status=$?
        echo "measured $offset: $(grep -c 'should be' out) cases fail"
        if [[ $offset == none ]]; then equal 'the status with no change' $status 0; else contains out 'should be'; fi
    done
}

full_a_wrong_offset_fails_a_replay() {
    replays_notice CAPABILITY_CURRENT_TSO TSO_STACK CHUNK_SP INCALL_SUSPENDED_TSO STG_RUN_SAVED_REGISTERS
}

# AARCH64_STG_RUN_RETURN_ADDRESS is left out: the word after it holds the return address too.
full_any_wrong_offset_fails_a_replay() {
    replays_notice CAPABILITY_REGISTERS CAPABILITY_NUMBER CAPABILITY_RUNNING_TASK TASK_OS_THREAD TASK_INCALL \
        TASK_INCALL_BEFORE_9_2 TASK_INCALL_NON_THREADED INCALL_BOUND_TSO INCALL_SUSPENDED_CAPABILITY INCALL_TASK \
        INCALL_PREVIOUS TSO_ID TSO_CAPABILITY TSO_LABEL TSO_SHIFT_FROM_9_10 CHUNK_SIZE_IN_WORDS CHUNK_FRAMES \
        CHUNK_SP_LIMIT BYTE_ARRAY_LENGTH BYTE_ARRAY_PAYLOAD PROFILING_HEADER_BYTES INFO_TABLE_BYTES \
        X86_64_STG_RUN_RETURN_ADDRESS TASK_INCALL_WITH_LONG_MUTEX
}
