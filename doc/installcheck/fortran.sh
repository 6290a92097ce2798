#!/bin/sh
# The Fortran benchmark counts what the C one does.
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

[ -n "${FC-}" ] || skip "there is no Fortran compiler"
example_build benchmark_fortran
run ./benchmark_fortran
benchmark_expect
