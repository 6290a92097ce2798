#!/bin/sh
# Each function of pmumap.h has a symbol version and a man page, and no symbol of PAPI's has a
# version. The header and papi.pc give the release.
# shellcheck disable=SC2046 # pkg-config gives a list of words
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

grep -o 'pmumap_[a-z_]*(' "$includedir/pmumap/pmumap.h" | tr -d '(' | sort -u >declared
readelf -W --dyn-syms "$libdir/libpapi.so" | awk '$7 != "UND" && $7 != "ABS" && /@/ { print $NF }' |
    sed 's/@@PMUMAP_[0-9.]*$//' | sort -u >versioned
diff declared versioned || fail "the functions of pmumap.h (<) and the versioned symbols (>) differ"
while read -r name; do
    grep -q "^\.BI.*$name(" "$mandir/man3/$name.3" || fail "$name has no man page"
done <declared

cat >version.c <<'END'
#include <pmumap/pmumap.h>
int main(void)
{
    printf("%s %d.%d\n", PMUMAP_VERSION, PMUMAP_VERSION_MAJOR, PMUMAP_VERSION_MINOR);
}
END
$CC -o version version.c $($PKG_CONFIG --cflags papi)
[ "$(./version)" = "${VERSION:?} $VERSION" ] || fail "pmumap.h gives $(./version), not $VERSION"
[ "$($PKG_CONFIG --variable=pmumap_version papi)" = "$VERSION" ] || fail "papi.pc does not give $VERSION"
