#!/bin/sh
# Each thread counts its own faults and no others, and a region around a loop has its whole team's.
# shellcheck disable=SC2016 # awk's fields
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

echo '#include <omp.h>' | $CC -fopenmp -E - >/dev/null 2>&1 || skip "$CC has no OpenMP"
example_build openmp
run env -u OMP_THREAD_LIMIT OMP_DYNAMIC=false ./openmp
for thread in 0 1 2 3; do
    expect "thread $thread .*PAGE-FAULTS" 'near($4, ($2 + 1) * pages, 8)'
    expect "thread $thread .*TASK-CLOCK" '$4 > 0'
done

[ -x "$bindir/pmumap" ] || exit 0
$MAKE -s -f "$examplesdir/Makefile" CC="$CC" PKG_CONFIG="$PKG_CONFIG" CFLAGS='-O2 -DREUSE -fopenmp' smooth
run env -u OMP_THREAD_LIMIT OMP_DYNAMIC=false OMP_NUM_THREADS=4 \
    "$bindir/pmumap" stat --regions --csv -e TASK-CLOCK -- ./smooth
[ "$(grep -c '^perf::TASK-CLOCK,[1-9].*,smooth,' output)" = 4 ] || fail "a thread has no row: $(cat output)"
