#!/bin/sh
# pmumap plan: its lines cover the list, and each passes check.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

available() {
    pmumap list --csv "$@" | sed -n 's/,.*,yes,$//p'
}

# expect_plan LIST: leaves the plan in the file plan.
expect_plan() {
    run 0 pmumap plan --file "$1"
    mv out plan
    equal "$(tr , '\n' <plan | sort)" "$(sort "$1")"
    pmumap check --each plan >out || fail "a run does not fit"
}

for whole in itanium:58 power8:240 p4:; do
    export PMUMAP_CPU="${whole%:*}"
    available >events
    expect_plan events
    [ -z "${whole#*:}" ] || { lines "${whole#*:}" && lacks err .; }
    available --presets >presets
    expect_plan presets
done

export PMUMAP_CPU=itanium
run 0 pmumap plan papi_fp_ops,FP_OPS_RETIRED_HI FP_OPS_RETIRED_LO cpu_cycles CPU_CYCLES L2_MISSES
equal "$(cat out)" PAPI_FP_OPS,FP_OPS_RETIRED_HI,FP_OPS_RETIRED_LO,CPU_CYCLES,L2_MISSES

# These five all clash in one register.
run 0 pmumap plan --json DATA_EAR_CACHE_LAT4 DATA_EAR_CACHE_LAT8 DATA_EAR_CACHE_LAT16 \
    DATA_EAR_CACHE_LAT32 DATA_EAR_CACHE_LAT64
equal "$(json runs 4) $(json optimal) $(json lower_bound)" '["DATA_EAR_CACHE_LAT64"] true 5'
run 0 pmumap plan --csv DATA_EAR_CACHE_LAT4 DATA_EAR_CACHE_LAT8
equal "$(xargs <out)" 'run,event 1,DATA_EAR_CACHE_LAT4 2,DATA_EAR_CACHE_LAT8'

# The message comes exactly when the plan is not proven.
for PMUMAP_CPU in itanium power8 p4; do
    available --presets >presets
    run 0 pmumap plan --json --file presets
    if [ "$(json optimal)" = true ]; then lacks err .; else has err 'not proven optimal'; fi
    head -n 20 presets >twenty
    run 0 pmumap plan --json --file twenty
    equal "$(json optimal)" true
done

printf 'PM_CYC\nPM_TM_ST_CONF\n' >events
run 1 pmumap plan --cpu power8 --file events
equal "$(cat out)" PM_CYC
has err '^pmumap: events:2: left out PM_TM_ST_CONF: '
run 2 pmumap plan --cpu power8 PM_CYC PM_CYK
lines 0
