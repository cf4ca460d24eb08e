librdmabench_a_SOURCES += \
	include/rdmabench/campaign.h src/run/campaign.c \
	src/run/batcher.h src/run/batcher.c \
	src/run/dispatch.h src/run/dispatch.c \
	src/run/pattern.h src/run/pattern.c \
	src/run/reach.h src/run/reach.c

librdmabench_a_SOURCES += \
	include/rdmabench/team.h src/run/protocol.h \
	src/run/census.h src/run/census.c src/run/seating.c \
	src/run/comm.h src/run/comm.c \
	src/run/director.h src/run/director.c src/run/assembly.c src/run/executor.c \
	src/run/progress.c src/run/steps.c \
	src/run/worker.h src/run/worker.c src/run/outfit.c
