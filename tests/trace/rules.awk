# Checks the protocol rules on libtrace's logs, merged by time:
#     sort -n "$TRACE_DIR"/* | awk [-v ping=1] -f rules.awk
# Prints each breach and then the counts of what was checked. Exits 1 after a breach.

function broken(rule, why) {
    breaches++
    if (!((rule, qp) in told))
        print "broken " rule ": process " $2 ", queue " $4 ", at " $1 ": " why
    told[rule, qp]
}

function connect() {
    if (qp in connected)
        return
    connected[qp]
    connections++
    if (posted[queue[qp]] == 0)
        broken("preposted", $3 " with no receive posted")
}

# The other end's receives, which its own process cannot count in time.
function check_peer_receives(    peer) {
    peer = owner[far[qp], near[qp]]
    if (peer == "" || queue[peer] != peer || peer in closed)
        return
    matched_sends++
    if (consuming[qp] > posted[peer])
        broken("dry", "send " consuming[qp] " was posted before the peer's receive for it")
}

function close_connection() {
    if (!(qp in connected) || qp in closed || type[qp] == "UD")
        return
    closed[qp]
    if (qp in failed) {
        failed_closes++
        return
    }
    closes++
    if (unsignaled[qp] || awaited[qp] > 0)
        broken("close", $3 " before the last send completed")
    if (!heard[qp])
        broken("close", $3 " with no message received since the last data request")
}

function end_ping(why) {
    if (writing[$2] != "")
        broken("ping", why " came between a write and its send")
    writing[$2] = ""
}

{ qp = $2 ":" $4 }

$3 == "create" {
    type[qp] = $5
    queue[qp] = $6 ? $2 ":" $6 : qp
}

$3 == "ends" || $3 == "connect" || $3 == "accept" {
    near[qp] = $5
    far[qp] = $6
    owner[$5, $6] = qp
}

$3 == "connect" || $3 == "accept" || $3 == "modify" && $5 == "RTR" { connect() }

$3 == "accept" {
    accepts++
    must_listen[qp] = 1
}

$3 == "reject" { rejects++ }

# Running out is no harm when nothing more is expected.
$3 == "recv" {
    if (posted[qp] > 0 && posted[qp] == consumed[qp] && !(qp in failed))
        broken("dry", "every receive was used before more were posted")
    posted[qp] += $5
}

$3 == "send" {
    sends++
    if (must_listen[qp])
        broken("acceptor", "the accepting side sent before it had received")
    is_send = $5 ~ /^send/
    if (!is_send || $6 > 0)
        heard[qp] = 0
    unsignaled[qp] = !$7
    awaited[qp] += $7
    if (is_send || $5 == "write_imm") {
        consuming[qp]++
        check_peer_receives()
    }
    if (ping && is_send && writing[$2] == qp) {
        ping_writes++
        writing[$2] = ""
    }
    end_ping("another request")
    if (ping && $5 == "write")
        writing[$2] = qp
}

$3 == "poll" || $3 == "wc" { end_ping("a poll") }

$3 == "wc" && $6 != 0 {
    failed[qp]
    if ($6 == 5)
        flushes++
    else
        errors++
}

$3 == "wc" && $5 ~ /^recv/ {
    receives++
    consumed[queue[qp]]++
    heard[qp] = 1
    must_listen[qp] = 0
}

$3 == "wc" && $6 == 0 && $5 !~ /^recv/ { awaited[qp]-- }

$3 == "disconnect" || $3 == "destroy" || $3 == "modify" && ($5 == "ERR" || $5 == "RESET") {
    end_ping("the end")
    close_connection()
}

END {
    printf "connections=%d accepts=%d rejects=%d sends=%d matched_sends=%d receives=%d", \
        connections, accepts, rejects, sends, matched_sends, receives
    printf " ping_writes=%d closes=%d failed_closes=%d errors=%d flushes=%d breaches=%d\n", \
        ping_writes, closes, failed_closes, errors, flushes, breaches
    exit breaches > 0
}
