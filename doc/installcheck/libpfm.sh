#!/bin/sh
# The tools, the command and both forms of the library load the installation's own libpfm4.
# shellcheck disable=SC2046 # pkg-config gives a list of words
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

own=$libdir/pmumap/libpfm.so.4
[ -f "$own" ] || skip "this installation has no libpfm4 of its own"

own_expect() {
    loaded=$(LD_DEBUG=libs "$@" 2>&1 | sed -n 's/.*calling init: \(.*libpfm.*\)/\1/p')
    is_same_file "$loaded" "$own" || fail "$1 loads ${loaded:-no libpfm4}"
}

cat >name.c <<'END'
#include <papi.h>
int main(void)
{
    int code;
    PAPI_library_init(PAPI_VER_CURRENT);
    return PAPI_event_name_to_code("IN_NO_MAP", &code);
}
END
$CC -o shared name.c $($PKG_CONFIG --cflags --libs papi)
$CC -o static name.c $($PKG_CONFIG --static --cflags --libs papi | sed 's/-lpapi/-l:libpapi.a/')
own_expect ./shared
own_expect ./static
own_expect "$bindir/papi_command_line" IN_NO_MAP
[ ! -f "$bindir/pmumap" ] || own_expect "$bindir/pmumap" explain IN_NO_MAP
