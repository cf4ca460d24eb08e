<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="5" failures="0" errors="1" skipped="0" time="2.551">
    <testcase classname="rdmabench.run" name="complete"><error type="incomplete" message="The run was cut short: its result has no end.">The run was cut short: its result has no end.
</error></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node3 sim0 port 1"></testcase>
    <system-out>INCOMPLETE: no fault in what was measured on 4 ports of 4 hosts</system-out>
  </testsuite>
</testsuites>
