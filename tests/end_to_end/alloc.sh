# shellcheck shell=bash
# -e alloc.

test_allocation_in_a_tiny_nursery() {
    needs_bpf
    named_program Scenarios
    ghc-spy record -e alloc -F 499 -- "${RUN[@]}" collect 1.5 +RTS -A16k
    holds 'with a stack' "$(share Allocation.collect)" 'x > 85'
}

# allocation_is_split SECONDS MARGIN RTS_FLAGS...
allocation_is_split() {
    ghc-spy record -e alloc -F 999 -- "${RUN[@]}" allocate "$1" +RTS -t --machine-readable "${@:3}" 2>stats
    near "allocatesMuch ${*:3}" "$(share allocatesMuch --symbols "$TWIN")" 75 "$2"
    near allocatesLittle "$(share allocatesLittle --symbols "$TWIN")" 25 "$2"
    within_percent bytes "$(folded | awk '{ sum += $NF } END { printf "%.0f", sum }')" "$(rts_figure allocated_bytes)" 10
    holds 'samples a second' "$(figure '.samples / .duration * 1e9')" 'x > 300 && x < 2000'
}

each_allocation_split() {
    needs_bpf
    named_program Scenarios -threaded stripped
    allocation_is_split 3 5
    allocation_is_split 3 5 -A64m -N2
    # In a small nursery, hits come in clusters and slow the program, which skews the split.
    allocation_is_split 6 8 -A256k
}

each_allocation_of_large_and_pinned_objects() {
    needs_bpf
    named_program Scenarios -threaded
    ghc-spy record -e alloc -F 499 -- "${RUN[@]}" buffers 4
    near large "$(share largeBuffers)" 33 20
    near pinned "$(share pinnedBuffers)" 33 20
}
