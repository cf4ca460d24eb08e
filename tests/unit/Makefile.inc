EXTRA_DIST += tests/unit/unit.h

UNIT_TESTS += tests/unit/test_core
tests_unit_test_core_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/unit/test_placement
tests_unit_test_placement_LDADD = $(UNIT_LDADD)
EXTRA_DIST += tests/unit/two-sockets.xml

UNIT_TESTS += tests/unit/test_passes
tests_unit_test_passes_SOURCES = tests/unit/test_passes.c tests/report/fixture.h \
	tests/report/fixture.c
tests_unit_test_passes_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/unit/test_choices
tests_unit_test_choices_LDADD = $(UNIT_LDADD) $(MPI_LIBS)

UNIT_TESTS += tests/unit/test_mailbox
tests_unit_test_mailbox_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/unit/test_tree
tests_unit_test_tree_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/unit/test_sysfs
tests_unit_test_sysfs_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/unit/test_slurm
tests_unit_test_slurm_LDADD = $(UNIT_LDADD)

UNIT_TESTS += tests/unit/test_cells
tests_unit_test_cells_LDADD = $(UNIT_LDADD)
