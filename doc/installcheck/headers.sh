#!/bin/sh
# Each map-NAME.h compiles on its own, and PAPI knows the name of each of its values.
# shellcheck disable=SC2046 # pkg-config gives a list of words
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

# names_check PROCESSOR...: each name is known on at least one of them.
names_check() {
    for processor; do
        PMUMAP_CPU=$processor ./names
    done >verdicts
    run awk '{ known[$2] += $1 == "known" }
        END { for (name in known) if (!known[name]) { print name; failed = 1 }; exit failed || !NR }' verdicts
}

for header in "$includedir"/pmumap/map-*.h; do
    name=${header##*/map-}
    name=${name%.h}
    upper=$(echo "$name" | tr '[:lower:]' '[:upper:]')
    headers_compile "map-$name.h"
    set -- "$@" "map-$name.h"

    $CC -o names -include "pmumap/map-$name.h" -DEVENT_NAME="pmumap_${name}_event_name" \
        -DGUARD="PNE_${upper}_NATNAME_GUARD" "${0%/*}/names.c" $($PKG_CONFIG --cflags --libs papi)
    # A whole map's names carry its prefix. Each of a family's is on some of its processors.
    case $name in
    amd) names_check zen2 zen3 zen4 zen5 ;;
    arm) names_check neoverse-n1 neoverse-v1 neoverse-n2 neoverse-v2 a64fx ;;
    intel) names_check skx icx spr gnr adl ;;
    power9) names_check power9 power10 ;;
    *)
        names_check ''
        names_check "$name"
        ;;
    esac
done
headers_compile "$@"
