# shellcheck shell=bash
# Functions that their module does not export, and siblings that name them.

# The shares of the rows that call Shop's `grind`, largest first: "60 30 10".
callers_of_leaf() {
    folded "${SHARES_OF[@]}" "$@" | sed -nE 's/.*;([^;]*);(Shop\.grind|[^;]*\(private [^;]*) ([0-9]+)$/\3 \1/p' |
        awk '{ value = $1; $1 = ""; shares[$0] += value; all += value } END { for (row in shares) print 100 * shares[row] / all row }' | sort -rn >callers
}

# splits_60_30_10 FIRST SECOND THIRD [SELECTION...]: the three are patterns for the rows' names.
splits_60_30_10() {
    local row expected=(60 30 10) names=("${@:1:3}")
    callers_of_leaf "${@:4}"
    for row in 0 1 2; do
        sed -n "$((row + 1))p" callers >row
        near "the share of$(sed 's/^[^ ]*//' row)" "$(cut -d ' ' -f 1 row)" "${expected[row]}" $((MARGIN + 2))
        contains row "^[^ ]+ ${names[row]}\$"
    done
}

has_own_names() { splits_60_30_10 Shop.priceItems Shop.addTaxes Shop.applyCoupons "$@"; }

each_private_functions_have_rows_and_owners() {
    local private='Shop \(private [0-9a-f]{4}, under checkout\)' labels
    program names/Till
    record -- "${RUN[@]}" 1 2>err
    splits_60_30_10 "$private" "$private" "$private"
    labels=$(head -n 3 callers | grep -oE 'private [0-9a-f]{4}')
    ghc-spy report >out
    contains out "$(grep -oE '[0-9]+% named, [0-9]+% private' err)"
    record -- "${RUN[@]}" 0.2 returns
    near 'a closure nested in an exported function' "$(share ';Shop\.restock$')" 50 15
    near 'one with two users' "$(share ';Shop \(private ...., under refund, restock\)$')" 50 15

    program names/Till stripped
    record --no-archive-search -- "${RUN[@]}" 1
    private='~(Shop|main) \(private [0-9a-f]{4}\)'
    splits_60_30_10 "$private" "$private" "$private"

    # Another runtime moves every address.
    program names/Till -threaded
    record -- "${RUN[@]}" 1
    callers_of_leaf
    equal 'labels after a rebuild' "$(head -n 3 callers | grep -oE 'private [0-9a-f]{4}')" "$labels"
}

each_a_deep_chain_names_its_builder_with_no_flag() {
    program names/Till
    RATE=999 record -- "${RUN[@]}" 0.3 interest
    equal builder "$(figure '.deep_chains[0].built_by')" Shop.accrue
    ghc-spy report >out
    contains out '% thunks, forced by (Shop.settle|Main.main), built by Shop.accrue$'
}

each_a_sibling_names_production() {
    program names/Till stripped
    cp "$BINARY" "$BINARY-$$"
    local production=$BINARY-$$
    record --no-archive-search -- "${ENTER[@]}" "${production#"$ROOT"}" 1
    mv "$production" original
    program names/Till -g
    if ! ghc-spy report --symbols "$BINARY" >out 2>err; then contains err 'the original binary is needed too.*; add --symbols'; fi
    has_own_names --symbols "$BINARY" --symbols original 2>err
    contains err 'matched 100.0% of the [0-9]+ functions that it describes'
    equal source "$(figure '.functions[] | select(.name == "Shop.grind") | .file | test("Shop.hs$")' --symbols "$BINARY" --symbols original)" true
    at_least 9.2 || return 0
    program names/Till -finfo-table-map stripped
    refuses 1 'the original binary is needed too' report --symbols "$BINARY"
    has_own_names --symbols "$BINARY" --symbols original
    program names/Till -fexpose-internal-symbols
    has_own_names --symbols "$BINARY" 2>err
    contains err 'matched 100% of the sampled code'
    record -- "${RUN[@]}" 1
    has_own_names
}

test_a_sibling_names_a_running_program_and_another_revision_does_not() {
    program names/Till -g
    local sibling=$BINARY
    program names/Till stripped
    record --symbols "$sibling" -- "${RUN[@]}" 1 2>err
    contains err 'matched 100.0% of the'
    has_own_names
    ghc-spy inspect --json --symbols "$sibling" "$BINARY" >out
    holds 'paired, says inspect' "$(jq .sources.sibling.paired out)" 'x > 20'
    record -- "${RUN[@]}" 0.1
    cp "$PROJECT"/tests/programs/{Budget,names/Till}.hs .
    sed 's/total \* 31/total * 29/' "$PROJECT/tests/programs/names/Shop.hs" >Shop.hs
    ghc -v0 -w -O -g -rtsopts -eventlog Till.hs -o revised
    refuses 1 'revised is another revision of till-stripped.*changed or missing: 1, new: 0' report --symbols revised
    mkdir build && cp revised build/till-stripped
    exits 0 ghc-spy report --symbols build
    contains err 'not used: build/till-stripped is another revision'

    start "${RUN[@]}" 60
    eventually grep -q till "/proc/$PID/maps"
    refuses 1 'revised is another revision of till-stripped' record -p "$PID" --symbols revised
    refuses 1 '/bin/ls has build id [0-9a-f]+, which none' record -p "$PID" --symbols /bin/ls
    record -p "$PID" -d 1 --symbols "$sibling"
    has_own_names
}

# A program that is not position-independent starts at 4 MiB, so some of these constants equal
# addresses of its strings, and others lie past its end but within a larger sibling.
full_each_constants_that_look_like_addresses_do_not_refuse_a_sibling() {
    local directory=$PROGRAMS/constants-$$ flag=-g
    ! at_least 9.2 || flag=-finfo-table-map
    mkdir -p "$ROOT$directory"
    {
        echo 'import Data.Bits' && echo 'main = readLn >>= print . mix' && echo 'mix :: Int -> Int'
        echo "mix = id $(seq 4200000 9973 9000000 | sed 's/.*/. (+ 1) . xor &/' | tr '\n' ' ')"
    } >"$ROOT$directory/Mix.hs"
    compiler -v0 -O "$directory/Mix.hs" -o "$directory/plain"
    compiler -v0 -O -fforce-recomp "$flag" "$directory/Mix.hs" -o "$directory/sibling"
    mv "$ROOT$directory" built
    equal 'all are paired' "$(ghc-spy inspect --json --symbols built/sibling built/plain | jq '.sources.sibling | .paired > 0 and .paired == .functions')" true
}

test_foreign_wrappers_and_methods_are_decoded() {
    program names/Bridge -fno-worker-wrapper -optc-w -optc-fno-optimize-sibling-calls
    record -- "${RUN[@]}" 0.2
    holds decoded "$(share 'measure \(capi wrapper\);.*;Main.showsPrec \(instance Show Row\)|measure \(capi wrapper\);.*;Main \(private ...., under [^;]*\(instance Show Row\)')" 'x > 80'
    folded >out
    lacks out 'ZC|zuwrapper|instance stable'
}

test_inspect_advises_what_is_missing() {
    use_compiler trixie
    program names/Till
    ghc-spy inspect --json "$BINARY" | jq -r '.advice[0]' >out
    contains out 'build with -fexpose-internal-symbols.*cabal.*stack.*Nix'
    program names/Till -finfo-table-map
    ghc-spy inspect "$BINARY" >out
    contains out "its own modules: +(9[0-9]|100)% by name"
    contains out 'Its dependencies were built without'
    lacks out ' 0% has a source'
    ghc-spy inspect --no-archive-search "$(ghc --print-libdir)/bin/ghc" >out
    lacks out 'apt install'
    use_compiler host
    named_program Scenarios -threaded
    start_until_asleep "${RUN[@]}" parked +RTS -N2 -A8m
    equal settings "$(ghc-spy inspect -p "$PID" --json | jq -c '[.settings.capabilities, .settings.nursery_bytes, .sparks.created]')" '[2,8388608,0]'
}

# shares_of_haskell_time: sets MODULE_ONLY, and WITH_USERS among the functions that have no symbol.
shares_of_haskell_time() {
    ghc-spy report --json | jq '[.functions[] | select(.kind == "haskell")]' >rows
    MODULE_ONLY=$(jq '100 * ([.[] | select(.quality != "exact" and (.name | contains("(private") | not)) | .self] | add // 0) / (map(.self) | add)' rows)
    WITH_USERS=$(jq 'map(select(.quality == "private" and .symbol == null)) | 100 * (map(select(.name | contains(", under")) | .self) | add) / (map(.self) | add)' rows)
}

full_private_functions_of_large_programs() {
    install_packages pandoc
    markdown 3000 >input.md
    RATE=999 record -- pandoc input.md -o output.tex
    shares_of_haskell_time
    holds 'pandoc, by module only' "$MODULE_ONLY" 'x < 5'
    holds 'pandoc, private with users' "$WITH_USERS" 'x >= 95'
    agda_command Data/Nat/Base
    record -- "${RUN[@]}"
    shares_of_haskell_time
    holds 'Agda, by module only' "$MODULE_ONLY" 'x < 5'
    # Agda has few functions with no symbol, and its large modules use some of them everywhere.
    holds 'Agda, private with users' "$WITH_USERS" 'x >= 60'
}
