#!/usr/bin/env bash
# One run over each driver, short enough for a build with --enable-sanitizers.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
in_lab --rxe 2 --siw 2

runs_cleanly() {
    exits_but_for_noise 0 on_ports rxe0,rxe1,siw2,siw3 ping write_lat send_lat read_lat write_bw send_bw \
        -n 20 -q 2 --no-retest --html out.html
    equal "$(rows out.csv status=ok)" 16
}

check runs_cleanly
done_testing
