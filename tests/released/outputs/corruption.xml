<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="4" failures="1" errors="0" skipped="0" time="0.313">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"><failure type="corruption" message="node2 sim0 port 1: wrong data arrived in ping, with all 2 partners (at node2 sim0 port 1: data that it read is wrong at offset 777: expected 0x5f, found 0x7f. Path: node0 sim0 port 1 (LID 2) to node2 sim0 port 1 (LID 4), MTU 4096)">fail: node2 sim0 port 1: wrong data arrived in ping, with all 2 partners (at node2 sim0 port 1: data that it read is wrong at offset 777: expected 0x5f, found 0x7f. Path: node0 sim0 port 1 (LID 2) to node2 sim0 port 1 (LID 4), MTU 4096)
Take it out of use; check adapter, PCIe and memory.
</failure></testcase>
    <system-out>FAIL: 1 fault on 3 ports of 3 hosts</system-out>
  </testsuite>
</testsuites>
