# shellcheck shell=bash
# Workloads that a seed chooses, and that know their own answers. SEEDS="7 12" runs only those.

answer() { jq -r "$1" answers.json; }

# total_of FUNCTION REPORT
total_of() { jq --arg name "$1" '[.functions[] | select(.name | test($name)) | .total] | add // 0' "$2"; }

# Bytes with no stack are withheld, so a share may be short by as much as those.
allocation_is_known() {
    ghc-spy report --json -n 1000 -e alloc --pid "$(answer .pid)" >alloc.json
    local total kind truth seen withheld margin
    total=$(jq .total alloc.json)
    within_percent 'bytes' "$total" "$(answer .allocated)" 1
    withheld=$(total_of '^\[(not sampled|large objects|pinned objects|small arrays)\]$' alloc.json)
    margin=$(jq '3 * ([1, 2000 / .samples] | max | sqrt)' alloc.json)
    echo "measured percent of the bytes with no stack: $((100 * withheld / total))"
    for kind in small large pinned arrays; do
        truth=$(answer ".$kind") seen=$(total_of "^Main.$kind\$" alloc.json)
        holds "points too many for $kind" "$(jq -n "100 * ($seen - $truth) / $total")" \
            "x <= $margin && x >= -$margin - 100 * $withheld / $total"
    done
    [[ $1 == busy ]] || holds 'percent with no stack' "$((100 * withheld / total))" 'x < 20'
}

waiting_is_known() {
    ghc-spy report --json -n 1000 -e wall >wall.json
    within_percent 'brief threads' "$(total_of '^Main.brief$' wall.json)e-9" "$(answer .brief)" 10
    [[ $(answer '.idle == 0') == true ]] || within_percent 'idle threads' "$(total_of '^Main.idle$' wall.json)e-9" "$(answer .idle)" 10
}

# count_is_known EVENT: exact but for the hits that are said to be lost, or else said to be a lower bound.
count_is_known() {
    local total lost is_bound
    read -r total lost is_bound < <(figure '"\(.total) \(.lost - .lost_weight) \(.estimated)"' -e "$1")
    if [[ $is_bound == true ]]; then holds "$1, at least" "$total" "x <= $(answer .throws)"; else equal "$1" $((total + lost)) "$(answer .throws)"; fi
    echo "measured $1 was a lower bound: $is_bound"
}

censuses_are_exact() {
    start_until_ready "${RUN[@]}" "$@"
    for _ in 1 2 3; do
        equal cells "$(ghc-spy heap -p "$PID" --json --paths none --max-pause 10s |
            jq -c '[.may_be_short, (.census[] | select(.name == "Mutation.Cell") | .objects)]')" "[false,$(cut -d ' ' -f 2 target.out)]"
    done
    kill "$PID"
}

# workload SEED: an odd one runs with every CPU busy.
workload() {
    local nurseries=(256k 1m 4m 32m) load=quiet spinners=()
    local options=(+RTS -T "-N$((1 + $1 / 2 % 2))" "-A${nurseries[$1 / 4 % 4]}" -qg)
    echo "measured seed $1, ${options[*]}"
    if (($1 % 2)); then
        load=busy
        for _ in $(seq "$(nproc)"); do start sh -c 'while :; do :; done' && spinners+=("$PID"); done
    fi
    ghc-spy record -e cpu,alloc@999,wall,exceptions:ArithException,calls:Main.visit -- "${RUN[@]}" "$1" 2.2 "${options[@]}" >answers.json 2>err
    allocation_is_known $load
    waiting_is_known
    count_is_known exceptions
    count_is_known calls
    lacks err 'samples of (cpu|alloc|wall) add up to'
    censuses_are_exact "$1" "${options[@]}"
    ((${#spinners[@]} == 0)) || kill "${spinners[@]}"
}

workloads() {
    needs_bpf
    program workloads/Workload -threaded
    local seed
    for seed in ${SEEDS:-$(seq "$1" "$2")}; do workload "$seed"; done
}

test_workloads_that_know_their_answers() { workloads 1 4; }
test_workloads_with_dense_bursts_and_a_shuffled_nursery() { SEEDS='92 154' workloads; }
full_each_workloads_of_few_seeds() { workloads 5 12; }
full_workloads_of_the_first_hundred_seeds() { workloads 1 100; }
full_workloads_of_the_second_hundred_seeds() { workloads 101 200; }
