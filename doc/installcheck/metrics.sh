#!/bin/sh
# The examples print a breakdown that adds up to 100, or else say why not and print the os group.
# shellcheck disable=SC2016,SC2046 # awk's fields; pkg-config gives a list of words
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

metrics_expect() {
    run "$1" 2>errors
    expect gives '$NF == 1000'
    # A PMU may be one that has no map.
    if ! host_counts_cycles || grep -q 'topdown: .' errors; then
        grep -q 'topdown: .' errors || fail "no reason is given: $(cat output errors)"
        expect '^cpu_time  ' '$2 > 0 && $3 == "s"'
        expect '^page_fault_rate  ' '$2 > 0'
    else
        awk '/^[a-z]/ && $3 == "%" { sum += $2 } END { exit sum < 95 || sum > 105 }' output ||
            fail "the breakdown does not add up: $(cat output errors)"
    fi
}

headers_compile pmumap.h

example_build metrics
metrics_expect ./metrics

[ -n "${FC-}" ] || skip "C passes, but there is no Fortran compiler"
example_build metrics_fortran
metrics_expect ./metrics_fortran
expect ' = [0-9]' '$3 >= 0 && NF >= 4'

# Another compiler takes the module's source.
$FC -I"$includedir" -o from_source "$includedir/pmumap/pmumap.f90" \
    "$examplesdir/metrics_fortran.f90" $($PKG_CONFIG --libs papi)
metrics_expect ./from_source
