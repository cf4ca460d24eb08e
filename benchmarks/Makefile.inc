librdmabench_a_SOURCES += \
	include/rdmabench/bench.h benchmarks/session.h benchmarks/fastpath.h \
	benchmarks/bandwidth.c benchmarks/failure.c benchmarks/latency.c benchmarks/notes.c \
	benchmarks/pattern.c benchmarks/receives.c benchmarks/requests.c benchmarks/segments.c \
	benchmarks/session.c benchmarks/verify.c benchmarks/wait.c benchmarks/work.c

# The kernels.
librdmabench_a_SOURCES += benchmarks/registry.c \
	benchmarks/fetch_lat.c benchmarks/ping.c benchmarks/send_lat.c benchmarks/stream.c \
	benchmarks/write_lat.c
