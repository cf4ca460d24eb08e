# One Makefile for the whole tree; each folder of tests lists its own files in a Makefile.inc.
ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

AM_CPPFLAGS = -include config.h -I$(srcdir)/include $(HWLOC_CFLAGS) $(YAJL_CFLAGS) $(NETTLE_CFLAGS) \
	$(EXPAT_CFLAGS) $(YAML_CFLAGS) $(IBNETDISC_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra $(SANITIZER_FLAGS)
PRODUCT_CFLAGS = -std=c11 $(WARNING_CFLAGS) $(SANITIZER_FLAGS)
LDADD = librdmabench.a $(VERBS_LIBS) $(HWLOC_LIBS) $(YAJL_LIBS) $(NETTLE_LIBS) $(EXPAT_LIBS) $(YAML_LIBS) \
	$(IBNETDISC_LIBS)
UNIT_LDADD = $(LDADD) $(CMOCKA_LIBS)

check_PROGRAMS =
EXTRA_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE autogen.sh quickstart.sh .ci/run .clang-format .clang-tidy tests/lib.sh

# Every test prints TAP: cmocka programs in UNIT_TESTS, shell scripts in SCRIPT_TESTS. A script
# that needs no guest and no browser goes in QUICK_TESTS instead, and one that needs a guest in
# LAB_TESTS.
UNIT_TESTS =
QUICK_TESTS = tests/selftest.sh
SCRIPT_TESTS = $(QUICK_TESTS)
TESTS = $(SCRIPT_TESTS) $(LAB_TESTS)
EXTRA_DIST += $(SCRIPT_TESTS) $(LAB_TESTS)
if HAVE_CMOCKA
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_EXTENSIONS = .sh
SH_LOG_DRIVER = $(LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export CMOCKA_MESSAGE_OUTPUT=TAP \
	top_srcdir='$(abs_top_srcdir)' top_builddir='$(abs_top_builddir)';

.PHONY: unit-tests check-unit check-lab check-quick check-sanitized
unit-tests: $(UNIT_TESTS)
check-unit: unit-tests
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS='$(UNIT_TESTS)' check_PROGRAMS=

check-lab:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(LAB_TESTS)'

# For the edit loop. QUICK=1 leaves out the scripts' long cases.
check-quick:
	QUICK=1 $(MAKE) $(AM_MAKEFLAGS) check SCRIPT_TESTS='$(QUICK_TESTS)' LAB_TESTS=

# The part of that which runs the product's code, for a build with --enable-sanitizers.
SANITIZED_HELPERS = $(UNIT_TESTS) tests/simnic/libsimnic.so tests/simnic/simfab \
	tests/synthetic/synthesize tests/gpu/libcuda.so.1 tests/gpu/libamdhip64.so
check-sanitized:
	QUICK=1 $(MAKE) $(AM_MAKEFLAGS) check check_PROGRAMS='$(SANITIZED_HELPERS)' \
		TESTS='$(SIM_TESTS) tests/released/test.sh $(UNIT_TESTS)'

include product.am
include packaging/Makefile.inc
include tools/Makefile.inc
include tests/unit/Makefile.inc
include tests/simnic/Makefile.inc
include tests/gpu/Makefile.inc
include tests/sim/Makefile.inc
include tests/mpi/Makefile.inc
include tests/trace/Makefile.inc
include tests/lab/Makefile.inc
include tests/perf/Makefile.inc
include tests/synthetic/Makefile.inc
include tests/simtime/Makefile.inc
include tests/report/Makefile.inc
include tests/inputs/Makefile.inc
include tests/released/Makefile.inc
include tests/fuzz/Makefile.inc
