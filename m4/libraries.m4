# RB_MISSING(WHAT, DEBIAN-PACKAGE, RPM-PACKAGE)
AC_DEFUN([RB_MISSING],
  [AC_MSG_ERROR([$1 is missing: install $2 (Debian, Ubuntu) or $3 (RHEL, Fedora, SUSE)])])

# RB_LIBRARIES: everything but verbs and MPI.
AC_DEFUN([RB_LIBRARIES], [
  AS_IF([test -z "$PKG_CONFIG"], [RB_MISSING([pkg-config], [pkg-config], [pkgconf-pkg-config])])
  AC_SEARCH_LIBS([sqrt], [m])
  AC_SEARCH_LIBS([timer_create], [rt])
  AC_SEARCH_LIBS([dlopen], [dl])
  AC_SEARCH_LIBS([pthread_create], [pthread])
  PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.0], [],
    [RB_MISSING([hwloc 2], [libhwloc-dev], [hwloc-devel])])
  PKG_CHECK_MODULES([YAJL], [yajl >= 2.1], [],
    [RB_MISSING([YAJL 2], [libyajl-dev], [yajl-devel])])
  PKG_CHECK_MODULES([NETTLE], [nettle], [],
    [RB_MISSING([Nettle], [nettle-dev], [nettle-devel])])
  PKG_CHECK_MODULES([EXPAT], [expat], [],
    [RB_MISSING([Expat], [libexpat1-dev], [expat-devel])])

  AC_ARG_WITH([yaml],
    [AS_HELP_STRING([--without-yaml], [do not read Slurm's topology.yaml, which needs libyaml])])
  AS_IF([test "$with_yaml" != no],
    [PKG_CHECK_MODULES([YAML], [yaml-0.1],
      [AC_DEFINE([HAVE_LIBYAML], [1], [Define to read topology.yaml.])],
      [AS_IF([test "$with_yaml" = yes], [RB_MISSING([libyaml], [libyaml-dev], [libyaml-devel])])])])

  AC_ARG_WITH([ibnetdisc],
    [AS_HELP_STRING([--without-ibnetdisc], [leave out --topology live, which needs libibnetdisc])])
  AS_IF([test "$with_ibnetdisc" != no],
    [PKG_CHECK_MODULES([IBNETDISC], [libibnetdisc libibmad libibumad],
      [AC_DEFINE([HAVE_IBNETDISC], [1], [Define to ask subnets for their cables and routes.])],
      [AS_IF([test "$with_ibnetdisc" = yes],
        [RB_MISSING([libibnetdisc], [libibnetdisc-dev and libibmad-dev], [rdma-core-devel])])])])

  PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
    [AC_MSG_WARN([cmocka (libcmocka-dev) is missing: make check will skip the unit tests])])
  AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
])
