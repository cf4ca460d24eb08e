<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="4" failures="0" errors="0" skipped="0" time="3.826">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"></testcase>
    <system-out>PASS: no fault on 3 ports of 3 hosts</system-out>
  </testsuite>
</testsuites>
