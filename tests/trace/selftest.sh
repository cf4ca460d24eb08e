#!/bin/sh
# rules.awk on a clean log and on that log with one thing wrong, as TAP.
rules=${top_srcdir:-.}/tests/trace/rules.awk
count=0

# Process 1 connects and pings; process 2 accepts. The first column stands for the time.
clean_log() {
    cat <<'END'
10 1 create 3 RC 0 0x11
11 1 recv 3 4
12 1 connect 3 a/1 b/2
20 2 create 7 RC 0 0x12
21 2 recv 7 4
22 2 accept 7 b/2 a/1
30 1 send 3 send 16 1
31 2 poll
32 2 wc 7 recv 0 16
40 2 send 7 write 64 0
42 2 send 7 send 16 0
43 1 wc 3 send 0 0
44 1 wc 3 recv 0 16
50 1 send 3 send 0 1
51 2 wc 7 recv 0 0
52 2 send 7 send 0 1
53 2 wc 7 send 0 0
54 1 wc 3 send 0 0
55 1 wc 3 recv 0 0
60 1 disconnect 3 a/1 b/2
61 1 destroy 3
62 2 destroy 7
END
}

# check NAME STATUS PATTERN EDIT [LINE...]: edits the clean log with sed, and adds lines.
check() {
    name=$1 wanted=$2 pattern=$3 edit=$4
    shift 4
    output=$({ clean_log | sed "$edit" && printf '%s\n' "$@"; } | sort -n | awk -v ping=1 -f "$rules")
    status=$?
    count=$((count + 1))
    if [ "$status" -eq "$wanted" ] && echo "$output" | grep -q -- "$pattern"; then
        echo "ok $count - $name"
    else
        echo "not ok $count - $name"
        echo "$output" | sed 's/^/# /'
    fi
}

check 'a clean log passes, and is counted' 0 \
    '^connections=2 accepts=1 rejects=0 sends=5 matched_sends=4 receives=4 ping_writes=1 closes=2 ' ''
check 'an SRQ counts as receives' 0 'breaches=0' 's/create 7 RC 0/create 7 RC 5/; s/recv 7 4/recv 5 4/'
check 'a failed connection may close early' 0 'failed_closes=1 errors=1 flushes=1' '/^5[45]/d' \
    '54 1 wc 3 error 12 0' '55 1 wc 3 error 5 0'
check 'receives after connect' 1 'broken preposted: process 1' 's/^11/13/'
check 'receives after accept' 1 'broken preposted: process 2' 's/^21/23/'
check 'receives after RTR' 1 'broken preposted: process 1' 's/^11/13/; s/ connect 3.*/ modify 3 RTR/'
check 'a send ahead of its receive' 1 'broken dry: process 1' 's/recv 7 4/recv 7 1/'
check 'a queue refilled when empty' 1 'broken dry: process 2' 's/recv 7 4/recv 7 1/' '33 2 recv 7 4'
check 'the acceptor sends first' 1 'broken acceptor: process 2' '' '23 2 send 7 send 0 0'
check 'a poll after the write' 1 'broken ping: process 2' '' '41 2 poll'
check 'a completion after the write' 1 'broken ping: process 2' '' '41 2 wc 7 recv 0 0'
check 'a send on another QP' 1 'broken ping: process 2' 's/^42 2 send 7/42 2 send 8/'
check 'disconnect before the last completion' 1 'broken close: process 1.*completed' 's/^54/63/'
check 'the last send is unsignaled' 1 'broken close: process 2.*completed' '/^52/s/1$/0/; /^53/d'
check 'destroy with no last message' 1 'broken close: process 2.*no message' '/^51/d'
check 'ERR with no last message' 1 'broken close: process 2.*modify with no message' '/^51/d' '56 2 modify 7 ERR'

echo "1..$count"
