#!/usr/bin/env bash
# One run over each driver, short enough for a build with --enable-sanitizers.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
fixed_addresses=() # else a rank that took its own address for its peer's would pass
in_lab --rxe 2 --siw 2

# The iWARP hosts cannot meet the RoCE hosts, which leaves the run incomplete.
runs_cleanly() {
    exits_but_for_noise 3 on_ports rxe0,rxe1,siw2,siw3 ping write_lat send_lat read_lat write_bw send_bw \
        -n 20 -q 2 --no-retest --html out.html
    equal "$(rows out.csv status=ok)" 16
    equal "$(rows out.csv)" 16
    equal "$(jq -r '.gaps[]' out.json | sed 's/ .*has no RoCE port.*//' | xargs)" 'node2 node3'
}

check runs_cleanly
done_testing
