librdmabench_a_SOURCES += \
	include/rdmabench/base.h src/core/base.c \
	include/rdmabench/quantile.h src/core/quantile.c \
	include/rdmabench/result.h src/core/result.c src/core/fold.c \
	include/rdmabench/schedule.h src/core/schedule.c \
	include/rdmabench/stats.h src/core/stats.c \
	include/rdmabench/textfile.h src/core/hostlist.c src/core/textfile.c \
	include/rdmabench/units.h src/core/units.c
