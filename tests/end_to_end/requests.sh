# shellcheck shell=bash
# -e requests, on real servers. tests/unit/requests.c has the exact cases.

# agrees_with_client ROUTE INDEX: with that element of client.json.
agrees_with_client() {
    local rank own
    for rank in p50 p99; do
        own=$(jq ".[$2].$rank / 1e6" client.json)
        near "ms of $1, $rank" "$(route "$1" ".$rank / 1e6")" "$own" \
            "$(awk "BEGIN { print ($own > $STRETCH ^ 3 ? $own : $STRETCH ^ 3) / 10 }")"
    done
}

# The client of traffic.py has an address, a name and a token that are in no program.
keeps_no_secret() {
    local format
    for format in folded speedscope svg perf-script html; do ghc-spy export -e requests -f $format -o "export.$format"; done
    ghc-spy export -e requests -f pprof | gunzip >export.pprof
    ghc-spy report --json | cat - export.* ghc-spy.eventlog record.err >everything
    lacks everything 'zebedee|t0ken|127\.77\.66\.55|smuggled'
}

# wrk counts the requests that it has had answers to, and leaves up to one on each connection.
run_wrk() {
    wrk -t1 -c4 -d"$1" "http://$ADDRESS$2" >wrk.out
    LOADED=$(awk '/requests in/ { print $1 }' wrk.out)
}

counted_as_by_wrk() { holds "requests of $1 beyond wrk's" "$(($(route "$1" '.count + .unfinished') - LOADED))" 'x >= 0 && x <= 5'; }

requests_of_each_kind() {
    start_recording "$PID" -e requests,io --probe-budget 100
    traffic kinds "$ADDRESS"
    stop_recording
    equal routes "$(figure '[.spans[] | "\(.name) \(.count) \(.statuses | keys | join("+"))"] | sort | join(", ")')" \
        "DELETE /crunch 1 2xx, GET /fail 1 5xx, GET /file 1 2xx, GET /large 1 2xx, GET /plenish 1 2xx, GET /sleep 3 2xx, $(
        )GET /stream 1 2xx, GET /upgrade 1 1xx, GET /users/*/orders 2 2xx, PATCH /sleep 1 $1, POST /fail 1 5xx, POST /upload 3 2xx, PUT /upload 1 2xx"
    holds 'ms of the stream' "$(route 'GET /stream' '.max / 1e6')" 'x >= 100'
    holds 'ms of the last of three in a pipeline' "$(route 'GET /sleep' '.max / 1e6')" 'x >= 150'
    holds 'ms that those lay unread' "$(route 'GET /sleep' '.parts.unread / 1e6')" 'x >= 150'
    holds 'ms of a request that came in parts' "$(route 'DELETE /crunch' '.max / 1e6')" 'x >= 60'
    equal 'unfinished' "$(figure '[.spans[].unfinished] | add')" 0
    equal 'clients that hung up' "$(figure '[.spans[] | select(.hung_up > 0) | .name] | join(", ")')" 'PATCH /sleep'
    equal 'connections that cannot be read' "$(figure '.unreadable_connections | tojson')" '{"tls":1,"http2":1}'
    ghc-spy report >report.txt
    contains report.txt '1 connection carried TLS, whose requests cannot be read; mark them as spans'
    keeps_no_secret
}

test_requests_of_each_kind() {
    needs_bpf
    program services/Site -threaded stripped
    serve "$BINARY" 0 +RTS -N2
    requests_of_each_kind 2xx
}

test_requests_over_a_unix_socket_and_without_threads() {
    needs_bpf
    program services/Site stripped
    serve "$BINARY" site.socket
    requests_of_each_kind 'no answer'
}

# The server is stopped while a request arrives, for longer than TCP delays an acknowledgement.
test_a_request_is_timed_from_its_arrival() {
    needs_bpf
    program services/Site -threaded stripped
    local place
    for place in 0 site.socket; do
        serve "$BINARY" $place
        start_recording "$PID" -e requests
        traffic timed "$ADDRESS" 3 /fail >/dev/null
        kill -STOP "$PID"
        traffic timed "$ADDRESS" 1 / >client.json &
        sleep "$(stretched 0.6)"
        kill -CONT "$PID"
        wait $!
        stop_recording
        within_percent 'its time' "$(route 'GET /' .max)" "$(jq '.[0].p50' client.json)" 10
        holds 'percent unread' "$(route 'GET /' '100 * .parts.unread / .total')" 'x > 90'
    done
}

test_warp_under_load_is_counted_exactly_and_timed_as_by_its_client() {
    needs_bpf
    program services/Site -threaded stripped
    serve "$BINARY" 0
    start_recording "$PID" -e requests,io --probe-budget 100
    traffic timed "$ADDRESS" 300 /users/zebedee/orders /crunch >client.json
    run_wrk 1 /
    stop_recording
    counted_as_by_wrk 'GET /'
    equal 'timed' "$(route 'GET /' '.timed == .count')" true
    equal 'requests of the client' "$(route 'GET /crunch' .count)" 300
    agrees_with_client 'GET /users/*/orders' 0
    agrees_with_client 'GET /crunch' 1
    equal 'waits for the next request' "$(figure '.peers | length')" 0
}

test_past_the_budget_all_requests_are_counted_and_some_timed() {
    needs_bpf
    program services/Site -threaded stripped
    serve "$BINARY" 0
    start_recording "$PID" -e "cpu@$RATE,requests" --probe-budget 0.05
    run_wrk 2 /
    stop_recording
    counted_as_by_wrk 'GET /'
    holds 'percent timed' "$(route 'GET /' '100 * .timed / .count')" 'x > 0 && x < 50'
    equal 'statuses' "$(route 'GET /' '.statuses["2xx"] == .count')" true
    contains record.err 'all are counted and some are timed'
    ghc-spy report >report.txt
    contains report.txt 'were timed, so the times and statuses are estimates'
    ghc-spy export -f eventlog --span 'GET /' -o route.eventlog
    holds "the route's CPU time" "$(figure .total --span 'GET /')" 'x > 0'
    equal 'that in an export of it' "$(figure .total --span 'GET /' route.eventlog)" "$(figure .total --span 'GET /')"
}

test_a_routes_profile_has_no_work_of_another() {
    needs_bpf
    program services/Site -threaded
    serve "$BINARY" 0 +RTS -N2
    start_recording "$PID" -e "cpu@$RATE,requests"
    wrk -t1 -c3 -d2 "http://$ADDRESS/grind" >/dev/null &
    run_wrk 2 /crunch
    wait $!
    stop_recording
    holds 'its own work' "$(share 'Main.crunch' --span 'GET /crunch')" 'x > 50'
    holds "the other's work" "$(share 'Main.grind' --span 'GET /crunch')" 'x < 1'
    holds "the other's work, the other way" "$(share 'Main.crunch' --span 'GET /grind')" 'x < 1'
    equal 'the slowest' "$(route 'GET /grind' .count --slower-than "$(route 'GET /grind' .max)ns")" 1
    equal 'its samples of requests' "$(figure .samples -e requests --span 'GET /grind')" "$(route 'GET /grind' '.timed + .unfinished')"
    ghc-spy export -f pprof | gunzip >profile
    contains profile span_name
    contains profile 'GET /crunch'
    ghc-spy diff ghc-spy.eventlog ghc-spy.eventlog --per span >diff.txt
    contains diff.txt 'GET /grind'
}

test_servers_get_the_route_as_a_label() {
    needs_bpf
    program services/Site -threaded
    serve "$BINARY" 0
    local server=$PID
    start_server
    start wrk -t1 -c2 -d60 "http://$ADDRESS/grind" >/dev/null
    exits 0 ghc-spy agent -d 0.5 -e "cpu@$RATE,requests" --pyroscope "$URL" -p "$server"
    pprof -tags -focus Main.grind requests/1000.body >tags
    contains tags 'span_name: '
    holds "percent of the route's work that has its label" \
        "$(sed -nE 's/.*\( *([0-9.]+)%\): GET \/grind$/\1/p' tags)" 'x > 90'
    rm -r requests
    start_server
    exits 0 ghc-spy agent -d 0.5 -e "cpu@$RATE,requests" --otlp "$URL" -p "$server"
    contains requests/1000.body 'span\.name'
    contains requests/1000.body 'GET /grind'
}

test_servant_routes() {
    needs_bpf
    program services/Api -threaded stripped
    serve "$BINARY"
    start_recording "$PID" -e requests
    traffic timed "$ADDRESS" 200 '/statements?token=t0ken' >client.json
    run_wrk 1 /accounts/zebedee/balance
    stop_recording
    counted_as_by_wrk 'GET /accounts/*/balance'
    agrees_with_client 'GET /statements' 0
    keeps_no_secret
}

has_answered() { traffic timed "$ADDRESS" 1 /journal >/dev/null 2>&1; }

test_hledger_web_routes() {
    needs_bpf
    printf '2020-01-01 zebedee\n  assets:zebedee  1\n  income\n' >own.journal
    ADDRESS=127.0.0.1:$(free_port)
    start env LANG=C.UTF-8 hledger-web --serve -f own.journal --host 127.0.0.1 --port "${ADDRESS#*:}" >/dev/null
    eventually has_answered
    start_recording "$PID" -e requests
    traffic timed "$ADDRESS" 200 /accounttransactions/assets:zebedee '/register?q=zebedee' >client.json
    run_wrk 1 /journal
    stop_recording
    counted_as_by_wrk 'GET /journal'
    agrees_with_client 'GET /accounttransactions/*' 0
    agrees_with_client 'GET /register' 1
    keeps_no_secret
}

# store POOL_SIZE PEER_SECONDS
store() {
    program services/Store -threaded
    start_peer "$2"
    serve "$BINARY" "host=127.0.0.1 port=${DATABASE#*:} user=tester dbname=postgres" "$1" "${PEER#*:}"
    cat >mix.lua <<'LUA'
local count, paths = 0, {[0] = "/search", [7] = "/price", [13] = "/digest"}
request = function() count = count + 1; return wrk.format("GET", paths[count % 20] or "/items/" .. count) end
LUA
}

test_the_readmes_commands_explain_a_slow_service() {
    needs_bpf
    # With many emulated CPUs a lookup is so slow that lookups, not searches, do hold the pool.
    [[ -z ${IN_VM:-} ]] || (($(nproc) <= 2)) || skip 'under emulation it needs VM_CPUS=2'
    start_postgres
    store 2 0.08
    local events stalled
    events=$(sed -nE 's/.*Why is p99 bad.* (-e [a-z,]+)`.*/\1/p' "$PROJECT/README.md")
    # shellcheck disable=SC2086 # an option and its value
    start_recording "$PID" $events
    wrk -t1 -c8 -d"$(stretched 4)" --timeout 20 -s mix.lua "http://$ADDRESS" >/dev/null &
    sleep "$(stretched 2)"
    stalled=$(date +%s.%N)
    traffic timed "$ADDRESS" 1 /stall >/dev/null
    wait $!
    stop_recording
    COLUMNS=1000 ghc-spy report >report.txt
    contains report.txt "pool-exhausted.*Data.Pool.takeResource.* held by GET /search .*mostly in Main.search, and mostly waiting: $DATABASE"
    contains report.txt "slow-peer.*GET /price spends .* waiting for $PEER: "
    holds 'ms of the slow peer' "$(peer "$PEER" '.p99 / 1e6')" 'x >= 80'
    equal 'the route that computes' "$(figure '.spans | max_by(.parts.running // 0) | .name')" 'GET /digest'
    holds 'seconds of the spike' "$(figure '.slowest_spans[0].length / 1e9')" 'x >= 1.5'
    near 'seconds from when it was caused' "$(awk "BEGIN { print $(date +%s.%N -d "$(figure '.slowest_spans[0].date')") - $stalled }")" 0 "$(stretched 1)"
    contains report.txt "^ $(date +%T -d "$(figure '.slowest_spans[0].date')")\.[0-9]{3} +[0-9.]+ s  GET /"
    equal 'the parts add up' "$(figure '[(.spans[] | (.parts | add) == .total), (.slowest_spans[] | (.parts | add) == .length)] | all')" true
    local before
    before=$(route 'GET /price' .p50)

    store 16 0
    start_recording "$PID" -e wall,requests,io
    wrk -t1 -c8 -d1 -s mix.lua "http://$ADDRESS" >/dev/null
    stop_recording
    equal 'findings after the remedies' "$(figure '[.findings[] | select(.id == "pool-exhausted" or (.text | test("GET /price")))] | length')" 0
    holds 'percent of the time of /price that is left' "$(route 'GET /price' "100 * .p50 / $before")" 'x < 75'
}

test_a_semaphore_is_a_pool_and_a_queue_of_jobs_is_not() {
    needs_bpf
    program services/Site -threaded
    JOBS=1 serve "$BINARY" 0
    local path
    for path in limited job; do
        start_recording "$PID" -e wall,requests -o $path.eventlog
        wrk -t1 -c8 -d1 "http://$ADDRESS/$path" >/dev/null
        stop_recording
        ghc-spy report $path.eventlog >$path.txt
    done
    contains limited.txt 'pool-exhausted.*: [4-8] at a time .* held by GET /limited .* waiting: delay'
    lacks job.txt pool-exhausted
}

test_an_answer_that_nagles_algorithm_holds_back_ends_when_it_is_sent() {
    needs_bpf
    program services/Halves -threaded
    serve ghc-spy record -e requests,io -- "$BINARY"
    traffic timed "$ADDRESS" 20 / >client.json
    wait "$PID"
    holds "the client's ms" "$(jq '.[0].p50 / 1e6' client.json)" 'x > 30'
    agrees_with_client 'GET /' 0
    equal peers "$(figure '[.peers[].name] | join(", ")')" client
    equal findings "$(figure '[.findings[].id] | join(", ")')" nagle-delay
}

has_client() { ! compgen -G "/proc/$PID/fd/*" | xargs readlink | grep -qxF "$1"; }

test_a_client_that_cannot_be_told_from_a_server_has_no_name() {
    needs_bpf
    program services/Halves -threaded
    serve "$BINARY"
    local server=$PID listener
    listener=$(readlink /proc/"$PID"/fd/* | grep socket:)
    start python3 "$PROJECT/tests/end_to_end/lib/traffic.py" timed "$ADDRESS" 2000 /
    PID=$server
    eventually has_client "$listener"
    ghc-spy record -e wall,io -d 0.5 -p "$PID"
    ghc-spy dump -p "$PID" --json | cat - ghc-spy.eventlog >everything
    contains everything 'waiting: socket'
    lacks everything '127\.77\.66\.55'
}

test_ghcs_own_passes_are_spans() {
    use_compiler trixie
    shared_file
    mkdir "$OUTSIDE.d"
    printf 'module Small where\nsmall :: Int\nsmall = 1\n' >"$OUTSIDE.d/Small.hs"
    awk 'BEGIN { print "module Big.Slow where"; for (i = 0; i < 25; i++) print "data T" i " = A" i " Int | B" i " Char deriving (Eq, Ord, Show, Read)" }' >"$OUTSIDE.d/Slow.hs"
    compiler -O -ddump-timings "$INSIDE.d/Small.hs" "$INSIDE.d/Slow.hs" +RTS -l "-ol$INSIDE" >timings.txt
    mv "$OUTSIDE" own.eventlog
    rm -r "$OUTSIDE.d"
    equal modules "$(figure '[.spans[] | select(.kind == "module") | .name] | join(", ")' own.eventlog)" 'Big.Slow, Small'
    equal "the simplifier's runs" "$(route Simplifier .count own.eventlog)" "$(grep -c '^Simplifier \[' timings.txt)"
    ghc-spy report own.eventlog >report.txt
    contains report.txt 'total  module$'
}
