#!/bin/sh
# The command has the library's definitions, for any processor.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

export PMUMAP_CPU=power8

printf '%s\n' CPU,power8 PRESET,PAPI_L1_DCM,NOT_DERIVED,PM_DATA_FROM_L2 >presets.csv
run 0 env PAPI_CSV_EVENT_FILE=presets.csv pmumap list --presets --json
equal "$(json 0 name) $(json 0 formula)" 'PAPI_L1_DCM PM_DATA_FROM_L2'
run 1 env PAPI_CSV_EVENT_FILE=presets.csv pmumap check PAPI_TOT_CYC
has out 'PAPI_CSV_EVENT_FILE does not define it'

run 0 pmumap explain --cpu p4 --json PAPI_LD_INS
equal "$(json 0 formula)" 'FRONT_END_EVENT:NBOGUS + 0 * UOP_TYPE:TAGLOADS'

export PAPI_USER_EVENTS_FILE=events.csv
printf '%s\n' CPU,power8 'EVENT,MISS_RATE,DERIVED_INFIX,N0/N1,PAPI_L1_DCM,PM_CYC,LDESC,A cycle' \
    EVENT,PM_FLOP,DERIVED_ADD,PM_FLOP,PM_FLOP EVENT,NATIVE,NOT_DERIVED,power8::PM_FLOP >events.csv
run 0 pmumap explain --json miss_rate PM_FLOP NATIVE
equal "$(json 0 formula)" '(PM_LD_MISS_L1 + PM_ST_MISS_L1) / PM_CYC'
equal "$(json 0 description), $(json 1 formula), $(json 2 formula)" 'A cycle, PM_FLOP + PM_FLOP, PM_FLOP'
run 0 pmumap list --presets --names MISS_R
equal "$(cat out)" MISS_RATE
run 0 pmumap plan MISS_RATE PM_DPTEG_FROM_L3 PM_LD_MISS_L1
equal "$(xargs <out)" 'MISS_RATE,PM_LD_MISS_L1 PM_DPTEG_FROM_L3'
run 2 pmumap plan MISS_RAT
has err 'nearest: MISS_RATE'
run 2 pmumap plan --cpu p4 MISS_RATE
has err 'events.csv defines nothing for this processor'

echo 'EVENT,BAD,DERIVED_INFIX,N0*,PM_CYC' >>events.csv
run 0 pmumap check MISS_RATE
has err 'line 5 of events.csv is skipped: the formula needs a term'
: >events.csv
run 2 pmumap check PM_CYC
has err 'events.csv: .*empty'
rm events.csv
run 2 pmumap check PM_CYC
has err 'cannot open events.csv'
