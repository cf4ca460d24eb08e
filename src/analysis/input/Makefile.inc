librdmabench_a_SOURCES += include/rdmabench/limits.h include/rdmabench/topology.h
