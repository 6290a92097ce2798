# PMUMAP_PAPI_NEEDS(WHAT, COMMAND)
# Refuses this PAPI unless the command succeeds.
AC_DEFUN([PMUMAP_PAPI_NEEDS], [
AC_MSG_CHECKING([whether PAPI has $1])
AS_IF([{ $2; } >&AS_MESSAGE_LOG_FD 2>&1], [AC_MSG_RESULT([yes])], [
    AC_MSG_RESULT([no])
    AC_MSG_ERROR([PAPI $PAPI_RELEASE in $PAPI_SOURCE lacks $1; give another with --with-papi-source, or see config.log and components/README.md])])
])

# PMUMAP_PAPI_SOURCE
# Unpacks PAPI into papi/ in the build directory, and sets PAPI_RELEASE (such as 7.0).
AC_DEFUN([PMUMAP_PAPI_SOURCE], [
AC_ARG_WITH([papi-source],
    [AS_HELP_STRING([--with-papi-source=DIR|TARBALL],
        [PAPI 7.0 or later @<:@the distribution's source package@:>@])])
AC_ARG_VAR([DOWNLOADS], [where fetched packages are kept [downloads, in the build directory]])
: "${DOWNLOADS:=$(pwd)/downloads}"

PAPI_SOURCE=$with_papi_source
AS_IF([test -z "$PAPI_SOURCE"], [
    AC_MSG_NOTICE([fetching the distribution's source package of PAPI])
    PAPI_SOURCE=$("$srcdir/scripts/fetch-package" source "$DOWNLOADS" papi) ||
        AC_MSG_ERROR([cannot fetch PAPI's source; give it with --with-papi-source=DIR|TARBALL])])
AS_IF([test -e "$PAPI_SOURCE"], [], [AC_MSG_ERROR([$PAPI_SOURCE does not exist])])
PAPI_SOURCE=$(realpath "$PAPI_SOURCE")
AC_SUBST([PAPI_SOURCE])

# PAPI builds only inside its own tree, so it gets a copy.
AS_CASE([$PAPI_SOURCE/], ["$(pwd -P)"/papi/*],
    [AC_MSG_ERROR([the build replaces ./papi; keep PAPI's source elsewhere])])
AS_IF([test -e papi && test ! -e papi/.pmumap-copy],
    [AC_MSG_ERROR([./papi is in the way of the build's own copy of PAPI; move it])])
rm -rf papi && mkdir papi && touch papi/.pmumap-copy
AS_IF([test -d "$PAPI_SOURCE"], [
    AS_IF([test -f "$PAPI_SOURCE/papi.h"], [PAPI_SOURCE=$(dirname "$PAPI_SOURCE")])
    AS_IF([test -f "$PAPI_SOURCE/src/papi.h"],
        [cp -Rp "$PAPI_SOURCE/src" "$PAPI_SOURCE/man" "$PAPI_SOURCE/LICENSE.txt" papi/])],
    [tar -xf "$PAPI_SOURCE" -C papi --strip-components=1 --no-same-owner])
AS_IF([test -f papi/src/papi.h], [], [AC_MSG_ERROR([$PAPI_SOURCE is not PAPI's source])])
chmod -R u+w papi
# A tree that was built in would lend us stock's objects.
find papi/src -maxdepth 2 \( -name '*.o' -o -name 'libpapi.*' \) -exec rm -f {} +

mkdir papi/licenses
cp papi/LICENSE.txt papi/licenses/PAPI.txt || AC_MSG_WARN([PAPI's licence will not be installed])

AC_MSG_CHECKING([PAPI's release])
PAPI_RELEASE=$(sed -n 's/^.define PAPI_VERSION.*NUMBER(\([[0-9]][[0-9]]*\), *\([[0-9]]*\),.*/\1.\2/p' papi/src/papi.h)
AC_MSG_RESULT([$PAPI_RELEASE])
PMUMAP_PAPI_NEEDS([the components sde and sysdetect, as from 7.0],
    [test -d papi/src/components/sde && test -d papi/src/components/sysdetect])
AC_SUBST([PAPI_RELEASE])
])

# PMUMAP_PAPI_CONFIGURE
# Configures that copy with pmumap as components 0 and 1, and sets PAPI_CPPFLAGS for its internal headers.
AC_DEFUN([PMUMAP_PAPI_CONFIGURE], [
AC_ARG_WITH([papi-components],
    [AS_HELP_STRING([--with-papi-components="NAME..."],
        [PAPI's other components to keep; sde and sysdetect are always there])])

# The distributions' own tools need sde's symbols.
papi_components="pmumap/perf_event pmumap/perf_event_uncore sde"
for name in $(echo "$with_papi_components" | tr 'A-Z,' 'a-z '); do
    AS_CASE([$name],
        [sde | sysdetect | no], [continue],
        [perf_event | perf_event_uncore], [AC_MSG_ERROR([pmumap takes the place of $name])])
    AS_IF([test -d "papi/src/components/$name"], [],
        [AC_MSG_ERROR([PAPI $PAPI_RELEASE has no component $name])])
    papi_components="$papi_components $name"
done

mkdir -p papi/src/components/pmumap/perf_event papi/src/components/pmumap/perf_event_uncore
# One object holds both components, so the second has nothing to add.
: >papi/src/components/pmumap/perf_event_uncore/Rules.perf_event_uncore
cp "$srcdir/components/pmumap/perf_event/Rules.perf_event" papi/src/components/pmumap/perf_event/
AS_IF([test "$host_cpu" = ia64], [
    mkdir -p papi/src/perfmon
    for name in itanium2 montecito; do
        cp "$srcdir/components/pmumap/compat/ia64_timer.h" "papi/src/perfmon/pfmlib_$name.h"
    done])

# Both keep stock's CPU components out. A PAPI without --disable-cpu adds sysdetect itself.
AS_IF([grep -q -e --disable-cpu papi/src/configure],
    [set -- --disable-cpu --with-components="$papi_components sysdetect"],
    [set -- ac_cv_file__proc_sys_kernel_perf_event_paranoid=no --with-components="$papi_components"])
# Every Linux has these, and PAPI's tests for them sleep, or refuse to cross-build.
set -- "$[]@" --with-tls=__thread --with-walltimer=clock_realtime \
    --with-virtualtimer=clock_thread_cputime_id
AS_IF([test "$cross_compiling" = yes], [
    AS_CASE([$host_cpu],
        [powerpc64*], [papi_arch=ppc64 papi_cpu=POWER8],
        [aarch64 | arm*], [papi_arch=$host_cpu papi_cpu=arm],
        [x86_64 | i?86], [papi_arch=$host_cpu papi_cpu=x86],
        [papi_arch=$host_cpu papi_cpu=$host_cpu])
    set -- "$[]@" --host="$host_alias" --with-arch="$papi_arch" --with-CPU="$papi_cpu" --with-ffsll
    # From 7.2, PAPI looks for these in its own tree with a test that refuses to cross-build.
    for name in $papi_components sysdetect; do
        name=$(basename "$name")
        header=components/$name/papi_${name}_presets.h
        AS_IF([test -f "papi/src/$header"], [found=yes], [found=no])
        set -- "$[]@" "ac_cv_file_$(echo "$header" | tr /. __)=$found"
    done])

# PAPI is not C23, and the tests of its configure have faults that GCC 14 and Clang 16 made errors.
# A test that fails so goes unnoticed: PAPI then takes the process's ID for a thread's, for one.
# Some of the tests ignore CFLAGS.
PAPI_CC="$CC -std=gnu17"
for name in implicit-int implicit-function-declaration int-conversion incompatible-pointer-types; do
    PAPI_CC="$PAPI_CC -Wno-error=$name"
done
AC_SUBST([PAPI_CC])

AC_MSG_NOTICE([configuring PAPI $PAPI_RELEASE with: $papi_components])
(cd papi/src && unset CONFIG_SITE MAKEFLAGS &&
    ./configure "$[]@" CC="$PAPI_CC" ${FC:+"F77=$FC"} CFLAGS="$CPPFLAGS $CFLAGS" \
        LDFLAGS="$LDFLAGS -pthread") >papi/configure.log 2>&1 ||
    { tail papi/configure.log >&2; AC_MSG_ERROR([PAPI's configure failed; see papi/configure.log]); }

MAKEFLAGS= ${MAKE:-make} -s -C papi/src papi_events_table.h >>papi/configure.log ||
    AC_MSG_ERROR([cannot make PAPI's table of presets])
# Prints an expression of PAPI's Makefile.
papi_make_expand() {
    echo "pmumap-expand: ; \$(info $[]1)@:" |
        MAKEFLAGS= ${MAKE:-make} -s --no-print-directory -C papi/src -f Makefile -f - pmumap-expand
}
PAPI_CPPFLAGS=$(papi_make_expand '$(filter -D%,$(LIBCFLAGS))')
AC_SUBST([PAPI_CPPFLAGS])
])

# PMUMAP_PAPI_INTERNALS
# Checks the configured copy for what the component needs of it, whatever its release.
AC_DEFUN([PMUMAP_PAPI_INTERNALS], [
papi_wrappers_used() {
    papi_sources=$(papi_make_expand '$(SOURCES) $(OSFILESSRC)')
    for wrapper in "$srcdir"/components/pmumap/entry/framework_*.c; do
        echo "$papi_sources" | grep -qF "/${wrapper##*/}" || { echo "$wrapper is not used"; return 1; }
    done
}

# Were one renamed, PAPI's file would still compile, and go round our repair of it.
papi_helpers_called() {
    for wrapper in "$srcdir"/components/pmumap/entry/framework_*.c; do
        wrapped=$(sed -n 's/^.include "\(.*\.c\)".*/\1/p' "$wrapper")
        for name in $(sed -n 's/^.define \(_[[a-z_A-Z]]*\) .*/\1/p' "$wrapper"); do
            grep -qw "$name" "papi/src/$wrapped" || { echo "$wrapped does not use $name"; return 1; }
        done
    done
}

papi_component_compiles() {
    eval "set -- $PAPI_CPPFLAGS"
    $CC -fsyntax-only -Werror=implicit-function-declaration -Werror=incompatible-pointer-types \
        -D_GNU_SOURCE -I"$srcdir" -isystem papi/src "$[]@" $LIBPFM_CPPFLAGS \
        $CPPFLAGS $CFLAGS "$srcdir"/components/pmumap/*/*.c
}

PMUMAP_PAPI_NEEDS([a Makefile that compiles the files that pmumap wraps], [papi_wrappers_used])
PMUMAP_PAPI_NEEDS([the helpers that pmumap replaces], [papi_helpers_called])
PMUMAP_PAPI_NEEDS([the internal interfaces that pmumap uses], [papi_component_compiles])
])
