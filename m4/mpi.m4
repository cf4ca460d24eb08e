# RB_MPI: asks MPI's compiler wrapper for its flags, so that CC stays the user's choice. Where CC
# is itself a wrapper, no flags are needed.
AC_DEFUN([RB_MPI_LINKS], [
  rb_saved_cppflags=$CPPFLAGS rb_saved_libs=$LIBS
  CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS" LIBS="$MPI_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Init(0, 0);]])],
    [rb_mpi=yes], [rb_mpi=no])
  CPPFLAGS=$rb_saved_cppflags LIBS=$rb_saved_libs
])

AC_DEFUN([RB_MPI], [
  AC_ARG_VAR([MPICC], [the compiler wrapper of the MPI to build with (default: mpicc)])
  AC_ARG_VAR([MPI_CPPFLAGS], [preprocessor flags for MPI, instead of asking MPICC])
  AC_ARG_VAR([MPI_LIBS], [linker flags for MPI, instead of asking MPICC])
  AC_MSG_CHECKING([for MPI])
  rb_mpi=no
  AS_IF([test -z "$MPICC"], [RB_MPI_LINKS])
  AS_IF([test $rb_mpi = no], [
    for rb_word in `${MPICC:-mpicc} -show 2>/dev/null`; do
      AS_CASE([$rb_word],
        [-I*], [MPI_CPPFLAGS="$MPI_CPPFLAGS `echo "x$rb_word" | sed "s/^x-I/-isystem /"`"],
        [-L*|-l*|-Wl,*|-pthread], [MPI_LIBS="$MPI_LIBS $rb_word"])
    done
    RB_MPI_LINKS])
  AC_MSG_RESULT([$rb_mpi])
  AS_IF([test $rb_mpi = no],
    [RB_MISSING([MPI (or set MPICC to its mpicc)], [libopenmpi-dev], [openmpi-devel])])
])
