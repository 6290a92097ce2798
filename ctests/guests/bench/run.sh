# shellcheck shell=sh
# Runs each program on stock and on ours, as an ordinary user, and prints them side by side.

side_by_side() {
    as_user env LD_LIBRARY_PATH=/opt/stock "$@" >/tmp/stock
    as_user "$@" >/tmp/ours
    awk -F '\t' 'NR == FNR { stock[$1] = $3; next } {
        printf "| %-38s | %8d | %8d | %6.2f | %d%s |\n", $1, stock[$1], $3, stock[$1] / $3, $2,
            stock[$1] < $2 * $3 ? ", missed" : "" }' /tmp/stock /tmp/ours
}

heading() {
    printf '| %-38s | %8s | %8s | %6s | Target |\n' "$1" Stock Ours Ratio
}

heading "Instructions on $(uname -m)"
side_by_side ctests/guests/bench/load
side_by_side ctests/guests/bench/calls
if [ -e /proc/sys/kernel/perf_user_access ]; then
    sysctl -q -w kernel.perf_user_access=1
    heading "With kernel.perf_user_access=1"
    side_by_side ctests/guests/bench/calls user
fi
