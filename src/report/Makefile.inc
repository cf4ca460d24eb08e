librdmabench_a_SOURCES += include/rdmabench/report.h
