<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="7" failures="1" errors="0" skipped="0" time="0.479">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim1 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim1 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 sim1 port 1"><failure type="port_down" message="node2 sim1 port 1: not active (down)">fail: node2 sim1 port 1: not active (down)
Check the cable, the switch port and the subnet manager.
</failure></testcase>
    <system-out>FAIL: 1 fault on 6 ports of 3 hosts</system-out>
  </testsuite>
</testsuites>
