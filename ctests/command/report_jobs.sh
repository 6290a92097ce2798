#!/bin/sh
# pmumap report adds up only one job, and compares it with another.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

# stored FILE MEMBERS FAULTS [ROW]: a run of 2 seconds, with one region.
stored() {
    mkdir -p "$(dirname "$1")"
    cat >"$1" <<END
{"format": "pmumap-stat", "version": 2, "command": ["x"], $2, "seconds": 2, "passes": 1, "counts": [
  {"event": "perf::PAGE-FAULTS", "count": $3, "region": "solve", "thread": 0${4:+, $4}}]}
END
}

# strangers CAUSE MEMBERS MEMBERS: two files that say this of themselves are not of one job.
strangers() {
    stored new.json "$2" 100
    stored old.json "$3" 200
    run 2 pmumap report new.json old.json
    has err "old.json: it is of another run than new.json, $1"
    lines 0
}

now='"started": 1000, "ended": 1002' earlier='"started": 900, "ended": 902'
strangers 'which has rank 0 too' '"rank": 0' '"rank": 0'
strangers 'whose job has 2 ranks and not 4' '"rank": 0, "ranks": 2' '"rank": 3, "ranks": 4'
strangers 'which was launched apart' '"rank": 0, "job": "7.1"' '"rank": 1, "job": "7.0"'
strangers 'which was launched apart' '"rank": 0, "host": "a", "proxy": 9' '"rank": 1, "host": "a", "proxy": 8'
strangers 'which began after' "\"rank\": 0, $now" "\"rank\": 1, $earlier"
strangers 'which began after' "\"host\": \"a\", $now" '"host": "a", "started": 997, "ended": 999'
strangers 'which is of the same host' '"host": "a"' '"host": "a"'
run 0 pmumap report --sum --csv new.json old.json
equal "$(cell total FAULTS)" 300
stored old.json "\"host\": \"b\", $now" 200
sed -i 's/\["x"]/["y"]/' old.json
run 2 pmumap report old.json new.json
has err 'which is of another program'
cp "$top_srcdir/ctests/command/stored/0.1-plain.json" copy.json
run 2 pmumap report "$top_srcdir/ctests/command/stored/0.1-plain.json" copy.json
has err 'copy.json: it is a copy of'

# fellows MEMBERS MEMBERS: these are, even with equal counts.
fellows() {
    stored new.json "$1" 100
    stored old.json "$2" 100
    run 0 pmumap report --csv new.json old.json
    equal "$(cell total FAULTS) $(cat err)" '200 '
}
fellows "\"rank\": 0, \"job\": \"7\", $now" "\"rank\": 1, \"job\": \"7\", $earlier"
fellows "\"rank\": 0, \"host\": \"a\", \"proxy\": 9, $now" "\"rank\": 1, \"host\": \"b\", \"proxy\": 8, $now"
fellows "\"host\": \"a\", $now" '"host": "b", "started": 996, "ended": 998'

# Stock PAPI's files of two runs without a launcher.
mkdir first second
cp "$top_srcdir/ctests/command/stored/papi/rank_000000.json" first/rank_481516.json
cp "$top_srcdir/ctests/command/stored/papi/rank_000001.json" second/rank_234200.json
run 2 pmumap report first second
mv second/* first
run 0 pmumap report first

# Each rank's faults rise by 10%, and vary by 2%. Its seconds fall by 5%, and vary by as much.
for rank in 0 1; do
    stored before/$rank.json "\"rank\": $rank" 1000 '"stddev": 20, "seconds": 2, "seconds_stddev": 0.1'
    stored after/$rank.json "\"rank\": $rank" 1100 '"stddev": 20, "seconds": 1.9, "seconds_stddev": 0.1'
done
run 0 pmumap report --baseline before after
has out '^Before: 2 files' '^perf::PAGE-FAULTS +2000 +2200 +\+10\.0% +exceeds 4\.0%' \
    '^seconds +2 +1\.900 +-5\.0% +within 10\.0% +s$'
run 0 pmumap report --baseline before/0.json --baseline before/1.json --csv --html page after
equal "$(cell before FAULTS) $(cell after FAULTS) $(cell change FAULTS) $(cell exceeds_spread ',(seconds|perf.*S),')" \
    '2000 2200 10 no yes'
has page "class='hot'>\\+10.0%\\*" 'exceeds 4.0%'
run 0 pmumap report --baseline before --json after
equal "$(json rows 1 change) $(json rows 1 exceeds_spread)" '10 true'

run 1 pmumap report --baseline before --fail-above seconds=1% --fail-above faults=5% after
has err 'solve: perf::PAGE-FAULTS rose by 10.0%, and the limit is 5%'
lacks err seconds
run 0 pmumap report --baseline before --fail-above perf::PAGE-FAULTS=10%@solve after
run 1 pmumap report --baseline before --fail-above seconds=-2% after
has err 'seconds fell by 5.0%.*within the spread'
for limit in zebra=5% seconds=5%@zebra seconds seconds=few =5%; do
    run 2 pmumap report --baseline before --fail-above $limit after
done
run 2 pmumap report --fail-above seconds=5% after

# What one run lacks is shown, and does not pass the gate.
sed -i s/PAGE-FAULTS/MAJOR-FAULTS/ after/*
run 1 pmumap report --baseline before --fail-above faults=5% after
has out '^perf::MAJOR-FAULTS +2200 +new' '^perf::PAGE-FAULTS +2000 +gone'
sed -i s/solve/renamed/ after/*
run 0 pmumap report --baseline before after
has out '^renamed .* new' '^solve .* gone'

skip_unless_counting

# Two real runs. Each stores the spread of its time and of its counts.
run 0 pmumap stat -r 3 -e PAGE-FAULTS --json -o less.json touch_pages 1000
run 0 pmumap stat -r 3 -e PAGE-FAULTS --json -o more.json touch_pages 2000
run 2 pmumap report less.json more.json
has err 'less.json: it is of another run than more.json'
run 1 pmumap report --baseline less.json --fail-above page-faults=50% more.json
has out '^seconds .* (within|exceeds) ' '^perf::PAGE-FAULTS .* \+[89][0-9]\.[0-9]% +exceeds'
