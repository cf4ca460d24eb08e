# Benchmarks beside the released commit and perftest. They print ratios and assert nothing about speed.
EXTRA_DIST += tests/perf/perftest.sh tests/perf/agreement.sh tests/perf/all-pairs.sh \
	tests/perf/overhead.sh tests/perf/released.sh tests/perf/report.sh tests/perf/scale.sh \
	tests/perf/trend.sh tests/perf/check.sh tests/perf/routes.sh tests/perf/simtime.sh tests/perf/cover.sh

BENCHMARKS = released overhead all-pairs agreement report routes trend check simtime cover

.PHONY: bench
bench: all $(check_PROGRAMS)
	$(AM_TESTS_ENVIRONMENT) for script in $(BENCHMARKS); do \
		$(abs_top_srcdir)/tests/perf/$$script.sh || exit; echo; \
	done

distclean-local:
	rm -rf released-*
