# The simulated device. See README.md in this folder.

check_PROGRAMS += tests/simnic/libsimnic.so tests/simnic/simfab tests/simnic/probe

simnic_library_sources = \
	$(srcdir)/tests/simnic/cq.c $(srcdir)/tests/simnic/deliver.c \
	$(srcdir)/tests/simnic/device.c $(srcdir)/tests/simnic/engine.c \
	$(srcdir)/tests/simnic/event.c $(srcdir)/tests/simnic/fault.c \
	$(srcdir)/tests/simnic/flow.c $(srcdir)/tests/simnic/memory.c \
	$(srcdir)/tests/simnic/place.c $(srcdir)/tests/simnic/post.c \
	$(srcdir)/tests/simnic/process.c $(srcdir)/tests/simnic/qp.c \
	$(srcdir)/tests/simnic/record.c $(srcdir)/tests/simnic/route.c \
	$(srcdir)/tests/simnic/rq.c $(srcdir)/tests/simnic/dcb.c $(srcdir)/tests/simnic/ethtool.c \
	$(srcdir)/tests/simnic/gpu.c
simnic_library_headers = $(srcdir)/tests/simnic/simnic.h $(srcdir)/tests/simnic/fabric.h

# Compiled in the link step, where flags can follow CFLAGS: the library goes under programs that
# have no sanitizer, and its speed must not depend on the build's.
tests_simnic_libsimnic_so_SOURCES =
tests_simnic_libsimnic_so_DEPENDENCIES = $(simnic_library_sources) $(simnic_library_headers)
tests_simnic_libsimnic_so_LDADD = $(simnic_library_sources) -ldl
tests_simnic_libsimnic_so_LINK = $(COMPILE) -O2 -fno-sanitize=all -fvisibility=hidden -pthread \
	-fPIC -shared -Wl,--as-needed -Wl,-z,now -o $@

tests_simnic_simfab_SOURCES = tests/simnic/simfab.c tests/simnic/simfab.h tests/simnic/describe.c \
	tests/simnic/ports.c tests/simnic/adapters.c tests/simnic/sysfs.c tests/simnic/tree.c \
	tests/simnic/values.c tests/simnic/pci.c tests/simnic/gpus.c
tests_simnic_simfab_LDADD =

tests_simnic_probe_SOURCES = tests/simnic/probe.c tests/simnic/rig.c tests/simnic/rig.h
tests_simnic_probe_LDADD = -libverbs -lpthread

EXTRA_DIST += $(simnic_library_sources) $(simnic_library_headers) tests/simnic/README.md \
	tests/simnic/simrun tests/simnic/simpair tests/simnic/from-ibnetdiscover tests/simnic/.clang-format

QUICK_TESTS += tests/simnic/selftest.sh
