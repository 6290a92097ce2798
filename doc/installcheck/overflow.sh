#!/bin/sh
# There is about one sample in each period, and most fall in the phase that does most work.
# shellcheck disable=SC2016 # awk's fields
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

example_build overflow
run ./overflow
periods=$(awk '/periods/ { print $2 }' output)
short=$(awk '/short-phase/ { print $2 }' output)
expect short-phase '$2 > 0'
expect long-phase "\$2 > $short && near(\$2 + $short, $periods, $periods / 2)"
