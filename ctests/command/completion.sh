#!/bin/sh
# Completion in bash.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

command -v bash >/dev/null || skip 'there is no bash'

# completes LINE REPLY...: the replies, sorted.
completes() {
    line=$1
    shift
    # shellcheck disable=SC2016 # for bash to expand
    run 0 env COMP_LINE="$line" COMP_POINT=${#line} bash -c \
        '. "$0"; _pmumap; printf "%s\n" "${COMPREPLY[@]}"' "$top_srcdir/utils/completion/pmumap"
    equal "$(LC_ALL=C sort out | xargs)" "$*"
}

completes 'pmumap e' encode explain
completes 'pmumap --cpu power8 pl' plan
completes 'pmumap list --cpu power8' power8
completes 'pmumap list --cpu=i' icx itanium
completes 'pmumap stat --p' --passes --per --pid
completes 'pmumap rep' report
completes 'pmumap report --ht' --html
completes 'pmumap report --per ' host rank thread
completes 'pmumap check --cpu power8 pm_run_ins' PM_RUN_INST_CMPL
completes 'pmumap --cpu=itanium plan CPU_CYCLES,PAPI_FP_O' CPU_CYCLES,PAPI_FP_OPS
completes 'pmumap explain --cpu p4 BRANCH_RETIRED:MMT' MMTM MMTP
completes 'pmumap stat -e page-f' PAGE-FAULTS
completes 'pmumap stat -e CS,perf::PAGE-F' PAGE-FAULTS
completes 'pmumap stat -e CS -- ./program --c'
completes 'pmumap plan --file PM'
