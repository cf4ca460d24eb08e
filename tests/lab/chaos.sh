#!/usr/bin/env bash
# chaos.sh [FIRST_SEED [COUNT]]: a fault at a random moment of a run on real drivers. The run must
# end by itself, must not crash or pass, and must leave a result that opens.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
in_lab --rxe 3 --siw 3

await_header() {
    local try
    for ((try = 0; try < 600; try++)); do
        [[ ! -s run.jsonl ]] || return 0
        sleep 0.1
    done
    fail "the run did not start"
}

strike() {
    local fault=$1 port=$2 process
    process=$(<"pid$port")
    case $fault in
    black_hole) towards "$port" loss 100% ;;
    link_down) unplug "$port" ;;
    flap)
        unplug "$port"
        sleep 2
        heal
        ;;
    *) kill "-$fault" "$process" ;;
    esac
}

# Once its link has gone down under rdma_cm, an rxe device may never connect that way again.
renew_rxe() {
    rdma link del "rxe$1"
    rdma link add "rxe$1" type rxe netdev "h$1"
    await_state "$1" ACTIVE
}

survives_seed() {
    RANDOM=$1
    local faults=(black_hole link_down flap black_hole link_down STOP KILL TERM)
    local ways=("rxe0,rxe1,rxe2" "rxe0,rxe1,rxe2 -R" "siw3,siw4,siw5")
    local tests=("write_lat,write_bw" "ping,send_bw" "send_lat,read_bw" "read_lat,write_bw -b" "send_lat,send_bw -e")
    local way=${ways[$1 % 3]} fault=${faults[RANDOM % 8]} test=${tests[RANDOM % 5]}
    local port=$((RANDOM % 3 + ($1 % 3 == 2 ? 3 : 0))) delay=$((RANDOM % 2)).$((RANDOM % 1000))
    echo "$way, $test: $fault of port $port after $delay s"

    # shellcheck disable=SC2016 # for the rank's own shell
    RANK_ENV=(sh -c 'echo $$ >"pid${RDMABENCH_HOSTNAME#node}"; exec "$@"' sh)
    # Short measurements, so that the fault meets connecting and closing as often as traffic. The
    # soak makes sure that the run still has work when it comes.
    # shellcheck disable=SC2086 # lists of words
    LIMIT_S=180 on_ports $way $test -s 1k -D 20ms --soak 5s --timeout 1s --stall-timeout 4s \
        --retest-budget 5s --save run.jsonl >out 2>err &
    local run=$! status=0
    await_header
    sleep "$delay"
    strike "$fault" "$port"
    wait $run || status=$?
    heal
    [[ $way != *-R ]] || renew_rxe "$port"
    ! grep -E "$fatal_words" err || fatal "a rank stopped itself"

    case $fault in
    STOP | KILL | TERM) reports_but_for_noise 3 run.jsonl ;;
    *)
        equal $status 1
        holds "$(rows out.csv status=ok) > 0"
        equal "$(rows out.csv "src_host=node[^$port]" "dst_host=node[^$port]" 'status=[^o].*')" 0
        reports 1 run.jsonl
        ;;
    esac
    tail -n 1 text
}

for ((seed = ${1:-1}; seed < ${1:-1} + ${2:-2}; seed++)); do check survives_seed $seed; done
done_testing
