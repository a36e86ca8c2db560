# shellcheck shell=bash
# On an emulated aarch64 CPU: see scripts/vm. There "host" is Debian 12's GHC 9.0, whose code comes from
# LLVM, and "trixie" is GHC 9.6, which has a code generator of its own.

# The guest cannot write to its roots, and emulating one program is quicker than a whole machine.
prepare_arm_guest() {
    use_arm_compilers
    local name
    for name in trixie host; do
        use_compiler $name
        (zoo -threaded && program probes/Throws -threaded && program Libraries) &
        named_program Scenarios -threaded
        program probes/Entries -threaded
        named_program heap/Makers stripped -threaded
        styled parser stripped
        if [[ $name == trixie ]]; then
            named_program Scenarios
            named_program Split
            program heap/Collect stripped -threaded
            program Split
            named_program stacks/Replay calls.c -optc-fomit-frame-pointer -optc-O2 -ldl -threaded
        fi
        wait $!
    done
}

# has_whole_stacks WHAT COMMAND...
has_whole_stacks() {
    local sampler
    for sampler in bpf:299 ptrace:99; do
        echo "measured $1 with ${sampler%:*}"
        ghc-spy record --sampler "${sampler%:*}" -F "${sampler#*:}" --no-archive-search -- "${@:2}" >/dev/null
        few_are_broken
        holds 'in a Haskell thread' "$(figure '100 * ([.threads[] | select(.id) | .total] | add) / .total')" 'x > 25'
    done
}

arm_each_shellcheck_has_whole_stacks() {
    shared_file
    shell_script 200 >"$OUTSIDE"
    has_whole_stacks ShellCheck "${ENTER[@]}" shellcheck "$INSIDE"
    holds 'of the runtime, percent named' "$(named_in_runtime)" 'x >= 90'
}

arm_pandoc_has_whole_stacks() {
    use_compiler trixie
    shared_file
    markdown 700 >"$OUTSIDE"
    has_whole_stacks pandoc "${ENTER[@]}" pandoc -f markdown "$INSIDE"
}

# LLVM inlines small functions that GHC was told not to, so the frames are not those of probes.sh.
exceptions_are_counted_by_type() {
    local type
    exits 1 record_exactly -e exceptions --no-archive-search -- "${RUN[@]}" fatal
    for type in ErrorCall:111 Broken:120 Refused:170 Holding:50 IOException:60 ArithException:70 Aborted:30 Timeout:20; do
        equal "${type%:*}" "$(counted "throws: ${type%:*}.\$")" "${type#*:}"
    done
    equal 'under viaThrowIO' "$(counted 'viaThrowIO.*throws: Refused' --symbols "$TWIN")" 130
}

arm_code_from_llvm() {
    arm_each_shellcheck_has_whole_stacks
    named_program Scenarios -threaded
    record -- "${RUN[@]}" calls 6
    near 'Haskell' "$(share 'Work[. ]')" 50
    near 'C' "$(share 'c_outer')" 50
    few_are_broken
    zoo -threaded
    zoo_at_census -hT
    census_is_own LLVM as_hT -p "$PID"
    program probes/Throws -threaded stripped
    exceptions_are_counted_by_type
    program probes/Entries -threaded stripped
    record_exactly -e calls:Main.visit,calls:Main.descend --symbols "$TWIN" -- "${RUN[@]}"
    equal 'calls, though heap checks fail' "$(counted .)" 4000
    equal 'calls, though stack checks fail' "$(counted . -e calls:Main.descend)" 500
}

arm_each_name_agrees_with_its_twin() {
    program Libraries stripped
    agrees_with_twin 8
    all_names_are_right "$BINARY" "$TWIN"
    runtime_agrees "GHC $VERSION" "$TWIN"
}

arm_each_sibling_names_production() {
    named_program Split
    local sibling=$BINARY
    program Split stripped
    ghc-spy inspect "$BINARY" >out
    contains out 'GHC ignores -g and -fexpose-internal-symbols'
    record -- "${RUN[@]}" 3
    leaf_has_its_callers 'from a sibling' --symbols "$sibling" --symbols "$BINARY" 2>err
    contains err 'matched 100.0% of'
}

arm_each_kernel_frames_are_under_their_caller() {
    named_program Scenarios -threaded
    record -- "${RUN[@]}" syscalls 3
    holds 'read under readZeros' "$(share 'Calls.readZeros;c_reads_zeros;.*el0_svc_\[k\]')" 'x > 70'
    few_are_broken
}

arm_each_allocation_split() {
    named_program Scenarios -threaded
    ghc-spy record -e alloc -F 299 -- "${RUN[@]}" allocate 8 +RTS -t --machine-readable 2>stats
    near allocatesMuch "$(share allocatesMuch)" 75
    near allocatesLittle "$(share allocatesLittle)" 25
    # Here it may take a second to start watching, and what is allocated before that is left out.
    within_percent bytes "$(figure .total)" "$(rts_figure allocated_bytes)" 20
    ghc-spy record -e alloc -F 299 -- "${RUN[@]}" buffers 8
    SHARES_OF=()
    holds large "$(share largeBuffers)" 'x > 10'
    holds pinned "$(share pinnedBuffers)" 'x > 10'
}

arm_each_live_objects_of_one_kind_are_counted() {
    named_program heap/Makers stripped -threaded
    ghc-spy record -e live:Main.Entry --probe-budget 100 -- "${RUN[@]}" rare 3 < <(eventually test -s ghc-spy.eventlog && sleep 4) >target.out
    equal 'the bytes of a rare leak' "$(figure .total --at peak)" "$(awk '$1 == "kept" { print $2 }' target.out)"
    refuses 1 'would leave out small arrays' record -e live -- "${RUN[@]}" rare 1
}

save_files_to_read_elsewhere() {
    named_program Split stripped
    record -o "$1/split.eventlog" -- "${RUN[@]}" "$(stretched 1)"
    cp "$TWIN" "$1/split"
    named_program Scenarios -threaded
    start_until_ready prlimit --as=1000000000 "${RUN[@]}" parked
    gcore -o core "$PID" >/dev/null 2>&1
    cp --sparse=always "core.$PID" "$1/core"
}

# Reads those files. ARITHMETIC and CHECK are patterns for two of that CPU's instructions.
# reads_files ARITHMETIC CHECK
reads_files() {
    # As for any recording from an emulated CPU, where starting takes long.
    local SHARES_OF=(--focus '^stg_stop_thread$')
    leaf_has_its_callers named split.eventlog
    ghc-spy annotate split.eventlog Main.leaf --symbols split >out
    contains out "$1"
    ghc-spy annotate split.eventlog Main.heavyCaller --symbols split --all >out
    contains out "$2"
    contains out '<Main.leaf>'
    contains out 'info table'
    ghc-spy inspect split >out
    contains out "^GHC $VERSION, not threaded"
    ghc-spy dump --core core --json >dump.json
    parked_threads_are_told_apart
    ghc-spy heap --core core --json >heap.json
    equal 'doubts about the heap' "$(jq -c '[.unfollowed, .may_be_short]' heap.json)" '[0,false]'
}

# The rest run on this machine.

in_arm_guest() { VM_FILES=$PWD "$PROJECT/scripts/vm" --arch aarch64 6.12 "$@"; }

guest_save_files() {
    use_compiler trixie
    save_files_to_read_elsewhere "$VM_FILES"
    use_compiler host
    program Libraries stripped
    record --no-archive-search -o "$VM_FILES/llvm.eventlog" -- "${RUN[@]}" 8
    echo "$TWIN" >"$VM_FILES/twin"
}

full_files_of_aarch64_are_read_here() {
    in_arm_guest '^guest_save_files$'
    use_compiler trixie
    # QEMU takes an interrupt only at the start of a block, so the division itself has no samples.
    reads_files '[+]0x[0-9a-f]+  sdiv ' 'cmp .*, SpLim'
    # An emulated CPU is too slow to match these larger libraries within the sandbox's time.
    local twin same wrong
    twin=$(<twin)
    mkdir objects
    cp "${twin%/*}"/*.o objects
    ghc-spy export llvm.eventlog --symbols "$twin-stripped" --symbols objects --symbols "$ARM_SYSROOT/usr/lib/ghc" -o named.eventlog
    read -r same wrong _ < <(twin-agreement named.eventlog "$twin")
    holds "LLVM's code, the same name" "$same" 'x >= 95'
    holds "LLVM's code, a wrong name" "$wrong" 'x < 0.1'
}

full_files_from_here_are_read_on_aarch64() {
    use_compiler trixie
    save_files_to_read_elsewhere .
    (cd "$PROJECT" && cross_build all)
    local qemu
    qemu=$(debian_root trixie trixie qemu-user)/usr/bin/qemu-aarch64
    # shellcheck disable=SC2317 # called by reads_files
    ghc-spy() { "$qemu" -L "$ARM_SYSROOT" "$PROJECT/build/aarch64/ghc-spy" "$@"; }
    reads_files '%.* (idiv|imul|mul)q' 'cmpq +SpLim, '
}

guest_run_packages() {
    named_program Scenarios -threaded
    local executable
    for executable in static packaged; do
        "$VM_FILES/$executable" record --sampler bpf -F "$RATE" -- "${RUN[@]}" calls 3
        holds "$executable, in C" "$(share c_outer)" 'x > 30'
    done
}

full_package_for_aarch64() {
    exits 2 "$PROJECT/scripts/package" --static
    exits 2 "$PROJECT/scripts/package" --arch mips
    "$PROJECT/scripts/package" --arch aarch64
    dpkg-deb --field "$PROJECT"/build/ghc-spy_*_arm64.deb >control
    contains control '^Architecture: arm64$'
    contains control '^Depends: .*libbpf1 \(>= .*libc6 \(>= '
    lacks control '^Depends: .*-dev '
    dpkg-deb -x "$PROJECT"/build/ghc-spy_*_arm64.deb package
    cp package/usr/bin/ghc-spy packaged
    cp "$PROJECT/build/ghc-spy-static-aarch64" static
    in_arm_guest '^guest_run_packages$'
}

full_code_from_llvm_on_this_cpu() {
    install_packages llvm-13
    program Scenarios -threaded -fllvm
    record -- "${RUN[@]}" calls 2
    near Haskell "$(share 'Work[. ]')" 50
    near C "$(share c_outer)" 50
    few_are_broken
    program Libraries -fllvm stripped
    agrees_with_twin 1.5
    program probes/Throws -threaded -fllvm stripped
    exceptions_are_counted_by_type
    zoo -threaded -fllvm
    zoo_at_census -hT
    census_is_own LLVM as_hT -p "$PID"
}
