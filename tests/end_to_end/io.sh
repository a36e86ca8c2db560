# shellcheck shell=bash
# -e io, and the peers that -e wall and dump name.

waits() { program services/Waits sockets.c "$@"; }
# The number of waits whose stack matches.
waits_in() { ghc-spy report --json --focus "$1" | jq -r '.peers | map("\(.count) for \(.name)") | join(", ")'; }

waits_are_timed() {
    start_peer 0.03
    ghc-spy record -e io -- "${RUN[@]}" each "${PEER#*:}" >/dev/null
    equal 'through the runtime' "$(waits_in Main.viaManager)" "10 for $PEER"
    equal 'in poll' "$(waits_in Main.viaPoll)" "7 for $PEER"
    equal 'in read' "$(waits_in Main.viaRead)" "5 for $PEER"
    equal 'for a child' "$(waits_in Main.forChild)" '4 for child sleep'
    equal 'for a pipe' "$(waits_in Main.forPipe)" '3 for pipe'
    holds 'ms of a wait for the peer' "$(peer "$PEER" '.p50 / 1e6')" "x >= 25 && x < 30 + $(stretched 10)"
    equal 'waits in all' "$(figure '[.peers[] | select(.name != "file").count] | add')" 29
    # From glibc 2.41 on, poll makes its system call in functions that have no symbols.
    contains <(folded) "Main.viaPoll;.*poll;(libc[^;]*;)*\[waiting: $PEER\] "
}

each_io_times_every_wait() {
    needs_bpf
    waits -threaded
    waits_are_timed
}

test_io_without_threads() {
    needs_bpf
    waits
    waits_are_timed
}

peers_in_dump() { ghc-spy dump -p "$PID" --json | jq -r '[.threads[] | select(.peer) | "\(.state) \(.peer)"] | sort | join(", ")'; }
has_peers_in_dump() { peers_in_dump >peers && [[ $(<peers) == "$1" ]]; }

each_wall_and_dump_name_the_peer() {
    start_peer 100
    waits -threaded stripped
    start_until_ready "${RUN[@]}" stuck "${PEER#*:}"
    eventually has_peers_in_dump "foreign $PEER, foreign child sleep, io $PEER"
    STARTED+=("$(pgrep -P "$PID")")
    local sampler
    for sampler in ptrace ${HAS_BPF:+bpf}; do
        ghc-spy record --sampler "$sampler" -e wall -d 0.3 --no-children -p "$PID"
        folded >stacks
        contains stacks ";\[waiting: I/O\];\[waiting: $PEER\] "
        contains stacks ";\[waiting: foreign call\];\[waiting: $PEER\] "
        contains stacks ';\[waiting: child sleep\] '
    done
}

test_dump_names_the_peer_without_threads() {
    start_peer 100
    waits
    start_until_ready "$BINARY" stuck "${PEER#*:}"
    eventually has_peers_in_dump "io $PEER"
}

test_nagles_delay_is_found_and_its_remedy_works() {
    needs_bpf
    waits -threaded
    start_peer 0
    ghc-spy record -e wall -o wall -- "$BINARY" nagle "${PEER#*:}" >/dev/null
    contains <(ghc-spy report wall) "^'ghc-spy record -e wall,io' .* TCP_NODELAY"
    ghc-spy record -e io -- "$BINARY" nagle "${PEER#*:}" >/dev/null
    figure '.findings[] | "\(.id) \(.text)"' >findings
    contains findings "^nagle-delay .* waits for $PEER, in .*Main.viaManager.* no TCP_NODELAY"
    local before
    before=$(figure .total)
    ghc-spy record -e io -- "$BINARY" no-delay "${PEER#*:}" >/dev/null
    equal findings "$(figure '.findings | length')" 0
    holds 'percent of the waiting that is left' "$(figure "100 * .total / $before")" 'x < 50'
}

has_full_pipe() { [[ $(ghc-spy dump -p "$PID" --json | jq -r .full_pipe.name) == seq ]]; }

test_a_childs_full_pipe_is_found() {
    waits -threaded
    start_until_ready "$BINARY" full-pipe
    eventually has_full_pipe
    ghc-spy dump -p "$PID" >dump.txt
    contains dump.txt 'its child seq \(pid [0-9]+\) is stuck writing to a pipe'
    ghc-spy record -e wall -d 2.5 -p "$PID"
    equal findings "$(figure '[.findings[].id] | join(" ")')" full-pipe
    holds 'ms of waiting for the child' "$(figure '[.functions[] | select(.name | startswith("[waiting: child")) | .total] | add / 1e6')" 'x > 2000'
    start_until_ready "$BINARY" read-first
    ghc-spy record -e wall -d 1 -p "$PID"
    equal 'findings after the remedy' "$(figure '[.findings[] | select(.id == "full-pipe")] | length')" 0
    holds 'ms of waiting that are left' "$(figure '[.functions[] | select(.name | startswith("[waiting: child")) | .total] | (add // 0) / 1e6')" 'x < 500'
}
