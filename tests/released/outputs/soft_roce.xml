<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="5" failures="1" errors="0" skipped="0" time="12.176">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 rxe0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 rxe1 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 rxe2 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node3 rxe3 port 1"><failure type="low_bandwidth" message="node3 rxe3 port 1: receives at 5% of like pairs (9.80 Mb/s against 191 Mb/s) in write_bw at 64 KiB, with all 3 partners; confirmed alone">fail: node3 rxe3 port 1: receives at 5% of like pairs (9.80 Mb/s against 191 Mb/s) in write_bw at 64 KiB, with all 3 partners; confirmed alone
Check link and PCIe speed, the cable, error counters, rate limits and flow control.
</failure></testcase>
    <system-out>FAIL: 1 fault on 4 ports of 4 hosts; the figures are a software device&#39;s, with no expected rate</system-out>
  </testsuite>
</testsuites>
