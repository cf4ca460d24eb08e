# The program's use of MPI, and other MPIs than the one that configure found.
check_PROGRAMS += tests/mpi/libcount.so
tests_mpi_libcount_so_SOURCES =
tests_mpi_libcount_so_DEPENDENCIES = $(srcdir)/tests/mpi/count.c $(srcdir)/include/rdmabench/comm.h
tests_mpi_libcount_so_LDADD = $(srcdir)/tests/mpi/count.c $(MPI_LIBS)
tests_mpi_libcount_so_LINK = $(COMPILE) $(MPI_CPPFLAGS) -fno-sanitize=all -pthread -fPIC -shared -o $@

QUICK_TESTS += tests/mpi/messages.sh
SCRIPT_TESTS += tests/mpi/others.sh
EXTRA_DIST += tests/mpi/count.c tests/mpi/count.sh
