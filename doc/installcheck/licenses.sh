#!/bin/sh
# The licences of all that the installation holds come with it.
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

for name in pmumap PAPI libpfm4; do
    grep -qi copyright "${docdir:?}/licenses/$name.txt" || fail "the licence of $name is missing"
done
