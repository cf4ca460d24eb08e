<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="6" failures="1" errors="0" skipped="0" time="15.160">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node3 sim0 port 1"></testcase>
    <testcase classname="rdmabench.fabric" name="finding 1: regression"><failure type="regression" message="the whole fabric: write_bw at 64 KiB reads 10.00 Mb/s where the baseline has 20.0 Mb/s, and 4 of 4 ports fell behind">fail: the whole fabric: write_bw at 64 KiB reads 10.00 Mb/s where the baseline has 20.0 Mb/s, and 4 of 4 ports fell behind
Look for what changed: firmware, settings or cabling.
</failure></testcase>
    <system-out>FAIL: 1 fault on 4 ports of 4 hosts</system-out>
  </testsuite>
</testsuites>
