#!/usr/bin/env bash
# 64 ranks on 4 ports. It takes minutes, so it is run by hand.
# shellcheck source=tests/lab/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
in_lab --rxe 4 --mem 8192

every_pair_of_64_ranks_is_measured() {
    LIMIT_S=900 exits 0 launch -np 64 "$RDMABENCH" --csv out.csv
    equal "$(rows out.csv test=write_lat phase=sweep status=ok)" 2016
    equal "$(rows out.csv test=write_bw phase=sweep status=ok)" 12
}

check every_pair_of_64_ranks_is_measured
echo "# It took $SECONDS s."
done_testing
