#!/bin/sh
# With the module loaded, a program builds and runs with no other set-up.
# shellcheck disable=SC2016 # awk's fields
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

path_before=$PATH
module_load

cmp -s "$(command -v papi_avail)" "$bindir/papi_avail" || fail "PATH is $PATH"
is_same_file "$($PKG_CONFIG --variable=libdir papi)" "$libdir" || fail "pkg-config finds another PAPI"
[ -f "${MANPATH%%:*}/man7/pmumap.7" ] || fail "MANPATH is $MANPATH"
[ "${MANPATH%:}" != "$MANPATH" ] || fail "MANPATH hides the system's pages: $MANPATH"
$CC -O2 -o benchmark "$examplesdir/benchmark.c" -lpapi
library_expect benchmark
run ./benchmark
benchmark_expect

# The manual's command, for the module pmumap and for PAPI's include files.
for example in ${FC:+metrics benchmark}; do
    # shellcheck disable=SC2046 # pkg-config gives a list of words
    $FC -o fortran "$examplesdir/${example}_fortran.f90" -lpmumap_fortran $($PKG_CONFIG --cflags --libs papi)
    run ./fortran
    expect gives '$NF == 1000'
done

module_unload
[ "$PATH" = "$path_before" ] || fail "unloading leaves PATH as $PATH"
