#!/bin/sh
# pmumap plan: its lines cover the list, and each passes check.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

available() {
    pmumap list --csv "$@" | sed -n 's/,.*,yes,$//p'
}

# expect_plan LIST: each event of the list is in one run, and each run fits.
expect_plan() {
    run 0 pmumap plan --file "$1"
    equal "$(tr , '\n' <out | sort)" "$(sort "$1")"
    pmumap check --each out >verdicts || fail "a run does not fit"
}

# The processor, and the fewest runs for all of its events.
for whole in itanium:58 power8:239 p4:; do
    export PMUMAP_CPU="${whole%:*}"
    available >events
    # It counts tagged uops, and no event tags them without a mask.
    [ "$PMUMAP_CPU" != p4 ] || echo X87_FP_UOP:TAG0 >>events
    expect_plan events
    [ -z "${whole#*:}" ] || { lines "${whole#*:}" && lacks err .; }
    available --presets >presets
    expect_plan presets
done

export PMUMAP_CPU=itanium
run 0 pmumap plan papi_fp_ops,FP_OPS_RETIRED_HI FP_OPS_RETIRED_LO cpu_cycles CPU_CYCLES L2_MISSES
equal "$(cat out)" PAPI_FP_OPS,FP_OPS_RETIRED_HI,FP_OPS_RETIRED_LO,CPU_CYCLES,L2_MISSES

# These five all conflict in one register.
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

# --every, groups and patterns.
export PMUMAP_CPU=power8
run 0 pmumap plan --every PM_RUN_CYC --every pm_run_inst_cmpl 'pm_cmplu_stall*'
equal "$(grep -cv '^PM_RUN_CYC,PM_RUN_INST_CMPL,PM_CMPLU_STALL' out)" 0
equal "$(tr , '\n' <out | grep -v _RUN_ | sort)" "$(available | grep ^PM_CMPLU_STALL | sort)"
mv out plan
run 0 pmumap check --each plan
run 0 pmumap plan 'power8::PM_ITLB_MIS?:u' 'PAPI_TLB_?M'
equal "$(tr , '\n' <out | sort | xargs)" 'PAPI_TLB_DM PAPI_TLB_IM PM_ITLB_MISS:u'
run 2 pmumap plan PM_CYC 'PM_ZEBRA*'
has err 'PM_ZEBRA. matches no event'
run 2 pmumap plan --every PM_CYC

run 0 pmumap plan --json '{PM_LD_CMPL,PM_ST_CMPL},{PM_FLOP,PM_ST_CMPL}'
equal "$(json runs 0 | tr -d ' ') $(json runs 1 | tr -d ' ')" \
    '["PM_LD_CMPL","PM_ST_CMPL"] ["PM_ST_CMPL","PM_FLOP"]'
run 1 pmumap plan '{PM_CYC}' '{PM_LD_CMPL,PM_FLOP}'
lines 0
has err 'group 2 cannot be counted in one run: PM_LD_CMPL and PM_FLOP compete for PMC1$'
run 1 pmumap plan --every PM_LD_CMPL PM_CYC PM_FLOP
has err 'beside those of every run: PM_LD_CMPL and PM_FLOP compete for PMC1$'
run 1 pmumap plan --every PM_LD_CMPL,PM_FLOP PM_CYC
has err 'the events of every run cannot be counted together'
run 1 pmumap plan '{PM_CYC,PM_TM_ST_CONF}'
lines 0
has err 'a group needs PM_TM_ST_CONF: Linux refuses'

# Rules of meaning.
run 0 pmumap plan PM_DATA_FROM_L2 PM_DATA_ALL_FROM_L3
lines 2
export PMUMAP_CPU=p4
run 0 pmumap plan UOP_TYPE:TAGLOADS BRANCH_RETIRED FRONT_END_EVENT UOP_TYPE:TAGSTORES
equal "$(xargs <out)" \
    'UOP_TYPE:TAGLOADS,FRONT_END_EVENT BRANCH_RETIRED FRONT_END_EVENT,UOP_TYPE:TAGSTORES'
run 0 pmumap plan 'branch_retired:MMT*:u'
equal "$(xargs <out)" 'BRANCH_RETIRED:MMTP:u BRANCH_RETIRED:MMTM:u'
run 1 pmumap plan FRONT_END_EVENT INSTR_RETIRED
equal "$(cat out)" INSTR_RETIRED
has err 'left out FRONT_END_EVENT: it counts only the uops that UOP_TYPE marks'
run 1 pmumap check REPLAY_EVENT:NBOGUS
has out 'without a metric'
