#!/bin/sh
# pmumap validate judges metrics by their values. made_up_counts.c supplies a perfect PMU's counts.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"
skip_unless_counting
uname -m | grep -Eq '^(x86_64|i.86|aarch64|ppc64.*)$' || skip 'no kernels are written for this architecture'

HWLOC_SYNTHETIC="l3:1(size=1MiB) l2:1(size=64KiB) l1d:1(size=8KiB) pu:$(nproc --all)"
export HWLOC_SYNTHETIC HWLOC_THISSYSTEM=1 PMUMAP_METRICS=metrics.csv

# validate STATUS LINE NAME...: with right formulas, of which LINE may replace one.
validate() {
    cat >metrics.csv <<END
LET,singles,perf::MAJOR-FAULTS:period=1
LET,doubles,perf::MAJOR-FAULTS:period=2
LET,from_l2,perf::MAJOR-FAULTS:period=3
LET,from_l3,perf::MAJOR-FAULTS:period=4
LET,from_memory,perf::MAJOR-FAULTS:period=5
LET,flushed_slots,40 * perf::MAJOR-FAULTS:period=6
LET,used_slots,perf::MAJOR-FAULTS:period=7
LET,waiting_slots,1000 * from_memory
LET,every_slot,used_slots + flushed_slots + waiting_slots
METRIC,flop_rate,(singles + doubles) / 1e9 / seconds
METRIC,sp_flop_rate,singles / 1e9 / seconds
METRIC,dp_flop_rate,doubles / 1e9 / seconds
METRIC,l2_bandwidth,64 * (from_l2 + from_l3 + from_memory) / 1e9 / seconds
METRIC,l3_bandwidth,64 * (from_l3 + from_memory) / 1e9 / seconds
METRIC,miss_bandwidth,64 * from_memory / 1e9 / seconds
METRIC,intensity,flop_rate / miss_bandwidth
METRIC,retiring,100 * used_slots / every_slot
METRIC,bad_speculation,75 * flushed_slots / every_slot
METRIC,frontend_bound,25 * flushed_slots / every_slot
METRIC,backend_bound,100 * waiting_slots / every_slot
$2
END
    wanted=$1
    shift 2
    run "$wanted" pmumap_made_up validate --csv "$@"
}

rates='flop_rate sp_flop_rate dp_flop_rate l2_bandwidth l3_bandwidth miss_bandwidth intensity'
validate 0 '' "$rates"
equal "$(cell verdict .)" 'right right right right right right right'
has out '^intensity,right,[^,]*,stream-memory,0.125,0.125,'
equal "$(cell measured ^miss_bandwidth)" "$(cell expected ^miss_bandwidth)"

# wrong NAME FORMULA KERNEL_AND_REASON
wrong() {
    validate 1 "METRIC,$1,$2" "$1"
    has out "^$1,wrong,[^,]*,$3"
}

wrong miss_bandwidth '128 * from_memory / 1e9 / seconds' 'stream-memory,.*too high'
wrong miss_bandwidth '32 * from_memory / 1e9 / seconds' 'stream-memory,.*too low'
wrong miss_bandwidth '64 * (from_l2 + from_memory) / 1e9 / seconds' 'stream-l2,0,.*too high'
wrong l2_bandwidth '64 * from_l3 / 1e9 / seconds' 'stream-l2,.*too low'
wrong l3_bandwidth '64 * (from_l2 + from_l3) / 1e9 / seconds' 'stream-l2,0,.*too high'
wrong flop_rate 'doubles / 1e9 / seconds' 'add-single-scalar,.*too low'
wrong dp_flop_rate '(singles + doubles) / 1e9 / seconds' 'add-single-scalar,0,.*too high'
wrong sp_flop_rate 'singles / 1e6 / seconds' '.*too high'
wrong intensity 'doubles / from_memory' 'stream-memory,0.125,8,.*too high'
wrong intensity 'from_l2 / from_l3' '.*undefined'

# Other programs may take the L3, so a wrong value there is no proof.
validate 0 'METRIC,miss_bandwidth,64 * (from_l3 + from_memory) / 1e9 / seconds' miss_bandwidth
has out '^miss_bandwidth,noisy,[^,]*,stream-l3,.*other programs'

# A real processor would add parts of its own to topdown, and its presets to the default.
if host_lacks_pmu; then
    validate 0 ''
    for name in $rates retiring bad_speculation frontend_bound backend_bound; do
        has out "^$name,right,"
    done
    wrong backend_bound '0 * waiting_slots' 'chase-memory,'
    wrong backend_bound '100 * (waiting_slots + 9 * used_slots) / (every_slot + 9 * used_slots)' '.*backend_bound leads'
    wrong bad_speculation '0 * flushed_slots' 'coin,.*too low'
fi
