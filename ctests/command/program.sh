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

# report streams what it reads and what it prints: 5,000 regions are 3 MB of text, and far more as objects.
awk 'BEGIN { printf "{\"format\": \"pmumap-stat\", \"version\": 2, \"command\": [], \"rank\": 0, \"seconds\": 1, \"passes\": 1, \"counts\": ["
    for (i = 0; i < 40000; i++)
        printf "%s{\"event\": \"e%d\", \"count\": %d, \"region\": \"r%d\", \"calls\": 1}\n", (i ? "," : ""), i % 8, i, i / 8
    print "]}" }' >regions.json
run 0 env -u PMUMAP_CPU prlimit --data=16000000 "$program" report --html page --csv regions.json
lines 50001
run 0 env -u PMUMAP_CPU prlimit --data=16000000 "$program" report regions.json
has out '^r4999 .* 39999$'
