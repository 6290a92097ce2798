# shellcheck shell=sh
# The command on a processor that has a map.

the_host_is_the_default() {
    run 0 as_user pmumap doctor
    has out '^Map .*power8' '^PMU .*6 counters'
    run 0 as_user pmumap check PM_RUN_CYC PAPI_L1_DCM
    has out '^PM_ST_MISS_L1 +PMC3'
}

the_kernel_takes_every_run_of_the_whole_plan() {
    pmumap list --csv 'PM_*' | sed -n 's/,.*,yes,$//p' >events
    run 0 as_user pmumap stat --csv --passes --file - true <events
    has err 'pass 239 of 239'
    lines $(($(wc -l <events) + 1))
}

check command_test advice_cures_a_paranoid_kernel
check command_test the_host_is_the_default
check command_test the_kernel_takes_every_run_of_the_whole_plan
clashing=PAPI_TOT_INS,PM_DPTEG_FROM_L3,PM_INST_ALL_FROM_DMEM
check command_test passes_are_exact $clashing PAPI_TOT_INS
check command_test estimates_are_near $clashing PAPI_TOT_INS
