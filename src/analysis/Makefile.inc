librdmabench_a_SOURCES += include/rdmabench/analysis.h
