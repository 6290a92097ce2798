#!/bin/sh
# The program as it is installed: what it links with, and its memory.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

program=$top_builddir/utils/pmumap
run 0 readelf --dynamic "$program"
lacks out "libpapi|$top_builddir"

# Sets of 2 to 9 events, most of which conflict.
sets_make() {
    "$program" list --names | awk '{ names[NR] = $0 } END {
        for (set = 0; set < 100000; set++)
            for (left = 2 + set % 8; left > 0; left--)
                printf "%s%s", names[1 + int(rand() * NR)], (left > 1 ? " " : "\n") }'
}

# Memory stays constant: 8 MB of data is enough for any number of sets.
for cpu in p4 itanium power8; do
    export PMUMAP_CPU=$cpu
    sets_make >sets
    run 1 prlimit --data=8000000 "$program" check --each sets
    lines 100000
done

seq 100000 | sed 's/^/PM_CYC:period=/' >sets
run 0 prlimit --data=8000000 "$program" check --each sets
lines 100000
