<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="5" failures="1" errors="0" skipped="0" time="0.877">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"><system-out>warn: node1 sim0 port 1: MTU is 1024, against 4096 on 3 of 4 like ports
Set one MTU on every port and switch; a pair uses the smaller.
warn: node1 sim0 port 1: firmware is 0.9, against 1.0.0-simulated on 3 of 4 like ports
Bring like adapters to one firmware version.
</system-out></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"><failure type="unreachable" message="node2 sim0 port 1: no contact in ping, with all 3 partners; confirmed alone (at node0 sim0 port 1: transport retry counter exceeded (completion status 12, vendor code 0x0): the peer never acknowledged; check the cables, the switch ports, and that the subnet, GID kind, MTU and partition agree. Path: node0 sim0 port 1 (GID ::ffff:198.18.0.1) to node2 sim0 port 1 (GID ::ffff:198.18.0.3), MTU 4096); local_ack_timeout_err +14">fail: node2 sim0 port 1: no contact in ping, with all 3 partners; confirmed alone (at node0 sim0 port 1: transport retry counter exceeded (completion status 12, vendor code 0x0): the peer never acknowledged; check the cables, the switch ports, and that the subnet, GID kind, MTU and partition agree. Path: node0 sim0 port 1 (GID ::ffff:198.18.0.1) to node2 sim0 port 1 (GID ::ffff:198.18.0.3), MTU 4096); local_ack_timeout_err +14
Check the cable, the switch port, addresses, routes, partitions and MTU.
</failure></testcase>
    <testcase classname="rdmabench.port" name="node3 sim0 port 1"></testcase>
    <system-out>FAIL: 1 fault on 4 ports of 4 hosts, 2 warnings</system-out>
  </testsuite>
</testsuites>
