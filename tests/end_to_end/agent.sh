# shellcheck shell=bash
# Continuous profiling, against servers and clients on this machine.

kept_by_agent() { sed -n 's/,//g; s/.* samples taken in .*: \([0-9]*\) kept.*/\1/p' err; }
request() { jq -r "$1" requests/1000.json; }
pprof_field() { for body in requests/*.body; do decode_pprof <"$body" | sed -n "s/^$1: //p"; done; }

# Every sample arrived once, and each interval starts where the last ended.
nothing_is_lost_or_repeated() {
    pprof -top -sample_index=samples requests/*.body >top
    contains top "of $(kept_by_agent) total"
    local start duration next=
    while read -r start duration; do
        equal 'the start of an interval' "$start" "${next:-$start}"
        next=$((start + duration))
    done < <(paste <(pprof_field time_nanos) <(pprof_field duration_nanos) | sort -n)
    contains err ' 0 refused, 0 dropped'
}

test_pyroscope() {
    named_program Split
    start_server
    printf '# for the test\r\nPYROSCOPE_BASIC_AUTH_USER=user\r\nexport PYROSCOPE_BASIC_AUTH_PASSWORD="top secret"\r\n' >credentials
    PYROSCOPE_TENANT_ID=tenant OTEL_EXPORTER_OTLP_HEADERS=key=secret exits 0 ghc-spy agent -F 999 --interval 400ms \
        --pyroscope "$URL/" --credentials credentials --service 'my service' --label 'zone=a,b' -- sh -c "env; exec '$BINARY' 1.5"
    lacks out 'secret|PYROSCOPE_'
    lacks err secret
    equal path "$(request .path)" /ingest
    equal name "$(request .query.name)" "my_service{host=$(hostname),zone=a_b}"
    equal headers "$(request '.headers | .Authorization + " " + ."X-Scope-OrgID"')" "Basic $(printf 'user:top secret' | base64) tenant"
    nothing_is_lost_or_repeated
    near heavyCaller "$(awk '$6 == "Main.heavyCaller" { print $5 + 0 }' top)" 75 5
    pprof -tags requests/1001.body >tags
    contains tags 'pid: '
}

full_delivery_outlasts_refusals_and_a_hung_server() {
    named_program Split
    start_server 200 429 503 200 hang 200
    exits 0 ghc-spy agent -F 499 --interval 1s --pyroscope "$URL" -- "$BINARY" 17
    nothing_is_lost_or_repeated
    contains err 'cannot deliver .*: HTTP status 429; profiles are kept'
    contains err 'takes profiles again'
    contains err ' 0 lost'
    holds 'seconds after 429' "$(awk 'last { print $1 - last; exit } $2 == 429 { last = $1 }' requests/answers)" 'x >= 2'
}

outage_of() {
    named_program Split
    start "$BINARY" 300
    local target=$PID agent
    start_server
    kill "$PID"
    start ghc-spy agent -F 499 --interval 500ms --pyroscope "$URL" -p "$target" 2>err
    agent=$PID
    eventually grep -q 'cannot deliver' err
    sleep "$1"
    # AddressSanitizer keeps freed memory and a shadow of all of it, so its size says nothing of ours.
    [[ ${SANITIZED:-} ]] || holds 'MB in the outage' "$(awk '/VmRSS/ { print $2 / 1024 }' "/proc/$agent/status")" 'x < 80'
    start_server --port "${URL##*:}"
    kill -TERM "$agent"
    wait "$agent"
    nothing_is_lost_or_repeated
    holds intervals "$(pprof_field time_nanos | wc -l)" "x > $1 * 1.5"
}

test_delivery_outlasts_an_outage() { outage_of 2; }
full_delivery_outlasts_a_long_outage() { outage_of 30; }

test_refused_profiles_are_counted_and_not_sent_again() {
    named_program Split
    start_server 400 500
    exits 0 ghc-spy agent --interval 300ms --otlp "$URL" -- "$BINARY" 1
    contains err ' 2 refused, 0 dropped'
    start "$BINARY" 60
    local target=$PID
    start_server 401
    exits 1 ghc-spy agent -d 0.3 --pyroscope "$URL" -p "$target"
    refuses 2 'holds credentials' agent --otlp http://user:secret@127.0.0.1 -- true
    lacks err secret
    refuses 2 'a destination is missing' agent -- true
    refuses 2 'needs a plain HTTP address' agent --pyroscope 127.0.0.1:4040 -- true
    refuses 2 'label cannot be' agent --otlp "$URL" --label novalue -- true
    PYROSCOPE_AUTH_TOKEN=$'secret\r\nHost: x' refuses 1 'PYROSCOPE_AUTH_TOKEN holds a character' agent --pyroscope "$URL" -- true
    lacks err secret
}

test_answers_that_only_look_final() {
    named_program Split
    start "$BINARY" 60
    local target=$PID
    start_server continue
    exits 0 ghc-spy agent -F 999 -d 0.3 --otlp "$URL" -p "$target"
    contains err ': 1 profile delivered, 0 refused, 0 dropped'
    equal answers "$(cut -d' ' -f2 requests/answers | xargs)" 'continue 200'
    start_server partial
    exits 1 ghc-spy agent -F 999 -d 0.3 --otlp "$URL" -p "$target"
    contains err 'it has rejected profiles; '
    contains err ': 0 profiles delivered, 1 refused, 0 dropped'
}

test_credentials_as_people_write_them() {
    named_program Split
    start "$BINARY" 60
    local target=$PID line number=1000
    start_server
    for line in 'PYROSCOPE_AUTH_TOKEN=a#b # prod' 'PYROSCOPE_AUTH_TOKEN = "a#b"	# prod' $'\xef\xbb\xbfexport PYROSCOPE_AUTH_TOKEN=\'a#b\'\r'; do
        echo "$line" >credentials
        exits 0 ghc-spy agent -F 999 -d 0.2 --pyroscope "$URL" --credentials credentials -p "$target"
        equal "the header from $line" "$(jq -r .headers.Authorization requests/$((number++)).json)" 'Bearer a#b'
    done
    echo PYROSCOPE_AUTH_TOKN=secret >credentials
    exits 0 ghc-spy agent --pyroscope "$URL" --credentials credentials -- true
    contains err 'PYROSCOPE_AUTH_TOKN has no effect here; .* PYROSCOPE_AUTH_TOKEN'
    lacks err secret
    PYROSCOPE_TOKEN=secret exits 0 ghc-spy agent --pyroscope "$URL" -- true
    contains err 'PYROSCOPE_TOKEN has no effect here'
    PYROSCOPE_BASIC_AUTH_PASSWORD=secret refuses 1 'is set, but no user' agent --pyroscope "$URL" -- true
    PYROSCOPE_AUTH_TOKEN='secret # prod' refuses 1 'seems to end in a comment' agent --pyroscope "$URL" -- true
    lacks err secret
}

test_each_event_has_its_profile_type() {
    named_program formats/Requests -threaded
    start_server
    exits 0 ghc-spy agent -F 499 -e cpu,wall,alloc --pyroscope "$URL" --output-dir kept -- "$BINARY" 5
    local number=1000 pair
    for pair in cpu:cpu wall:wall alloc:alloc_space; do
        contains err "^ghc-spy: ${pair%:*}: [0-9,]+ samples taken in .* at 499 Hz: .* in all$"
        pprof -raw requests/$((number++)).body >raw
        contains raw "^samples/count ${pair#*:}/(nanoseconds|bytes)"
        equal "the total of $pair" "$(awk '/^ *[0-9]+ +[0-9]+:/ { sum += $2 } END { printf "%.0f", sum }' raw)" "$(figure .total -e "${pair%:*}" kept)"
    done
    contains <(metrics kept/*.eventlog) capabilities
}

# Files that are dated in the future are what a clock that is set back leaves behind.
test_newest_recordings_outlast_a_step_of_the_clock() {
    named_program Split
    mkdir kept
    local second
    for second in 1 2 3; do head -c 40000 /dev/zero >"kept/ghc-spy-29990101T00000$second.000Z.eventlog"; done
    ghc-spy agent -F 999 --interval 200ms --output-dir kept --max-size 150k -- "$BINARY" 1.5
    equal 'files from before the step' "$(find kept -name '*-2999*' | wc -l)" 0
    holds 'files from after it' "$(find kept -type f | wc -l)" 'x >= 2'
}

test_one_bad_profile_holds_up_no_other() {
    named_program Split
    start_server 500 500 500 500 500 500 200 500 500 500 500 500 500
    exits 0 ghc-spy agent --interval 400ms -d 0.7 --pyroscope "$URL" -- "$BINARY" 0.8
    contains err ': 1 profile delivered, 1 refused, 0 dropped'
}

test_tls_is_verified() {
    named_program Split
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -days 2 \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out authority.pem 2>/dev/null
    cat key.pem authority.pem >server.pem
    start_server --certificate server.pem
    start "$BINARY" 60
    local target=$PID
    start ghc-spy agent --interval 200ms --otlp "${URL/http/https}" -p "$target" 2>err
    eventually grep -q 'cannot deliver .*certificate.*--ca-file' err
    [[ ! -e requests/answers ]]
    exits 0 ghc-spy agent -d 0.3 --otlp "${URL/http/https}" --ca-file authority.pem -p "$target"
    [[ -e requests/1000.body ]]
}

send_otlp() {
    use_compiler trixie
    named_program Scenarios -threaded
    start_until_ready "${RUN[@]}" stress 60 3
    local target=$PID
    start_server
    OTEL_EXPORTER_OTLP_ENDPOINT=$URL/base OTEL_EXPORTER_OTLP_HEADERS='api-key=a%20b' OTEL_SERVICE_NAME=checkout \
        OTEL_RESOURCE_ATTRIBUTES='team=payments' exits 0 ghc-spy agent -F 999 -d 1 --otlp env --label zone=a -p "$target"
}

test_otlp_variables() {
    send_otlp
    equal request "$(request '[.path, .headers."api-key", .headers."Content-Type", .headers."Content-Encoding"] | join(" ")')" \
        '/base/v1development/profiles a b application/x-protobuf gzip'
    protoc -I "$PROJECT/src/export/schemas" --decode otlp.Request otlp.proto <requests/1000.body | tr -d ' \n' >decoded
    contains decoded 'key:"service.name"value\{text:"checkout"'
    contains decoded 'key:"team"value\{text:"payments"'
    contains decoded 'text:"worker1"'
}

full_otlp_with_the_official_schema() {
    send_otlp
    local schemas service=opentelemetry/proto/collector/profiles/v1development/profiles_service.proto
    schemas=$(find "$CACHE/roots/sid/usr" -path "*/$service" -print -quit)
    protoc -I "${schemas%"$service"}" --decode opentelemetry.proto.collector.profiles.v1development.ExportProfilesServiceRequest \
        "$service" <requests/1000.body >decoded
    lacks decoded '^ *[0-9]+(:| \{)'
    equal samples "$(awk '$1 == "values:" { sum += $2 } END { print sum }' decoded)" "$(kept_by_agent)"
    contains decoded 'string_table: "Stress.work"'
}

full_otlp_with_the_collectors_receiver() {
    local root
    root=$(debian_root sid sid golang-go golang-opentelemetry-collector-dev)
    cp "$PROJECT/tests/programs/receiver.go" "$root/var/tmp"
    in_root "$root" env GO111MODULE=off CGO_ENABLED=0 GOPATH=/usr/share/gocode GOCACHE=/var/tmp/go \
        go build -o /var/tmp/receiver /var/tmp/receiver.go
    named_program Split
    start_until_ready "$root/var/tmp/receiver"
    no_proxy=127.0.0.1 exits 0 ghc-spy agent -F 999 --interval 400ms --otlp "http://$(sed -n 's/^ready at //p' target.out)" -- "$BINARY" 1.5
    equal samples "$(awk '/^split;/ { sum += $NF } END { print sum }' target.out)" "$(kept_by_agent)"
    near heavyCaller "$(awk -v all="$(kept_by_agent)" '/Main.heavyCaller;Main.leaf/ { sum += $NF } END { print 100 * sum / all }' target.out)" 75 5
}

test_output_directory() {
    named_program Split
    exits 0 ghc-spy agent -F 999 --interval 300ms --output-dir all -- "$BINARY" 1.5
    local file sum=0
    for file in all/*; do sum=$((sum + $(figure .samples "$file" 2>>notices))); done
    equal samples $sum "$(kept_by_agent)"
    is_empty notices
    file=$(find all -type f | sort | sed -n 3p)
    leaf_has_its_callers 'a later file, alone' "$file"
    holds 'its seconds' "$(figure '.duration / 1e9' "$file")" 'x < 1'
    equal 'samples of the directory' "$(figure .samples all)" $sum
    equal 'its processes' "$(figure '.processes | length' all)" 1
    holds 'its seconds' "$(figure '.duration / 1e9' all)" 'x >= 1.5'
    diff <(folded all | sort) <(for file in all/*; do folded "$file"; done |
        awk '{ value = $NF; sub(/ [0-9]+$/, ""); sum[$0] += value } END { for (stack in sum) print stack, sum[stack] }' | sort)
    mkdir capped
    echo precious >capped/other.eventlog
    ghc-spy agent -F 999 --interval 200ms --output-dir capped --max-size 100k -- "$BINARY" 2
    holds bytes "$(cat capped/ghc-spy-* | wc -c)" 'x > 30000 && x <= 102400'
    [[ -s capped/other.eventlog ]]
}

test_socket_with_a_ghc_events_client() {
    named_program Split
    start "$BINARY" 120
    local target=$PID running stopped resumed
    use_compiler trixie
    program Events -threaded -package ghc-events
    shared_file
    rm "$OUTSIDE"
    start ghc-spy agent -F 499 --eventlog-socket "$OUTSIDE" -p "$target" 2>err
    eventually test -S "$OUTSIDE"
    equal mode "$(stat -c %a "$OUTSIDE")" 600
    sleep 1
    "${RUN[@]}" socket "$INSIDE" >visits
    equal visits "$(wc -l <visits)" 2
    while read -r running stopped resumed; do
        holds 'while running' "$running" 'x > 50'
        equal 'while stopped' "$stopped" 0
        holds 'after a restart' "$resumed" 'x > 50'
    done <visits
    kill -TERM "$PID"
    wait "$PID"
    # Only about 3.2 of the 7.4 seconds were asked for.
    holds 'samples taken' "$(kept_by_agent)" 'x < 499 * 4.5'
    [[ ! -e $OUTSIDE ]]
}

test_slow_socket_client_loses_whole_samples() {
    needs_bpf
    markdown 20000 >input.md
    start pandoc input.md -o /dev/null
    local target=$PID
    start ghc-spy agent -F 19999 --eventlog-socket socket -p "$PID" 2>err
    eventually test -S socket
    /usr/bin/python3 - "$PID" "$target" >ghc-spy.eventlog <<'CLIENT'
import os, signal, socket, sys, time
client = socket.socket(socket.AF_UNIX)
client.connect("socket")
# Samples come with the target's CPU time, so it is by that clock that the client is slow.
def ticks():
    return int(open(f"/proc/{sys.argv[2]}/stat").read().split()[13])
start = ticks()
while ticks() < start + 3 * os.sysconf("SC_CLK_TCK"):
    time.sleep(0.1)
os.kill(int(sys.argv[1]), signal.SIGTERM)
while block := client.recv(65536):
    sys.stdout.buffer.write(block)
CLIENT
    wait "$PID"
    local served dropped
    read -r served dropped < <(sed -n 's/,//g; s/.*: \([0-9]*\) samples served \([0-9]*\) dropped.*/\1 \2/p' err)
    holds dropped "$dropped" 'x > 0'
    equal 'all that were kept' $((served + dropped)) "$(kept_by_agent)"
    equal 'stacks, to ghc-events' "$(ghc_events count ghc-spy.eventlog | cut -d' ' -f2)" "$served"
    holds 'lost, in the log' "$(figure .lost 2>notices)" "x >= $dropped"
    is_empty notices
}

test_agent_on_a_full_disk_leaves_no_empty_files() {
    needs_root
    named_program Split
    mkdir small
    unshare --mount sh -c "mount -t tmpfs -o size=64k none small &&
        { (sleep 0.5 && cat /dev/zero >small/filler 2>/dev/null) & } &&
        ghc-spy agent --output-dir small --interval 1s -d 3.5 -- '$BINARY' 4 2>err; find small -empty >empty"
    contains err 'No space left on device; .* with --output-dir$'
    is_empty empty
}
