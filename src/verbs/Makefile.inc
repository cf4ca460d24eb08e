librdmabench_a_SOURCES += \
	include/rdmabench/port.h include/rdmabench/link.h src/verbs/internal.h \
	src/verbs/cm.c src/verbs/events.c src/verbs/gid.c src/verbs/inventory.c src/verbs/link.c \
	src/verbs/port.c src/verbs/queues.c
