# PMUMAP_LIBPFM
# Chooses libpfm4, after PMUMAP_PAPI_SOURCE. One that we build lies in papi/src/libpfm4, and sets
# the conditional PRIVATE_LIBPFM. LIBPFM_GIVEN is the path of an installed one that was asked for.
AC_DEFUN([PMUMAP_LIBPFM], [
AC_ARG_WITH([libpfm],
    [AS_HELP_STRING([--with-libpfm=DIR],
        [libpfm4's source, or the prefix where it is installed @<:@the newer of the system's and
         the one in PAPI's source@:>@])])

# libpfm4 has been 4.13.0 for years, but its header gains a constant for every new PMU.
libpfm_pmus_count() {
    echo '@%:@include <perfmon/pfmlib.h>' | $CC "$[]@" $CPPFLAGS -E - 2>/dev/null |
        grep -c '^[[[:space:]]]*PFM_PMU_'
}

AC_MSG_CHECKING([which libpfm4 to use])
libpfm_private=no
AS_CASE([$with_libpfm],
    [no], [AC_MSG_ERROR([pmumap needs libpfm4's headers, so --without-libpfm cannot be met])],
    ['' | yes], [
        libpfm_choice="the system's"
        AS_IF([test "$(libpfm_pmus_count -Ipapi/src/libpfm4/include)" -gt "$(libpfm_pmus_count)"],
            [libpfm_private=yes libpfm_choice="the one in PAPI's source, which knows more PMUs"])],
    [AS_IF([test -f "$with_libpfm/include/perfmon/pfmlib.h"], [],
        [AC_MSG_ERROR([$with_libpfm has no include/perfmon/pfmlib.h; --with-libpfm takes libpfm4's source, or the prefix where it is installed])])
    with_libpfm=$(cd "$with_libpfm" && pwd)
    AS_IF([test -f "$with_libpfm/lib/pfmlib_common.c"], [
        libpfm_private=yes libpfm_choice="the source in $with_libpfm"
        rm -rf papi/src/libpfm4 && mkdir papi/src/libpfm4 &&
            (cd "$with_libpfm" && cp -Rp config.mk rules.mk include lib "$ac_pwd/papi/src/libpfm4") ||
            AC_MSG_ERROR([cannot copy $with_libpfm])
        chmod -R u+w papi/src/libpfm4], [
        for folder in "lib/$($CC -print-multiarch 2>/dev/null)" lib64 lib; do
            AS_IF([test -f "$with_libpfm/$folder/libpfm.so.4"],
                [LIBPFM_GIVEN=$with_libpfm/${folder%/}/libpfm.so.4; break])
        done
        AS_IF([test -z "$LIBPFM_GIVEN"],
            [AC_MSG_ERROR([$with_libpfm has no lib/libpfm.so.4; pmumap needs the shared library])])
        libpfm_choice=$LIBPFM_GIVEN
        # Only libpfm4's headers are wanted from a prefix, which may hold a PAPI too.
        rm -rf papi/src/libpfm4 && mkdir -p papi/src/libpfm4/include &&
            cp -RL "$with_libpfm/include/perfmon" papi/src/libpfm4/include])])
AC_MSG_RESULT([$libpfm_choice])

AS_IF([test "$libpfm_private" = yes || test -n "$LIBPFM_GIVEN"],
    [LIBPFM_CPPFLAGS="-isystem papi/src/libpfm4/include"],
    [AC_CHECK_HEADER([perfmon/pfmlib.h], [],
        [AC_MSG_ERROR([libpfm4's headers are missing; install libpfm4-dev or libpfm-devel])])])
# A tree that was built in would lend us another compiler's objects.
AS_IF([test "$libpfm_private" = yes], [rm -f papi/src/libpfm4/lib/*.lo papi/src/libpfm4/lib/libpfm.*])
AS_CASE([$host_cpu], [powerpc*], [LIBPFM_ARCH=powerpc], [LIBPFM_ARCH=$host_cpu])
AC_SUBST([LIBPFM_ARCH])
AC_SUBST([LIBPFM_CPPFLAGS])
AC_SUBST([LIBPFM_GIVEN])
AM_CONDITIONAL([PRIVATE_LIBPFM], [test "$libpfm_private" = yes])
])
