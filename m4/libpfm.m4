# PMUMAP_LIBPFM
# Chooses libpfm4, after PMUMAP_PAPI_SOURCE. One that we build lies in papi/src/libpfm4, and sets
# the conditional PRIVATE_LIBPFM. LIBPFM_GIVEN is the path of an installed one that was asked for.
AC_DEFUN([PMUMAP_LIBPFM], [
AC_ARG_WITH([libpfm],
    [AS_HELP_STRING([--with-libpfm=DIR],
        [libpfm4's source, or the prefix where it is installed @<:@the newer of the system's and
         the one in PAPI's source@:>@])])
AC_ARG_ENABLE([private-libpfm],
    [AS_HELP_STRING([--enable-private-libpfm],
        [install a libpfm4 even if the system's is as new, as packages do])])

# libpfm4 has been 4.13.0 for years, but its header gains a constant for every new PMU.
libpfm_pmus_count() {
    echo '@%:@include <perfmon/pfmlib.h>' | $CC "$[]@" $CPPFLAGS -E - 2>/dev/null |
        grep -c '^[[[:space:]]]*PFM_PMU_'
}

libpfm_of_papi_is_newer() {
    test "$(libpfm_pmus_count -Ipapi/src/libpfm4/include)" -gt "$(libpfm_pmus_count)"
}

# The system's binary would not do: under its soname it could stand in for a program's own.
AS_IF([test "$enable_private_libpfm:${with_libpfm:-yes}" = yes:yes && ! libpfm_of_papi_is_newer], [
    AC_MSG_NOTICE([fetching the distribution's source package of libpfm4])
    AS_IF([libpfm_tarball=$("$srcdir/scripts/fetch-package" source "$DOWNLOADS" libpfm4)], [
        with_libpfm=papi/libpfm4
        mkdir $with_libpfm && tar -xf "$libpfm_tarball" -C $with_libpfm --strip-components=1 --no-same-owner],
        [AC_MSG_WARN([taking the libpfm4 in PAPI's source; --with-libpfm=DIR gives a newer one])])])

libpfm_licence=papi/licenses/libpfm4.txt
test ! -f papi/src/libpfm4/COPYING || cp papi/src/libpfm4/COPYING $libpfm_licence

AC_MSG_CHECKING([which libpfm4 to use])
libpfm_private=no
AS_CASE([$with_libpfm],
    [no], [AC_MSG_ERROR([pmumap needs libpfm4's headers, so --without-libpfm cannot be met])],
    ['' | yes], [
        libpfm_choice="the system's"
        AS_IF([test "$enable_private_libpfm" = yes || libpfm_of_papi_is_newer],
            [libpfm_private=yes libpfm_choice="the one in PAPI's source"])],
    [AS_IF([test -f "$with_libpfm/include/perfmon/pfmlib.h"], [],
        [AC_MSG_ERROR([$with_libpfm has no include/perfmon/pfmlib.h; --with-libpfm takes libpfm4's source, or the prefix where it is installed])])
    with_libpfm=$(cd "$with_libpfm" && pwd)
    AS_IF([test -f "$with_libpfm/lib/pfmlib_common.c"], [
        libpfm_private=yes libpfm_choice="the source in $with_libpfm"
        rm -rf papi/src/libpfm4 && mkdir papi/src/libpfm4 &&
            (cd "$with_libpfm" && cp -Rp config.mk rules.mk include lib "$ac_pwd/papi/src/libpfm4") ||
            AC_MSG_ERROR([cannot copy $with_libpfm])
        chmod -R u+w papi/src/libpfm4
        cp -f "$with_libpfm/COPYING" $libpfm_licence], [
        AS_IF([test "$enable_private_libpfm" = yes],
            [AC_MSG_ERROR([a libpfm4 of the installation's own is built from source, and $with_libpfm has none])])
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
