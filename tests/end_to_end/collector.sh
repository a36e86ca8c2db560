# shellcheck shell=bash
# What the collector works on. Each mode of heap/Collect.hs gives it one kind of work.

# collects MODE [RTS OPTION]...
collects() {
    start_until_ready "${RUN[@]}" "$1" 100 +RTS "${@:2}"
    record -d "$(stretched 0.7)" -p "$PID"
    kill "$PID"
    ghc-spy report --json >report.json
}

# of_collector CONDITION [AMONG]: the percentage of the collector's time, by conditions on its rows.
of_collector() {
    jq "[.collector[] | select(${2:-true})] | 100 * ([.[] | select($1).total] | add // 0) / ([.[].total] | add)" report.json
}

# The kernel's work in interrupts comes in lumps, each of which falls on a single object.
mix_is_three_to_one() {
    near "$1, Common" "$(folded | awk '/_\[k\]/ { next } /;Main\.Common;[^M]/ { common += $NF } /;Main\.Rare;[^M]/ { rare += $NF }
        END { print 100 * common / (common + rare) }')" 75 5
}

collector_work_is_named() {
    collects mix
    mix_is_three_to_one 'major collections'
    holds 'major copying of the chain' "$(of_collector '.kind == "major" and .phase == "copying" and .object')" 'x > 80'
    collects young
    mix_is_three_to_one 'minor collections'
    holds 'minor copying' "$(of_collector '.kind == "minor" and .phase == "copying"')" 'x > 80'
    collects array
    holds 'a huge array' "$(of_collector '.object == "MUT_ARR_PTRS"')" 'x >= 95'
    collects refs
    holds IORefs "$(of_collector '.phase == "remembered set" and .object == "MUT_VAR"')" 'x >= 95'
    collects stacks
    holds 'deep stacks' "$(of_collector '.phase == "stacks" and .object == "STACK"')" 'x >= 95'
    collects stable
    holds 'stable pointers' "$(of_collector '.phase == "stable pointers"')" 'x >= 95'
}

each_collector_work_is_named() {
    program heap/Collect stripped -threaded
    collector_work_is_named
}

full_each_collector_work_in_other_builds() {
    program heap/Collect stripped
    collector_work_is_named
    collects weak
    holds 'weak pointers' "$(of_collector '.phase == "weak pointers"')" 'x > 30'
    program heap/Collect stripped -threaded
    collects mix -c
    holds compacting "$(of_collector '.phase == "compacting"')" 'x > 40'
    holds 'marking before it' "$(of_collector '.phase == "marking"')" 'x > 10'
    holds 'neither' "$(of_collector '.phase != "marking" and .phase != "compacting"')" 'x < 15'
    collects mix --nonmoving-gc
    holds 'marking beside the program' "$(of_collector '.kind == "major" and .phase == "marking"')" 'x > 10'
    collects mix -N2
    mix_is_three_to_one 'in parallel'
    collects mix -G1
    holds 'with one generation, minor' "$(of_collector '.kind == "minor"')" 'x == 0'
    program heap/Collect -dynamic
    collects mix
    mix_is_three_to_one 'linked dynamically'
    has_profiling_libraries || return 0
    program heap/Collect -prof
    collects mix
    mix_is_three_to_one profiled
}

test_a_collection_shows_who_asked_and_keeps_one_row() {
    named_program heap/Collect
    collects mix
    holds 'asked for by tidyUp' "$(of_collector '.asked_by == "Main.tidyUp"')" 'x > 95'
    contains <(folded) '^Main\.main.*;Main\.tidyUp;.*\[GC\];\[major\];\[copying\];Main\.Common;Main\.Rare;GarbageCollect;.*evacuate'
    ghc-spy report >report.txt
    contains report.txt '%.* \[major\] \[copying\]$'
    contains report.txt '%.*   Main\.Rare +mostly held by Main\.Common$'
    contains report.txt 'of it is in collections that Main.tidyUp asked for'
    ghc-spy report --by function >functions.txt
    contains functions.txt '^ *(9[0-9]|100)\.[0-9]%.*\[GC\]'
    lacks functions.txt 'Main.Common|\[copying\]'
    holds 'the collector under --only main' "$(share 'Main.tidyUp;\[GC\]$' --only main)" 'x > 90'
    start_until_ready "${RUN[@]}" mix 100
    ghc-spy record --sampler ptrace -d 0.5 -p "$PID"
    ghc-spy report --json >report.json
    holds 'with ptrace' "$(of_collector '.object == "Main.Common" or .object == "Main.Rare"')" 'x > 70'
}

full_pandocs_collector_time_is_explained() {
    markdown 1500 >in.md
    record -- pandoc -t json in.md -o out.json
    ghc-spy report --json >report.json
    holds 'with an object, or a phase besides copying' "$(of_collector '.object or (.phase and .phase != "copying")')" 'x >= 90'
    holds 'asked for' "$(of_collector .asked_by)" 'x == 0'
}
