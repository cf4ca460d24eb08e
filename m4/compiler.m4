# RB_COMPILER_FLAGS: warnings, and the two switches that developers use.
AC_DEFUN([RB_COMPILER_FLAGS], [
  AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [treat warnings in the product's source as errors])])
  AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
  WARNING_CFLAGS="-Wall -Wextra -Wconversion"
  AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
  AS_IF([test "$enable_sanitizers" = yes],
    [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"])
  AC_SUBST([WARNING_CFLAGS])
  AC_SUBST([SANITIZER_FLAGS])
])
