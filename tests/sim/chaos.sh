#!/usr/bin/env bash
# chaos.sh [FIRST COUNT]: for each seed, a run with a random fault at a random moment.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

choose_run() {
    local tree='' ports=1
    draw 3
    hosts=$((3 + number))
    # In half of the runs ranks relay for others, and in a quarter each leads a second worker.
    (($1 % 2)) || hosts=$((hosts + 3)) tree='--tree-width 2'
    (($1 % 4)) || ports=2
    ranks=(--per-host 1)
    pick ib roce
    fabric "fabric seed=$1" "hosts $hosts ports=$ports layer=$picked"
    pick '' 'read_lat read_bw' 'send_lat send_bw' 'atomic_lat atomic_bw' 'write_bw send_bw -b -q 2' \
        'write_lat send_bw -e' 'write_lat write_bw --write_with_imm --use_srq' 'ping' \
        'write_lat write_bw --verify' 'send_lat send_bw -c UD' 'write_lat write_bw -c UC' \
        '--pattern ring' '--pattern bisection --rounds 3' '--pattern incast --fan-in 2' \
        '--pattern cover' '--pattern all-to-all --peers 3'
    # Only a run that names no test starts threads.
    ((ports == 1)) || pick '' '--pattern '{cover,ring,'bisection --rounds 3','all-to-all --peers 3'}
    read -ra options <<<"$picked $tree -D 5ms -u 10 --timeout 1 --stall-timeout 4 --retest-budget 1"
    draw "$hosts"
    victim=$number
    (($1 % 6 != 2)) || victim=$((victim / 2 * 2))                # it relays mail
    (($1 % 6 != 4)) || victim=$((victim % 2 ? 1 : hosts / 2 + 1)) # it has children
}

# A fault that strikes moves a counter.
struck() {
    jq -e 'any(.notes[]; .name | test("symbol_error"))' json >/dev/null
}

a_fault_in_the_fabric() {
    local moment
    draw 14
    draw $((2 << number))
    pick "after_calls=$((20 + number % 100))" "after_messages=$((1 + number))"{,}
    moment=$picked
    echo "fault $1 port=node$victim $moment counter=counters/symbol_error" | tee -a fabric
    start "${options[@]}"
    finish
    reopen "$status"
    equal "$(jq -r .ending json)" finished
    equal "$(rows csv 'status=host_error|rank_lost|interrupted|unsupported')" 0
    # A pair that does not touch the victim loses nothing. An incast's flows share their target.
    [[ ${options[*]} == *incast* ]] ||
        equal "$(rows csv 'role=plain|host_load' "src_rank=[^$victim]" "dst_rank=[^$victim]" 'status=[^o].*')" 0
    if struck; then is_noticed "$1" "$moment"; fi
}

# is_noticed FAULT MOMENT. After the last message a fault harms nothing, and UC and UD may lose some.
is_noticed() {
    local run=${options[*]} failed
    failed=$(($(rows csv) - $(rows csv status=ok)))
    failed=$((failed + $(jq '[.notes[] | select(.text | test("first connection"))] | length' json)))
    echo "it struck: status $status, $failed failed measurements"
    case $1,$2 in
    error*) holds "$failed > 0" ;;
    corrupt*) [[ ! $run =~ ^ping|--verify ]] || equal "$status" 1 ;;
    down*,after_messages*) equal "$status" 1 ;;
    *for=* | *,after_calls*) ;;
    blackhole* | stall*) [[ $run == *'-c U'* ]] || holds "$failed > 0 && $status != 0" ;;
    esac
}

a_signal() {
    local target=$victim rounds
    draw 4
    ((number)) || [[ $1 == STOP || $1 == KILL ]] || target=launcher
    draw 8
    echo "$1 to $target after round $number"
    start "${options[@]}" --soak 1h
    await_rounds "$number"
    until [[ -s saved ]]; do sleep 0.01; done
    draw 20
    sleep "${number}e-3"
    rounds=$(grep -c '^{"record":"round".*}$' saved || :)
    signal "$1" "$target"
    finish
    holds "$status != 0"
    reopen_cut_run
    holds "$(rows csv) >= $rounds"
    [[ $1 != STOP || $target == 0 ]] || jq -r .stop_reason json | says /dev/stdin "^lost rank $target on"
    [[ $1 != STOP ]] || equal "$(jq -r --argjson rank "$target" '. as $run | [.notes[] |
        select(.kind == "rank_lost" and $run.endpoints[.endpoint].rank != $rank)] | length' json)" 0
    equal "$(faults)" ''
    [[ $(jq -r .ending json) != finished ]]
}

seed() {
    local state=$(($1 * 0x9e3779b97f4a7c15)) number picked hosts victim options
    choose_run "$1"
    echo "$hosts hosts: ${options[*]}"
    pick blackhole 'blackhole dir=in' 'blackhole for=50ms' down 'down for=20ms gid_shift=4' stall \
        'stall for=100ms' 'error status=12' 'error status=4 side=receive' 'event type=qp_fatal' \
        'event type=device_fatal' 'corrupt min_size=64' 'loss share=5%' INT TERM KILL STOP
    if [[ $picked == [A-Z]* ]]; then a_signal "$picked"; else a_fault_in_the_fabric "$picked"; fi
}

for ((next = ${1:-1}; next < ${1:-1} + ${2:-5}; next++)); do
    if ((next <= 2)); then check seed $next; else long_check seed $next; fi
done
done_testing
