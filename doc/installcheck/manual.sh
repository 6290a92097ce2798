#!/bin/sh
# The man pages format without a warning.
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

has groff || skip "there is no groff"
[ -f "$mandir/man7/pmumap.7" ] || fail "pmumap(7) is not installed"
for page in "$mandir"/man?/pmumap.?; do
    warnings=$(groff -t -man -Tutf8 -ww -z "$page" 2>&1)
    [ -z "$warnings" ] || fail "$warnings"
done
