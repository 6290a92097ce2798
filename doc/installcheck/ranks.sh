#!/bin/sh
# pmumap stat inside mpirun and around it, and the report over three ranks on this machine.
# shellcheck disable=SC2016 # awk's fields
# shellcheck source=doc/installcheck/common.sh
. "${0%/*}/common.sh"

mpi_prepare
pmumap=$bindir/pmumap
[ -x "$pmumap" ] || skip "the command is not installed"
# shellcheck disable=SC2046 # a list of words
mpicc -o ranks "${0%/*}/ranks.c" $($PKG_CONFIG --cflags --libs papi)
set -- mpirun -host localhost:3 -n 3
exec </dev/null

# refused PATTERN COMMAND...: it fails, and says so on standard error.
refused() {
    pattern=$1
    shift
    ! timeout 120 "$@" >output 2>said || fail "$* succeeded"
    grep -q "$pattern" said || fail "$(cat said)"
}

# report_expect EVENT FILE...
report_expect() {
    event=$1
    shift
    run "$pmumap" report "$@"
    expect '^Region touch' '$3 == 3'
    expect "^$event " 'near($2, 6000, 24) && near($3, 1000, 8) && near($5, 3000, 8) && / rank 2 /'
}

run "$@" "$pmumap" stat --regions --json -o 'rank%r.json' ./ranks
report_expect perf::PAGE-FAULTS rank0.json rank1.json rank2.json

seq 390 | sed 's/^/PAGE-FAULTS:period=/' >two-passes
run "$pmumap" stat --regions --file two-passes --json -o all.json "$@" ./ranks
report_expect perf::PAGE-FAULTS:period=390 all.json

# A file of an earlier launch is no part of the job, however soon the next one follows.
mv rank1.json stale.json
run "$@" "$pmumap" stat --regions --json -o 'rank%r.json' ./ranks
refused 'stale.json: it is of another run' "$pmumap" report rank0.json stale.json rank2.json

# The last rank loses the variable, as one on another host may.
refused 'counts of rank 2 are missing' "$pmumap" stat --regions -e PAGE-FAULTS "$@" sh -c \
    '[ "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" != 2 ] || unset PMUMAP_REGIONS; exec ./ranks'

# One name for all is refused, whether the ranks overlap or come one after another.
for delay in 0 '${PMI_RANK:-$OMPI_COMM_WORLD_RANK}'; do
    rm -f one.json
    refused 'one.json: another' "$@" sh -c "sleep $delay; exec \"\$0\" stat --json -o one.json true" "$pmumap"
    [ ! -e one.json ] || refused 'counts of ranks.* are missing' "$pmumap" report one.json
done
