# shellcheck shell=bash
# Servers and peers on loopback, and recordings of them.

traffic() { python3 "$PROJECT/tests/end_to_end/lib/traffic.py" "$@"; }

# serve COMMAND...: one that prints "ready ADDRESS". Sets PID and ADDRESS.
serve() {
    start_until_ready "$@"
    ADDRESS=$(awk '/^ready/ { print $2 }' target.out)
}

# start_peer SECONDS: sets PEER, its address.
start_peer() {
    serve python3 "$PROJECT/tests/end_to_end/lib/traffic.py" peer "$1"
    PEER=$ADDRESS
}

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

# Sets DATABASE, its address. PostgreSQL refuses to run as root.
start_postgres() {
    local programs port data become=(setpriv --reuid nobody --regid nogroup --clear-groups)
    programs=$(dirname "$(find /usr/lib/postgresql -name initdb | sort | tail -n 1)")
    port=$(free_port) data=$(mktemp -d)
    chown nobody "$data"
    (cd / && "${become[@]}" "$programs/initdb" -A trust -U tester -N "$data" >/dev/null)
    mv "$data" database
    start env -C database "${become[@]}" "$programs/postgres" -D . -p "$port" -k '' -h 127.0.0.1 2>postgres.log
    eventually grep -q 'ready to accept' postgres.log
    DATABASE=127.0.0.1:$port
}

is_tracing() { grep -qs 'tp_name:.*sys_enter' /proc/"$RECORDER"/fdinfo/*; }

# start_recording PID OPTIONS...: returns once system calls are traced. stop_recording ends it.
start_recording() {
    ghc-spy record -p "$@" 2>record.err &
    RECORDER=$!
    STARTED+=("$RECORDER")
    # The first requests should come before ghc-spy has first looked for any, so this polls quickly.
    until is_tracing; do
        kill -0 "$RECORDER" || die "ghc-spy has ended: $(<record.err)"
        sleep 0.002
    done
}

# A server asks for its next request a moment after its client has had the answer.
stop_recording() {
    sleep "$(stretched 0.2)"
    kill -TERM "$RECORDER"
    wait "$RECORDER"
}

route() { figure ".spans[] | select(.name == \"$1\") | $2" "${@:3}"; }
peer() { figure ".peers[] | select(.name == \"$1\") | $2" "${@:3}"; }
