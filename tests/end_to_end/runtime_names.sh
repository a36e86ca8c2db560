# shellcheck shell=bash
# Naming the runtime of a stripped program, with no libraries to match.

# runtime_agrees WHAT TWIN [ARCHIVE]: judges the recording's innermost frames.
runtime_agrees() {
    local samples same wrong
    read -r samples same wrong < <(runtime-agreement ghc-spy.eventlog "${@:2}")
    holds "$1, samples in the runtime" "$samples" 'x > 200'
    holds "$1, percent with the twin's name" "$same" 'x >= 95'
    holds "$1, percent with another" "$wrong" 'x < 0.5'
}

# Every function that is given a name must have that name in the twin, and those that probes need
# must all be there.
all_names_are_right() {
    local name
    runtime-clues "$1" "$2" | awk -F'\t' '$1 == "procedure" { sub(/\..*/, "", $4); print $4 "\t" $5 }' >names
    holds 'named functions' "$(awk -F'\t' '$1 && $1 == $2' names | wc -l)" 'x > 450'
    awk -F'\t' '$1 && $2 && $1 != $2' names >wrong
    is_empty wrong
    for name in raiseExceptionHelper raiseAsync throwTo stg_raisezh stat_startGC stat_endGC stat_startGCSync \
        stg_traceMarkerzh stg_traceEventzh GarbageCollect; do
        if grep -qP "^$name\t" names; then contains names "^$name.$name\$"; fi
    done
}

each_runtime_is_named_with_no_symbols() {
    program binary/Services -threaded stripped
    all_names_are_right "$BINARY" "$TWIN"
    record --no-archive-search -- "${RUN[@]}" 15
    runtime_agrees threaded "$TWIN"
}

full_each_runtime_is_named_in_every_way() {
    local flags
    program binary/Services stripped
    all_names_are_right "$BINARY" "$TWIN"
    record --no-archive-search -- "${RUN[@]}" 15
    runtime_agrees 'not threaded' "$TWIN"
    program binary/Services -threaded stripped
    for flags in -N2 -xn -c; do
        record --no-archive-search -- "${RUN[@]}" 10 +RTS "$flags"
        runtime_agrees "$flags" "$TWIN"
    done
}

# The percentage of the runtime's innermost frames that have a name.
named_in_runtime() {
    figure "[.functions[] | select(.package == \"rts\")] | 100 * (map(select(.name | test(\"[+]0x\") | not).self) | add) / (map(.self) | add)" --raw -n 100000
}

# Debian's shared runtime is stripped, and has no twin.
test_runtime_of_ghc_itself_is_named() {
    record --no-archive-search -- ghc -v0 -O -c -outputdir . "$PROJECT/tests/programs/binary/Services.hs"
    holds 'percent named' "$(named_in_runtime)" 'x >= 95'
    holds collector "$(share 'GarbageCollect;.*scavenge_block1?;evacuate1?$' --raw)" 'x > 1'
}

full_shared_runtime_has_its_twins_names() {
    conda_compiler 'ghc-bootstrap=9.8.4=pl*'
    use_compiler 9.8.4
    # No other program can load the runtime: neither the shell script that the command ghc is, nor an assembler.
    local library libraries
    libraries=$(ghc --print-libdir)
    library=$(find "$CACHE/conda/ghc-9.8.4" -name 'libHSrts-*_thr-ghc*.so' ! -name '*debug*')
    strip -o "${library##*/}" "$library"
    all_names_are_right "${library##*/}" "$library"
    record --no-archive-search -- env LD_PRELOAD="$PWD/${library##*/}" "$libraries/../bin/ghc-9.8.4" "-B$libraries" \
        -v0 -O -S -o Services.s -outputdir . "$PROJECT/tests/programs/binary/Services.hs"
    runtime_agrees 'GHC itself' "$library"
}

full_runtime_of_a_musl_program_is_named() {
    conda_package pandoc
    markdown 1000 >input.md
    record --no-archive-search -- "$PREFIX/bin/pandoc" input.md -o output.html
    holds 'percent named' "$(named_in_runtime)" 'x >= 95'
}

# None of these programs had a part in choosing the rules.
full_each_runtime_of_other_programs_is_named() {
    program Split -threaded stripped
    all_names_are_right "$BINARY" "$TWIN"
    case $VERSION in
    9.0.*)
        markdown 600 >input.md
        record --no-archive-search -- pandoc input.md -o output.html
        runtime_agrees pandoc /usr/bin/pandoc /usr/lib/ghc/rts/libHSrts_thr.a
        ;;
    9.10.*)
        agda_command Data/Nat/Base
        record --no-archive-search -- "${RUN[@]}"
        runtime_agrees Agda "$ROOT/usr/bin/agda" "$ROOT/usr/lib/ghc"
        ;;
    esac
}
