<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="4" failures="1" errors="0" skipped="0" time="5.395">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"><failure type="high_latency" message="node1 sim0 port 1: minimum latency 21.1 ms where like pairs have 1.02 ms in write_lat at 8 B, with all 2 partners; confirmed alone; median latency 23.4 ms where the limit is 15.0 ms in write_lat at 8 B">fail: node1 sim0 port 1: minimum latency 21.1 ms where like pairs have 1.02 ms in write_lat at 8 B, with all 2 partners; confirmed alone; median latency 23.4 ms where the limit is 15.0 ms in write_lat at 8 B
Check the route, cable length, other traffic, and the host&#39;s power saving.
</failure></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"></testcase>
    <system-out>FAIL: 1 fault on 3 ports of 3 hosts</system-out>
  </testsuite>
</testsuites>
