# One Makefile for the whole tree; each folder of tests lists its own files in a Makefile.inc.
ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

AM_CPPFLAGS = -include config.h -I$(srcdir)/include $(HWLOC_CFLAGS) $(JANSSON_CFLAGS) \
	$(YAML_CFLAGS) $(CMOCKA_CFLAGS) $(MPI_CPPFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra $(SANITIZER_FLAGS)
PRODUCT_CFLAGS = -std=c11 $(WARNING_CFLAGS) $(SANITIZER_FLAGS)
LDADD = librdmabench.a $(VERBS_LIBS) $(HWLOC_LIBS) $(JANSSON_LIBS) $(YAML_LIBS)
UNIT_LDADD = $(LDADD) $(CMOCKA_LIBS)

check_PROGRAMS =
EXTRA_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE autogen.sh quickstart.sh .ci/run .clang-format .clang-tidy tests/lib.sh

# Every test prints TAP: cmocka programs in UNIT_TESTS, shell scripts in SCRIPT_TESTS.
UNIT_TESTS =
SCRIPT_TESTS =
TESTS = $(SCRIPT_TESTS)
EXTRA_DIST += $(SCRIPT_TESTS)
if HAVE_CMOCKA
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_EXTENSIONS = .sh
SH_LOG_DRIVER = $(LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export CMOCKA_MESSAGE_OUTPUT=TAP \
	top_srcdir='$(abs_top_srcdir)' top_builddir='$(abs_top_builddir)';

.PHONY: unit-tests check-unit
unit-tests: $(UNIT_TESTS)
check-unit: unit-tests
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS='$(UNIT_TESTS)' check_PROGRAMS=

include product.am
include packaging/Makefile.inc
include tools/Makefile.inc
include tests/unit/Makefile.inc
include tests/simnic/Makefile.inc
include tests/sim/Makefile.inc
include tests/trace/Makefile.inc
include tests/lab/Makefile.inc
include tests/perf/Makefile.inc
include tests/synthetic/Makefile.inc
include tests/report/Makefile.inc
include tests/inputs/Makefile.inc
include tests/released/Makefile.inc
include tests/fuzz/Makefile.inc
