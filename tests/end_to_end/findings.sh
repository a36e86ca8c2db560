# shellcheck shell=bash
# Each finding fires on a program with that ailment, and its remedy removes it.

first_cpu() { awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status; }

ailments() { program report/Ailments -threaded; }

finding_ids() { figure '[.findings[].id] | join(" ") | "(" + . + ")"' "$@"; }

# finds ID PATTERN RECORDING: the report opens with findings, and one of them is this one.
finds() {
    ghc-spy report "$3" >"$3.txt"
    contains <(head -n 1 "$3.txt") '^Finding 1 '
    figure ".findings[] | select(.id == \"$1\") | .text" "$3" >"$3.finding"
    [[ -s $3.finding ]] || die "no $1 in $(head -n 12 "$3.txt")"
    contains "$3.finding" "$2"
}

does_not_find() {
    local ids
    ids=$(finding_ids "$2")
    [[ $ids == \(*\) && $ids != *"$1"* ]] || die "$2 still has $1, or no report: $(ghc-spy report "$2" | head -n 12)"
}

# with_and_without 'RECORD OPTIONS' 'ARGUMENTS' 'REMEDY': makes the recordings "ill" and "cured". Both runs
# must end with the status ENDS_WITH, or 0.
with_and_without() {
    local options arguments remedy ill=0 cured=0
    read -ra options <<<"$1"
    read -ra arguments <<<"$2"
    read -ra remedy <<<"$3"
    ghc-spy record "${options[@]}" -o ill -- "${RUN[@]}" "${arguments[@]}" &
    local first=$!
    ghc-spy record "${options[@]}" -o cured -- "${RUN[@]}" "${arguments[@]}" "${remedy[@]}" || cured=$?
    wait "$first" || ill=$?
    equal 'the statuses' "$ill $cured" "${ENDS_WITH:-0} ${ENDS_WITH:-0}"
}

# cost_falls PERCENT [FIGURE]: "cured" has under that much of what "ill" has; by default, of its total.
cost_falls() {
    local figure=${2:-.total}
    holds "percent of $figure that is left" "$(awk "BEGIN { print 100 * $(figure "$figure" cured) / $(figure "$figure" ill) }")" "x < $1"
}

test_finding_idle_collections() {
    ailments
    with_and_without '-F 999' 'doze 3.2' '+RTS -Iw60'
    finds idle-gc 'falls idle.* Run it with \+RTS -Iw60' ill
    equal 'other findings' "$(finding_ids ill)" '(idle-gc)'
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 75 .split.gc
}

test_finding_a_small_nursery() {
    ailments
    with_and_without '-F 999' 'churn 0.6' '+RTS -A64m'
    finds small-nursery 'Run it with \+RTS -A64m' ill
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 50 .split.gc
}

full_remedies_suit_a_program_without_rts_options() {
    program report/Ailments -threaded -rtsopts=some
    ghc-spy record -F 999 -o ill -- "${RUN[@]}" churn 0.6
    finds small-nursery 'link it with -with-rtsopts=-A64m' ill
    lacks ill.txt '\+RTS'
    program report/Ailments -threaded -rtsopts=some -with-rtsopts=-A64m
    ghc-spy record -F 999 -o cured -- "${RUN[@]}" churn 0.6
    does_not_find small-nursery cured
}

test_finding_too_many_capabilities() {
    ailments
    RUN=(taskset -c "$(first_cpu)" "${RUN[@]}")
    ghc-spy record -F 999 -o harmless -- "${RUN[@]}" churn 0.6 +RTS -N8
    does_not_find too-many-capabilities harmless
    # Outside a container with a quota, only -qn gives the collector more threads than CPUs.
    RUN+=(+RTS -qn8 -RTS)
    with_and_without '-F 999' 'overbook 8' cured
    finds too-many-capabilities 'with -N8 but may use only 1 CPU,.* Run it with \+RTS -N1' ill
    lacks ill.txt leak
    does_not_find too-many-capabilities cured
    cost_falls 75
}

# There is next to nothing to collect, and the threads only wait for each other.
full_finding_a_wasteful_parallel_collector() {
    ailments
    ghc-spy record -F 999 -o ill -- "${RUN[@]}" crowd 500
    finds parallel-gc 'waiting for each other. Run it with \+RTS -qg' ill
    ghc-spy record -F 999 -o cured -- "${RUN[@]}" crowd 500 +RTS -qg
    does_not_find parallel-gc cured
    cost_falls 75
}

test_finding_unused_sparks() {
    (($(nproc) > 1)) || skip "needs two CPUs"
    ailments
    with_and_without '' 'spark 0.5' '+RTS -N'
    finds unused-sparks 'Run it with \+RTS -N\.' ill
    does_not_find unused-sparks cured
    cost_falls 100 '1 - .sparks.converted / .sparks.created'
}

test_finding_a_chain_of_thunks() {
    ailments
    with_and_without '-F 499' 'pile 0.4' cured
    finds deep-chain 'chains of up to [78],[0-9]{3} thunks' ill
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 25 '[.deep_chains[].total] | add // 0'
}

test_finding_growth_without_a_census() {
    ailments
    with_and_without '-d 3' 'leak 3.2' cured
    finds heap-growth "grows steadily.*'ghc-spy record -e heap -p [0-9]+'" ill
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 50 .runtime.peak_heap_bytes
}

test_finding_foreign_memory() {
    ailments
    with_and_without '' 'leak-in-c 2.2' cured
    finds foreign-memory 'outside the Haskell heap grows steadily.* -e heap,page-faults .* tells which' ill
    equal 'other findings' "$(finding_ids ill)" '(foreign-memory)'
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 50 .runtime.resident_bytes
}

test_finding_a_lock_convoy() {
    ailments
    with_and_without '-e wall' 'queue 1' cured
    finds lock-convoy 'queue for one MVar in Main.*: 1[2-6] at a time' ill
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 25 '[.locks.contended[].waiting_time] | add // 0'
    # Text leaves out the idle managers, which wait in foreign calls.
    lacks ill.txt 'waiting: foreign call'
    ghc-spy report --raw ill >raw.txt
    contains raw.txt 'waiting: foreign call'
}

test_finding_restarted_transactions() {
    ailments
    with_and_without '-e wall' 'restart 1.5' cured
    finds stm-restarts 'transaction in .* keeps starting again' ill
    does_not_find stm-restarts cured
    cost_falls 25 '[.locks.transactions[].doomed_time] | add // 0'
}

test_finding_leaked_threads() {
    ailments
    # This one is sure to be seen as it shuts down, with its threads gone.
    ghc-spy record -e wall -o tidy -- "${RUN[@]}" spawn-and-tidy 3 &
    local tidy=$!
    with_and_without '-e wall' 'spawn 3' cured
    wait "$tidy"
    finds thread-leak 'grows steadily.* Most wait in Main.awaitReply' tidy
    finds thread-leak 'grows steadily.* Most wait in Main.awaitReply' ill
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 25 .locks.threads.last
}

# Censuses are spaced by what they cost, so a slow machine needs seconds for the four that show growth.
test_finding_growth_in_censuses() {
    ailments
    with_and_without '-e heap --heap-interval 200ms' 'leak 5' cured
    finds heap-growth 'of the growth is thunk Main.*, held by .*MUT_VAR.* never evaluated' ill
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 25
    contains ill.txt '^Heap of process [0-9]+: .* growing by'
    equal 'the default census' "$(figure '.total == .heap[0].live_bytes.last' ill)" true
    equal 'the first census' "$(figure '.total == .heap[0].live_bytes.first' ill --at 0)" true
    equal 'in an export' "$(folded ill --at 0 | awk '{ sum += $NF } END { print sum }')" "$(figure .total ill --at 0)"
}

# Data that a program builds before it ends may well be needed, so it takes a census to call it a leak.
test_finding_growth_in_a_program_that_ends() {
    ailments
    ghc-spy record -o unsure -- "${RUN[@]}" leak 3.2 &
    ghc-spy record -e heap --heap-interval 1.2s -o ill -- "${RUN[@]}" leak 3.2
    wait $!
    equal 'findings without a census' "$(finding_ids unsure)" '()'
    contains <(ghc-spy report unsure) "^The live data of .* grew to .*'ghc-spy record -e heap "
    holds censuses "$(figure '.heap[0].censuses' ill)" 'x < 4'
    finds heap-growth 'of the growth is thunk Main' ill
}

test_finding_pinned_memory() {
    ailments
    with_and_without '-e heap --heap-interval 300ms' 'pin 1' cured
    finds pinned-memory 'of pinned data.* keeps [0-9.]+ MB' ill
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 25 '.heap[0].latest.pinned_waste_bytes'
}

full_finding_sliced_buffers() {
    ailments
    with_and_without '-e heap --heap-interval 300ms' 'slice 1' cured
    finds sliced-buffers 'Slices that use' ill
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
    cost_falls 25
}

full_finding_leaked_threads_in_censuses() {
    ailments
    with_and_without '-e heap --heap-interval 300ms' 'spawn 3' cured
    finds thread-leak 'grows steadily' ill
    equal 'findings after the remedy' "$(finding_ids cured)" '()'
}

# is_healthy NAME COMMAND...: ShellCheck exits with 1 when it has remarks.
is_healthy() {
    ghc-spy record -e cpu@299,wall,gc,heap --heap-interval 300ms -o "$1.eventlog" -- "${@:2}" >/dev/null || [[ $1 == shellcheck ]]
    holds "samples of $1" "$(figure .samples "$1.eventlog")" 'x > 100'
    equal "findings in $1" "$(finding_ids "$1.eventlog")" '()'
    fits "$1.eventlog"
}

healthy_programs_have_no_findings() {
    install_packages hledger
    markdown 12000 >book.md
    is_healthy pandoc pandoc book.md -o book.html
    shell_script 3000 >script.sh
    is_healthy shellcheck shellcheck script.sh
    awk 'BEGIN { for (i = 0; i < 100000; i++)
        printf "2020-%02d-%02d shop %d\n  expenses:kind%d  $%d\n  assets:bank\n\n", i % 12 + 1, i % 28 + 1, i, i % 17, i % 100 }' >books.journal
    is_healthy hledger hledger -f books.journal balance --monthly
    cp "$PROJECT"/tests/programs/report/{Ailments,Job,Causes}.hs .
    is_healthy ghc ghc -O2 -c Ailments.hs Job.hs Causes.hs
    program services/Site -threaded
    serve "$BINARY" 0
    start_recording "$PID" -e cpu,wall,heap,gc,requests,io,descriptors --heap-interval 300ms -o warp.eventlog
    local clients
    for clients in 20 80 140 200 260 320; do wrk -t1 -c$clients -d1 "http://$ADDRESS/users/7/orders" >/dev/null; done
    stop_recording
    holds 'requests of warp' "$(figure '.spans[0].count' warp.eventlog)" 'x > 1000'
    equal 'findings in warp' "$(finding_ids warp.eventlog)" '()'
    fits warp.eventlog
    agda_command Data/Nat/Properties
    is_healthy agda "${RUN[@]}"
}

full_healthy_programs_have_no_findings() { healthy_programs_have_no_findings; }

full_healthy_programs_have_no_findings_on_an_overloaded_machine() {
    for _ in $(seq $((2 * $(nproc)))); do start sh -c 'while :; do :; done'; done
    healthy_programs_have_no_findings
}

test_finding_stalled_collections() {
    ailments
    # Productivity comes from samples, and the stalled program runs for only about 30 ms.
    with_and_without '-F 999' 'stall 1.5' cured
    finds gc-stall "stood still.*'ghc-spy record -e gc " ill
    holds productivity "$(figure '.runtime.productivity_percent' ill)" 'x < 50'
    does_not_find gc-stall cured
    cost_falls 50 .runtime.stalled_nanoseconds
    needs_bpf
    with_and_without '-e gc' 'stall 1.5' cured
    finds gc-stall 'an unsafe call of .*usleep from Main.*Make that foreign import safe' ill
    does_not_find gc-stall cured
}

full_finding_a_loop_that_stalls_collections() {
    needs_bpf
    ailments
    ghc-spy record -e gc -o ill -- "${RUN[@]}" spin 2
    finds gc-stall 'a loop that does not allocate, in Main.*-fno-omit-yields' ill
    ghc-spy record -o sampled -- "${RUN[@]}" spin 2
    finds gc-stall 'a loop that does not allocate, in Main.search.*-fno-omit-yields' sampled
    program report/Ailments -threaded -fno-omit-yields
    ghc-spy record -e gc -o cured -- "${RUN[@]}" spin 2
    does_not_find gc-stall cured
}
