<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="4" failures="1" errors="0" skipped="0" time="0.789">
    <testcase classname="rdmabench.run" name="complete"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"></testcase>
    <testcase classname="rdmabench.pair" name="finding 1: packet_loss"><failure type="packet_loss" message="node0 sim0 port 1 with node1 sim0 port 1: 10% of messages are lost in send_bw at 1 KiB; confirmed alone">fail: node0 sim0 port 1 with node1 sim0 port 1: 10% of messages are lost in send_bw at 1 KiB; confirmed alone
Check error counters, flow control and the receive queue depth.
</failure></testcase>
    <system-out>FAIL: 1 fault on 2 ports of 2 hosts</system-out>
  </testsuite>
</testsuites>
