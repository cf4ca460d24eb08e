# Tracing of verbs calls on real drivers. See README.md in this folder.

check_PROGRAMS += tests/trace/libtrace.so tests/trace/stranger

trace_library_sources = $(srcdir)/tests/trace/control.c $(srcdir)/tests/trace/data.c \
	$(srcdir)/tests/trace/log.c

# Compiled in the link step, where flags can follow CFLAGS: the library also goes under programs
# that have no sanitizer.
tests_trace_libtrace_so_SOURCES =
tests_trace_libtrace_so_DEPENDENCIES = $(trace_library_sources) $(srcdir)/tests/trace/trace.h
tests_trace_libtrace_so_LDADD = $(trace_library_sources) -libverbs -ldl -lpthread
tests_trace_libtrace_so_LINK = $(COMPILE) -fno-sanitize=all -fvisibility=hidden -fPIC -shared -o $@

tests_trace_stranger_SOURCES = tests/trace/stranger.c
tests_trace_stranger_LDADD = $(VERBS_LIBS)

EXTRA_DIST += $(trace_library_sources) tests/trace/trace.h tests/trace/rules.awk \
	tests/trace/README.md

QUICK_TESTS += tests/trace/selftest.sh
