AC_INIT([pmumap], [0.3])
AC_CONFIG_SRCDIR([lib/model/map.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_PREFIX_DEFAULT([/opt/pmumap])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([pmumap counts through Linux perf_event])])

AC_PROG_CC
AC_SYS_LARGEFILE
AC_PROG_FC
AM_CONDITIONAL([HAVE_FORTRAN], [test -n "$FC"])
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [AC_MSG_ERROR([objcopy is missing; install binutils])])
PKG_PROG_PKG_CONFIG
# Before glibc 2.34, these are not in the C library. What links libpapi.a needs them.
AC_SEARCH_LIBS([timer_create], [rt])
AC_SEARCH_LIBS([dlopen], [dl])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])
# Clang takes an enumeration's value for a number of another sign or kind, and __COUNTER__ for too new.
AC_CHECK_DECL([__clang__], [AC_SUBST([CLANG_WARNINGS],
    ['-Wno-unknown-warning-option -Wno-sign-conversion -Wno-enum-float-conversion -Wno-c2y-extensions'])])

AC_ARG_ENABLE([command],
    [AS_HELP_STRING([--disable-command], [leave out the pmumap command, and so hwloc and Jansson])])
AS_IF([test "$enable_command" != no], [PKG_CHECK_MODULES([COMMAND], [hwloc >= 2.0 jansson])])
# A site's hwloc often lies outside /usr, where its headers would draw our strict warnings.
COMMAND_CFLAGS=$(echo " $COMMAND_CFLAGS" | sed 's/ -I/ -isystem /g')
AM_CONDITIONAL([BUILD_COMMAND], [test "$enable_command" != no])

# Only the tests need it, and it may be installed between the build and them.
PKG_CHECK_MODULES([CUNIT], [cunit], [], [CUNIT_LIBS=-lcunit])

PMUMAP_PAPI_SOURCE
PMUMAP_LIBPFM
PMUMAP_PAPI_CONFIGURE
PMUMAP_PAPI_INTERNALS
# The library in the build directory. Set here, as Automake allows no run path in an LDADD.
AC_SUBST([LIBPAPI], ["-Lpapi/src -lpapi -Wl,-rpath,'\$(abs_builddir)/papi/src'"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
