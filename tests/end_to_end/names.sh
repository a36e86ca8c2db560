# shellcheck shell=bash
# Are the names right, and are there enough?

each_info_table_map_equals_the_programs_own() {
    at_least 9.2 || {
        named_program Split
        equal 'tables before GHC 9.2' "$(info-tables "$BINARY" | wc -l)" 0
        return
    }
    named_program Scenarios -threaded stripped
    shared_file
    "${RUN[@]}" collect 0.01 +RTS -l "-ol$INSIDE"
    mv "$OUTSIDE" own.eventlog
    # GHC 9.2 spells a missing source location without the colon.
    ghc_events tables own.eventlog | sed 's/ :$/ /' | sort -u >expected
    info-tables "$BINARY" | sed 's/ :$/ /' | sort -u >actual
    # This only guards against comparing nothing. The count depends on the compiler, and GHC 9.12 emits the fewest.
    holds tables "$(wc -l <expected)" 'x > 300'
    diff expected actual | head -n 10 >differences || true
    is_empty differences
}

# agrees_with_twin ARGUMENTS...: adds the shares of right packages and of shown modules to "guesses".
agrees_with_twin() {
    local same wrong module package shown
    mkdir -p objects
    cp "$(dirname "$TWIN")"/*.o objects
    record --symbols objects -- "${RUN[@]}" "$@"
    rm -r objects
    read -r same wrong _ < <(twin-agreement ghc-spy.eventlog "$TWIN")
    holds 'the same name, from archives' "$same" 'x >= 95'
    holds 'a wrong name' "$wrong" 'x <= 0.1'
    record --no-archive-search -- "${RUN[@]}" "$@"
    read -r _ wrong module package shown < <(twin-agreement ghc-spy.eventlog "$TWIN")
    # With none shown, none is wrong.
    holds 'the right module, of those shown' "$([[ $shown == 0.00 ]] && echo 100 || echo "$module")" 'x >= 95'
    holds 'the right package' "$package" 'x >= 94'
    echo "$shown $package" >>guesses
    holds 'a wrong name that is not marked as a guess' "$wrong" 'x <= 0.1'
}

test_names_agree_with_twins() {
    local compiler
    for compiler in $COMPILERS; do
        use_compiler "$compiler"
        echo "measured with GHC $VERSION"
        program Scenarios -threaded stripped
        agrees_with_twin collect 1
        program Libraries stripped
        agrees_with_twin 1.5
        [[ $FULL ]] || continue
        program Checker -package ghc stripped
        holds megabytes "$(($(stat -c %s "$BINARY") >> 20))" 'x >= 20'
        agrees_with_twin 150 "$(compiler --print-libdir)"
    done
    # These programs are small, or run GHC's own libraries, from which the linker drops most anchors.
    holds 'modules shown, on average' "$(awk '{ sum += $1 } END { print sum / NR }' guesses)" 'x >= 25'
    holds 'right packages, on average' "$(awk '{ sum += $2 } END { print sum / NR }' guesses)" 'x >= 97'
}

# debian_libraries PACKAGE: prints a directory with its static libraries and its dependencies'. They
# are not installed, since other tests must find no libraries for these programs.
debian_libraries() {
    local directory=$CACHE/libraries/$1 file
    if [[ ! -e $directory/complete ]]; then
        mkdir -p "$directory/debs/partial"
        quietly as_root apt-get install -y --download-only --no-install-recommends -o Dir::Cache::archives="$directory/debs" "$1"
        for file in "$directory"/debs/libghc*.deb; do
            [[ ! -e $file ]] || dpkg-deb --fsys-tarfile "$file" | tar -x -C "$directory" --wildcards '*.a'
        done
        touch "$directory/complete"
    fi
    echo "$directory"
}

# guesses_are_right BINARY ARCHIVES...
guesses_are_right() {
    local module package shown
    read -r _ _ module package shown < <(twin-agreement ghc-spy.eventlog "$@")
    holds "the right module in ${1##*/}, of those shown" "$module" 'x >= 95'
    holds 'the right module, of all' "$(awk "BEGIN { print $module * $shown / 100 }")" 'x >= 80'
    holds 'the right package' "$package" 'x >= 97'
}


full_guesses_hold_for_other_programs() {
    agda_command Data/Nat/Base
    RATE=999 record --no-archive-search -- "${RUN[@]}"
    guesses_are_right "$ROOT/usr/bin/agda" "$ROOT/usr/lib/ghc" "$ROOT/usr/lib/haskell-packages"
    install_packages hledger
    awk 'BEGIN { for (i = 0; i < 20000; i++) printf "2020-01-%02d item %d\n  food:%d  %d.50 EUR\n  bank\n\n", 1 + i % 28, i, i % 50, i }' >journal
    RATE=999 record --no-archive-search -- hledger -f journal register >/dev/null
    guesses_are_right /usr/bin/hledger /usr/lib/ghc /usr/lib/haskell-packages "$(debian_libraries libghc-hledger-dev)"
}

recovered_symbols() { ghc-spy inspect --json --no-archive-search "$BINARY" "$@" | jq .sources.recovered_symbols; }

test_another_compilers_libraries_do_no_harm() {
    use_compiler trixie
    program Split stripped
    local alone
    alone=$(recovered_symbols --symbols "$ROOT/usr/lib/ghc")
    holds 'from its own' "$alone" 'x > 1000'
    equal 'with both' "$(recovered_symbols --symbols /usr/lib/ghc --symbols "$ROOT/usr/lib/ghc")" "$alone"
    # The runtime's functions are found with no libraries at all.
    equal 'from the other' "$(recovered_symbols --symbols /usr/lib/ghc)" "$(recovered_symbols)"
}

test_a_copy_of_inlined_code_is_not_taken_for_its_library() {
    program names/Inlined stripped
    record -- "${RUN[@]}" 30000000 >/dev/null
    holds 'guessed' "$(share '(^|;)~[Mm]ain [^;]*$')" "x > $MOST"
    folded >out
    lacks out System.Info
}

test_nameless_code_adds_up_by_procedure() {
    cc -O2 -s -o native "$PROJECT/tests/programs/native.c"
    record -- ./native 0.3
    equal name "$(figure '.functions[0].name | test("^native\\+0x[0-9a-f]+$")')" true
    holds share "$(figure '100 * .functions[0].self / .total')" 'x > 90'
}

test_names_come_later_and_elsewhere() {
    named_program Split stripped
    cp "$BINARY" production
    record --no-archive-search -- ./production 0.4
    rm production
    holds before "$(share Main.leaf)" 'x == 0'
    holds 'with the twin' "$(share 'heavyCaller;Main.leaf' --symbols "$TWIN")" 'x > 60'
    objcopy --only-keep-debug "$TWIN" split.debug
    holds 'with a debug file' "$(share 'heavyCaller;Main.leaf' --symbols split.debug)" 'x > 60'
    refuses 1 '/bin/ls has build id [0-9a-f]+, which none' report --symbols /bin/ls
    mkdir nothing
    exits 0 ghc-spy report --symbols nothing
    contains err 'symbols gave no better names'
    refuses 1 'cannot read --symbols' report --symbols missing
    refuses 1 'no x86-64 or aarch64 ELF file or archive' report --symbols /etc/passwd
}

test_debug_link() {
    named_program Split stripped
    objcopy --only-keep-debug "$TWIN" split.debug
    objcopy --add-gnu-debuglink=split.debug "$BINARY" linked
    record -- ./linked 0.3
    leaf_has_its_callers named
}

test_debuginfod() {
    named_program Split stripped
    mkdir served
    objcopy --only-keep-debug "$TWIN" served/split.debug
    start_server
    local id
    id=$(ghc-spy inspect --json "$BINARY" | jq -r .build_id)
    install -D served/split.debug "requests/buildid/$id/debuginfo"
    DEBUGINFOD_URLS=$URL DEBUGINFOD_CACHE_PATH=$PWD/fetched record -- "${RUN[@]}" 0.3
    leaf_has_its_callers named
}

test_damaged_name_cache_is_rebuilt() {
    export XDG_CACHE_HOME=$PWD/cache
    program Scenarios -threaded stripped
    local recovered
    recovered=$(ghc-spy inspect --json "$BINARY" | jq .sources.recovered_symbols)
    holds 'recovered symbols' "$recovered" 'x > 2000'
    truncate -s 1000 cache/ghc-spy/*.names
    equal again "$(ghc-spy inspect --json "$BINARY" | jq .sources.recovered_symbols)" "$recovered"
}

each_inspect() {
    named_program Scenarios -threaded
    ghc-spy inspect --json "$BINARY" >file.json
    equal build "$(jq -c '[.ghc_version, .threaded, .profiled, .stripped]' file.json)" "[\"$VERSION\",true,false,false]"
    equal 'local names' "$(jq '.sources | .dwarf or .info_tables > 0' file.json)" true
    start_until_asleep "${RUN[@]}" parked
    equal 'by pid' "$(ghc-spy inspect -p "$PID" --json | jq -c '[.build_id, .sampling.ptrace.permitted]')" "$(jq -c '[.build_id, true]' file.json)"
    program Scenarios -threaded stripped
    ghc-spy inspect --no-archive-search "$BINARY" >out
    contains out 'the file is stripped'
    contains out 'apt install ghc'
    if at_least 9.2; then contains out 'build with -finfo-table-map'; else lacks out finfo-table-map; fi
}

test_inspect_names_the_packages_to_install() {
    ghc-spy inspect --no-archive-search shellcheck >out
    contains out 'apt install ghc .*libghc-regex-tdfa-dev'
    refuses 1 'not built by GHC' inspect /bin/ls
    refuses 1 'not an x86-64 or aarch64 ELF' inspect /etc/passwd
    refuses 2 'needs one program' inspect
}

each_annotate() {
    program Split -g
    record -- "${RUN[@]}" 0.4
    ghc-spy annotate leaf --source "$PROJECT/tests/programs" --symbols "$BINARY" >out
    contains out '^ +(9[0-9]|100)\.[0-9]% .* 8  leaf n acc = '
    contains out '%.* (idiv|imul|mul)q .*line 8'
    ghc-spy annotate ghc-spy.eventlog Main.heavyCaller --symbols "$BINARY" --all >out
    contains out 'cmpq +SpLim, '
    contains out 'jmp .*<Main.leaf>'
    contains out 'info table'
    lacks out 'addb +%al, \(%rax\)'
    refuses 1 '2 functions match' annotate Caller
}

full_musl() {
    conda_package pandoc
    lacks <(readelf -l "$PREFIX/bin/pandoc") INTERP
    markdown 2000 >input.md
    RATE=999 launched_and_attached "$PREFIX/bin/pandoc" input.md
}

# GHC 9.12's libraries hold pairs of a module's name and a type's, which look much like the record
# of a package's name and a module's.
each_module_is_not_taken_for_a_package() {
    program probes/Entries -threaded stripped
    exits 0 ghc-spy inspect --no-archive-search "$BINARY"
    contains out 'apt install ghc'
    lacks out 'libghc-'
}
