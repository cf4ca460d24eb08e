#!/bin/sh
# The simulated device's own tests, as TAP. None asserts an upper bound on a time.
here=${top_srcdir:-.}/tests/simnic
probe=${top_builddir:-.}/tests/simnic/probe
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
count=0

# check NAME STATUS PATTERN FABRIC SIMRUN_ARGUMENT...: ';' ends a line of FABRIC. The pattern is
# looked for in the output and the statistics, joined into one line.
check() {
    name=$1 wanted=$2 pattern=$3
    echo "$4" | tr ';' '\n' >"$work/fabric"
    shift 4
    : >"$work/stats"
    timeout 120 "$here/simrun" "$work/fabric" --stats "$work/stats" "$@" >"$work/out" 2>&1
    status=$?
    count=$((count + 1))
    if [ "$status" -eq "$wanted" ] && cat "$work/out" "$work/stats" | tr '\n\t' '  ' | grep -Eq -- "$pattern"; then
        echo "ok $count - $name"
    else
        echo "not ok $count - $name"
        { echo "status $status" && cat "$work/out" "$work/stats"; } | sed 's/^/# /'
    fi
}

skip() {
    count=$((count + 1))
    echo "ok $count - $1 # SKIP $2"
}

# probe TRANSPORT CASE STATUS PATTERN [LINES]
probe() {
    check "$1 $2 ${5-}" "$3" "$4" "hosts 1 ports=2;${5-}" --plain -- "$here/simrun" --as node0 "$probe" "$1" "$2"
}

breaks() {
    probe "$1" "$2" 97 "done .*rule broken: $3:" "${4-}"
}

writes() {
    probe "$1" writes 0 "^$2 done" "$3"
}

# pair FABRIC PATTERN PROGRAM...
pair() {
    fabric=$1 pattern=$2
    shift 2
    if command -v "$1" >/dev/null; then
        check "$* on $fabric" 0 "$pattern" "$fabric" --plain -- "$here/simpair" node0 node1 "$@"
    else
        skip "$*" "not installed"
    fi
}

for fabric in 'hosts 2' 'fabric latency=1us jitter=100ns;hosts 2 rate=link'; do
    pair "$fabric" '50 iters in' ibv_rc_pingpong -c -n 50
    pair "$fabric" '50 iters in' ibv_rc_pingpong -e -N -n 50
    pair "$fabric" ' 2 +50 +[0-9]' ib_write_lat -F -n 50
    pair "$fabric" ' 2 +50 +[0-9]' ib_read_lat -F -n 50
    pair "$fabric" ' 65536 +500 +[0-9]' ib_write_bw -F -n 500
done
pair 'hosts 2' '50 iters in' ibv_srq_pingpong -e -n 50
pair 'hosts 2 layer=roce' '50 iters in' ibv_ud_pingpong -g 3 -e -n 50
# A busy machine can only make these slower.
pair 'hosts 2 rate=1gbit' ' 65536 +100 +[0-9.]+ +[01]\.' ib_write_bw -F -n 100 --report_gbits
pair 'fabric latency=1ms;hosts 2' ' 2 +20 +[0-9.]+ +[0-9.]+ +[0-9]{4,}\.' ib_read_lat -F -n 20

clean='leaked_qps=0 .*leaked_cqs=0 .*leaked_mrs=0 peak_pinned=131072 leaked_pinned=0 .*leaked_others=0 sl=3 '
for costs in '' 'fabric latency=1ms;port * rate=8gbit' 'port * layer=roce gids=7/v2/ipv4'; do
    for transport in rc uc ud; do
        probe "$transport" data 0 "^done .*dropped=0 .*peak_qps=2 $clean" "$costs"
    done
    probe rc atomics 0 ^done "$costs"
    probe rc sleep_on_channel 0 ^done "$costs"
done

for costs in '' 'fabric latency=1us jitter=1us;port * rate=8gbit'; do
    probe rc threads 0 '^done .*messages=4000 dropped=0 .*leaked_qps=0 .*leaked_pinned=0 ' "$costs"
done
probe rc first_device 0 '^sim1 done' 'fabric order=reversed'
probe rc data 1 'ibv_open_device' 'port *:sim1 open=fail'

breaks rc early_transition transition
breaks rc early_missing_attribute mask
breaks rc early_extra_attribute mask
breaks rc early_pkey_index attribute
breaks ud early_no_grh address 'port * grh_required=yes'
breaks rc early_post state
for costs in '' 'fabric latency=1us'; do
    breaks rc bad_lkey key "$costs"
    breaks rc bad_rkey key "$costs"
    breaks rc past_the_end bounds "$costs"
    breaks rc no_access access "$costs"
    breaks rc short_receive bounds "$costs"
    breaks rc send_unexpected no-receive "$costs"
    breaks rc fill_send_queue sq-overrun "$costs"
    probe uc send_unexpected 0 '^0 done .*dropped=1 ' "$costs"
    probe ud send_unexpected 0 '^0 done .*dropped=1 ' "$costs"
done
breaks rc fill_receive_queue rq-overrun
breaks rc fill_cq cq-overrun
breaks rc long_inline inline
breaks uc post_read opcode
breaks rc wide_atomic request
breaks rc just_post size 'port * max_msg=63'
breaks rc no_data_setter builder
breaks rc stray_end_poll cq-use
breaks rc destroy_used_cq busy
breaks rc unacknowledged_event unacked

dead='12 5 5 5'
writes rc "$dead" 'port *:sim1 subnet=1'
writes rc "$dead" 'port *:sim1 pkeys=0x8001'
writes rc "$dead" 'port * pkeys=0x7fff'
writes rc "$dead" 'port * layer=roce;port *:sim1 gids=0/v1/ipv4'
writes rc "$dead" 'port *:sim1 state=down'
writes rc "$dead" 'switch a;switch b;port *:sim0 switch=a;port *:sim1 switch=b'
switches='switch a;switch b;switch s;switch t;link a s;link b s;link a t;link b t;port *:sim0 switch=a;port *:sim1 switch=b'
writes rc "$dead" "$switches;route a * s;fault blackhole switch=a to=s"
writes rc '0 0 0 0' "$switches;route a * t;route b * t;fault blackhole switch=s"
writes rc '0 0 12 5' 'fault blackhole port=*:sim1 after_messages=2'
writes uc '0 x 0 x' 'fault loss port=*:sim1 every=2'
writes rc '0 0 0 0' 'fault loss port=*:sim1 every=2'
writes rc '0 0 0 0' 'fault stall port=*:sim0 after_messages=1 for=50ms'
writes rc '0 10 5 5' 'fault error port=*:sim0 status=10 after_messages=1 flush_first=yes'
writes rc '0 x 0 0' 'fault corrupt port=*:sim0 after_messages=1'
writes rc '0 0 0 0' 'fault corrupt port=*:sim0 dir=in every=1'
probe rc disorder 0 ^done 'fault reorder port=*:sim1 delay=1ms'
probe rc receive_statuses 0 '^11 4 5 done' 'fault error port=*:sim1 side=receive status=4'
probe rc moved_gid 0 '^10 9 11 done' 'port * layer=roce gids=7/v2/ipv4;fault down port=*:sim0 after_messages=1 for=5ms gid_shift=4'
probe rc events 0 '^(1 13|13 1) done' 'fault event port=*:sim0;fault event port=*:sim0 type=sm_change after_calls=8 at=50ms'
probe rc data 1 'ibv_reg_mr' 'port * memlock=32k'
probe rc data 1 'ibv_create_qp' 'port * rc=no'

# shellcheck disable=SC2016 # the inner shell expands these
{
    check 'a flap is told and counted' 0 '^(9 10|10 9) done [1-9][0-9]* 65535 ' \
        'hosts 1 ports=2 counters/symbol_error=65534;fault down port=*:sim0 for=5ms period=20ms counter=counters/symbol_error by=9' \
        --plain -- sh -c '"$SIMRUN" --as node0 "$0" rc events && cd "$SIMNIC_DIR"/sys/*sim0/ports/1/counters && cat link_downed symbol_error' "$probe"
    check 'ranks get their hosts, and the status returns' 3 '^0 node0 1 node0 2 node1 ' 'hosts 2 ports=2' \
        --plain -- sh -c '"$SIMRUN" "$0" -np 3 -- sh -c "echo \${OMPI_COMM_WORLD_RANK-\$PMI_RANK} \$RDMABENCH_HOSTNAME" | sort; exit 3' "$work/fabric"
}
check 'a bad description is refused' 96 'line 2: .*colour' 'hosts 2;port * colour=red' --plain -- true
check 'too many ranks are refused' 96 'room for 2 ranks' 'hosts 2' -np 3 -- true

cat >"$work/discovered" <<'END'
Switch	8 "S-00000000000000a0"		# "MF0;edge-1:MODEL/U1" enhanced port 0 lid 1 lmc 0
Ca	1 "H-00000000000000b2"		# "alpha hca_1"
[1](b2) 	"S-00000000000000a0"[2]		# lid 8 lmc 0 "MF0;edge-1:MODEL/U1" lid 1 4xEDR
Ca	1 "H-00000000000000b1"		# "alpha hca_0"
[1](b1) 	"S-00000000000000a0"[1]		# lid 7 lmc 0 "MF0;edge-1:MODEL/U1" lid 1 4xEDR
END
check 'an ibnetdiscover file becomes a fabric' 0 'port alpha:sim0 guid=0xb1 lid=7 width=4 speed=EDR switch=edge-1 ' \
    "$("$here/from-ibnetdiscover" "$work/discovered")" --plain -- cat "$work/fabric"

echo "1..$count"
