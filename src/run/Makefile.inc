librdmabench_a_SOURCES += \
	include/rdmabench/campaign.h src/run/campaign.c \
	src/run/batcher.h src/run/batcher.c \
	src/run/dispatch.h src/run/dispatch.c \
	src/run/pattern.h src/run/pattern.c \
	src/run/reach.h src/run/reach.c
