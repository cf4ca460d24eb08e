EXTRA_DIST += tests/unit/unit.h

UNIT_TESTS += tests/unit/test_core
tests_unit_test_core_LDADD = $(UNIT_LDADD)
