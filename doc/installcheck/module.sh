#!/bin/sh
# With the module loaded, a program builds and runs with no other set-up.
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

has modulecmd || skip "there is no modulecmd; install Environment Modules"
unset PKG_CONFIG_PATH MANPATH LOADEDMODULES _LMFILES_
export MODULEPATH="$modulefilesdir"
path_before=$PATH
eval "$(modulecmd sh load pmumap)"

cmp -s "$(command -v papi_avail)" "$bindir/papi_avail" || fail "PATH is $PATH"
[ "$($PKG_CONFIG --variable=libdir papi)" = "$libdir" ] || fail "pkg-config finds another PAPI"
[ -f "${MANPATH%%:*}/man7/pmumap.7" ] || fail "MANPATH is $MANPATH"
[ "${MANPATH%:}" != "$MANPATH" ] || fail "MANPATH hides the system's pages: $MANPATH"
$CC -O2 -o benchmark "$examplesdir/benchmark.c" -lpapi
library_expect benchmark
run ./benchmark
benchmark_expect

eval "$(modulecmd sh unload pmumap)"
[ "$PATH" = "$path_before" ] || fail "unloading leaves PATH as $PATH"
