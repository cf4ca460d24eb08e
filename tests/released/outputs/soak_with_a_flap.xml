<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="3" failures="1" errors="0" skipped="0" time="2.056">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"><failure type="flap" message="node1 sim0 port 1: flapped at 2026-12-26 21:18:10 UTC (the link went down); no contact in ping (at node1 sim0 port 1: transport retry counter exceeded (completion status 12, vendor code 0x0): the peer never acknowledged; check the cables, the switch ports, and that the subnet, GID kind, MTU and partition agree; asynchronous event: port error. Path: node0 sim0 port 1 (LID 2) to node1 sim0 port 1 (LID 3), MTU 4096); link_downed +1 (first by 2026-12-26 21:18:10 UTC), local_ack_timeout_err +7 (first by 2026-12-26 21:18:10 UTC)">fail: node1 sim0 port 1: flapped at 2026-12-26 21:18:10 UTC (the link went down); no contact in ping (at node1 sim0 port 1: transport retry counter exceeded (completion status 12, vendor code 0x0): the peer never acknowledged; check the cables, the switch ports, and that the subnet, GID kind, MTU and partition agree; asynchronous event: port error. Path: node0 sim0 port 1 (LID 2) to node1 sim0 port 1 (LID 3), MTU 4096); link_downed +1 (first by 2026-12-26 21:18:10 UTC), local_ack_timeout_err +7 (first by 2026-12-26 21:18:10 UTC)
Check the cable, both transceivers and the error counters at each end.
</failure></testcase>
    <system-out>FAIL: 1 fault on 2 ports of 2 hosts</system-out>
  </testsuite>
</testsuites>
