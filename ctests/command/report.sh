#!/bin/sh
# pmumap report. The files in stored/ were written by releases 0.1 and 0.2, and by PAPI 7.0 and 7.2.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"
stored=$top_srcdir/ctests/command/stored

run 0 pmumap report --csv "$stored/0.1-plain.json"
has out '^,perf::PAGE-FAULTS,5055,5055,5055,5055,0,' '^,perf::TASK-CLOCK,8278675,' '^,seconds,0.039451041,'
run 0 pmumap report --csv "$stored/0.1-per.json"
has out '^,perf::PAGE-FAULTS,13411,6652,6705.5,6759,.*,core:0,core:1,' ',6759,0,.*,core:1,1,event,'
run 0 pmumap report --csv "$stored/0.1-passes.json"
equal "$(grep -c period= out) $(cell total period=390,) $(cell pass period=390,)" '390 155 2'
run 0 pmumap report "$stored/0.1-multiplex.json" "$stored/0.1-defined.json"
has err 'does not say which job'
has out 'sh -c exit 3, which ended with status 3' '^perf::PAGE-FAULTS +69 .*estimate$' '^VOID +undefined'

run 0 pmumap report --csv "$stored/0.2-repeats.json"
has out '^,perf::TASK-CLOCK,891971.3333,.*,49643.39157,' '^,faults_per_ms,115.4745631,'
run 0 pmumap report --csv "$stored/0.2-per.json"
has out '^,perf::PAGE-FAULTS,1654,199,827,1455,' '^,cpu_time,0.013169638,'
run 0 pmumap report --csv "$stored/0.2-timeline.json"
has out '^,perf::PAGE-FAULTS,77,'

# Each rank keeps a stored metric whose formula has since changed, though it then has no total.
for rank in 0 1; do
    cat >"changed$rank.json" <<END
{"format": "pmumap-stat", "version": 2, "command": ["x"], "seconds": 1, "rank": $rank,
 "metrics": {"names": "memory", "processor": "zen4", "definitions": null}, "counts": [
  {"event": "PAPI_L3_DCM", "count": $((rank + 1))000000000},
  {"event": "miss_bandwidth", "count": $((64 * (rank + 1))), "kind": "metric"}]}
END
done
run 0 pmumap report --csv changed0.json changed1.json
has out '^,miss_bandwidth,,64,,128,.*does not compute it from the stored events'

# Rank 0 is of PAPI 7.0, and rank 1 of 7.2.
run 0 pmumap report --csv "$stored/papi"
has out '^inner,perf::PAGE-FAULTS,1800,600,900,1200,33.33.*,2,rank 0 thread 0,rank 1 thread 0,' \
    '^outer,perf::PAGE-FAULTS,2000,700,' '^work,perf::PAGE-FAULTS,2400,400,600,800,.*,4,' \
    '^inner,calls,6,' '^inner,page_fault_rate,' "^\"'=1\\+1 <b>\"\"q\\\\\"\",\\\\xe9\",seconds,"
run 0 pmumap report --json --html page "$stored/papi"
equal "$(json runs 1 papi)" 7.2.0.0
has page '=1\+1 &#60;b&#62;&#34;q' '</html>'
lacks page '<script|<b>"|src=|https?:'
run 1 pmumap report -M ipc "$stored/papi"
has err 'ipc.*the files lack PAPI_TOT_'

# With the keys sorted, as by jq -S, call 10 comes before call 9, of which it is a part.
cat >sorted.json <<'END'
{"papi_version": "7.2.0.0", "threads": {"0": {"regions": {
 "10": {"FAULTS": "30", "name": "walk", "parent_region_id": "9", "real_time_nsec": "1"},
 "9": {"FAULTS": "100", "name": "walk", "parent_region_id": "-1", "real_time_nsec": "2"}}}}}
END
run 0 pmumap report --csv sorted.json
has out '^walk,FAULTS,100,' '^walk,calls,2,'

# rank NUMBER INSTRUCTIONS CYCLES: a file of version 2, with one ratio as a metric and one as an event.
rank() {
    row='"pass": 1, "seconds": 2, "region": "solve", "thread": 0'
    cat >"rank$1.json" <<END
{"format": "pmumap-stat", "version": 2, "command": ["<i>x</i>"], "host": "n1", "rank": $1,
 "metrics": {"names": "ipc", "processor": "power8", "definitions": null},
 "status": 0, "seconds": 3, "passes": 1, "counts": [
  {"event": "PAPI_TOT_INS", "count": $2, $row}, {"event": "PAPI_TOT_CYC", "count": $3, $row},
  {"event": "joules", "count": 10, "machine_wide": true, $row},
  {"event": "MINE", "count": $(($2 / $3)), "formula": "N0 / N1", "operands": [$2, $3], $row},
  {"event": "ipc", "count": $(($2 / $3)), "kind": "metric", $row}]}
END
}
rank 0 900 100
rank 1 900 900
run 0 pmumap report --csv rank0.json rank1.json ./rank1.json
has out '^solve,ipc,1.8,1,1.8,9,400,' '^solve,MINE,1.8,1,1.8,9,' '^solve,joules,10,' \
    '^solve,PAPI_TOT_CYC,1000,100,500,900,80,,2,rank 0 thread 0 on n1,rank 1 thread 0 on n1,'
has err 'given before'
run 0 sh -c 'cat rank0.json rank1.json | pmumap report -M cpi --csv --html page -'
has out '^solve,cpi,0.5555555556,0.1111111111,'
has page '&#60;i&#62;x'

# A gap in the ranks is named wherever the sums are shown.
rank 3 900 900
run 1 pmumap report rank0.json rank1.json rank3.json
has out 'not the whole job: it lacks rank 2\.' '^PAPI_TOT_INS +2700 '
run 1 pmumap report --csv --html page rank0.json rank3.json
has err 'counts of ranks 1-2 are missing'
has page 'it lacks ranks 1-2\.'
# Without a launcher, PAPI puts a random number in a file's name.
for number in 000000 000002 481516; do
    sed "s/13984308/1$number/" "$stored/papi/rank_000000.json" >"rank_$number.json"
done
run 1 pmumap report --json rank_000000.json rank_000002.json
equal "$(json missing_ranks)" '[[1,1]]'
run 0 pmumap report rank_481516.json

# timed FILE HERTZ CYCLES: an event that divides by the clock rate, and a metric of that event.
timed() {
    cat >"$1" <<END
{"format": "pmumap-stat", "version": 2, "command": ["x"], "seconds": 3,
 "metrics": {"names": "twice", "processor": "", "definitions": "METRIC,twice,2 * BUSY"}, "counts": [
  {"event": "BUSY", "count": $(($3 / $2)), "formula": "N0 / clock rate", "clock_rate": $2, "operands": [$3]},
  {"event": "twice", "count": $((2 * $3 / $2)), "kind": "metric"}]}
END
}
timed short.json 1000 2000
timed long.json 1000 6000
timed faster.json 2000 6000
run 0 pmumap report --csv short.json long.json
has out '^,BUSY,8,2,4,6,' '^,twice,16,4,8,12,'
run 0 pmumap report --csv short.json faster.json
has out '^,BUSY,,2,,3,' '^,twice,,4,,6,'

head -c 300 rank0.json >cut.json
head -c 900 "$stored/papi/rank_000000.json" >cut-papi.json
sed 's/"version": 2/"version": 3/' rank0.json >newer.json
sed 's/"count": 900/"count": "many"/' rank0.json >odd.json
echo '{"name": "x"}' >other.json
: >empty.json
cp rank0.json kept.json
run 2 pmumap report --html kept.json rank1.json
has err "give the page's name first"
equal "$(cat kept.json)" "$(cat rank0.json)"
run 2 pmumap report --html absent rank0.json cut.json cut-papi.json newer.json odd.json other.json empty.json \
    missing.json /dev/zero "$0"
has err 'cut.json: it is truncated' 'cut-papi.json: it is truncated' 'newer.json: .*version 3' \
    'odd.json: row 1' 'other.json: .*neither' 'empty.json: it is empty' 'missing.json: No such' '/dev/zero: '
lines 0
[ ! -e absent ] || fail 'a page was written'

# calls FILE CALL...: a file as stock PAPI writes it. A call is NAME|PARENT|SECONDS|MEMBERS.
calls() {
    file=$1
    shift
    printf '%s\n' "$@" | awk -F'|' 'BEGIN { printf "{\"papi_version\":\"7.2\",\"event_definitions\":{},\"threads\":{\"0\":{\"regions\":{" }
        { printf "%s\"%d\":{\"name\":\"%s\",\"parent_region_id\":\"%d\",\"real_time_nsec\":\"%.0f\"%s}",
              (NR > 1 ? "," : ""), NR - 1, $1, $2, $3 * 1e9, ($4 ? "," $4 : "") }
        END { print "}}}}" }' >"$file"
}

# The tree has the longest first. A region with two callers stands below what encloses both.
solver='void fem::solvers::ConjugateGradient<double, fem::SparseMatrix<double> >::iterate(const fem::Vector&, int) const'
calls rank_0.json 'main|-1|10' 'setup|0|2' 'halo|1|1' "$solver|0|7" 'halo|3|2' 'tiny|3|0.001'
calls rank_1.json 'main|-1|10' 'setup|0|2' 'halo|1|1' "$solver|0|5" 'halo|3|2' 'tiny|3|0.003'
run 0 env COLUMNS=80 pmumap report rank_0.json rank_1.json
equal "$(sed -n '/^main/,/setup/p' out | tr -s ' ' | tr '\n' '|')" \
    "$(printf '%s|' 'main 10.000 2.000 20.0 0.000 1' ' ConjugateGradient<..>::iterate 6.000 3.998 40.0 1.000 1' \
        ' tiny 0.002 0.002 0.0 0.001 1' ' halo 3.000 3.000 30.0 0.000 2' ' setup 2.000 1.000 10.0 0.000 1')"
lacks out '.{81}'
run 0 pmumap report --per rank --details rank_0.json rank_1.json
has out '^    @ rank 1 +5\.000 ' 'Vector&, int\) const +6\.000 ' '^Region tiny: 2 samples'
run 0 pmumap report --html page rank_0.json rank_1.json
equal "$(grep -c "class='hot'" page)" 1

# An event is known under each of its names, and a preset is made of its native events.
calls rank_0.json 'a|-1|1|"faults":"1000","perf::CPU-CYCLES":"2000","instructions:u":"4000"'
calls rank_1.json 'a|-1|1|"perf::PAGE-FAULTS":"3000","PAPI_TOT_CYC":"2000","PAPI_TOT_INS":"8000"'
run 0 pmumap report --csv rank_0.json rank_1.json
has out '^a,faults,4000,' '^a,page_fault_rate,4000,' '^a,ipc,3,2,3,4,'
calls rank_0.json 'a|-1|1|"PM_LD_MISS_L1":"30","pm_st_miss_l1":"10","r2":"1000","instructions:k":"5"'
run 0 pmumap report --cpu power8 --csv -M l1d_mpki rank_0.json
has out '^a,l1d_mpki,40,'

# PAPI 6 has sums, and no time.
mkdir six
echo '{"cpu in mhz":"1500","threads":[{"id":"77","regions":[{"work":{"region_count":"3","cycles":"9",
  "PAPI_TOT_INS":{"total":"6000","read_1":"5"},"PAPI_TOT_CYC":"3000"}}]}]}' >six/rank_0000
run 0 pmumap report --csv six
has out '^work,calls,3,' '^work,ipc,2,'
lacks out 'seconds,|cycle_rate'

# Counts that cannot be right give their cause in every format, even if the job's sum looks likely.
calls rank_0.json 'a|-1|1|"PAPI_BR_MSP":"300","PAPI_BR_INS":"100"'
calls rank_1.json 'a|-1|1|"PAPI_BR_MSP":"1","PAPI_BR_INS":"9000"'
run 0 pmumap report --csv --html page -M branch_miss_ratio rank_0.json rank_1.json
has out '^a,branch_miss_ratio,undefined,.*[a-z]{3} [a-z]'
has page 'Undefined: branch_miss_ratio: [a-z]'
run 0 pmumap report --json -M branch_miss_ratio rank_0.json rank_1.json
cause=$(json rows 5 reason)
run 0 pmumap report -M branch_miss_ratio rank_0.json rank_1.json
has out '^branch_miss_ratio +undefined'
grep -qF "Undefined: branch_miss_ratio: $cause." out || fail 'the text lacks the cause'

# The roofline: 2 GFLOP/s at 0.25 FLOPs a byte, where 10 GB/s allow 2.5; and 50 of 100 GFLOP/s.
printf '%s\n' 'METRIC,flop_rate,OPS / 1e9 / seconds' 'METRIC,intensity,OPS / BYTES' >roof
calls rank_0.json 'stream|-1|2|"OPS":"4e9","BYTES":"16e9"' 'dense|-1|1|"OPS":"5e10","BYTES":"1e9"' \
    'idle|-1|1|"OPS":"0","BYTES":"1"'
run 0 env PMUMAP_METRICS=roof pmumap report --html page --peak 100,10 rank_0.json
has page '>stream</a></td><td>0.25</td><td>2</td><td>80.0%</td><td class=text>bandwidth' \
    '>dense</a></td><td>50</td><td>50</td><td>50.0%</td><td class=text>FLOP rate' 'Left out.*: 1\.'
equal "$(grep -c '<circle' page)" 2
for peak in 100 100,0 100,10,1 a,b; do
    run 2 pmumap report --html page --peak $peak rank_0.json
done

skip_unless_counting

# A site's metrics come with the file.
split_metrics_write site
for pages in 100 3000; do
    run 0 env PMUMAP_METRICS=site pmumap stat -M split -I 1s --json -o "own$pages.json" touch_pages $pages
done
run 0 pmumap report --sum --html page --csv own100.json own3000.json
equal "$(cell total ^,half,) $(cell samples ^,half,)" '50 2'
has page 'Breakdown: split' 'title="most: 75.0%"' '<polyline'

# No ratio is summed, even if only a metric names it. RATE is the clock rate itself.
printf '%s\n' CPU,perf 'EVENT,THIRD,DERIVED_INFIX,N0/(N0*3),FAULTS' EVENT,RATE,DERIVED_PS,FAULTS,FAULTS >own.csv
echo 'METRIC,whole,3 * THIRD' >site
run 0 env PAPI_USER_EVENTS_FILE=own.csv PMUMAP_METRICS=site pmumap stat -e RATE -M whole --json true
hertz=$(json counts 0 count)
equal "$(json counts 0 clock_rate)" "$hertz"
cat out out >both.json
run 0 pmumap report --sum --json both.json
equal "$(json rows 1 name) $(json rows 1 total)" "RATE $hertz"
run 0 pmumap report --sum --csv both.json
equal "$(cell total '^,(THIRD|whole),')" '0.3333333333 1'
