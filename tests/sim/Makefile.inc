# The whole program on the simulated device. See README.md in this folder.
SIM_TESTS = tests/sim/usage.sh tests/sim/kernels.sh tests/sim/patterns.sh tests/sim/field.sh \
	tests/sim/adapters.sh tests/sim/fabrics.sh tests/sim/absent.sh tests/sim/mixed.sh \
	tests/sim/margins.sh tests/sim/counters.sh tests/sim/earlier.sh tests/sim/worst-day.sh \
	tests/sim/sign-off.sh tests/sim/recheck.sh tests/sim/compare.sh \
	tests/sim/contract.sh tests/sim/habits.sh tests/sim/gpu.sh tests/sim/check.sh \
	tests/sim/cables.sh tests/sim/live.sh tests/sim/load.sh tests/sim/tree.sh \
	tests/sim/survival.sh tests/sim/chaos.sh
QUICK_TESTS += $(SIM_TESTS)
EXTRA_DIST += tests/sim/sim.sh tests/sim/runs.sh tests/sim/README.md tests/sim/perftest-options.txt
