# shellcheck shell=bash
# Children, brief processes, and the totals that every recording is held against.

families() { program workloads/Families -threaded; }

test_children_are_probed_from_their_first_instruction() {
    needs_bpf
    families
    ghc-spy record -e exceptions,calls:Main.step -- "${RUN[@]}" forks 5 300
    equal 'throws and calls' "$(figure '[.total, .estimated] | @text') $(figure .total -e calls)" '[1800,false] 1800'
    ghc-spy record -e exceptions -- "${RUN[@]}" execs 5 300
    equal 'after an exec' "$(figure '[.total, .estimated] | @text')" '[1500,false]'
    ghc-spy record -e exceptions -- sh -c "$BINARY forks 0 300; $BINARY forks 1 300"
    equal 'under a shell' "$(figure '[.total, .estimated] | @text')" '[900,false]'
}

test_a_late_probe_gives_a_lower_bound() {
    needs_bpf
    families
    echo "$BINARY forks 0 300" >script
    exits 0 ghc-spy record -e exceptions -- sh script
    equal 'is a bound' "$(figure '[.estimated, .armed_percent < 100] | @text')" '[true,true]'
    ghc-spy report >out
    contains out 'at least'
    refuses 1 'probe was armed only' diff --fail-above 5 ghc-spy.eventlog ghc-spy.eventlog
}

# Each hit that the budget allows is a sample, so their number bounds the cost.
test_one_budget_covers_a_family() {
    needs_bpf
    families
    ghc-spy record -e exceptions -- "${RUN[@]}" forks 0 2000000
    local alone
    alone=$(figure '.samples / (3 + .duration / 1e9)')
    ghc-spy record -e exceptions -- "${RUN[@]}" forks 20 100000
    holds 'hits for each second of budget, in percent of one process' \
        "$(figure "100 * .samples / (3 + .duration / 1e9) / $alone")" 'x < 250'
}

test_other_processes_of_a_program_keep_their_code() {
    needs_bpf
    families
    local address original stranger
    address=$(nm "$BINARY" | awk '$3 == "stat_endGC" { print $1 }')
    start_until_ready "${RUN[@]}" serve 1000
    original=$(code_of "$address") stranger=$PID
    start ghc-spy record -e gc -o first.eventlog -- "${RUN[@]}" job 2000 10000
    eventually has_samples first.eventlog
    PID=$stranger code_is "$address" "$original" || die 'one that ran already has a breakpoint'
    kill "${STARTED[@]}"
    wait "${STARTED[@]}" || true
    start ghc-spy record -e gc -o second.eventlog -- "${RUN[@]}" job 20000 10000
    eventually has_samples second.eventlog
    start_until_ready "${RUN[@]}" serve 1000
    eventually code_is "$address" "$original"
    equal processes "$(figure '.processes | length' second.eventlog)" 1
    kill "${STARTED[@]: -2}"
}

test_a_busy_probe_does_not_starve_a_rare_one() {
    needs_bpf
    families
    ghc-spy record --markers -- "${RUN[@]}" noise 20
    equal markers "$(ghc-spy events ghc-spy.eventlog --match phase | wc -l)" 20
    ghc-spy report >out
    contains out 'Some markers are missing: the probe for traceEvent'
}

test_a_burst_of_calls_on_deep_stacks_is_counted() {
    needs_bpf
    families
    record_exactly -e calls:Main.step -- "${RUN[@]}" steps 10000
    equal 'calls and losses' "$(figure '[.total, .lost] | @text')" '[10000,0]'
    holds 'under its own name' "$(share 'Main.step$')" 'x > 99'
}

each_allocation_of_brief_processes() {
    needs_bpf
    families
    "${RUN[@]}" digest 100000 +RTS -t --machine-readable 2>stats
    local bytes
    bytes=$(rts_figure allocated_bytes)
    ghc-spy record -e alloc -- "${RUN[@]}" digest 100000
    within_percent one "$(figure .total)" "$bytes" 1
    echo "for run in \$(seq 20); do ${RUN[*]} digest 100000; done" >script
    ghc-spy record -e alloc -- sh script
    within_percent 'twenty, from a script' "$(figure .total)" $((20 * bytes)) 1
    ghc-spy record -e alloc -- "${RUN[@]}" forked-digests 9 100000
    within_percent 'one and nine forks' "$(figure .total)" $((10 * bytes)) 1
    ghc-spy record -e alloc -- "${RUN[@]}" abrupt-digests 9 100000 +RTS -A64m
    within_percent 'forks that never collect' "$(figure .total)" $((10 * bytes)) 1
}

test_a_program_and_the_one_that_it_execs_are_each_counted_once() {
    needs_bpf
    families
    local count bytes=()
    for count in 1000000 100000 1000; do
        "${RUN[@]}" digest $count +RTS -t --machine-readable 2>stats
        bytes+=("$(rts_figure allocated_bytes)")
        ghc-spy record -e alloc --probe-budget 100 -- "${RUN[@]}" restarts $count 1000000
        within_percent "bytes, after $count" "$(figure .total)" $((bytes[0] + bytes[-1])) 1
    done
    record -- "${RUN[@]}" restarts 5000000 5000000
    within_percent 'CPU time' "$(figure .total)" "$(figure '.checks[0].expected')" 10
}

# The runtime's variables are in a library, so only a process that was seen in time can be read.
test_a_brief_dynamic_program_is_counted_or_said_to_be_missing() {
    needs_bpf
    program workloads/Families -threaded -dynamic
    ghc-spy record -e alloc -o long -- "${RUN[@]}" digest 3000000
    echo "for run in 1 2 3 4 5 6 7 8; do ${RUN[*]} digest 1000; done; ${RUN[*]} digest 3000000" >script
    exits 0 ghc-spy record -e alloc -o brief -- sh script
    if grep -q 'ended before its runtime could be read' err; then
        refuses 1 'ended before its allocation could be read' diff --fail-above 5% long brief
    else
        equal processes "$(ghc-spy report --json brief | jq '.processes | length')" 9
    fi
}

each_sample_beside_a_write_barrier_has_its_stack() {
    families
    ghc-spy record -F 999 -- "${RUN[@]}" writes 100000000
    local loop='.name == "Main.bump"'
    # GHC 8.10 makes the loop a function with no symbol.
    at_least 9.0 || loop='.name | test("^Main [(]private [0-9a-z]+, under bump[)]$")'
    holds 'in the loop, in percent' "$(figure "100 * (.functions[] | select($loop) | .total) / .total" -n 1000)" 'x > 90'
}

test_a_child_is_no_haskell_program_before_its_exec() {
    needs_bpf
    families
    ghc-spy record -e alloc,wall -- "${RUN[@]}" spawns 40 +RTS -t --machine-readable 2>stats
    within_percent bytes "$(figure .total)" "$(rts_figure allocated_bytes)" 1
    equal 'processes with threads' "$(figure '.processes | length' -e wall)" 1
}

test_productivity_is_of_every_process() {
    ailments
    ghc-spy record -F 999 -- sh -c "$BINARY work 1 +RTS -T; $BINARY churn 0.6"
    near 'productivity and GC' "$(figure '.runtime.productivity_percent + 100 * .split.gc / .total')" 100 5
}

test_recordings_agree_with_their_totals() {
    needs_bpf
    families
    exits 0 ghc-spy record -F 999 -e cpu,alloc,wall,gc,exceptions --probe-budget 100 -- "${RUN[@]}" job 2000 30000
    lacks err 'add up to'
    equal events "$(figure '[.checks[].event] | join(" ")')" 'cpu alloc wall gc exceptions'
    holds 'the worst, in percent' "$(figure '[.checks[] | select(.expected > 0) | 100 * (.recorded / .expected - 1) | fabs] | max')" 'x < 10'
    equal 'a short stretch' "$(figure '.runtime == null' --from 100ms --to 200ms)" true
}

# While ghc-spy is stopped, the ptrace sampler takes no samples, and does not know that it has missed any.
# ghc-spy undoes a SIGSTOP that comes while it has its target stopped.
stays_stopped() { kill -STOP "$1" && sleep 0.2 && grep -q '^State:.T' "/proc/$1/status"; }

test_a_gap_shows_in_every_view() {
    families
    start_until_ready "${RUN[@]}" serve 30000
    local target=$PID
    start ghc-spy record --sampler ptrace -F 199 -p "$target" 2>record.err
    eventually has_samples ghc-spy.eventlog
    eventually stays_stopped "$PID" && sleep 2 && kill -CONT "$PID" && sleep 0.5
    kill -TERM "$PID" && wait "$PID"
    contains record.err "samples of cpu add up to .* by the kernel's CPU time"
    ghc-spy report >out
    contains out 'samples of cpu add up to'
    contains out '% .*\[not sampled\]'
    within_percent 'the total, with that row' "$(figure .total)" "$(figure '.checks[0].expected')" 10
    ghc-spy diff ghc-spy.eventlog ghc-spy.eventlog >out
    contains out 'samples of cpu add up to'
    ghc-spy export -o page.html
    contains page.html 'samples of cpu add up to'
    start ghc-spy agent --sampler ptrace -F 199 -p "$target" --output-dir kept --interval 1m 2>agent.err
    eventually has_samples kept
    eventually stays_stopped "$PID" && sleep 2 && kill -CONT "$PID" && sleep 0.5
    kill -TERM "$PID" && wait "$PID"
    contains agent.err 'samples of cpu add up to'
}

test_gate_compares_whole_runs_by_run() {
    needs_bpf
    families
    ghc-spy record --markers -e alloc -o old -- "${RUN[@]}" job 20 100000
    ghc-spy record --markers -e alloc -o new -- "${RUN[@]}" job 40 100000
    exits 3 ghc-spy diff --fail-above 5% old new
    exits 0 ghc-spy diff --fail-above 5% --per span old new
    exits 0 ghc-spy diff --fail-above 1% old old
    exits 137 ghc-spy record -e alloc -o killed -- "${RUN[@]}" dies 100000
    refuses 1 'killed by a signal' diff --fail-above 5% old killed
    ghc-spy record -e exceptions -o nothing -- true
    refuses 1 'nothing to judge' diff --fail-above 5% nothing nothing
}

test_the_programs_log_replaces_markers_that_have_gaps() {
    needs_bpf
    families
    ghc-spy record --markers --eventlog own.eventlog -- "${RUN[@]}" job 60000 1 +RTS -l -olown.eventlog
    equal spans "$(figure '.spans[0] | [.count, .partial] | @text')" '[60000,false]'
}

test_probes_in_a_time_namespace() {
    needs_bpf
    needs_root
    families
    start_until_ready "${RUN[@]}" serve 30000
    unshare --time --fork --monotonic 100000 --boottime 100000 ghc-spy record -e cpu,wall,gc,alloc --markers -d 1 -p "$PID"
    holds seconds "$(figure '.duration / 1e9')" 'x < 5'
    holds 'the median pause, in ms' "$(figure '.pauses.p50 / 1e6')" 'x > 0 && x < 10'
}

test_wall_time_is_checked_up_to_the_end_of_a_duration() {
    families
    start_until_ready "${RUN[@]}" serve 1000
    ghc-spy record -e wall -d 300ms -p "$PID"
    equal checks "$(figure '[.checks[].event] | join(" ")')" wall
}
