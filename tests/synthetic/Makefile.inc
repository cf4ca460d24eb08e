SYNTHETIC_MODEL = tests/synthetic/model.h tests/synthetic/model.c tests/synthetic/traffic.c \
	tests/synthetic/study.c

check_PROGRAMS += tests/synthetic/accuracy tests/synthetic/sensitivity tests/synthetic/synthesize
tests_synthetic_accuracy_SOURCES = tests/synthetic/accuracy.c $(SYNTHETIC_MODEL)
tests_synthetic_sensitivity_SOURCES = tests/synthetic/sensitivity.c $(SYNTHETIC_MODEL)
tests_synthetic_synthesize_SOURCES = tests/synthetic/synthesize.c $(SYNTHETIC_MODEL)
QUICK_TESTS += tests/synthetic/gate.sh tests/synthetic/cables.sh

SYNTHETIC_TEST = tests/synthetic/expect.h tests/synthetic/expect.c $(SYNTHETIC_MODEL)

UNIT_TESTS += tests/synthetic/test_locate
tests_synthetic_test_locate_SOURCES = tests/synthetic/test_locate.c $(SYNTHETIC_TEST)
tests_synthetic_test_locate_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/synthetic/test_verdict
tests_synthetic_test_verdict_SOURCES = tests/synthetic/test_verdict.c $(SYNTHETIC_TEST)
tests_synthetic_test_verdict_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/synthetic/test_baseline
tests_synthetic_test_baseline_SOURCES = tests/synthetic/test_baseline.c $(SYNTHETIC_TEST)
tests_synthetic_test_baseline_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/synthetic/test_changes
tests_synthetic_test_changes_SOURCES = tests/synthetic/test_changes.c $(SYNTHETIC_TEST)
tests_synthetic_test_changes_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/synthetic/test_recheck
tests_synthetic_test_recheck_SOURCES = tests/synthetic/test_recheck.c $(SYNTHETIC_TEST)
tests_synthetic_test_recheck_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/synthetic/test_real_matrices
tests_synthetic_test_real_matrices_SOURCES = tests/synthetic/test_real_matrices.c $(SYNTHETIC_TEST)
tests_synthetic_test_real_matrices_LDADD = $(UNIT_LDADD)

WIRED_MODEL = tests/synthetic/wired.h tests/synthetic/wired.c tests/synthetic/fat_tree.c
check_PROGRAMS += tests/synthetic/cables
tests_synthetic_cables_SOURCES = tests/synthetic/cables.c $(WIRED_MODEL)

UNIT_TESTS += tests/synthetic/test_cables
tests_synthetic_test_cables_SOURCES = tests/synthetic/test_cables.c $(WIRED_MODEL) $(SYNTHETIC_TEST)
tests_synthetic_test_cables_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/synthetic/test_labels
tests_synthetic_test_labels_SOURCES = tests/synthetic/test_labels.c tests/synthetic/routed.h \
	tests/synthetic/routed.c $(SYNTHETIC_TEST)
tests_synthetic_test_labels_LDADD = $(UNIT_LDADD)
