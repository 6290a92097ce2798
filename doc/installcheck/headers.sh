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
    names_check $(sed -n 's/^MODEL("\([^"]*\)".*/\1/p' "$top_srcdir/native_maps/$name/models.def")
    # A whole map's names carry its prefix, so they are known on any host.
    case $name in
    itanium | p4 | power8) names_check '' ;;
    esac
done
headers_compile "$@"
