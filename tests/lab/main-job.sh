#!/usr/bin/env bash
# The acceptance run as users start it, and where it puts its ranks and buffers.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
in_lab --rxe 5

packets_sent() {
    cat /sys/class/infiniband/rxe"$1"/ports/1/hw_counters/sent_pkts
}

five_hosts_pass() {
    local port before=()
    for port in 0 1 2 3 4; do before+=("$(packets_sent $port)"); done
    allow_for_a_busy_host
    exits 0 launch --hostfile /run/hosts "$RDMABENCH" --limits limits
    tail -n 1 out | grep '^PASS.*software device'
    for port in 0 1 2 3 4; do holds "$(packets_sent $port) > ${before[port]}"; done

    exits 0 "$RDMABENCH" report rdmabench-*.jsonl --csv out.csv
    equal "$(rows out.csv test=write_lat phase=sweep status=ok)" 10
    equal "$(rows out.csv test=write_bw phase=sweep status=ok)" 20
    equal "$(rows out.csv test=ping phase=sweep status=ok)" 10
}

# Field case 1: the link-local GID comes first in these tables.
a_routable_gid_is_chosen_unaided() {
    exits 0 launch -np 2 "$RDMABENCH" devices -d rxe3,rxe4 --json out.json
    equal "$(jq -r '.endpoints[] | .gid' out.json | xargs)" "::ffff:192.0.2.4 ::ffff:192.0.2.5"
}

buffers_lie_on_node() {
    exits_but_for_noise 0 launch -np 2 --bind-to core "$RDMABENCH" write_lat write_bw -n 20 -d rxe0,rxe1 \
        --numa-node "$1" --no-retest --json out.json
    equal "$(jq -c '[.endpoints[].memory_node]' out.json)" "[$1,$1]"
    equal "$(jq -c '[.endpoints[].locality] | unique' out.json)" '["unknown"]'
}

several_ranks_share_a_port() {
    exits_but_for_noise 0 launch -np 5 "$RDMABENCH" -d rxe0,rxe1 -n 20 --no-retest --csv out.csv
    equal "$(rows out.csv test=write_lat status=ok)" 10
    equal "$(rows out.csv test=write_bw status=ok)" 2
    tail -n 1 out | grep 'fabric was not tested.*ppr:2:node'
}

# ranks_hold_several_workers RANKS ARG...
ranks_hold_several_workers() {
    exits_but_for_noise 0 launch -np "$1" "$RDMABENCH" -d rxe0,rxe1,rxe2,rxe3 \
        "${@:2}" --no-retest --csv out.csv --json out.json
    equal "$(jq -c '[.rank_count, (.endpoints | map(.rank) | unique | length), (.endpoints | length)]' \
        out.json)" "[$1,$1,4]"
    equal "$(column out.csv status | sort -u)" ok
    equal "$(column out.csv src_device test=write_bw | sort -u | xargs)" 'rxe0 rxe1 rxe2 rxe3'
}

a_host_without_a_rank_leaves_the_run_incomplete() {
    head -n 3 /run/hosts >hosts
    exits_but_for_noise 3 launch --hostfile hosts -np 2 "$RDMABENCH" -n 20
    grep 'had no rank: node2' out
}

# Field case 8.
a_low_memory_limit_is_named() {
    printf '#!/bin/bash\nulimit -l 256\nexec setpriv --bounding-set -ipc_lock "$@"\n' >limited
    chmod +x limited
    refused 'rxe1.*limit is 262144 bytes and the run needs [0-9]+.*ulimit -l' launch \
        -np 1 "$RDMABENCH" write_bw -s 1M -d rxe0 : -np 1 ./limited "$RDMABENCH" write_bw -s 1M -d rxe1
}

huge_pages_are_used_or_refused() {
    refused 'raise vm.nr_hugepages' on_ports rxe0,rxe1 write_bw --use_hugepages
    echo 16 >/proc/sys/vm/nr_hugepages
    exits_but_for_noise 0 on_ports rxe0,rxe1 write_bw -n 20 --use_hugepages
    equal "$(rows out.csv status=ok huge_pages=1 phase=sweep)" 2
}

check five_hosts_pass
check a_routable_gid_is_chosen_unaided
slow_check buffers_lie_on_node 0
check buffers_lie_on_node 1
slow_check several_ranks_share_a_port
check ranks_hold_several_workers 2 -n 20
slow_check ranks_hold_several_workers 1 --pattern bisection --rounds 1 -s 4k -D 50ms
slow_check a_host_without_a_rank_leaves_the_run_incomplete
check a_low_memory_limit_is_named
slow_check huge_pages_are_used_or_refused
done_testing
