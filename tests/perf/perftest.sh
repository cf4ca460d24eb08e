# shellcheck shell=bash
# Sourced by the benchmarks: reading perftest's output, counting instructions, and printing ratios.

# completes COMMAND...: a benchmark wants a run's figures, and leaves its verdict to the tests.
completes() {
    exits '[013]' "$@"
}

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

# shellcheck disable=SC2034 # the benchmarks put it before a program
callgrind=(valgrind -q --tool=callgrind --compress-strings=no --compress-pos=no
    --callgrind-out-file=callgrind.%p)

# The instructions that callgrind saw in one program's own code, over all its processes; with a
# pattern, only in the functions that it matches.
own_instructions() {
    awk -v program="$1" -v pattern="${2:-.}" '
        /^ob=/ { own = substr($0, 4) == program }
        /^fn=/ { wanted = $0 ~ pattern }
        /^calls=/ { getline; next } # the line after it is the whole cost of the call
        /^[0-9]/ && own && wanted { total += $2 }
        END { printf "%.0f\n", total }' callgrind.*
}

messages() {
    tr ' ' '\n' <stats | awk -F= '$1 == "messages" { total += $2 } END { print total }'
}

# Starting and waiting vary by about half a million instructions, so cheap messages must be many.
# shellcheck disable=SC2034 # the benchmarks use it
cheap_messages=3200000

# instructions_a_message PROGRAM PATTERN COMMAND...: for each message that a longer run adds to a
# shorter one, which leaves out what starting and ending cost. COMMAND runs PROGRAM under callgrind.
instructions_a_message() {
    local count totals=()
    for count in 32000 "${long_run:-160000}"; do
        rm -f callgrind.*
        "${@:3}" -n "$count" >/dev/null
        totals+=("$(own_instructions "$1" "$2")" "$(messages)")
    done
    calc "(${totals[2]} - ${totals[0]}) / (${totals[3]} - ${totals[1]})"
}

calc() {
    awk "BEGIN { printf \"%.4g\\n\", $1 }"
}

# row WHAT THEIRS OURS
row() {
    printf '| %-58s | %10s | %10s | %7s |\n' "$1" "$2" "$3" "${4:-$(calc "$2 ? $3 / $2 : 0")}"
}

# heading WHAT [THEIRS OURS]
heading() {
    row "$1" "${2:-perftest}" "${3:-rdmabench}" ratio
    echo '|---|---:|---:|---:|'
}
