#!/bin/sh
# PAPI's own tools and its high-level API, and what the library shows to a linker.
set -eu
: "${top_builddir:?}"
stage=$top_builddir/papi/stage
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "FAILED: $*"
    exit 1
}

# expect TEXT COMMAND...
expect() {
    text=$1
    shift
    "$@" >"$scratch/output" 2>&1 || true
    grep -qF -- "$text" "$scratch/output" || fail "$* did not print '$text'"
}

expect :MMTP env PMUMAP_CPU=p4 "$stage/bin/papi_native_avail"
expect IA64_INST_RETIRED env PMUMAP_CPU=itanium "$stage/bin/papi_native_avail"
expect PM_RUN_CYC env PMUMAP_CPU=power8 "$stage/bin/papi_avail" -e PAPI_TOT_CYC
expect 'Number Hardware Counters : 6' env PMUMAP_CPU=power8 "$stage/bin/papi_avail"
expect 'p4, itanium, power8' env PMUMAP_CPU=k8 "$stage/bin/papi_avail"

nm -g --defined-only "$top_builddir/libpmumap.a" | awk 'NF == 3 && $3 !~ /^(PAPI|pmumap)_/ { print $3 }' |
    sort -u >"$scratch/ours"
nm -D --defined-only "$stage/lib/libpapi.so" | awk '{ print $3 }' | sort -u >"$scratch/shared"
nm -g --defined-only "$stage/lib/libpapi.a" | awk 'NF == 3 { print $3 }' | sort -u >"$scratch/static"
[ -z "$(comm -12 "$scratch/ours" "$scratch/shared")" ] || fail "libpapi.so exports symbols of ours"
[ "$(comm -12 "$scratch/ours" "$scratch/static" | xargs)" = "_perf_event_uncore_vector _perf_event_vector" ] ||
    fail "libpapi.a exports symbols of ours"

# dlopen must work where other libraries have taken the room for static TLS.
! readelf -d "$stage/lib/libpapi.so" | grep STATIC_TLS || fail "libpapi.so needs static TLS"

if ! "$top_builddir/ctests/support/host_counts"; then
    expect Disabled "$stage/bin/papi_component_avail"
    echo "SKIPPED: perf_event_open is not permitted here"
    exit 77
fi
expect perf::TASK-CLOCK "$stage/bin/papi_native_avail"
"$stage/bin/papi_event_chooser" NATIVE perf::TASK-CLOCK >"$scratch/output" 2>"$scratch/errors" || true
grep -q perf::PAGE-FAULTS "$scratch/output" || fail "papi_event_chooser offers no event"
[ ! -s "$scratch/errors" ] || fail "papi_event_chooser prints: $(head -n 1 "$scratch/errors")"
expect 'cannot open' env PAPI_USER_EVENTS_FILE="$scratch/missing" "$stage/bin/papi_avail"

# A preloaded wrapper sees the calls of C, and those that PAPI's Fortran interface makes.
for program in "counting each_fresh_page_is_one_fault" fortran; do
    [ -x "$top_builddir/ctests/api/${program% *}" ] || continue
    # shellcheck disable=SC2086 # a program and its case
    expect wrapped env LD_PRELOAD="$top_builddir/ctests/api/wrapper.so" "$top_builddir"/ctests/api/$program
done

# The distribution's binary, if it was built for the same release.
system_tool=/usr/bin/papi_component_avail
if objdump -p "$system_tool" 2>/dev/null | grep -q "NEEDED *libpapi.so.${PAPI_RELEASE:?}$"; then
    expect pmumap env LD_LIBRARY_PATH="$stage/lib" "$system_tool"
    expect PM_RUN_CYC env LD_LIBRARY_PATH="$stage/lib" PMUMAP_CPU=power8 /usr/bin/papi_native_avail
else
    echo "SKIPPED: the system has no papi-tools of this release"
fi
