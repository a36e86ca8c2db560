# shellcheck shell=bash
# Reports, selections, and the logs of other profilers.

test_recording_of_format_1() {
    cp "$PROJECT/tests/recordings/format-1.eventlog" ghc-spy.eventlog
    ghc-spy export -f perf-script --raw | diff - "$PROJECT/tests/recordings/format-1.perf"
    equal 'the middle phase' "$(share middlePhase --start middle --end last)" 100
    holds 'allocated bytes' "$(figure .runtime.allocated_bytes)" 'x > 0'
}

test_report() {
    named_program Split
    record -- "${RUN[@]}" 0.5
    COLUMNS=60 ghc-spy report >out
    contains <(head -n 1 out) '^Haskell 9[0-9.]+% +foreign'
    contains out '^ 9[0-9.]+% +9[0-9.]+% .* Main.leaf'
    holds 'widest line' "$(wc -L <out)" 'x <= 60'
    ghc-spy report --callers leaf >out
    contains out '^ 7[0-9.]+% .* Main.heavyCaller +/.*Split.hs:13'
    ghc-spy report --tree >out
    contains out '^ +0\.[0-9]% +7[0-9.]+% .* Main.heavyCaller'
    equal 'self adds up' "$(figure '([.functions[].self] | add) == .total and ([.packages[].self] | add) == .total')" true
    equal 'from a pipe' "$(figure .samples - < <(cat ghc-spy.eventlog))" "$(figure .samples)"
}

test_selection() {
    named_program Split
    record -- "${RUN[@]}" 0.6
    equal halves "$(($(figure .samples --to 0.3) + $(figure .samples --from 300ms)))" "$(figure .samples)"
    equal focus "$(share lightCaller --focus 'light')" 100
    near 'hidden time goes to the caller' "$(share 'heavyCaller$' --hide 'leaf$')" 75 5
    local thread
    thread=$(figure '.threads[0].id')
    equal 'one thread' "$(figure '.threads | length' --thread "$thread")" 1
    ghc-spy export -f folded --per-thread >out
    contains out "^thread $thread;.*Main.leaf"
    ghc-spy export -f folded --per-capability >out
    contains out '^capability 0;.*Main.leaf'
    equal 'another pid' "$(figure .samples --pid 1)" 0
    equal 'pids as pidof gives them' "$(figure .samples -p "1 $(figure '.processes[0].pid')")" "$(figure .samples)"
    equal 'a package by its name' "$(figure '[.functions[].package] | index("main") == null' --hide main)" true
    equal 'only a module' "$(figure '[.functions[] | select(.kind != "marker") | .module] | unique | join(" ")' --only Budget)" Budget
    local flag
    for flag in --thread --pid --focus --hide --only; do
        exits 0 ghc-spy report "$flag" nope
        contains err "^ghc-spy: $flag 'nope' matches no .*; "
    done
    exits 0 ghc-spy report --thread "$thread" --focus Main --hide Budget --only main
    is_empty err
    refuses 1 'has no markers' report --start x
    refuses 2 'focus: .*regular expression' report --focus '('
}

each_deep_chains_are_forced_by() {
    named_program Scenarios
    RATE=499 record -- "${RUN[@]}" thunks 0.7
    ghc-spy report >out
    contains out 'Depth\.[a-zA-Z]+, up to [0-9,]{5,6} deep, [0-9]+% thunks, forced by Depth.(force|thunks)'
}

full_original_thunks_name_their_builder() {
    use_compiler sid
    named_program Scenarios -forig-thunk-info stripped
    RATE=499 record -- "${RUN[@]}" thunks 0.7
    holds pileUp "$(share 'Depth.pileUp;.*Work.spin' --focus Work.spin)" 'x > 90'
    few_are_broken
}

each_cost_centre_logs_are_read() {
    has_profiling_libraries || skip "needs the compiler's profiling libraries"
    program Split -prof -fprof-auto
    shared_file
    "${RUN[@]}" 1.5 +RTS -p -l "-po$INSIDE" "-ol$INSIDE"
    mv "$OUTSIDE" ghc-spy.eventlog
    rm "$OUTSIDE.prof"
    near heavyCaller "$(share 'Main.heavyCaller;Main.leaf')" 75 10
}

each_events_agree_with_ghc_events() {
    named_program Scenarios -threaded
    shared_file
    "${RUN[@]}" stress 0.1 5 +RTS -N2 -l "-ol$INSIDE" >/dev/null
    mv "$OUTSIDE" own.eventlog
    ghc_events list own.eventlog >expected
    holds events "$(wc -l <expected)" 'x > 1000'
    ghc-spy events own.eventlog >listing
    awk '{ print $2 ($3 == "cap" && $4 ~ /^[0-9]+$/ ? " cap " $4 : "") }' listing | cmp - expected
    # Read backwards, the next event on a capability is the last one seen.
    tac expected | awk '{ print ($3 in next_time ? sprintf("%.2fms", (next_time[$3] - $1) / 1e6) : "---"); if ($3 != "") next_time[$3] = $1 }' |
        tac | cmp - <(awk '{ print $1 }' listing)
    contains listing 'creating thread [0-9]+ "worker 1"'
    ghc-spy events --max-lookahead 0 own.eventlog >out
    holds 'labels without looking ahead' "$(grep -c 'creating thread [0-9]* "' out)" "x < $(grep -c 'creating thread [0-9]* "' listing)"
    ghc-spy events --sort - <own.eventlog | awk '{ print $2 }' | sort -nc
    ghc-spy events --match '^(starting|finished) GC' --from 20ms --to 80ms own.eventlog >out
    awk '$3 < 2e7 || $3 > 8e7 || $NF != "GC" { exit 1 }
        $5 in time && sprintf("%.2fms", ($3 - time[$5]) / 1e6) != delta[$5] { exit 1 }
        { time[$5] = $3; delta[$5] = $1 } END { exit NR < 2 }' out
}

test_diff_across_builds() {
    named_program Split
    record -o before.eventlog -- "${RUN[@]}" 0.3
    named_program Split -threaded
    record -o after.eventlog -- "${RUN[@]}" 0.9
    ghc-spy diff before.eventlog after.eventlog --json -o change.svg >diff.json
    equal 'grew most' "$(jq -r '.changes[0].name' diff.json)" Main.leaf
    near 'by how many ms' "$(jq '.changes[0].self | (.after - .before) / 1e6' diff.json)" 600 150
    xmllint --noout change.svg
    contains change.svg 'Main.heavyCaller: .*, was '
    ghc-spy diff after.eventlog before.eventlog >out
    contains <(grep -A 1 shrank out) '^ +-[0-9]+ ms .*% -> .*Main.leaf'
    ghc-spy record -e wall -o wall.eventlog -- "${RUN[@]}" 0.1
    refuses 1 "one recording is of 'cpu'" diff before.eventlog wall.eventlog
}

test_time_and_allocation_side_by_side() {
    needs_bpf
    ailments
    ghc-spy record -e cpu@999,alloc -- "${RUN[@]}" churn 0.8
    ghc-spy report --full >out
    contains out '^ +self +total +self time +self +total +self bytes +function'
    contains out '^ +self +total +self time +self +total +self bytes +call tree'
    contains out '^ *[0-9.]+% +[0-9.]+% +[0-9.]+ m?s +0.0% +0.0% +0 B  \[GC\]$'
    contains out '^ *[0-9.]+% +[0-9.]+% +[0-9.]+ m?s +[0-9.]+% +[0-9.]+% +[0-9.]+ MB  (Main|Data.Map)'
    contains out '^Allocated [0-9.]+ [MG]B; collections: [0-9,]+ of gen 0'
    lacks out 'evacuate|scavenge|stg_ap_'
    ghc-spy report --raw >out
    contains out evacuate
    diff <(ghc-spy report -e cpu,alloc) <(ghc-spy report)
    equal 'the modules under a name' "$(figure '[.functions[] | select(.kind != "marker") | .module] | all(startswith("Data.Map")) and length > 0' --only 'Data.Map.*')" true
    ghc-spy report -e alloc >out
    lacks out 'self time'
    equal events "$(figure '[.events[] | [.name, .unit, .lost, .samples > 0]] | tojson')" '[["cpu","nanoseconds",0,true],["alloc","bytes",0,true]]'
    equal rate "$(figure '.events[0].rate | round')" 999
    equal 'reasons add up' "$(figure '([.broken_reasons[]] | add // 0) == .broken')" true
    # The kernel has one share, in the headline and in the tables.
    ghc-spy report -e cpu --by package >out
    equal 'the kernel' "$(awk '$NF == "[kernel]" { share = $1 } END { print share ? share : "0.0%" }' out)" "$(head -n 1 out | grep -oP 'kernel \K\S+')"
}

test_stacks_that_do_not_fold() {
    ailments
    ghc-spy record -F 199 -- "${RUN[@]}" jumble 0.8
    # AddressSanitizer needs terabytes of address space.
    [[ ${SANITIZED:-} ]] || ulimit -v 1000000
    ghc-spy report --json >report.json
    holds 'megabytes of JSON' "$(du -m report.json | cut -f 1)" 'x < 50'
    equal 'self adds up' "$(jq '([.functions[].self] | add) == .total' report.json)" true
    holds 'abridged stacks' "$(jq .abridged report.json)" 'x > 0'
    # The tree has the tables' columns, and says in words how deep a line is that it cannot indent.
    ghc-spy report --tree --min-percent 0.1 -n 60 >out
    contains out '^ +self +total +self time +call tree'
    contains out ' \(depth 32\) Main\.'
}

test_chains_of_cut_stacks() {
    named_program Scenarios
    RATE=499 record --max-stack 32k -- "${RUN[@]}" deep 0.3 100000
    ghc-spy report >out
    contains out 'Depth.descend, up to [0-9,]+ deep, plain recursion; the rest of the stack is missing'
    contains out 'of the stacks are cut short.*--max-stack'
    lacks out 'forced by|^Finding'
}
