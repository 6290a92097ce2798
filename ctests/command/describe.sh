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

# An old processor's event leads to the preset that stands for it.
run 1 pmumap check --cpu spr PM_LD_MISS_L1
has out 'There it is PAPI_L1_LDM, which you can count here'
run 1 pmumap check --cpu zen4 PM_CYC
has out 'There it is PAPI_TOT_CYC,'
run 1 pmumap check --cpu neoverse-v2 FP_OPS_RETIRED_HI
has out 'There it is a term of PAPI_FP_OPS,'
run 1 pmumap check --cpu zen4 BRANCH_RETIRED:MMTP
has out 'with other masks, PAPI_BR_'
run 1 pmumap check --cpu power8 itanium::ALAT_INST_CHKA_LDC_FP
lacks out 'There it is'

# Off its host, a thin map does not know every name.
run 1 pmumap check --cpu power9 PM_DATA_FROM_DMEM
has out 'none that pmumap knows of the POWER9'
run 1 pmumap check --cpu itanium PM_DATA_FROM_DMEM
has out 'not of the Itanium'

# perf's spellings need no sysfs of that processor.
while read -r cpu name code; do
    run 0 pmumap encode --cpu "$cpu" "$name"
    equal "$(cut -f 2 out)" "$code"
done <<END
skx cpu/event=0xd0,umask=0x81,cmask=2,inv/ 0x28081d0
spr topdown-fe-bound 0x8200
spr CPU/Slots/ 0x400
adl cpu_atom/branch-misses/ 0xc5
zen4 cpu/event=0x1a0,umask=0x1e/ 0x100001ea0
neoverse-n1 armv8_pmuv3_0/l1d_cache_refill/ 0x3
power10 cpu/event=0x400f0/ 0x400f0
power8 cpu/pmc=4,pmcxsel=0xf0/ 0x400f0
itanium cpu/event=0x12/ 0x12
p4 cpu/escr=0x1a000200/ 0x1a00020000000000
END
run 2 pmumap encode --cpu zen4 cpu/any=1/
has err "no event or term 'any'"

run 0 pmumap explain --cpu zen4 PAPI_BR_NTK ipc
has out 'perf record -e rc2:u,rc4:u -- COMMAND$' 'perf record -e rc0:u,r76:u -- COMMAND$'
run 0 pmumap explain --cpu spr retiring
has out "perf record -e '[{]r400:u,cycles:u,r8000:u,.*[}]:S'"
run 0 pmumap explain --cpu icx dram_bound_cpi
has out "perf record -e '[{]r400:u,cycles:u(,r8[0-3]00:u){4}[}]:S',r3c:u,"
run 0 pmumap explain --cpu a64fx flop_rate
has out '^ *Note .*PAPI_FP_OPS: .*predicate'
