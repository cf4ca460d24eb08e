librdmabench_a_SOURCES += \
	src/cli/options.h src/cli/table.c src/cli/parse.c src/cli/check.c src/cli/help.c

bin_PROGRAMS += rdmabench
rdmabench_CFLAGS = $(PRODUCT_CFLAGS)
# Lazy binding would resolve symbols, and fault pages in, inside timed loops.
rdmabench_LDFLAGS = -Wl,-z,now
rdmabench_LDADD = $(LDADD) $(MPI_LIBS)
rdmabench_SOURCES = src/cli/cli.h src/cli/main.c \
	src/cli/inputs.c src/cli/measure.c src/cli/outputs.c src/cli/review.c src/cli/settings.c \
	src/cli/store.c
