librdmabench_a_SOURCES += include/rdmabench/campaign.h
