#!/bin/sh
# The C benchmark loads the installed library, and counts one fault for each page.
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

example_build benchmark
library_expect benchmark
run ./benchmark
benchmark_expect
