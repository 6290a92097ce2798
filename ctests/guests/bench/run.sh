# shellcheck shell=sh disable=SC2154 # the guest's settings
# files: ctests/guests/bench/calls ctests/guests/bench/fortran ctests/guests/bench/load
# files: ctests/guests/bench/setup
# Runs each program on stock and on ours, as an ordinary user, and prints them side by side.
# The setting "others" gives two presets to count beside instructions and cycles, and "derived" one
# that both libraries compute from several events, if there is one. "native" names an event.
PATH=$PATH:/tests/ctests/guests/bench

# Where every read needs the kernel, the goal is to cost no more than stock.
user_reads() {
    case $(uname -m) in
    x86_64) echo 1 ;;
    aarch64) sysctl -n kernel.perf_user_access ;;
    *) echo 0 ;;
    esac
}

# side_by_side FUNCTION ARGUMENT...
side_by_side() {
    (export LD_LIBRARY_PATH=/opt/stock && "$@") >/tmp/stock
    "$@" >/tmp/ours
    awk -F '\t' -v user_reads="$(user_reads)" 'NR == FNR { stock[$1] = $3; next } {
        ours[$1] = $3
        relative = split($2, goal, "*") > 1
        if (!relative && !user_reads && $1 !~ /^load/ && $2 > 1) $2 = 1
        missed = relative ? user_reads && $3 > ours[goal[1]] * goal[2] : stock[$1] < $2 * $3
        printf "| %-42s | %8.0f | %8.0f | %6.2f | %s%s |\n", $1, stock[$1], $3, stock[$1] / $3,
            relative ? goal[2] " of \"" goal[1] "\"" : $2 ? $2 "x" : "none", missed ? ", missed" : ""
    }' /tmp/stock /tmp/ours
}

heading() {
    printf '|\n| %-42s | %8s | %8s | %6s | Goal |\n' "$1" Stock Ours Ratio
}

set_measure() {
    as_user calls plain "$@"
    as_user env PMUMAP_HOLD=always calls held "$@"
    as_user env PAPI_EVENTS="$(echo "$@" | tr ' ' ,)" PAPI_OUTPUT_DIRECTORY=/tmp calls region "$@"
    as_user fortran "$@"
}

rest_measure() {
    as_user load
    [ -z "${derived-}" ] || as_user calls derived "$derived"
    # shellcheck disable=SC2046 # twelve names for one event
    as_user calls multiplexed $(seq 1000000000 1000000011 | sed 's/^/perf::INSTRUCTIONS:period=/')
}

four_measure() {
    heading "Four events$1"
    side_by_side set_measure PAPI_TOT_INS PAPI_TOT_CYC "${others%,*}" "${others#*,}"
}

echo "| Instructions on $cpu, Linux $(uname -r)"
[ ! -e /proc/sys/kernel/perf_user_access ] || {
    four_measure ", kernel.perf_user_access=0"
    sysctl -q -w kernel.perf_user_access=1
}
# On Intel's processors the watchdog has the fixed counter of cycles.
[ "$(uname -m)" != x86_64 ] || {
    four_measure ", NMI watchdog on"
    sysctl -q -w kernel.nmi_watchdog=0
}
heading "One event"
side_by_side set_measure PAPI_TOT_INS
four_measure ""
heading "Four events, by region length"
side_by_side as_user calls lengths PAPI_TOT_INS PAPI_TOT_CYC "${others%,*}" "${others#*,}"
heading Others
side_by_side rest_measure
heading Set-up
side_by_side as_user setup "$native" PAPI_TOT_INS PAPI_TOT_CYC "${others%,*}" "${others#*,}"
