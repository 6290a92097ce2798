#!/bin/sh
# pmumap stat, with the kernel's software events.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

run 2 pmumap stat -e FAULTS
run 2 pmumap stat -e FAULTS --passes --multiplex true
run 2 pmumap stat -e FAULTS --bind core:99999 true
has err 'there is no core:99999'
run 2 pmumap stat -e FAULTS --bind core true
run 2 pmumap stat -e FAULTS --per zebra true
run 2 pmumap stat -e PAGE-FALTS touch ran
has err 'nearest: perf::PAGE-FAULTS'
run 1 pmumap stat --cpu itanium -e PAPI_FP_OPS touch ran
has err 'Itanium'
[ ! -e ran ] || fail 'the command ran'

skip_unless_counting

# Starting a process takes some faults more.
run 0 pmumap stat --json -e page-faults -e TASK-CLOCK -- touch_pages 5000
between 5000 "$(json counts 0 count)" 5300
equal "$(json counts 1 event) $(json counts 0 estimate)" 'perf::TASK-CLOCK false'
run 0 pmumap stat --json -e page-faults sh -c 'touch_pages 5000 & (touch_pages 3000); wait'
between 8000 "$(json counts 0 count)" 9000

run 7 pmumap stat -e FAULTS -o counts --csv sh -c 'echo "$@"; exit 7' sh --json -e
equal "$(cat out)" '--json -e'
has counts '^event,count,pass,estimate,unit,share,seconds,host,rank$' \
    '^perf::FAULTS,[0-9]+,1,no,events,1,[0-9.e-]+,[^,]+,$'
run 143 pmumap stat -e FAULTS sh -c 'kill $$'
has out '^perf::FAULTS +[0-9]+$'
# shellcheck disable=SC2016 # for the command to expand
run 143 pmumap stat -e FAULTS sh -c 'kill $PPID; exec sleep 20'
has out '^perf::FAULTS +[0-9]+$'
# A batch system's warning reaches the command, and ends neither stat nor the repeats.
for signal in USR1 USR2 XCPU; do
    run 0 pmumap stat -r 2 -e FAULTS sh -c \
        "trap 'echo warned; exit' $signal; kill -$signal \$PPID; while :; do :; done"
    equal "$(grep -c warned out)" 2
    has out '^perf::FAULTS +[0-9]'
done
mkfifo pipe
run 0 pmumap stat -e FAULTS sh -c 'cat pipe &'
: >pipe
has err 'a child of the command runs on'
run 0 pmumap stat -e FAULTS sh -c 'for i in 1 2 3 4 5 6 7 8; do env true & done; wait'
lacks err .
run 127 pmumap stat -e FAULTS ./missing
lines 0
run 126 pmumap stat -e FAULTS /dev/null

# The command inherits our environment, and none of our descriptors.
run 0 env PMUMAP_CPU=p4 pmumap stat -e FAULTS -o counts printenv PMUMAP_CPU
equal "$(cat out)" p4
run 0 ls /proc/self/fd
mv out own
run 0 pmumap stat -e FAULTS -o counts ls /proc/self/fd
equal "$(cat out)" "$(cat own)"

run 0 pmumap stat -e FAULTS --bind pu:0 grep Cpus_allowed_list /proc/self/status
has out '^Cpus_allowed_list:.[0-9]+$'
run 2 env HWLOC_SYNTHETIC='core:2 pu:1' pmumap stat -e FAULTS --bind pu:0 touch ran
has err 'stored topology'
run 1 env HWLOC_SYNTHETIC='core:1000 pu:1' HWLOC_THISSYSTEM=1 pmumap stat -e FAULTS --bind pu:0-999 touch ran
has err 'bind: some of those CPUs'
if [ "$(nproc)" -gt 1 ]; then
    run 0 pmumap stat -e FAULTS --bind 'pu:1, 0' nproc
    has out '^2$'
fi

run 0 pmumap stat -e PAGE-FAULTS,TASK-CLOCK --multiplex true
has out '^perf::PAGE-FAULTS +[0-9]+ +estimate$'

# More events than one set holds. Each pass reads the same input.
seq 390 | sed 's/^/PAGE-FAULTS:period=/' >many
echo input >input
run 1 pmumap stat --file many touch ran
has err 'take 2 runs' '^perf::PAGE-FAULTS:period=1,' '--passes.*--multiplex'
[ ! -e ran ] || fail 'the command ran'
run 0 pmumap stat --file many --passes --json sh -c 'cat >>ran; touch_pages 5000' <input
equal "$(xargs <ran) $(json passes) $(json counts 389 pass)" 'input input 2 2'
between 5000 "$(json counts 389 count)" 6000
has err 'pass 1 of 2' 'pass 2 of 2'

# A user's own event is counted by its formula.
printf '%s\n' CPU,perf 'EVENT,Twice,DERIVED_POSTFIX,N0|N1|+|N1|-|2|*|,perf::PAGE-FAULTS,perf::MAJOR-FAULTS' >own.csv
run 0 env PAPI_USER_EVENTS_FILE=own.csv pmumap explain --json twice
equal "$(json 0 formula)" '(perf::PAGE-FAULTS + perf::MAJOR-FAULTS - perf::MAJOR-FAULTS) * 2'
run 0 env PAPI_USER_EVENTS_FILE=own.csv pmumap stat --json -e twice touch_pages 5000
between 10000 "$(json counts 0 count)" 10600

printf '%s\n' CPU,perf 'EVENT,THIRD,DERIVED_INFIX,N0/(N0*3),FAULTS' \
    'EVENT,VOID,DERIVED_INFIX,N0/N1,FAULTS,EMULATION-FAULTS' \
    EVENT,RATE,DERIVED_PS,EMULATION-FAULTS,FAULTS >own.csv
run 0 env PAPI_USER_EVENTS_FILE=own.csv pmumap stat --csv -e THIRD,VOID,RATE true
has out '^THIRD,0.3333333333,' '^VOID,undefined,' '^RATE,undefined,'
run 0 env PAPI_USER_EVENTS_FILE=own.csv pmumap stat --json -e THIRD,VOID true
has out '"count": 0.333' '"count": null'

echo METRIC,wall,seconds,UNIT,s >site
run 0 env PMUMAP_METRICS=site pmumap stat -M wall sleep 0.02
has out '^wall +[0-9.]+ +s$'

run 0 pmumap stat --csv -e software/config=2,name=Mine/ true
has out '^Mine,[1-9]'
run 2 sh -c 'pmumap stat -e FAULTS true >&-'
has err 'cannot write'

# The kernel takes our events from a program that changes its user, or that we may not read.
cp "$(command -v sh)" guarded
if [ "$(id -u)" = 0 ]; then chown 65534 guarded && chmod 4755 guarded; else chmod 111 guarded; fi
# shellcheck disable=SC2016 # for the command to expand
if [ "$(id -u)" != 0 ] || [ "$(./guarded -p -c 'id -u')" = 65534 ]; then
    run 1 pmumap stat -e FAULTS ./guarded -c :
    has err 'cut short.*setuid'
    lines 0
    run 1 pmumap stat -e FAULTS env ./guarded -c :
    # However short a child is, it is named, and the counts of the rest are kept.
    run 1 pmumap stat -e FAULTS --json -o short.json sh -c 'touch_pages 5000; ./guarded -c :; :'
    has err 'cut short.*has run guarded'
    run 1 pmumap report short.json
    has out '^The counts are incomplete: .*guarded' '^perf::FAULTS +5[0-9]{3}$'
else
    echo 'SKIPPED: setuid has no effect in this folder'
fi

if grep -q '_net_vector' "$top_builddir/papi/src/components_config.h"; then
    packets=net:::lo:rx:packets
    pmumap stat -e $packets true >out 2>err || packets=${packets%s} # PAPI 7.2 cuts its names short
    run 0 pmumap stat --json -e "$packets,FAULTS" touch_pages 5000
    equal "$(json counts 0 event)" "$packets"
    between 5000 "$(json counts 1 count)" 5300
    run 0 pmumap stat -e "$packets" true
else
    echo 'SKIPPED: this build has no net component'
fi

if host_counts cpus; then
    run 0 pmumap stat --json -e PAGE-FAULTS --per core --bind core:0 touch_pages 5000
    equal "$(json counts 0 scope)" core:0
    between 5000 "$(json counts 0 count)" 1000000000
    # Other programs may fault anywhere, but hardly so that two cores agree in two runs.
    if [ "$(lscpu -p=core | grep -v '^#' | sort -u | wc -l)" -gt 1 ]; then
        first=$(($(json counts 0 count) - $(json counts 1 count)))
        run 0 pmumap stat --json -e PAGE-FAULTS --per core --bind core:1 touch_pages 5000
        between 5000 "$(json counts 1 count)" 1000000000
        [ "$first" != 0 ] || [ "$(json counts 0 count)" != "$(json counts 1 count)" ] ||
            fail 'both cores have the same count'
    fi
    run 0 env PAPI_USER_EVENTS_FILE=own.csv pmumap stat --csv -e THIRD --per package true
    has out ',THIRD,0.3333333333,'
    # Two nodes that have the same CPUs, as DDR and HBM do.
    run 0 env HWLOC_SYNTHETIC='package:1 [numa] [numa] pu:1' HWLOC_THISSYSTEM=1 \
        pmumap stat --csv -e FAULTS --per numa true
    equal "$(cell scope FAULTS)" numa:0
else
    run 1 pmumap stat -e PAGE-FAULTS --per core true
    has err perf_event_paranoid
fi

# Two units of a made-up uncore PMU, whose event is the kernel's clock. A count is half a MiB.
for unit in 0 1; do
    mkdir -p pmus/made_$unit/events pmus/made_$unit/format
    (cd pmus/made_$unit && echo 1 >./type && echo 0 >cpumask && echo config:0-7 >format/event &&
        echo event=0 >events/tick && echo 0.5 >events/tick.scale && echo MiB >events/tick.unit)
done
if host_counts cpus && unshare -m mount --bind pmus /sys/bus/event_source/devices 2>/dev/null; then
    run 0 unshare -m sh -c 'mount --bind pmus /sys/bus/event_source/devices &&
        pmumap stat --csv -e made/tick/,made_1/tick/,made_0/tick/:cpu=0 sleep 0.1'
    equal "$(cell unit tick)" 'bytes bytes bytes'
    # shellcheck disable=SC2046 # three numbers
    set -- $(cell count tick)
    between $((50000000 << 20)) "$2" $((5000000000 << 20))
    between 15 $((10 * $1 / $2)) 25
    between 7 $((10 * $3 / $2)) 13
else
    echo 'SKIPPED: a made-up PMU needs a mount namespace, and CPU-wide counting'
fi
