<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="6" failures="1" errors="0" skipped="0" time="26.569">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node3 sim0 port 1"></testcase>
    <testcase classname="rdmabench.link" name="finding 1: low_bandwidth"><failure type="low_bandwidth" message="the links between left and right: data moves both ways at 40% of like pairs (8.00 Mb/s against 20.0 Mb/s) in write_bw at 64 KiB, with all 8 pairs; confirmed alone">fail: the links between left and right: data moves both ways at 40% of like pairs (8.00 Mb/s against 20.0 Mb/s) in write_bw at 64 KiB, with all 8 pairs; confirmed alone
Check link and PCIe speed, the cable, error counters, rate limits and flow control.
</failure></testcase>
    <system-out>FAIL: 1 fault on 4 ports of 4 hosts</system-out>
  </testsuite>
</testsuites>
