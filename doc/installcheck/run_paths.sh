#!/bin/sh
# No installed program or library looks for libraries outside the prefix.
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

# A site's own LDFLAGS may ask for run paths, and the prefix may hold other packages.
top=$(realpath "${prefix:?}")
for file in "$bindir"/papi_* "$bindir"/pmumap "$libdir"/libpapi.so "$libdir"/libsde.so "$libdir"/pmumap/*; do
    # shellcheck disable=SC2016 # the loader's variable
    readelf -d "$file" 2>/dev/null | sed -n 's/.*(R\(UN\)\{0,1\}PATH).*\[\(.*\)\]/\2/p' | tr : '\n' |
        sed 's|^\$ORIGIN|'"${file%/*}|" >paths
    while read -r path; do
        case $(realpath -m "${path:-.}")/ in
        "${top%/}"/*) ;;
        *) echo "${LDFLAGS-}" | grep -qF -e "${path:-empty}" || fail "$file has the run path $path" ;;
        esac
    done <paths
done
readelf -d "$libdir/libpapi.so" | grep -q SONAME || fail "readelf cannot read $libdir/libpapi.so"
