#!/bin/sh
# Metrics in list, explain, check and plan, and a site's file of them.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"
unset PMUMAP_METRICS

# Every map has these groups, and no formula names an event that the map lacks.
run 0 pmumap list --processors --csv
has out '^p4,' '^a64fx,'
processors=$(sed 1d out | cut -d, -f1)
for cpu in $processors; do
    run 0 pmumap list --cpu "$cpu" --metrics --csv
    has out '^ipc,basic,.*,yes,,' ',topdown,%,.*,yes,,' ',branch,.*,yes,,' ',cache,.*,yes,,'
    lacks out 'no such event'
    run 0 pmumap plan --cpu "$cpu" -M topdown
done

run 0 pmumap list --cpu itanium --metrics cpi-stack
has out '^cpi-stack +total_cpi ' 'scoreboard_cpi +cycles/instruction'
lacks out '^(basic|topdown)'
run 1 pmumap list --metrics no-such-thing
if host_lacks_pmu; then
    run 1 pmumap check -M topdown
    has err 'topdown: this host has no PMU'
fi
run 0 pmumap explain --cpu zen4 --json IPC RETIRED_OPS topdown
equal "$(json 0 formula)" 'PAPI_TOT_INS / PAPI_TOT_CYC'
equal "$(json 1 kind) $(json 2 name) $(json 2 unit)" 'native event retiring %'
run 0 pmumap explain --cpu spr --json topdown TOPDOWN:SLOTS
equal "$(json 0 name) $(json 4 kind)" 'retiring native event'
run 1 pmumap explain --cpu p4 l2_miss_ratio
has out 'Reason +the Pentium 4 counts hits and misses in different sizes'

run 0 pmumap check --cpu itanium -M topdown
has out '^ok' MEMORY_CYCLE
run 1 pmumap check --cpu itanium -M topdown CPU_CYCLES
has out '^conflict'
run 0 pmumap check --cpu skx --smt off -M topdown
run 1 pmumap check --cpu p4 -M basic,cpi-stack
has err 'cpi-stack: .*use the topdown group'
run 2 pmumap plan --cpu p4 -M basic,topdwn
has err 'topdwn: no such metric or group.*topdown'
run 2 pmumap plan -M ' , '

# Every run has the denominators, and a ratio's terms share one.
run 0 pmumap plan --cpu power8 -M cpi-stack
lines 19
equal "$(grep PAPI_TOT_CYC out | grep -c PM_RUN_INST_CMPL)" 19
while read -r events; do
    pmumap check --cpu power8 "$events" >/dev/null || fail "$events do not fit"
done <out
run 0 pmumap plan --cpu itanium -M 'Cache, TLB' --metrics cpi_stack
has out 'PAPI_L3_TCM.*PAPI_L3_TCA' '[^_]MEMORY_CYCLE.*DATA_ACCESS_CYCLE'
equal "$(grep -vc PAPI_TOT_INS out)" 0

cat >site <<'END'
# A site's metrics
LET,misses,PAPI_L1_DCM+PAPI_L1_ICM
METRIC,miss_cost,max(0,misses*10)/cycles,UNIT,cycles/cycle,GROUP,mine,LDESC,"High, or low"
METRIC,page_faults,PAGE-FAULTS/1e3,GROUP,mine
METRIC,L3_MISSES,2*IPC,GROUP,other
CPU,power8
CPU,itanium
METRIC,miss_cost,misses/cycles
END
export PMUMAP_METRICS=site
run 0 pmumap explain --cpu skx --json mine
equal "$(json 0 formula)" 'max(0, (PAPI_L1_DCM + PAPI_L1_ICM) * 10) / PAPI_TOT_CYC'
equal "$(json 0 unit) $(json 0 description)" 'cycles/cycle High, or low'
equal "$(json 1 formula)" 'PAGE-FAULTS / 1000'
[ ! -s err ] || fail 'a good file is warned of'
mv out clean
run 0 pmumap explain --cpu itanium --json miss_cost miss_bandwidth
equal "$(json 0 formula) $(json 0 group)" '(PAPI_L1_DCM + PAPI_L1_ICM) / PAPI_TOT_CYC mine'
equal "$(json 1 events 0)" L3_MISSES

# As a spreadsheet saves it: UTF-16, CRLF, semicolons, padded rows and other letter case.
sed -e 's/,\([A-Za-z"2]\)/;\1/g; s/(0;/(0,/; s/^METRIC/metric/; s/$/;;\r/' site |
    iconv -t UTF-16 >saved
run 0 env PMUMAP_METRICS=saved pmumap explain --cpu skx --json mine
cmp out clean || fail 'the saved file means something else'

cat >bad <<'END'
METRIC,good,2*ipc
METRIC,open,(1+ipc
METRIC,site,1
LET,good,PAPI_TOT_CYC/1e9
METRIC,texty,1,LDESC,one, two
METRIC,orphan,1,PARENT,nobody
METRIK,typo,1
METRIC,unknown,NO_SUCH/cycles
METRIC,circle,1+round
METRIC,round,1+circle
METRIC,=cmd,1
METRIC,minus,cycles-instructions
CPU,skylake-ish
END
export PMUMAP_METRICS=bad
run 0 pmumap plan --cpu skx -M site
has err 'line 2 of bad .*closing bracket' 'line 3 of bad .*is a group' 'line 4 .*already' \
    "line 5 .*'two'" 'line 6 .*parent' "line 7 .*'METRIK'" 'unknown: line 8 of bad: NO_SUCH' \
    'line 10 .*defined by itself' 'line 11 .*cannot name' 'line 12 .*to subtract' \
    'line 13 .*no map'
has out PAPI_TOT_INS
run 2 pmumap plan --cpu skx -M open
for words in 'list --metrics' 'explain mine' 'validate mine'; do
    # shellcheck disable=SC2086 # a list of words
    run 2 env PMUMAP_METRICS=absent pmumap $words
    has err 'PMUMAP_METRICS: cannot open absent'
done
seq -f 'METRIC,m%g,1' 1025 >long
run 2 env PMUMAP_METRICS=long pmumap list --metrics
has err 'more than 1024'

# A file from before we had these names keeps its meaning, and so do our metrics.
cat >older <<END
LET,l2_bandwidth,2 * cycles
LET,metric_slots,7
METRIC,intensity,l2_bandwidth / metric_slots,GROUP,mine
METRIC,roofline,3 * intensity,GROUP,mine
METRIC,l3_bandwidth,5 * cycles
METRIC,own,4,GROUP,sp_flop_rate
END
run 0 env PMUMAP_METRICS=older pmumap explain --cpu spr -M mine,site,sp_flop_rate,retiring
has out 'Formula +2 \* PAPI_TOT_CYC / 7$' 'Formula +3 \* intensity$' 'Formula +5 \* PAPI_TOT_CYC$' '^own$' \
    'Formula .*TOPDOWN_M:BAD_SPEC'
lacks err .
run 0 env PMUMAP_METRICS=older pmumap explain --cpu spr -M roofline
lacks out '^flop_rate'
