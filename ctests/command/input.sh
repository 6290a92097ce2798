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

printf 'PM_CYC\r\nPM_FLOP\r\n' | iconv -t UTF-16 >list
for how in list -; do
    run 0 pmumap plan --file $how <list
    equal "$(cat out)" PM_CYC,PM_FLOP
done

# Lists as other tools have them: planned LIST PLAN
planned() {
    run 0 pmumap plan "$1"
    equal "$(cat out)" "$2"
}
planned 'PM_CYC:ukpp,software/config=2/kD' 'PM_CYC:u:k:precise=2,software/config=2/:k:pinned'
planned '{PM_CYC,PM_FLOP}:uk,PM_RUN_CYC' PM_CYC:u:k,PM_FLOP:u:k,PM_RUN_CYC
planned '{PM_CYC:upp, # or }:h
    PM_FLOP

}:k {PM_RUN_CYC
}:uk PM_INST_CMPL' PM_CYC:u:precise=2:k,PM_FLOP:k,PM_RUN_CYC:u:k,PM_INST_CMPL
planned 'cycles:e,cs:e:u,software/config=2/e' perf::CYCLES:excl,perf::CS:excl:u,software/config=2/:excl
planned 'software/name=a,config=2/,software/config=3,name="b"/' software/config=2/,software/config=3/
planned 'export PAPI_EVENTS="PAPI_TOT_CYC=instant, perf:::PM_FLOP=delta"' PAPI_TOT_CYC=instant,PM_FLOP
planned TAU_METRICS=TIME:PAPI_TOT_CYC:PAPI_NATIVE_PM_FLOP:u PAPI_TOT_CYC,PM_FLOP:u
has err 'TIME needs no counter'
planned 'PAPI_NATIVE:PM_FLOP^PAPI_TOT_CYC^P_VIRTUAL_TIME' PM_FLOP,PAPI_TOT_CYC
planned 'const char *names[2] = { /* one
    of two */ "PM_FLOP", // PM_CYC
    PNE_POWER8_PM_RUN_CYC};' PM_FLOP,PM_RUN_CYC
planned cycles,branch-misses perf::CYCLES,perf::BRANCH-MISSES
for list in '{PM_CYC' 'PM_CYC}' '{PM_CYC,{PM_FLOP}}' TIME PM_CYC:uz PM_CYC:TIME ''; do
    run 2 pmumap plan "$list"
done
for list in 'PM_CYC#cycles,PM_FLOP' 'PM_CYC,#PM_LD_CMPL,PM_FLOP' 'PM_CYC# PM_FLOP'; do
    run 2 pmumap plan "$list"
    has err 'a # inside a word'
done
planned 'PM_CYC,# one
PM_FLOP #two' PM_CYC,PM_FLOP
run 2 pmumap plan PM_CYC --file /dev/null
run 2 pmumap plan rapl:::DRAM_ENERGY
has err "only stat takes another component"

cat >program.c <<'END'
#include "papi.h" /* "PM_RUN_CYC" */
int events[] = {PAPI_TOT_INS, PNE_POWER8_PM_FLOP}, quote = '"';
if (PAPI_add_named_event(set, "PM_CYC") != PAPI_OK) // PAPI_L1_DCM
    fail("no \"PM_CYC\"", "main_loop");
END
run 0 pmumap plan --file program.c
equal "$(cat out)" PAPI_TOT_INS,PM_FLOP,PM_CYC
echo 'char *more[] = {"PM_FLOPP"}; PAPI_add_named_event(set, "zebra");' >>program.c
run 2 pmumap plan --file program.c
has err 'program.c:5: PM_FLOPP' 'program.c:5: zebra'

printf 'PM_CYC\r\n\r\n# two\r\nPM_CYC PM_CYK\r\n' >list
printf 'PM_CYC\n{PM_FLOP\r\n\nPM_CYK\n}:u PM_FLIP\n{PM_CYC\n\n' >groups
run 2 pmumap plan --file groups
has err '^pmumap: groups:4: PM_CYK' '^pmumap: groups:5: PM_FLIP' '^pmumap: groups:6: .*never closed'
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
printf 'P\0M\0' >list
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
run 2 pmumap list --cpu power7
has err 'p4' 'itanium' 'power8'
run 2 env PMUMAP_CPU=zebra pmumap list
run 2 sh -c 'pmumap list >/dev/full'
run 2 sh -c 'pmumap check PM_CYC >&-'
for subcommand in '' list explain encode check plan stat report doctor validate; do
    run 0 pmumap $subcommand --help
    has out "^Usage: pmumap $subcommand" '^Examples:'
    lacks out '.{81}'
done
