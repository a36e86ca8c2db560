# shellcheck shell=bash
# The three commands of docs/probes.md, on a Warp service under load.

# load PATH CONNECTIONS MILLISECONDS: each connection waits that long between its requests.
load() {
    echo "function delay() return $3 end" >"$1.lua"
    start wrk -t 1 -c "$2" -d 10m -s "$1.lua" "http://127.0.0.1:$PORT/$1" >/dev/null
}

test_a_service_shows_its_slow_endpoint_its_lock_and_its_exception() {
    needs_bpf
    program probes/Service -threaded stripped
    start_until_ready "${RUN[@]}"
    local service=$PID PORT
    PORT=$(cut -d' ' -f2 target.out)
    load hello 4 5
    load report 1 60
    load stock 12 1
    load order 2 5

    record -F 499 -p "$service" -d 4 -e cpu,wall,gc,exceptions --markers --symbols "$TWIN"
    ghc-spy report >overview
    ghc-spy report --span /report >slow
    stop_started

    contains overview ' s  /report|ms  /report'
    holds 'p50 of /report over that of /hello' \
        "$(figure '.spans | map({(.name): .p50}) | add | .["/report"] / .["/hello"]')" 'x > 10'
    holds 'percent of /stock waiting for an MVar' \
        "$(figure '.spans[] | select(.name == "/stock") | 100 * .parts["waiting: MVar"] / .total')" 'x > 50'
    contains overview 'MVar.*Main.checkStock|Main.checkStock.*MVar'
    contains overview 'ErrorCall .*from Main.*parseQuantity'
    contains slow Main.renderReport
    holds 'its own work in /report' "$(share renderReport --span /report)" 'x > 80'
    holds 'other work in /report' "$(share 'greet|parseQuantity|checkStock' --span /report)" 'x < 1'
    holds 'its own work in /hello' "$(share greet --span /hello)" 'x > 30'
    holds 'other work in /hello' "$(share 'renderReport|parseQuantity|checkStock' --span /hello)" 'x < 1'
}
