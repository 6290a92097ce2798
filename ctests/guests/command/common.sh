# shellcheck shell=sh
# files: utils/pmumap ctests/guests/command/loop ctests/guests/command/with_perfmon
# files: ctests/command/expect.sh
# Tests of the command that hold in every guest with a PMU.
PATH=$PATH:/tests/ctests/guests/command

# check command_test FUNCTION: runs it with the helpers of expect.sh, and resets what it may change.
command_test() {
    sysctl -q -w kernel.perf_event_paranoid=2
    # shellcheck source=ctests/command/expect.sh
    . /tests/ctests/command/expect.sh
    "$@"
}

# Runs the command that the last output of `doctor --csv` advises for this subject.
advice_follow() {
    advice=$(sed -n "s/^$1,.*as root, run: \\([^\"]*\\).*/\\1/p" out)
    [ -n "$advice" ] || fail "there is no advice on $1"
    sh -c "$advice"
}

# The number that follows these first cells, in the CSV of stat or report.
count_of() {
    sed -n "s/^$1,\\([0-9]*\\),.*/\\1/p" out
}

advice_cures_a_paranoid_kernel() {
    sysctl -q -w kernel.perf_event_paranoid=3
    run 1 as_user pmumap stat -e PAPI_TOT_INS true
    has err 'perf_event_paranoid is 3'
    run 1 as_user pmumap doctor --csv
    has out '^Trial: instructions,problem,.*perf_event_paranoid is 3' '^Virtual machine,ok,yes'
    advice_follow 'Trial: instructions'
    run 0 as_user pmumap stat -e PAPI_TOT_INS true

    run 1 as_user pmumap stat -e PAPI_TOT_INS --per package true
    for trial in 'kernel mode' CPU-wide; do
        run 0 as_user pmumap doctor --csv
        has out "^Trial: $trial,note,"
        advice_follow "Trial: $trial"
    done
    run 0 as_user pmumap doctor --csv
    lacks out '^Trial[^,]*,(note|problem),'
    run 0 as_user pmumap stat -e PAPI_TOT_INS --per package true
}

capabilities_are_judged_as_the_kernel_does() {
    run 0 with_perfmon pmumap doctor --csv
    has out 'CAP_PERFMON yes, CAP_SYS_ADMIN no' '^perf_event_paranoid,ok,.*override' '^Trial: CPU-wide,ok'
    sysctl -q -w kernel.perf_event_paranoid=3
    run 1 with_perfmon pmumap doctor --csv
    has out '^perf_event_paranoid,note,' '^Trial: page faults,problem,'
    run 0 pmumap doctor --csv
    has out '^perf_event_paranoid,ok,.*override'
}

# These two take EVENTS that do not fit together, and the NAME of one that counts instructions.
passes_are_exact() {
    run 1 as_user pmumap stat -e "$1" loop 2
    has err 'take 2 runs' '--passes'
    run 0 as_user pmumap stat --csv -e "$1" --passes loop 100000000
    has err 'pass 2 of 2'
    between 100000000 "$(count_of "$2")" 105000000
}

estimates_are_near() {
    run 0 as_user pmumap stat --csv -e "$1" --multiplex loop 400000000
    has out "^$2,.*,yes,"
    between 360000000 "$(count_of "$2")" 440000000
}
