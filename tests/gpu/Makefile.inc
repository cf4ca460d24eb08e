# Stand-ins for the GPU vendors' libraries. See README.md in this folder.

check_PROGRAMS += tests/gpu/libcuda.so.1 tests/gpu/libamdhip64.so

# Compiled in the link step, as the simulated device is.
stand_in_link = $(COMPILE) -O2 -fno-sanitize=all -fvisibility=hidden -pthread -fPIC -shared \
	-Wl,--as-needed -o $@
stand_in_sources = $(srcdir)/tests/gpu/stand_in.c $(srcdir)/tests/gpu/stand_in.h

tests_gpu_libcuda_so_1_SOURCES =
tests_gpu_libcuda_so_1_DEPENDENCIES = $(stand_in_sources) tests/gpu/cuda.c src/memory/cuda.def
tests_gpu_libcuda_so_1_LDADD = $(srcdir)/tests/gpu/stand_in.c $(srcdir)/tests/gpu/cuda.c
tests_gpu_libcuda_so_1_LINK = $(stand_in_link)

tests_gpu_libamdhip64_so_SOURCES =
tests_gpu_libamdhip64_so_DEPENDENCIES = $(stand_in_sources) tests/gpu/hip.c src/memory/rocm.def
tests_gpu_libamdhip64_so_LDADD = $(srcdir)/tests/gpu/stand_in.c $(srcdir)/tests/gpu/hip.c
tests_gpu_libamdhip64_so_LINK = $(stand_in_link)

EXTRA_DIST += $(stand_in_sources) tests/gpu/cuda.c tests/gpu/hip.c tests/gpu/README.md \
	tests/gpu/.clang-format

check_PROGRAMS += tests/gpu/test_driver
tests_gpu_test_driver_LDADD = $(UNIT_LDADD)

QUICK_TESTS += tests/gpu/headers.sh tests/gpu/driver.sh
