<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="6" failures="2" errors="0" skipped="0" time="0.065">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim1 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim1 port 1"><failure type="missing_adapter" message="node1: it lacks the port of rail 0, which like hosts have (sim0 at 0000:10:00.0)">fail: node1: it lacks the port of rail 0, which like hosts have (sim0 at 0000:10:00.0)
Check that the adapter is seated, and its driver loaded.
</failure></testcase>
    <testcase classname="rdmabench.port" name="node2 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node2 sim1 port 1"><failure type="link_speed" message="node2 sim1 port 1: link is 1x QDR (8 Gb/s), against 4x QDR (32 Gb/s) on 4 of 5 like ports">fail: node2 sim1 port 1: link is 1x QDR (8 Gb/s), against 4x QDR (32 Gb/s) on 4 of 5 like ports
Reseat or replace the cable; check the switch port&#39;s settings.
</failure></testcase>
    <system-out>FAIL: 2 faults on 5 ports of 3 hosts</system-out>
  </testsuite>
</testsuites>
