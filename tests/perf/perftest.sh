# shellcheck shell=bash
# Sourced by the benchmarks: reading perftest's output, and printing ratios.

# perftest_field N: from the row of figures on stdin. Latency has the minimum in field 3, the
# median in 5 and p99.9 in 9; bandwidth has millions of messages a second in 5.
perftest_field() {
    awk -v field="$1" '$1 ~ /^[0-9]+$/ && $2 ~ /^[0-9]+$/ && NF >= 5 { value = $field }
        END { if (value == "") exit 1; print value }'
}

# perftest_pair PROGRAM FROM TO ARG...: in the lab, between two rxe ports. Prints the client's output.
perftest_pair() {
    local try
    "$1" -d "rxe$3" -x 1 -F "${@:4}" >/dev/null 2>&1 &
    for ((try = 0; try < 500; try++)); do
        ! grep -q ':4853 [0:]* 0A' /proc/net/tcp || break # it listens on 18515
        sleep 0.02
    done
    "$1" -d "rxe$2" -x 1 -F "${@:4}" 127.0.0.1
    wait $!
}

calc() {
    awk "BEGIN { printf \"%.4g\", $1 }"
}

# row WHAT PERFTEST RDMABENCH
row() {
    printf '| %-58s | %9s | %9s | %7s |\n' "$1" "$2" "$3" "${4:-$(calc "$2 ? $3 / $2 : 0")}"
}

heading() {
    row "$1" perftest rdmabench ratio
    echo '|---|---:|---:|---:|'
}
