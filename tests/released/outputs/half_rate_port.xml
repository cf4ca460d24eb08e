<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="5" failures="1" errors="0" skipped="0" time="13.983">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"><failure type="low_bandwidth" message="node2 sim0 port 1: receives at 50% of like pairs (10.00 Mb/s against 20.0 Mb/s) in write_bw at 64 KiB, with all 3 partners; confirmed alone">fail: node2 sim0 port 1: receives at 50% of like pairs (10.00 Mb/s against 20.0 Mb/s) in write_bw at 64 KiB, with all 3 partners; confirmed alone
Check link and PCIe speed, the cable, error counters, rate limits and flow control.
</failure></testcase>
    <testcase classname="rdmabench.port" name="node3 sim0 port 1"></testcase>
    <system-out>FAIL: 1 fault on 4 ports of 4 hosts</system-out>
  </testsuite>
</testsuites>
