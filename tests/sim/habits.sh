#!/usr/bin/env bash
# What someone who knows perftest types.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"

# Each is taken, or refused with more than its name. --version ends the run once all has been read.
is_understood() {
    local option status unknown=() count=0
    for option; do
        status=0 count=$((count + 1))
        [[ $option != *= ]] || option="${option%=} 1"
        # shellcheck disable=SC2086 # an option and its value
        "$RDMABENCH" write_bw $option --version >out 2>err || status=$?
        ((status == 0)) || grep -Eq "is not offered: .{20}|takes .*, not '(1|--version)'|needs a value" err || unknown+=("$option")
    done
    equal "${unknown[*]}" ''
    holds "$count > 50"
}

every_option_of_current_perftest() {
    # shellcheck disable=SC2046 # a word each
    is_understood $(grep -v '^#' "$top_srcdir/tests/sim/perftest-options.txt")
}

every_option_of_the_installed_perftest() {
    command -v ib_write_bw >/dev/null || skip 'perftest is not installed'
    local program
    for program in ib_{write,read,send,atomic}_{bw,lat}; do "$program" --help || :; done >help
    # shellcheck disable=SC2046 # a word each
    is_understood $(grep -Eo '^\s+(-[a-zA-Z], )?--[A-Za-z_-]+[0-9]*[a-z_-]*=?' help | tr ', \t' '\n' | sort -u)
}

the_advice_names_what_to_use() {
    refused 'use --json FILE' "$RDMABENCH" write_bw --out_json
    refused 'use --soak' "$RDMABENCH" write_bw --run_infinitely
    refused 'use --min-bw' "$RDMABENCH" write_bw --limit_bw=90
    refused 'use --csv -' "$RDMABENCH" write_bw --output=bandwidth
}

a_servers_address_gets_the_line_to_type() {
    refused 'mpirun -np 2 -H [^ ]+,192.0.2.7 [^ ]*rdmabench write_bw -d mlx5_0 -F$' \
        "$RDMABENCH" write_bw -d mlx5_0 192.0.2.7 -F
    refused "-H '[^ ]+,a;b' " "$RDMABENCH" write_bw 'a;b'
}

options_that_are_not_needed_change_nothing() {
    fabric 'hosts 2'
    measure write_bw -n 8 -p 18516 --perform_warm_up --report-both -F -z
    all_ok 2
}

check every_option_of_current_perftest
check every_option_of_the_installed_perftest
check the_advice_names_what_to_use
check a_servers_address_gets_the_line_to_type
check options_that_are_not_needed_change_nothing
done_testing
