#!/bin/sh
# pmumap stat with metrics, repeats, a timeline and a running process.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

for options in '-r 0' '-I 0.1ms' '-I soon' '-p 1,2' '-r 2 -I 1s' '--per rank' --marked-threads '-M zebra'; do
    # shellcheck disable=SC2086 # a list of words
    run 2 pmumap stat $options touch ran
done
[ ! -e ran ] || fail 'the command ran'

skip_unless_counting

run 0 pmumap stat true
has out '^cpu_use +[0-9.e-]+ +CPUs' '^page_fault_rate +[0-9.]+ +per second'
# Reading zeros is the kernel's work.
run 0 pmumap stat -M os --json dd if=/dev/zero of=/dev/null bs=1M count=2000 status=none
awk -F'"count": ' '/"user_time"/ { user = $2 + 0 } /"system_time"/ { kernel = $2 + 0 } END { exit kernel <= user }' out ||
    fail 'the time in the kernel is missing'
# An ordinary user may not count a command's switches, but wait4() gives them.
if [ "$(id -u)" = 0 ] && command -v setpriv >/dev/null &&
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ]; then
    run 0 setpriv --bounding-set -all --inh-caps -all pmumap stat true
    has out '^page_fault_rate ' '^context_switch_rate '
else
    echo 'SKIPPED: dropping privileges needs root, and perf_event_paranoid at 2'
fi

split_metrics_write site
export PMUMAP_METRICS=site
run 0 pmumap stat -M split true
has out '^most +75.00 +% +#{15}\.{5}$' '^  half +50.00 +% +#{10}\.{10}$' '^void +undefined' \
    '^Undefined: void: it divides by 0'
run 0 pmumap stat -M split -e PAGE-FAULTS --csv true
has out '^half,50,1,no,%,1,.*,metric,split,most,$' '^void,undefined,.*,it divides by 0$'
equal "$(cell kind ^perf::PAGE-FAULTS,)" event
unset PMUMAP_METRICS

# The runs fault 1000, 2000 and 3000 times, and a little more.
echo 0 >pages
# shellcheck disable=SC2016 # for the command to expand
run 0 pmumap stat -r 3 -e PAGE-FAULTS --csv sh -c 'read n <pages; echo $((n+=1000)) >pages; exec touch_pages $n'
between 2000 "$(cell count FAULTS | cut -d. -f1)" 2400
between 950 "$(cell stddev FAULTS | cut -d. -f1)" 1050
equal "$(cell repeats FAULTS)" 3

# People are shown four digits of a mean. Here it is never whole.
printf '%s\n' CPU,perf 'EVENT,THIRD,DERIVED_INFIX,N0*100/(N0*3),FAULTS' >own.csv
run 0 env PAPI_USER_EVENTS_FILE=own.csv pmumap stat -r 3 -e THIRD,PAGE-FAULTS true
has out '^THIRD +33\.33 '
lacks out '\.[0-9]{4}'

# A rank that fails when it is run again has not done the work, so only its first run is kept.
run 9 env PMI_RANK=0 pmumap stat -r 3 -e PAGE-FAULTS --csv sh -c 'mkdir once || exit 9'
has err 'MPI_Init only once'
equal "$(cell repeats FAULTS)" 1
run 9 env SLURM_PROCID=0 pmumap stat -r 3 -e PAGE-FAULTS --csv sh -c 'mkdir batch || exit 9'
equal "$(cell repeats FAULTS)" 3

# The command ends only when it has seen two intervals in the file.
# shellcheck disable=SC2016 # for the command to expand
run 0 timeout 30 pmumap stat -I 10ms -e PAGE-FAULTS --json -o timeline sh -c \
    'touch_pages 1000; until [ "$(grep -sc "\"time\"" timeline)" -ge 2 ]; do sleep 0.01; done'
mv timeline out
equal "$(awk '/"time"/ { sum += $4 } END { print sum }' out)" "$(json counts 0 count)"
between 1000 "$(json counts 0 count)" 1000000

# Each thread of a command, in the order of birth. The last row is its child's.
echo a >input
run 0 pmumap stat --per thread -r 2 -e PAGE-FAULTS --csv -o counts marked attached <input
mv counts out
equal "$(cell process FAULTS), $(cell thread FAULTS), $(cell thread_name FAULTS)" \
    '0 0 0 1, 0 1 2 0, marked marked marked marked'
between 400 "$(cell count ,0,1,marked | cut -d. -f1)" 450
between 800 "$(cell count ,0,2,marked | cut -d. -f1)" 850
between 2000 "$(cell count ,1,0,marked | cut -d. -f1)" 2300
# A traced command gets its signals, and stays stopped until it is continued.
# shellcheck disable=SC2016 # for the command to expand
run 7 pmumap stat --per thread -e PAGE-FAULTS sh -c 'trap "exit 7" USR1
    (until grep -q "^State:.[Tt]" /proc/$$/status; do :; done; until [ -e woke ]; do touch woken; kill -CONT $$; done) &
    kill -STOP $$; [ -e woken ] || exit 1; touch woke; wait; kill -USR1 $$'
has out '^  thread 0 \(sh\) ' 'process 1 thread 0'

# attach OPTION...: counts a waiting program from the first interval on.
attach() {
    rm -f input ready counts
    mkfifo input ready
    marked attached <input >ready &
    program=$!
    exec 3>input
    read -r _ <ready
    pmumap stat -p $program -e PAGE-FAULTS -I 10ms --json -o counts "$@" 2>err 3>&- &
    counter=$!
    until [ -s counts ]; do
        kill -0 $counter || fail 'stat has ended'
        sleep 0.01
    done
}
attach --per thread
echo a >&3
wait $counter || fail "status $?"
mv counts out
equal "$(json counts 0 thread)" $program
between 2000 "$(json counts 0 count)" 2300 # a later child's
between 400 "$(json counts 1 count)" 450
between 800 "$(json counts 2 count)" 850

attach
kill -INT $counter
wait $counter || fail "status $?"
mv counts out
equal "$(json pid)" $program
between 0 "$(json counts 0 count)" 20
exec 3>&-
wait $program
run 1 pmumap stat -p $program -e PAGE-FAULTS
has err "no process $program"
