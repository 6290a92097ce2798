#!/bin/sh
# pmumap stat --regions, on a program that knows only PAPI.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

run 2 pmumap stat --regions --multiplex -e FAULTS marked
skip_unless_counting

run 0 env PAPI_EVENTS=TASK-CLOCK PAPI_MULTIPLEX=1 pmumap stat --regions -e PAGE-FAULTS --csv marked fork
between 600 "$(cell count ,inner,)" 610
between 700 "$(cell count ,outer,)" 720 # its recursion counts once
equal "$(cell calls ',(outer|inner),') $(cell thread ,work,) $(cell process ,child,)" '2 3 1 2 1'
between 400 "$(cell count ,work,0,1,)" 410
between 800 "$(cell count ,work,0,2,)" 810
between 300 "$(cell count ,child,)" 320
has out ",\"'=1\\+1 <b>\"\"q\\\\\"\",\\\\xe9\",0,0,1\$"

# More events than one set holds.
seq 390 | sed 's/^/PAGE-FAULTS:period=/' >many
run 0 pmumap stat --regions --file many -M cpu_time --csv marked
between 800 "$(cell count 'period=390,.*,work,0,2,')" 810
equal "$(cell pass 'period=(1|390),.*,inner,') $(cell unit '^cpu_time,.*,inner,')" '1 2 s'

# A launcher's ranks 1, 4 and 5 are on hosts that the variable does not reach.
cat >launch <<'END'
for rank in 0 2 3; do PMI_SIZE=6 PMI_RANK=$rank marked; done
END
run 1 pmumap stat --regions -e PAGE-FAULTS sh launch
has err 'counts of ranks 1, 4-5 are missing.*PMUMAP_REGIONS'
has out '^  inner .* 3 +48[0-9][0-9]$' 'not the whole job: it lacks ranks 1, 4-5'
# The rank of the shell that starts the job is none of its ranks.
run 1 env SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8 pmumap stat --regions -e PAGE-FAULTS --json -o job.json sh launch
run 1 pmumap report --json job.json
equal "$(json missing_ranks)" '[[1,1],[4,5]]'
# Rank 1 reports in the first pass only.
run 1 pmumap stat --regions --file many sh -c \
    'export PMI_SIZE=2; PMI_RANK=0 marked; if mkdir once; then PMI_RANK=1 marked; fi'
has err 'counts of rank 1 are missing'
# Inside the job, stat answers for its own rank, and report for the others.
run 0 env PMI_SIZE=4 PMI_RANK=2 pmumap stat --regions -e PAGE-FAULTS --json -o rank2.json marked
run 1 pmumap report rank2.json
has out 'it lacks ranks 0-1, 3\.'
rm -r launch job.json rank2.json once

# What was finished is kept, however the program ends.
for failure in 'open:never ended' 'stray:had not begun' 'stop:stopped inside'; do
    run 1 pmumap stat --regions -e PAGE-FAULTS marked "${failure%:*}"
    has err "${failure#*:}"
    has out '^  inner .* 60[0-9]$' '^The counts are incomplete'
done
run 0 pmumap stat --regions -e PAGE-FAULTS marked die
has out '^  inner .* 60[0-9]$'
run 143 pmumap stat --regions -e PAGE-FAULTS --json -o limit.json marked limit
has err "ended inside the region 'last'"
run 1 pmumap report limit.json
has out '^last$' '^  step .* 10[0-9] ' '^The counts are incomplete'
rm limit.json
# shellcheck disable=SC2016 # for the command to expand
run 1 pmumap stat --regions -e PAGE-FAULTS sh -c 'marked; : >"$PMUMAP_REGIONS/process-lost"'
has err 'a process has no counts'
has out '^  inner '

# A region around a team has a row for each thread, but only one time and one call.
run 0 pmumap stat --regions -r 2 -e PAGE-FAULTS --json -o team.json marked team
run 0 pmumap report --csv team.json
between 1200 "$(cell total ^team,perf | cut -d. -f1)" 1300
equal "$(cell samples ^team,perf) $(cell samples ^team,seconds) $(cell total ^team,calls)" '3 1 1'
rm team.json
# A team that works in the second of three runs has a third of its counts, and the times of all three.
run 0 pmumap stat --regions -r 3 -e PAGE-FAULTS --csv sh -c \
    'if mkdir first || ! mkdir second; then marked alone; else marked team; fi'
between 133 "$(cell count ,team,0,3, | cut -d. -f1)" 150
equal "$(cell seconds ,team,0,3,) $(cell repeats ,team,0,3,)" "$(cell seconds ,team,0,0,) 3"
rmdir first second
run 0 pmumap stat --regions --per thread -e PAGE-FAULTS marked team
has out '^  @ thread 3 .* 4[0-9]{2}$' '^  @ thread 4 .* 8[0-9]{2}$'
run 0 pmumap stat --regions --marked-threads -e PAGE-FAULTS --csv marked team
between 0 "$(cell count ,team,)" 100

run 1 pmumap stat --regions -e PAGE-FAULTS true
has err 'marked no region'
equal "$(find . -mindepth 1 | sort | xargs)" './err ./many ./out'

# Without stat, the library writes PAPI's files, and report gives their metrics.
run 0 env PAPI_EVENTS=perf::PAGE-FAULTS marked
run 0 pmumap report --csv papi_hl_output
between 600 "$(cell total ^inner,perf::PAGE-FAULTS,)" 610
run 0 env PAPI_EVENTS=page_fault_rate,cpu_time PMI_RANK=1 PMI_SIZE=2 PAPI_OUTPUT_DIRECTORY=job marked fork
run 1 pmumap report job/papi_hl_output
has out 'page_fault_rate +cpu_time$' '^  inner ' '^child ' '^=1\+1 <b>"q\\",' 'it lacks rank 0'
# Software events never take turns, so the mark is added here.
sed 's/"type":"delta"/&,"estimate":true/' papi_hl_output/* >estimates.json
run 0 pmumap report estimates.json
has out '^  inner .* ~60[0-9] +~[0-9]' 'with ~ is an estimate'
