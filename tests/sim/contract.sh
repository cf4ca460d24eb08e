#!/usr/bin/env bash
# A contract's hosts and hardware, the default text, the grid, and ports by name.
# shellcheck source=tests/sim/sim.sh
. "${0%/*}/sim.sh"
ranks=(--per-host 1)
BOUGHT='ports=2 speed=NDR firmware=28.39.1002'

# ---- The contract

write_contract() {
    printf '%s\n' 'hosts = node[0-2]' 'ports = 2' 'link_rate = 400' 'link_width = 4' 'mtu = 4096' 'pcie_gen = 5' \
        'pcie_width = 16' 'firmware = 28.39.1002' "$@" >contract
}

# falls_short QUOTE DRAINED LINE...
falls_short() {
    write_contract
    fabric "${@:3}"
    exits 1 launch devices --limits contract --json json
    jq -r '.findings[] | select(.severity == "fail").message' json | grep -F "contract" | grep -Fq "\"$1\"" ||
        fail "no failure quotes $1"
    equal "$(jq -r '[.findings[] | select(.severity == "fail" and .scope != "fabric").endpoints[]] as $at |
        [.endpoints[$at[]].host] | unique | join(",")' json)" "$2"
}

one_lane_on_every_link_fails_a_share() {
    printf '%s\n' 'link_width = 4' 'min_bw = 90%' >contract
    fabric 'hosts 3 layer=roce speed=EDR width=1'
    accept 1 --limits contract
    equal "$(kinds) $(drained)" 'link_speed '
}

a_login_host_with_one_port_is_no_fault() {
    fabric "hosts 3 $BOUGHT" "host login $BOUGHT" "port login:sim1 $1" 'port login:sim0 speed=HDR'
    write_contract
    accept 1 --limits contract
    write_contract '[hosts login]' 'ports = 1' 'link_rate = HDR'
    accept 0 --limits contract
    found
}

a_contract_accepts_what_it_says() {
    fabric 'hosts 3 speed=EDR width=1 mtu=2048'
    printf '%s\n' 'link_rate = EDR' 'link_width = 1' 'mtu = 2048' >contract
    accept 0 --limits contract
    found
}

what_cannot_be_read_is_not_passed() {
    fabric 'hosts 2 pcie=no'
    echo 'pcie_gen = 5' >contract
    run 3 ping --limits contract
    says out "contract's pcie_gen was not checked"
}

newer_firmware_warns() {
    fabric 'hosts 3 firmware=28.39.1002' 'port node1 firmware=28.100.1'
    echo 'firmware = 28.39' >contract
    run 0 ping --limits contract
    found warn firmware node1:sim0
    echo 'firmware = >= 28.39' >contract
    run 0 ping --limits contract
    found
}

a_good_cluster_writes_its_contract() {
    fabric "hosts 3 $BOUGHT" "host login speed=HDR"
    exits 1 launch devices --write-contract first
    equal "$(grep -v '^#' first | xargs)" 'hosts = login,node[0-2] ports = 2 link_rate = 400 Gb/s link_width = 4 mtu = 4096 pcie_gen = 5 pcie_width = 16 firmware = 28.39.1002'
    sed '/^# \[hosts/,$s/^# //' first >contract
        exits 0 launch devices --limits contract
    refused 'contract exists.*--force' launch devices --write-contract contract
}

a_mistyped_section_is_no_pass() {
    fabric 'hosts 2'
    printf '%s\n' 'ports = 1' '[hosts nod[0-1]]' 'ports = 8' >contract
    run 3 ping --limits contract
    run 0 ping --limits contract --expect-hosts 'node[0-1]'
}

# ---- The text

the_answer_comes_first() {
    "$top_builddir/tests/synthetic/synthesize" "$1" >result
    COLUMNS=$2 reports 0 result
    holds "$(wc -l <text) <= 50"
    says text "$3"
    says text '^  write_bw at 1 MiB +[0-9.]+ +[0-9.]+ +[0-9.]+ +Gb/s'
}

verbose_has_the_rest_and_quiet_the_findings() {
    "$top_builddir/tests/synthetic/synthesize" 24 dead-port >result
    reports 1 result --quiet
    equal "$(cut -c1-14 text | xargs)" '== Findings fail node17 Where: Seen: Next: FAIL: 1 fault'
    reports 1 result --verbose
    says text '^== write_bw'
    says text '^== Limits applied'
    equal "$(grep -Ec '^  node[0-9]+ +mlx5_0 +active' text)" 24
    equal "$(grep -Eci 'like (pairs|ports)|its like|method [a-z]|wait spin' text || :)" 0
    equal "$(sed -n '/^== write_bw/,/^== Ports/p' text | sed -n '/^The worst/,/^[A-Z=]/p' | grep -c '^  .*node17')" 1
}

# ---- The grid

a_grid_for_each_test() {
    fabric 'host 1e5 speed=SDR' 'host =cmd speed=SDR' 'host 007 speed=SDR'
    accept 0
    had_it_read 1 8 007:sim0=2.5 --matrix m.csv --html page
    equal "$(echo m.*)" 'm.write_bw.csv m.write_lat.csv'
    equal "$(<m.write_bw.csv)" "write_bw at 1 MiB in Gb/s from row to column,1e5:sim0,'=cmd:sim0,007:sim0
1e5:sim0,,8,2.5
'=cmd:sim0,8,,2.5
007:sim0,2.5,2.5,"
    equal "$(tail -n +2 m.write_lat.csv | cut -d, -f2- | xargs)" ',1,1 1,,1 1,1,'
    sed -n 's/.*download="write_bw.csv" href="data:text\/csv;charset=utf-8,\([^"]*\)".*/\1/p' page >download
    printf '%b' "$(sed 's/%/\\x/g' download)" | cmp - m.write_bw.csv
}

one_test_keeps_the_name() {
    fabric 'hosts 3' 'port node2 state=down'
    run 1 write_lat -n 16 --matrix m.csv
    says m.csv '^node0:sim0,,[0-9.]+,port_down$'
    refused 'matrix has nothing to show' launch ping --matrix m.csv
}

calc_reads_numbers_as_numbers() {
    command -v soffice >/dev/null || skip 'LibreOffice is not installed'
    a_grid_for_each_test
    HOME=$PWD soffice --headless --convert-to fods m.write_bw.csv
    equal "$(grep -o '<table:table-cell[^>]*value-type="[a-z]*"' m.write_bw.fods |
        sed 's/.*columns-repeated="2".*"\([a-z]*\)"$/\1 \1/; s/.*"\([a-z]*\)"$/\1/' | xargs -n1 | tally)" '6 float 7 string'
    equal "$(grep -c 'table:formula' m.write_bw.fods || :)" 0
}

# ---- Ports by name

a_root_is_named() {
    fabric 'hosts 3 ports=2'
    run 0 ping --pattern one-to-all --root node1:sim1
    equal "$(($(rows csv src_host=node1 src_device=sim1) + $(rows csv dst_host=node1 dst_device=sim1)))" 4
    refused 'root: no rank of node1 drives "sim7"' launch --pattern incast --root node1:sim7
}

a_star_keeps_to_the_rails_that_meet() {
    fabric 'hosts 3 ports=2' 'port *:sim1 subnet=1'
    printf '%s\r\n' 'Pairs to try;' '"From";"To"' ';' '"NODE1:sim1";"*"' >pairs
    run 0 ping --pairs pairs --timeout 0.3
    all_ok 2
    equal "$(column csv dst_device | distinct)" sim1
}

check falls_short 'hosts = node[0-2]' '' "hosts 2 $BOUGHT"
check falls_short 'ports = 2' node1 "hosts 3 $BOUGHT" 'port node1:sim1 missing=yes'
check falls_short 'ports = 2' '' "hosts 3 $BOUGHT" 'port *:sim1 missing=yes'
check falls_short 'link_width = 4' node1 "hosts 3 $BOUGHT" 'port node1:sim1 width=2'
check falls_short 'link_rate = 400' '' "hosts 3 $BOUGHT speed=HDR"
check falls_short 'pcie_gen = 5' node2 "hosts 3 $BOUGHT" 'port node2:sim0 pcie_gen=4'
long_check falls_short 'pcie_gen = 5' '' "hosts 3 $BOUGHT pcie_gen=4 pcie_max_gen=4"
long_check falls_short 'pcie_width = 16' node0 "hosts 3 $BOUGHT" 'port node0:sim0 pcie_width=8'
long_check falls_short 'mtu = 4096' node0 "hosts 3 $BOUGHT" 'port node0:sim0 mtu=2048'
long_check falls_short 'firmware = 28.39.1002' node0 "hosts 3 $BOUGHT" 'port node0 firmware=28.9.9000'
check one_lane_on_every_link_fails_a_share
check a_login_host_with_one_port_is_no_fault missing=yes
long_check a_login_host_with_one_port_is_no_fault state=down
long_check a_contract_accepts_what_it_says
long_check what_cannot_be_read_is_not_passed
long_check a_mistyped_section_is_no_pass
long_check newer_firmware_warns
check a_good_cluster_writes_its_contract
check the_answer_comes_first 8 80 '^  7 node7 mlx5_0 +[0-9.]+ +[0-9.]+ '
check the_answer_comes_first 24 120 '^ +23 +node23 +mlx5_0 +active .* pass +[^ ]{23}\\$'
check the_answer_comes_first 16 140 '^  15 node15 mlx5_0( +[0-9.]+){15} +-$'
check the_answer_comes_first 24 260 '^ +23 +node23 .* pass( +[0-9.]+){23} +-$'
long_check the_answer_comes_first 1024 100 '^For the matrices and every port: add --verbose'
check verbose_has_the_rest_and_quiet_the_findings
check a_grid_for_each_test
long_check one_test_keeps_the_name
slow_check calc_reads_numbers_as_numbers
long_check a_root_is_named
long_check a_star_keeps_to_the_rails_that_meet
done_testing
