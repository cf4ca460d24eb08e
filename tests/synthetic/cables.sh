#!/usr/bin/env bash
# Naming bad cables, on seeded fat trees and on real routes. Every run gives the same counts.
# shellcheck source=tests/lib.sh
. "${0%/*}/../lib.sh"

real=$top_srcdir/../shared/real/fabrics

# study COUNTS ARG...
study() {
    exits 0 "$top_builddir/tests/synthetic/cables" "${@:2}"
    equal "$(<out)" "$1 wrong=0 healthy=${healthy:-1} healthy_not_passed=0"
}

fat_trees() {
    healthy=$2 study "${*:3}" 1 "$1"
}

# real_routes SUBNET STRIDE CABLES [cover]
real_routes() {
    [[ -d $real ]] || skip '../shared/real is absent'
    study "bad_cables=$3 held=$3 alone=$3 inseparable=0" "$real/$1".{ports,routes} "$2" "${@:4}"
}

# a_real_capture_shows FILES FINDINGS. Several files are several subnets.
a_real_capture_shows() {
    [[ -d $real ]] || skip '../shared/real is absent'
    compgen -G "$real/$1" | xargs cat >cables
    exits '[01]' "$RDMABENCH" report "$top_srcdir/tests/released/results/before.jsonl" --topology cables --json json
    equal "$(jq -r '.findings[] | select(.scope == "link") | .kind + ([.cables[].ends[] | " \(.name[-9:]) \(.port)"] | add)' json |
        uniq -c | xargs)" "$2"
}

long_check fat_trees 200 58 bad_cables=291 held=289 alone=270 inseparable=16
slow_check fat_trees 1000 253 bad_cables=1510 held=1507 alone=1381 inseparable=115
slow_check real_routes plafrim/subnet-0000 1 76
long_check real_routes plafrim2/subnet-0000 8 8
slow_check real_routes plafrim2/subnet-0000 1 59
long_check real_routes plafrim/subnet-0000 1 76 cover
long_check real_routes plafrim2/subnet-0000 1 59 cover
check a_real_capture_shows 'plafrim/*.ports' '1 link_speed 4036-8524 7 4036-8500 7 1 missing_uplink'
check a_real_capture_shows 'plafrim2/*.ports' '1 missing_uplink'
check a_real_capture_shows '../../topologies/*.ibnetdiscover' '12 missing_uplink'
done_testing
