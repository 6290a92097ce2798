#!/bin/sh
# A fully static program links with what pkg-config gives, and counts.
# shellcheck disable=SC2046 # pkg-config gives a list of words
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

echo 'int main(void) { return 0; }' | $CC -static -x c - 2>/dev/null || skip "there is no static C library"
$CC -O2 -static -o benchmark "$examplesdir/benchmark.c" $($PKG_CONFIG --static --cflags --libs papi) \
    2>link.log || fail "$(cat link.log)"
run ./benchmark
benchmark_expect
