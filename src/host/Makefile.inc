librdmabench_a_SOURCES += \
	include/rdmabench/clock.h src/host/clock.c src/host/signals.c \
	include/rdmabench/machine.h src/host/buffer.c src/host/cpus.c src/host/launcher.c \
	src/host/machine.c src/host/sysfs.c
