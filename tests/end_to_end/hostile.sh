# shellcheck shell=bash
# Files that are meant to crash, stall or mislead ghc-spy, which reads them as root.

spoil() { python3 "$PROJECT/tests/programs/binary/spoil.py" "$@"; }
# spinner OUTPUT FLAGS...
spinner() { cc -O2 -g -o "$1" "${@:2}" "$PROJECT/tests/programs/binary/inlined.c"; }
count_recovered() { ghc-spy inspect --json "$@" | jq .sources.recovered_symbols; }
finishes() { timeout -s KILL 60 "$@"; }

# sharing_dwarf OUTPUT PATH: its functions' names are in the file "shared", which it looks for at PATH.
sharing_dwarf() {
    install_packages dwz
    spinner "$1" && spinner other
    dwz -m shared -M "$2" "$1" other
}

test_object_with_a_section_of_over_4_gb() {
    program Split stripped
    mkdir objects
    spinner objects/huge.o -c
    spoil huge-code objects/huge.o
    refuses 1 'huge.o is no' inspect --symbols objects/huge.o "$BINARY"
    equal 'symbols beside it' "$(count_recovered --symbols objects "$BINARY")" "$(count_recovered "$BINARY")"
}

test_shared_dwarf_is_found_but_no_fifo_is_opened() {
    sharing_dwarf program "$PWD/shared"
    finishes ghc-spy record -F "$RATE" -- ./program 0.2
    holds 'with the shared file' "$(share 'honest_spinner;only_in_dwarf')" "x > $MOST"
    rm shared && mkfifo shared
    finishes ghc-spy record -F "$RATE" -- ./program 0.2
    holds 'with a FIFO, by symbols' "$(share honest_spinner)" "x > $MOST"
    equal 'with a FIFO, by DWARF' "$(share only_in_dwarf)" 0

    spinner split -gsplit-dwarf
    local part=(./*.dwo)
    rm "${part[0]}" && mkfifo "${part[0]}"
    finishes ghc-spy record -F "$RATE" -- ./split 0.2
    holds 'with a FIFO for split DWARF' "$(share honest_spinner)" "x > $MOST"
}

test_shared_dwarf_is_found_in_the_targets_root() {
    needs_root
    sharing_dwarf program "$PWD/private/shared"
    mkdir private
    record -- unshare --mount sh -c 'mount -t tmpfs none private && cp shared private && exec ./program 0.5'
    holds named "$(share only_in_dwarf -p program)" "x > $MOST"
}

test_another_users_debug_file_is_not_believed() {
    needs_root
    spinner program
    objcopy --only-keep-debug program program.debug
    objcopy --strip-all --add-gnu-debuglink program.debug program
    record -- ./program 0.2
    holds "the owner's" "$(share honest_spinner)" "x > $MOST"
    chown 1 program.debug
    record -- ./program 0.2
    equal "another user's" "$(share honest_spinner)" 0
}

test_a_copied_build_id_plants_no_names() {
    needs_root
    spinner honest
    sed 's/honest_spinner/forged_spinner/g' honest >forged
    chmod +x forged && chown 1 forged
    record -- sh -c './forged 0.2; ./honest 0.2'
    holds 'in one recording' "$(share honest_spinner -p honest)" "x > $MOST"

    program Split stripped
    local id truth
    id=$(ghc-spy inspect --json "$BINARY" | jq -r .build_id)
    truth=$(XDG_CACHE_HOME=$PWD/clean count_recovered "$BINARY")
    cp "$BINARY" victim
    program binary/Services stripped
    objcopy -O binary -j .note.gnu.build-id victim note
    objcopy --update-section .note.gnu.build-id=note "$BINARY" forged
    chown 1 forged
    export XDG_CACHE_HOME=$PWD/cache
    equal 'the forged id' "$(ghc-spy inspect --json forged | jq -r .build_id)" "$id"
    equal 'through the cache' "$(count_recovered victim)" "$truth"
}

# Sets CHILD to the process that matches archives for ghc-spy's PID, once it has begun to parse them.
is_matching_archives() {
    CHILD=$(pgrep -P "$PID" -x ghc-spy-names) && grep -qs 'libHS.*\.a$' "/proc/$CHILD/maps" &&
        grep -qs '^Seccomp:.2' "/proc/$CHILD/status" && grep -qs '^Uid:.65534' "/proc/$CHILD/status"
}

test_archives_are_matched_without_privileges_and_may_fail() {
    needs_root
    local alone signal
    alone=$(count_recovered --no-archive-search shellcheck)
    holds 'symbols with no archives' "$alone" 'x > 500'
    for signal in SEGV:crashed STOP:stalled; do
        XDG_CACHE_HOME=$PWD/cache start ghc-spy inspect --json shellcheck >out 2>err
        eventually is_matching_archives
        cp "/proc/$CHILD/status" "/proc/$CHILD/limits" .
        kill "-${signal%:*}" "$CHILD"
        wait "$PID"
        contains err "the search for the libraries .* ${signal#*:}.*; .*--symbols"
        equal "symbols once it has ${signal#*:}" "$(jq .sources.recovered_symbols out)" "$alone"
    done
    contains status '^CapPrm:.0+$'
    contains status '^NoNewPrivs:.1'
    contains limits '^Max cpu time +[0-9]+ '
    contains limits '^Max data size +[0-9]+ '
}

# Makes programs called bad-*, and a home directory full of bad libraries.
make_hostile_files() {
    local how libraries=home/.ghcup/ghc/$VERSION/lib
    for how in huge-symbols bomb endless-names noise; do
        spinner "bad-$how" "-Wl,--build-id=uuid"
        spoil "$how" "bad-$how"
    done
    sharing_dwarf bad-fifo "$PWD/fifo"
    mkfifo fifo
    for how in sparse leased; do
        spinner "$how.debug" -Wl,--build-id=none
        objcopy --strip-all --add-gnu-debuglink "$how.debug" "$how.debug" "bad-$how"
    done
    truncate -s 1T sparse.debug
    mkdir -p "$libraries"
    mkfifo "$libraries/libHSbase-1.a"
    printf '!<arch>\n' >"$libraries/libHSbase-2.a" && truncate -s 1T "$libraries/libHSbase-2.a"
    head -c 300000 "$(compiler --print-libdir)"/base-*/libHSbase-*[0-9].a | tr '\001' '\377' >"$libraries/libHSbase-3.a"
    echo text >"$libraries/libHSbase-4.a"
    start_until_ready python3 "$PROJECT/tests/programs/binary/spoil.py" lease "$libraries/libHSbase-4.a"
    start_until_ready python3 "$PROJECT/tests/programs/binary/spoil.py" lease leased.debug
}

has_profiles() { (($(find profiles -name '*.eventlog*' ! -name '.*' 2>/dev/null | wc -l) >= $1)); }

# Runs as PID 1. A stall on any of the files would outlast `eventually`, or lose samples.
profile_among_bad_programs() {
    local bad agent
    ./named 600 &
    ./stripped 600 &
    ghc-spy agent -a -F 199 --interval 1s --output-dir profiles &
    agent=$!
    eventually has_profiles 1
    for bad in bad-*; do "./$bad" 0.1; done
    eventually has_profiles $(($(find profiles -type f | wc -l) + 2))
    kill "$agent" && wait "$agent"
}

test_bad_files_leave_other_profiles_whole() {
    needs_root && needs_bpf
    named_program Split stripped
    cp "$TWIN" named && cp "$BINARY" stripped
    make_hostile_files
    HOME=$PWD/home XDG_CACHE_HOME=$PWD/cache unshare --pid --fork --kill-child --mount-proc bash -ec \
        "$(declare -f die eventually has_profiles profile_among_bad_programs); profile_among_bad_programs"
    local bad
    equal lost "$(figure .lost profiles)" 0
    for bad in bad-*; do holds "samples of $bad" "$(figure .samples profiles -p "$bad")" 'x > 0'; done
    holds callers "$(share 'Caller;Main.leaf' profiles -p named --focus '^Main.leaf$')" 'x > 95'
    few_are_broken profiles -p named
    few_are_broken profiles -p stripped
    holds 'symbols from the sound libraries' "$(HOME=$PWD/home count_recovered stripped)" 'x > 1500'
}

# Runs as PID 1. bindfs serves the directory "remote" through FUSE, so stopping it is a dead mount.
profile_beside_a_dead_mount() {
    local server agent
    bindfs -f served remote &
    server=$!
    eventually test -x remote/stalled
    remote/stalled 600 >/dev/null &
    eventually grep -q remote/stalled "/proc/$!/maps"
    sleep 0.2
    kill -STOP "$server"
    ./named 600 &
    ghc-spy agent -a -F 199 --interval 500ms --output-dir profiles 2>err &
    agent=$!
    eventually has_profiles 2
    ./linked 0.1
    eventually has_profiles $(($(find profiles -type f | wc -l) + 2))
    kill "$agent" && wait "$agent"
    kill -KILL "$server"
}

test_dead_mount_leaves_other_profiles_whole() {
    needs_root && needs_bpf
    install_packages bindfs
    named_program Split
    cp "$BINARY" named
    mkdir served remote
    spinner served/stalled
    spinner served/linked.debug -Wl,--build-id=none
    objcopy --strip-all --add-gnu-debuglink served/linked.debug served/linked.debug linked
    ln -s remote/linked.debug linked.debug
    unshare --pid --fork --kill-child --mount-proc bash -ec \
        "$(declare -f die eventually has_profiles profile_beside_a_dead_mount); profile_beside_a_dead_mount"
    contains err 'remote/stalled is on a file system that does not answer.*; '
    contains err 'linked.debug is on a file system that does not answer'
    equal 'notices of it' "$(grep -c 'does not answer' err)" 2
    equal lost "$(figure .lost profiles)" 0
    holds 'samples of the stalled binary' "$(figure .samples profiles -p stalled)" 'x > 0'
    holds 'samples with the stalled debug file' "$(figure .samples profiles -p linked)" 'x > 0'
    few_are_broken profiles -p named
    leaf_has_its_callers 'the sound program' profiles -p named
}

# Each layer of an overlay numbers its own inodes, as each subvolume of btrfs does.
test_files_with_one_inode_number_are_told_apart() {
    needs_root
    spinner first -Wl,--build-id=uuid
    spinner second -Wl,--build-id=uuid -Dhonest_spinner=second_spinner
    mkdir a b both
    unshare --mount sh -ec "
        mount -t tmpfs none a && mount -t tmpfs none b && cp first a && cp second b
        mount -t overlay -o lowerdir=a:b,xino=off none both
        stat -c %i both/first both/second >inodes
        ghc-spy record -F $RATE -- sh -c 'both/first 0.4 & both/second 0.4; wait'"
    equal 'distinct inode numbers' "$(sort -u inodes | wc -l)" 1
    holds first "$(share honest_spinner -p first)" "x > $MOST"
    holds second "$(share second_spinner -p second)" "x > $MOST"
}
