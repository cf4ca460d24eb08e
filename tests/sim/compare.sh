#!/usr/bin/env bash
# compare, on two runs and on a trend.
# shellcheck source=tests/sim/runs.sh
. "${0%/*}/runs.sh"

compare_confirms_a_repair() {
    sixteen_ports 'port node2:sim0 state=down' 'port node3:sim1 width=1'
    saves first 1 node1:sim2=2 -n 32
    sixteen_ports
    printf '%s *\n' node1:sim2 node2:sim0 node3:sim1 >pairs
    saves second 0 -n 32 --pairs pairs
    exits 0 "$RDMABENCH" compare first second --json json --csv csv --html page
    equal "$(jq -r '.findings[].state' json | xargs)" 'gone gone gone'
    says out '^  node1 sim2 port 1 +2.000 +8.000 +\+300.0%'
    says csv '^node1,sim2,1,write_bw,1048576,plain,inbound,Gb/s,300,2,8$'
    says page 'node1 sim2 port 1'
    echo 'node1:sim2 node0:*' >pairs
    saves third 0 -n 32 --pairs pairs
    exits 3 "$RDMABENCH" compare first third --json json
    equal "$(jq -r '.findings[].state' json | sort | xargs)" 'gone unseen unseen'
}

wrong_data_has_not_gone_if_nothing_checks_it() {
    fabric 'hosts 3 speed=SDR' 'fault corrupt port=node2 min_size=128k every=1'
    saves first 1 write_bw -s 1M -n 32 --verify
    saves second 0 write_bw -s 1M -n 32
    exits 3 "$RDMABENCH" compare first second --json json
    equal "$(jq -r '.findings[].state' json)" unseen
}

# nights GBIT_S...: night1 and so on, in which node1 has that rate. The workers share cores.
nights() {
    local night=0 rate
    for rate; do
        put_figures 8 "node1:sim0=$rate"
        jq -c --argjson later $((++night * 86400000)) \
            'if .started_ms then .started_ms += $later | .endpoints[].own_core = false else . end' assumed >"night$night"
    done
}

a_port_that_declines_is_named() {
    fabric 'hosts 4 speed=SDR'
    accept 0
    nights 8 7.6 7.2 6.9
    exits 1 "$RDMABENCH" compare night4 night1 night3 night2 --json json --html page --csv csv
    equal "$(jq -r '.findings[].message' json | cut -d: -f1)" 'node1 sim0 port 1'
    says out '^  node1 sim0 port 1 +8.000 +7.600 +7.200 +6.900 +-13.[78]% +declined'
    equal "$(jq -c '.ports[1].figures[1].levels' json)" '[8,7.6,7.2,6.9]'
    says page 'data-type="trend"'
    nights 8 7.9 6 7.95
    exits 0 "$RDMABENCH" compare night[1-4]
}

a_trend_names_a_new_failure() {
    fabric 'hosts 3 speed=SDR'
    saves first 0 -n 32
    fabric 'hosts 3 speed=SDR' 'fault counter port=node1 counter=counters/symbol_error by=5000 after_messages=5'
    saves second 1 -n 32
    exits 1 "$RDMABENCH" compare first first second --json json
    equal "$(jq -r '.findings[] | .state + " " + .message[:10]' json)" 'new node1 sim0'
    exits 0 "$RDMABENCH" compare first second second
}

a_trend_that_lacks_a_port_is_incomplete() {
    fabric 'hosts 4 speed=SDR'
    accept 0
    nights 8 8
    fabric 'hosts 3 speed=SDR'
    accept 0
    mv night1 first && mv night2 second
    nights 8 8 8
    exits 3 "$RDMABENCH" compare first second night3
    says out 'lacks figures of node3 sim0'
}

long_check compare_confirms_a_repair
check wrong_data_has_not_gone_if_nothing_checks_it
check a_port_that_declines_is_named
long_check a_trend_names_a_new_failure
long_check a_trend_that_lacks_a_port_is_incomplete
done_testing
