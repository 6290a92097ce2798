#!/bin/sh
# Each map-NAME.h compiles on its own, and PAPI knows the name of each of its values.
# shellcheck disable=SC2046 # pkg-config gives a list of words
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

for header in "$includedir"/pmumap/map-*.h; do
    name=${header##*/map-}
    name=${name%.h}
    upper=$(echo "$name" | tr '[:lower:]' '[:upper:]')
    echo "#include <pmumap/map-$name.h>" | tee -a all.c >alone.c
    set -- -Wall -Wextra -Werror -fsyntax-only $($PKG_CONFIG --cflags papi)
    $CC -std=c99 "$@" alone.c
    ! has c++ || c++ "$@" -x c++ alone.c

    $CC -o names -include "pmumap/map-$name.h" -DEVENT_NAME="pmumap_${name}_event_name" \
        -DGUARD="PNE_${upper}_NATNAME_GUARD" "${0%/*}/names.c" $($PKG_CONFIG --cflags --libs papi)
    run ./names
    run env PMUMAP_CPU="$name" ./names
done
$CC "$@" all.c
