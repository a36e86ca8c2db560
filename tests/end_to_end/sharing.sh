# shellcheck shell=bash
# A sample leaves out the chunks of a deep stack that an earlier one has sent. GHC_SPY_CHECK_STACKS
# has it copy them as well, and compares the two stacks.

# shared_stacks_are_equal LEAST COMMAND...
shared_stacks_are_equal() {
    GHC_SPY_CHECK_STACKS=1 ghc-spy record -F 2999 --max-stack 4m -- "${@:2}" 2>err
    holds "stacks checked with ${*: -1}" "$(sed -n 's/^ghc-spy: \([0-9]*\) stacks that share.*/\1/p' err)" "x > $1"
    contains err 'against whole copies: 0 differ'
    few_are_broken
}

each_shared_chunks_equal_whole_copies() {
    needs_bpf
    program stacks/Restless -threaded
    shared_stacks_are_equal 100 "${RUN[@]}" 1.5 +RTS -K3m -N2
}

full_each_shared_chunks_with_any_collector() {
    needs_bpf
    program stacks/Restless -threaded
    local flag
    for flag in -N1 -c -G1 -G3 -A64k -kc4k --nonmoving-gc; do
        shared_stacks_are_equal 100 "${RUN[@]}" 3 +RTS -K3m $flag
    done
}

test_a_stack_of_100000_frames_is_whole() {
    needs_bpf
    named_program Scenarios
    ghc-spy record --max-stack 4m -- "${RUN[@]}" deep 1 100000
    equal truncated "$(figure .truncated)" 0
    holds 'the fewest frames' "$(folded --raw --focus Work.spin | awk -F'Depth.descend' '{ print NF - 1 }' | sort -n | head -n 1)" 'x == 100000'
}
