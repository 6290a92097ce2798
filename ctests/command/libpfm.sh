#!/bin/sh
# The command has the names of the newer libpfm4, whether that is the system's or PAPI's.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

uname -m | grep -Eq '^(x86_64|i.86)$' || skip "this libpfm4 has no x86 tables"
processor=zen2
for newer in ZEN3 ZEN4 ZEN5; do
    ! grep -qs "_$newer," "$top_builddir/papi/src/libpfm4/include/perfmon/pfmlib.h" ||
        processor=$(echo $newer | tr ZEN zen)
done

# No map holds this event. The copy with the sanitizers and the real one find libpfm4 differently.
for command in pmumap "$top_builddir/utils/pmumap"; do
    run 0 "$command" explain --cpu "$processor" RETIRED_NEAR_RETURNS
    has out 'Config +0xc8$'
done
