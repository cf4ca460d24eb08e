<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rdmabench" tests="5" failures="0" errors="1" skipped="2" time="3.287">
    <testcase classname="rdmabench.run" name="complete"><error type="incomplete" message="2 active ports have no rank (node0 sim1 port 1, node1 sim1 port 1): launch with &#39;mpirun --map-by ppr:2:node --bind-to none&#39; or &#39;srun --ntasks-per-node=2 --cpu-bind=none&#39;.">2 active ports have no rank (node0 sim1 port 1, node1 sim1 port 1): launch with &#39;mpirun --map-by ppr:2:node --bind-to none&#39; or &#39;srun --ntasks-per-node=2 --cpu-bind=none&#39;.
</error></testcase>
    <testcase classname="rdmabench.port" name="node0 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node1 sim0 port 1"></testcase>
    <testcase classname="rdmabench.port" name="node0 sim1 port 1"><skipped message="not measured"/></testcase>
    <testcase classname="rdmabench.port" name="node1 sim1 port 1"><skipped message="not measured"/></testcase>
    <system-out>INCOMPLETE: no fault in what was measured on 2 ports of 2 hosts</system-out>
  </testsuite>
</testsuites>
