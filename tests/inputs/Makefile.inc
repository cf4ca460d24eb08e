EXTRA_DIST += tests/inputs/inputs.h \
	tests/inputs/samples/cables.pairs tests/inputs/samples/contract.limits \
	tests/inputs/samples/fabric.ibnetdiscover tests/inputs/samples/ports.ibnetdiscover \
	tests/inputs/samples/topology.conf tests/inputs/samples/topology.yaml tests/inputs/samples/fabric.routes

UNIT_TESTS += tests/inputs/test_limits tests/inputs/test_pairs tests/inputs/test_textfile \
	tests/inputs/test_real_topology tests/inputs/test_routes tests/inputs/test_topology
tests_inputs_test_routes_LDADD = $(UNIT_LDADD)
tests_inputs_test_limits_LDADD = $(UNIT_LDADD)
tests_inputs_test_pairs_LDADD = $(UNIT_LDADD)
tests_inputs_test_real_topology_LDADD = $(UNIT_LDADD)
tests_inputs_test_textfile_LDADD = $(UNIT_LDADD)
tests_inputs_test_topology_LDADD = $(UNIT_LDADD)

check_PROGRAMS += tests/inputs/list_subnet
