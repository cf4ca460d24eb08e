# Its files take the place of the library's that define the same functions.
check_PROGRAMS += tests/simtime/simtime
tests_simtime_simtime_SOURCES = tests/simtime/simtime.h tests/simtime/simtime.c tests/simtime/clock.c \
	tests/simtime/ranks.c tests/simtime/workers.c $(SYNTHETIC_MODEL)
QUICK_TESTS += tests/simtime/test.sh
EXTRA_DIST += tests/simtime/README.md tests/simtime/simtime.sh
