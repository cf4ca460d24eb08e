librdmabench_a_SOURCES += include/rdmabench/report.h \
	src/report/emit.h src/report/emit.c \
	src/report/escape.h src/report/escape.c \
	src/report/fields.h src/report/fields.c \
	src/report/file/header.c \
	src/report/file/lift.h src/report/file/lift.c \
	src/report/file/parse.h src/report/file/parse.c \
	src/report/file/read.c \
	src/report/file/records.h \
	src/report/file/round.c \
	src/report/file/save.c
