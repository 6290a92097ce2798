# shellcheck shell=sh disable=SC2154 # the guest's settings
# files: ctests/hardware/clock ctests/hardware/counting ctests/hardware/forbidden
# files: ctests/hardware/fortran ctests/hardware/holding ctests/hardware/hybrid
# files: ctests/hardware/multiplex ctests/hardware/overflow ctests/hardware/reads
# files: ctests/hardware/metrics ctests/hardware/rivals ctests/hardware/tools
# files: ctests/guests/thin/verdicts
# The hardware tests, as an ordinary user, each case in a process of its own. Its settings:
#   stock=yes       runs each case on stock PAPI too, and notes its verdict
#   thorough=yes    runs the slow programs in the kernel's second state too
#   map=NAME        checks that thin map against the driver too
#   only=REGEX      runs only what matches "PROGRAM CASE"
PATH=$PATH:/tests/ctests/hardware

# hardware STATE PROGRAM [CASE]: the state only labels the result.
hardware() {
    shift
    as_user timeout -s KILL "${case_seconds:-6}" "$@"
}

stock_verdict() {
    outcome=0
    LD_LIBRARY_PATH=/opt/stock hardware "$@" >/tmp/stock 2>&1 </dev/null || outcome=$?
    case $outcome in
    0) echo passes ;;
    77) echo skips ;;
    1) echo "fails: $(sed -n 's/^ *1\. .*  - //p; s/.*\(system call [0-9]*\).*/\1/p' /tmp/stock | head -n 1)" ;;
    137) echo hangs ;;
    *) echo "crashes with status $outcome" ;;
    esac
}

case_check() {
    echo "$2 ${3-}" | grep -Eq "${only-}" || return 0
    [ "${stock-}" != yes ] || note "stock $(stock_verdict "$@")"
    check hardware "$@"
}

# programs_check STATE PROGRAM...
programs_check() {
    state=$1
    shift
    for program; do
        if [ "$program" = fortran ]; then
            case_check "$state" fortran
        else
            for name in $("$program" --list); do
                case_check "$state" "$program" "$name"
            done
        fi
    done
}

quick_check() {
    programs_check "$1" counting reads fortran holding
}

slow_check() {
    [ "$(nproc)" = 1 ] || may_skip "a hybrid.s set has a pinned counter"
    programs_check "$1" tools multiplex overflow
    [ "$(nproc)" = 1 ] || programs_check "$1" hybrid
    sysctl -q -w kernel.perf_event_paranoid=0
    programs_check "$1" rivals
    sysctl -q -w kernel.perf_event_paranoid=2
}

# states_check SYSCTL FIRST SECOND. Stock's verdicts are taken in the first.
states_check() {
    sysctl -q -w "kernel.$1=$2"
    quick_check "$1=$2"
    slow_check "$1=$2"
    sysctl -q -w "kernel.$1=$3"
    stock=no
    [ "$1" != perf_user_access ] || may_skip "$1=0.*no user-space read"
    quick_check "$1=$3"
    [ "${thorough-}" != yes ] || slow_check "$1=$3"
}

if [ -n "${map-}" ] && echo "verdicts" | grep -Eq "${only-}"; then
    # QEMU provides few of Arm's common events, but the driver schedules them all. So hide the list.
    events=$(echo /sys/bus/event_source/devices/armv*/events)
    [ ! -d "$events" ] || mount -t tmpfs none "$events"
    check ctests/guests/thin/verdicts
    [ ! -d "$events" ] || umount "$events"
fi

sysctl -q -w kernel.perf_event_paranoid=3
programs_check perf_event_paranoid=3 forbidden
sysctl -q -w kernel.perf_event_paranoid=2

# The kernel lowers this rate by itself where interrupts are slow. At one a tick, each is throttled.
if [ "${thorough-}" = yes ]; then
    sysctl -q -w kernel.perf_event_max_sample_rate=250
    programs_check perf_event_max_sample_rate=250 overflow
    sysctl -q -w kernel.perf_event_max_sample_rate=100000
fi

# Stock lacks these functions.
with_stock=${stock-}
stock=no
programs_check default metrics
stock=$with_stock

case $(uname -m) in
aarch64) states_check perf_user_access 1 0 ;;
ppc64*)
    programs_check default clock
    quick_check default
    slow_check default
    ;;
*) states_check nmi_watchdog 1 0 ;;
esac
