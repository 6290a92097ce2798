#!/bin/sh
# Three ranks on this machine do one, two and three shares of work.
# shellcheck disable=SC2016 # awk's fields
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

mpi_prepare
$PKG_CONFIG hwloc || skip "hwloc's headers are missing"
example_build mpi
run mpirun -host localhost:3 -n 3 ./mpi </dev/null
for rank in 0 1 2; do
    expect "rank $rank is bound" '$NF <= $2'
done
expect PAGE-FAULTS 'near($2, pages, 8) && near($3, 2 * pages, 8) && near($4, 3 * pages, 8)'
expect TASK-CLOCK '0 < $2 && $2 <= $3 && $3 <= $4'
