#!/bin/sh
# pmumap list, explain and encode.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

run 0 pmumap list --cpu power8 --names
lines 1063
run 0 pmumap list --cpu itanium --csv
lines 231
run 0 pmumap --cpu power8 list pm_tm_st_conf
has out '^Name +Counters +Description$' '^PM_TM_ST_CONF +PMC[1-4].*Unavailable: .*hypervisor'
run 0 pmumap list --cpu power8 --json 'PM_RUN_CY?'
equal "$(json 0 name) $(json 0 available)" 'PM_RUN_CYC true'
run 0 pmumap list --cpu itanium --presets FLOATING operations
has out '^PAPI_FP_OPS .*4 \* FP_OPS_RETIRED_HI \+ FP_OPS_RETIRED_LO'
run 1 pmumap list --cpu p4 zebra
run 0 pmumap list faults
has out '^perf::PAGE-FAULTS '

for cpu in p4 itanium power8; do
    for width in 40 80 132; do
        for words in list 'list --presets' 'explain PAPI_TOT_CYC PAPI_L1_DCM 0x12' doctor; do
            # shellcheck disable=SC2086 # a list of words
            COLUMNS=$width "$top_builddir/utils/pmumap" --cpu $cpu $words >out || [ $? = 1 ]
            has out .
            lacks out "^.{$width}.| \$"
        done
    done
done

run 0 pmumap explain --cpu power8 pm_ld_miss_l1
has out '^PM_LD_MISS_L1$' 'perf stat -e r3e054:u' 'Presets .*PAPI_L1_DCM' '0x400f0 +PMC4' 'pmcxsel +0x54'
run 0 pmumap explain --cpu power8 0x400F0
has out '^ +PM_LD_MISS_L1 +0x3e054'
run 0 pmumap explain --cpu power8 --json 0x80000000
equal "$(json 0 name): $(json 0 formula)" 'PAPI_L1_DCM: PM_LD_MISS_L1 + PM_ST_MISS_L1'
has out '"note": "[^"]'
run 0 pmumap explain --cpu p4 --csv branch_retired:mmtp:k:u=0
has out '^name,property,value$' ',perf,perf stat -e r5200080000000000:k$' ',presets,.*PAPI_BR_TKN' \
    ',fields\.[0-9]+\.name,CCCR$'
run 0 pmumap explain perf_count_sw_page_faults_min perf_count_hw_cache_l1d:write:miss:k=1 cs
has out 'perf stat -e minor-faults:u$' 'perf stat -e L1-dcache-store-misses:uk$' 'perf stat -e cs$'

run 2 pmumap explain --cpu power8 PM_RUN_CCY
has err 'nearest: PM_RUN_CYC'
run 2 pmumap explain --cpu power8 papi_tot_ints
has err 'nearest: PAPI_TOT_INS'
run 2 pmumap explain --cpu p4 BRANCH_RETIRED:MMNP:MTTP
has err 'nearest: MMTP'
run 2 pmumap explain --cpu p4 PM_RUN_INST_CMLP
has err 'nearest: power8::PM_RUN_INST_CMPL'
run 1 pmumap explain --cpu p4 PM_CYC
has out 'an event of the POWER8, not of the Pentium 4; give --cpu power8'

run 0 pmumap encode --cpu power8 pm_run_cyc,power8::PM_CYC:u pm_run_cyc PM_TM_ST_CONF
equal "$(head -n 3 out)" "$(printf 'pm_run_cyc\t0x600f4\npower8::PM_CYC:u\t0x1e\npm_run_cyc\t0x600f4')"
lines 4
run 0 pmumap encode --cpu itanium --json CPU_CYCLES
equal "$(json 0 config)" 0x12
run 2 pmumap encode --cpu power8 PAPI_L1_DCM
run 1 pmumap encode --cpu p4 PM_CYC
lines 0
run 0 pmumap encode --cpu p4 power8::PM_CYC
lines 1

# An edge needs a threshold, and is never taken for perf's letter e.
run 1 pmumap check --cpu skx UOPS_ISSUED:ANY:e
run 0 pmumap check --cpu skx UOPS_ISSUED:ANY:e:c=1
run 2 pmumap encode --cpu skx BACLEARS:ANY:e
# After a group, the letter is always perf's.
run 0 pmumap encode --cpu skx '{UOPS_ISSUED:ANY}:e'
equal "$(xargs <out)" 'UOPS_ISSUED:ANY:excl 0x10e'
