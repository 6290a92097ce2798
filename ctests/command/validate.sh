#!/bin/sh
# pmumap validate on the software events, which every host has.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

run 2 pmumap validate PAPI_TOT_IMS
has err 'PAPI_TOT_INS'
run 2 pmumap validate --cpu itanium
has err 'counts on this host'
skip_unless_counting

if host_lacks_pmu; then
    run 0 pmumap validate
    has out '^perf::PAGE-FAULTS +right +faults +64 ' '^[0-9] right, 0 wrong'
    has err 'no PMU, so software events are all'
    lacks out PAPI_
    lacks err 'of [0-9]+:' # progress is for terminals
fi

run 0 pmumap validate --csv 'page-faults, Page_Fault_Rate' perf::MAJOR-FAULTS PAGE-FAULTS
has out '^name,verdict,core,kernel,expected,measured,least,most,reason$' \
    '^perf::PAGE-FAULTS,right,[^,]*,faults,64,6[2-5],62,65,$' \
    '^page_fault_rate,right,.*judged by perf::PAGE-FAULTS' \
    '^perf::MAJOR-FAULTS,untested,.*no kernel'

# One counts the wrong thing, one has an event that does not exist, and one is not defined.
printf '%s\n' CPU,perf 'PRESET,PAPI_TLB_DM,NOT_DERIVED,perf::PAGE-FAULTS' \
    'PRESET,PAPI_L2_DCM,NOT_DERIVED,NO_SUCH_EVENT' >presets.csv
printf '%s\n' 'METRIC,walk_rate,PAPI_TLB_DM / seconds' 'METRIC,broken,NO_SUCH_EVENT / seconds' >metrics.csv
run 1 env PAPI_CSV_EVENT_FILE="$PWD/presets.csv" PMUMAP_METRICS="$PWD/metrics.csv" \
    pmumap validate --json PAPI_TLB_DM PAPI_L2_DCM PAPI_BR_CN walk_rate broken
equal "$(json results 0 verdict) $(json results 0 kernel) $(json results 0 measured)" 'wrong chase-pages 0'
equal "$(json results 1 verdict) $(json results 2 verdict)" 'untested untested'
equal "$(json results 3 verdict) $(json results 4 verdict)" 'wrong untested'
has out 'line 2 of .PMUMAP_METRICS'
equal "$(json kernel) $(json architecture)" "$(uname -r) $(uname -m)"
has out '"processor": ".' '"papi": "[0-9]' '"should_move": false'
lacks out "$PWD|\"($(uname -n)|$(id -un))\""
