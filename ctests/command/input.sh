#!/bin/sh
# Lists as people type and save them, and bad input.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

export PMUMAP_CPU=power8

for list in 'PM_CYC\nPM_INST_CMPL\nPAPI_L1_DCM\n' 'pm_cyc, Pm_Inst_Cmpl,papi_l1_dcm,' \
    '\0357\0273\0277PM_CYC\r\n\r\nPM_INST_CMPL # done\r\n#PM_FLOP\r\n\tPAPI_L1_DCM' \
    'PM_CYC # one\rPM_INST_CMPL\rPAPI_L1_DCM\r' '"PM_CYC";"PM_INST_CMPL"\0302\0240PAPI_L1_DCM#'; do
    printf %b "$list" >list
    for how in --file=list -flist - "$(cat list)"; do
        run 0 pmumap plan "$how" <list
        equal "$(cat out)" PM_CYC,PM_INST_CMPL,PAPI_L1_DCM
    done
done

printf 'PM_CYC\r\n\r\n# two\r\nPM_CYC PM_CYK\r\n' >list
for subcommand in explain encode check plan; do
    run 2 pmumap $subcommand --file list
    has err '^pmumap: list:4: PM_CYK: .*PM_CYC'
    run 2 pmumap $subcommand
done
run 2 pmumap plan --file missing
has err 'missing: No such file'
run 2 pmumap plan --file .
has err 'Is a directory'
run 2 pmumap plan --file /dev/null
has err 'names no event'
run 2 pmumap check --each /dev/zero
has err '/dev/zero:1: a NUL byte'
printf '\377\376P\0M\0' >list
run 2 pmumap plan --file list
has err 'UTF-16'
run 2 pmumap check "$(printf %9000s . | tr ' ' A)"
has err 'too long'
seq 5000 | sed 's/^/PM_CYC:period=/' >list
run 2 pmumap plan --file list
has err 'list:4097: .*at most 4096'
seq 5000 >list
run 2 pmumap plan --file list
has err 'list:20: too many'
run 2 pmumap explain "$(printf 'A\033[2J')"
lacks err "$(printf '\033')"

# The commas of perf's spelling do not divide a name.
run 0 pmumap encode 'software/config=2,config1=0/,PM_CYC'
equal "$(cut -f 2 out | xargs)" '0x2 0x1e'

run 2 pmumap
run 2 pmumap lsit
run 2 pmumap list --zebra
has err 'no option --zebra'
run 2 pmumap list --passes
run 2 pmumap list --json --csv
run 2 pmumap list --cpu
run 2 pmumap doctor now
run 2 pmumap list --cpu power9
has err 'p4' 'itanium' 'power8'
run 2 env PMUMAP_CPU=zebra pmumap list
run 2 sh -c 'pmumap list >/dev/full'
for subcommand in '' list explain encode check plan stat doctor; do
    run 0 pmumap $subcommand --help
    has out "^Usage: pmumap $subcommand" '^Examples:'
    lacks out '.{81}'
done
