#!/bin/sh
# Thin maps offline: the machine's options, masks in listings, and the names left to libpfm4.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

run 0 pmumap list --processors
has out '^power8 ' '^skx .*clx, skl$' '^adl '

# On a Skylake's own PMU, what is not given here would be the host's.
run 0 pmumap check --cpu skx --watchdog off PAPI_FP_OPS PAPI_TOT_CYC PAPI_TOT_INS
run 1 pmumap check --cpu skx --smt on --watchdog on PAPI_FP_OPS PAPI_TOT_CYC
has out 'NMI watchdog'
run 1 pmumap check --cpu skx --smt on PAPI_SP_OPS PAPI_DP_OPS
run 0 pmumap check --cpu skx --smt OFF PAPI_SP_OPS PAPI_DP_OPS
run 1 pmumap check --cpu spr --counters 4 PAPI_FP_OPS
run 2 pmumap check --cpu spr --counters 9 PAPI_FP_OPS
has err 'from 1 to 8'
run 2 pmumap check --cpu spr --smt maybe PAPI_FP_OPS
run 2 pmumap check --cpu power8 --smt off PM_CYC
has err 'do not apply to the POWER8'

run 0 pmumap list --cpu gnr --names store walks completed
# A libpfm4 that knows this processor adds a mask for each page size.
equal "$(sed 's/COMPLETED_.*/COMPLETED/' out | sort -u)" DTLB_STORE_MISSES:WALK_COMPLETED
run 0 pmumap list --cpu gnr --names 'l2_rqsts:rfo_*'
has out '^L2_RQSTS:RFO_HIT$' '^L2_RQSTS:RFO_MISS$'

run 0 pmumap encode --cpu icx PNE_INTEL_BR_INST_RETIRED_COND_TAKEN
has out '0x1c4$'
run 0 pmumap explain --cpu adl BR_INST_RETIRED:COND
has out 'cpu_core/config=0x11c4/u,cpu_atom/config=0x7ec4/u' '0x7ec4 .* on cpu_atom'

# An event, a mask, a default mask and a setting that only libpfm4 has.
run 0 env LIBPFM_FORCE_PMU=clx \
    pmumap encode --cpu skx BACLEARS:ANY clx::l2_rqsts:pf_hit L2_RQSTS INST_RETIRED:ANY_P:t=1
equal "$(cut -f 2 out | xargs)" '0x1e6 0xd824 0xff24 0x2000c0'
run 0 pmumap list --cpu skx --names
equal "$(grep -cx -e BACLEARS -e L2_RQSTS out)" 2
run 0 pmumap explain --cpu skx L2_RQSTS
equal "$(grep -c -e ':PF_HIT ' -e ':RFO_HIT ' -e ':c=N ' out)" 3
run 1 pmumap check --cpu skx OFFCORE_RESPONSE_0:SNP_MISS OFFCORE_RESPONSE_0:SNP_HITM \
    OFFCORE_RESPONSE_1:SNP_NONE
has out OFFCORE_RSP

# A block for libpfm4's name of the processor applies, and not one for another processor.
printf '%s\n' CPU,skl EVENT,MINE,NOT_DERIVED,BACLEARS:ANY CPU,icl EVENT,MINE,NOT_DERIVED,L1D >events
run 0 env LIBPFM_FORCE_PMU=skl PAPI_USER_EVENTS_FILE=events pmumap explain --cpu skx MINE
has out 'Formula +BACLEARS:ANY'

# perf adds no leader by itself.
run 0 pmumap explain --cpu power9 PAPI_L2_STM
has out "perf stat -e '.r46080:u,r26880:u.'"

# libpfm4 may have a mask that the map lacks, but it would not take a wrong value either.
run 2 pmumap encode --cpu mtl INST_RETIRED:BOGUS
has err "has no mask or qualifier 'BOGUS'.* libpfm4 may have it"
run 2 pmumap encode --cpu mtl INST_RETIRED:ANY_P:c=999:BOGUS
has err 'c is at most 255$'
