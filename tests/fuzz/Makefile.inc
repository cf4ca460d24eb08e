# run.sh builds these itself: they need clang, and the library instrumented.
EXTRA_DIST += tests/fuzz/run.sh tests/fuzz/fuzz.h tests/fuzz/fuzz_routes.c \
	tests/fuzz/fuzz_limits.c tests/fuzz/fuzz_result.c tests/fuzz/fuzz_topology.c
