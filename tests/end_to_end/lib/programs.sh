# shellcheck shell=bash
# Builds the programs in tests/programs, once for each compiler and set of flags.

# use_compiler host|trixie|sid|VERSION|PATH: sets ROOT, in which it and its programs run, and VERSION.
use_compiler() {
    ROOT='' GHC=ghc ENTER=() PROGRAMS=$CACHE/programs
    case $1 in
    host) ;;
    /*) GHC=$1 PATH=${1%/*}:$PATH ;;
    [0-9]*) PATH=$CACHE/conda/ghc-$1:$PATH ;;
    *)
        ROOT=$CACHE/roots/$1 PROGRAMS=/var/tmp/programs ENTER=(chroot "$CACHE/roots/$1")
        ((EUID == 0)) || ENTER=(unshare --map-root-user "${ENTER[@]}")
        ;;
    esac
    local known=$CACHE/version-${1//\//-}
    mkdir -p "$CACHE"
    [[ -s $known && ${IN_VM:-} ]] || compiler --numeric-version >"$known"
    VERSION=$(<"$known")
}

compiler() {
    if [[ $ROOT ]]; then in_root "$ROOT" "$GHC" "$@"; else "$GHC" "$@"; fi
}

has_profiling_libraries() { [[ $(find "$ROOT$(compiler --print-libdir)/" -name 'libHSbase*_p.a' -print -quit) ]]; }

at_least() { [[ $(printf '%s\n' "$1" "$VERSION" | sort -V | head -n 1) == "$1" ]]; }

# The file of a module, and those of the modules beside it or in tests/programs that it imports.
sources_of() {
    local import file
    echo "$1"
    while read -r import; do
        for file in "${1%/*}/$import.hs" "$PROJECT/tests/programs/$import.hs"; do
            if [[ -e $file ]]; then sources_of "$file" && break; fi
        done
    done < <(sed -nE 's/^import +(qualified +)?([A-Za-z0-9]+)( .*)?$/\2/p' "$1")
}

# program [FOLDER/]MODULE FLAGS...: sets RUN, the command, and BINARY, the file. The flag "stripped"
# strips it, and leaves TWIN. A flag that names a C file takes it from the module's folder, or
# else from tests/programs.
program() {
    local main=${1##*/} source=$PROJECT/tests/programs/$1.hs flags=() c_files=() sources flag
    local name=${main,,} directory
    [[ $main != Scenarios ]] || set -- "$@" calls.c -optc-fomit-frame-pointer -optc-O2 -ldl
    mapfile -t sources < <(sources_of "$source" | sort -u)
    for flag in "${@:2}"; do
        case $flag in
        stripped) name+=-stripped ;;
        *.c)
            c_files+=("$flag")
            if [[ -e ${source%/*}/$flag ]]; then sources+=("${source%/*}/$flag"); else sources+=("$PROJECT/tests/programs/$flag"); fi
            ;;
        *) flags+=("$flag") ;;
        esac
    done
    directory=$PROGRAMS/$main-$(cat "${sources[@]}" <(echo "$VERSION ${flags[*]}") | md5sum | cut -c 1-12)
    TWIN=$ROOT$directory/${main,,} BINARY=$ROOT$directory/$name RUN=("${ENTER[@]}" "$directory/$name")
    [[ ! -e $TWIN-stripped ]] || return 0
    mkdir -p "$ROOT$directory"
    at_least 9.4 || [[ ${flags[*]} == *-dynamic* ]] || flags+=(-eventlog)
    (
        flock 9 # another run of the tests may be building it too
        [[ ! -e $TWIN-stripped ]] || exit 0
        cp -r "${sources[@]}" "$PROJECT/tests/programs/arch" "$ROOT$directory"
        compiler -v0 -w -O -rtsopts -i"$directory" "${flags[@]}" "${c_files[@]/#/$directory/}" \
            "$directory/$main.hs" -o "$directory/${main,,}"
        "${STRIP:-strip}" -o "$TWIN-new" "$TWIN" && mv "$TWIN-new" "$TWIN-stripped"
    ) 9>"$ROOT$directory/lock"
}

# With names for local code: from the info-table map where the compiler has one, else from DWARF.
named_program() {
    if at_least 9.2; then program "$@" -finfo-table-map; else program "$@" -g; fi
}

c_program() { cc -O2 -o "${1##*/}" "$PROJECT/tests/programs/$1.c"; }

# ghc_events MODE FILE: runs tests/programs/Events.hs.
ghc_events() {
    (
        use_compiler trixie
        program Events -threaded -package ghc-events
        local copy
        copy=$(mktemp "$ROOT/tmp/XXXXXX")
        cp "$2" "$copy"
        trap 'rm "$copy"' EXIT
        "${RUN[@]}" "$1" "${copy#"$ROOT"}"
    )
}

# A file that a program can write, in whichever root it runs: sets INSIDE and OUTSIDE.
shared_file() {
    OUTSIDE=$(mktemp "$ROOT${TMPDIR:-/tmp}/ghc-spy-test-XXXXXX")
    INSIDE=${OUTSIDE#"$ROOT"}
}

markdown() {
    awk -v count="$1" 'BEGIN { for (i = 0; i < count; i++)
        printf "## Part %d\n\nSome *text* with `code`, a [link](#part-%d) and **more**.\n\n- one\n- two\n\n| a | b |\n|---|---|\n| %d | x |\n\n", i, i, i }'
}

shell_script() {
    awk -v count="$1" 'BEGIN { print "#!/bin/bash"; for (i = 0; i < count; i++)
        printf "f%d() { local x=\"$1\"; for y in \"$@\"; do if [[ $y == \"$x\" ]]; then echo \"%d $y\"; fi; done; }\n", i, i }'
}

# Sets RUN to Agda checking a module of its standard library, from nothing.
agda_command() {
    use_compiler sid
    rm -rf "$ROOT/var/tmp/agda"
    mkdir "$ROOT/var/tmp/agda"
    (cd "$ROOT/usr/share/agda-stdlib" && find . -name '*.agda' -exec cp --parents -t "$ROOT/var/tmp/agda" {} +)
    local file
    file=$(find "$ROOT/var/tmp/agda" -path "*/$1.agda" | sort | head -n 1)
    file=${file#"$ROOT"}
    RUN=("${ENTER[@]}" /usr/bin/agda --no-libraries -v0 -i "${file%"/$1.agda"}" "$file")
}
