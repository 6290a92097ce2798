#!/bin/sh
# pmumap stat --regions, on a program that knows only PAPI.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

run 2 pmumap stat --regions --multiplex -e FAULTS marked
counting_works || skip 'perf_event_open is not permitted here'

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

for failure in 'open:never ended' 'stray:had not begun' 'stop:stopped inside' 'die:called _exit'; do
    run 1 pmumap stat --regions -e PAGE-FAULTS marked "${failure%:*}"
    has err "${failure#*:}"
    lines 0
done
run 1 pmumap stat --regions -e PAGE-FAULTS true
has err 'marked no region'
equal "$(find . -mindepth 1 | sort | xargs)" './err ./many ./out'

# Without stat, PAPI's own output is as it was.
run 0 env PAPI_EVENTS=perf::PAGE-FAULTS marked
run 0 pmumap report --csv papi_hl_output
between 600 "$(cell total ^inner,perf::PAGE-FAULTS,)" 610
