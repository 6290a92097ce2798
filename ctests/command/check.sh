#!/bin/sh
# pmumap check: placements, clashes, and --each.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

export PMUMAP_CPU=power8
tab=$(printf '\t')

run 0 pmumap check PM_RUN_CYC PM_RUN_INST_CMPL PAPI_L1_DCM page-faults
has out '^ok$' '^PM_ST_MISS_L1 +PMC3 +0x300f0 +PAPI_L1_DCM$' '^PM_LD_MISS_L1 +PMC4 +0x400f0' \
    '^perf::PAGE-FAULTS +none needed'

# Only the two that clash are named.
run 1 pmumap check PM_CYC PM_DPTEG_FROM_L3 PM_INST_CMPL PM_INST_ALL_FROM_DMEM
has out '^conflict: PM_DPTEG_FROM_L3 and PM_INST_ALL_FROM_DMEM compete for PMC4'
run 1 pmumap check --json PM_CYC PM_DPTEG_FROM_L3 PM_INST_ALL_FROM_DMEM
equal "$(json clash) $(json resource)" '["PM_DPTEG_FROM_L3","PM_INST_ALL_FROM_DMEM"] PMC4'
run 1 pmumap check --cpu itanium DATA_EAR_CACHE_LAT4 CPU_CYCLES DATA_EAR_CACHE_LAT8
has out 'need different values in PMC11'

# The preset brings both of its events, so naming one of them too adds nothing to the clash.
run 1 pmumap check --json PM_ST_MISS_L1 PAPI_L1_DCM PM_DPTEG_FROM_L3
equal "$(json clash)" '["PAPI_L1_DCM","PM_DPTEG_FROM_L3"]'

# Two spellings of an event take one counter.
run 0 pmumap check PM_DPTEG_FROM_L3 power8::pm_dpteg_from_l3

# Cycles may move to PMC6 only for a task.
five='PM_CYC PM_LSU_LDX PM_LSU_LDF PM_LSU_NCLD PM_LSU_NCST'
run 0 pmumap check "$five"
run 1 pmumap check --cpu-wide "$five"

run 1 pmumap check PM_TM_ST_CONF
has out '^conflict: PM_TM_ST_CONF: .*hypervisor'
run 1 pmumap check FP_OPS_RETIRED_HI
has out 'an event of the Itanium.*--cpu itanium'
run 1 pmumap check PAPI_L3_ICW
has out 'no events of the POWER8 measure it'

printf '# sets\nPM_CYC\n\nPM_DPTEG_FROM_L3,PM_INST_ALL_FROM_DMEM\nPM_TM_ST_CONF\npm_cyc cs' >sets
run 1 pmumap check --each sets
equal "$(cut -f 1 out | xargs)" 'ok conflict conflict ok'
has out "^conflict$tab.*PMC4"
run 1 pmumap check --each - --json <sets
equal "$(json 1 line) $(json 1 verdict) $(json 3 verdict)" '4 conflict ok'
run 1 pmumap check --each sets --csv
has out '^line,verdict,clash,resource,reason$' '^4,conflict,"PM_DPTEG_FROM_L3, PM_INST_ALL_FROM_DMEM",PMC4,'
run 2 pmumap check --each /dev/null --json
has err 'names no event'
equal "$(json)" '[]'

# A group is one set, however many lines it takes.
printf '{PM_DPTEG_FROM_L3,\nPM_INST_ALL_FROM_DMEM}\nPM_CYC\n' >sets
run 1 pmumap check --each sets
equal "$(cut -f 1 out | xargs)" 'conflict ok'

# A bad line is reported, and the answers after it keep their places.
printf 'PM_CYC\nPM_CYC =1+1\n\377\nPM_CYC\n' >sets
run 2 pmumap check --each sets
equal "$(cut -f 1 out | xargs)" 'ok conflict conflict ok'
has err '^pmumap: sets:2: =1\+1: no such event'
run 2 pmumap check --each sets --csv
has out "^2,conflict,,,\"'=1\\+1: "
run 2 pmumap check --each sets --json
equal "$(json 3 verdict)" ok

# Each answer is out before the next set is read.
mkfifo questions answers
pmumap check --each questions >answers &
exec 4<answers 3>questions
echo PM_CYC >&3
equal "$(timeout 20 head -n 1 <&4)" ok
exec 3>&-
wait $!

# More spellings than are remembered at once.
seq 5000 | sed 's/.*/PAPI_L1_DCM PM_CYC:period=&/' >sets
run 0 pmumap check --each sets
lines 5000
