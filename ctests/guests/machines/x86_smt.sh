# shellcheck shell=sh disable=SC2154 # the harness sets these
# The Intel processors of x86.sh, as one core with two threads.
# shellcheck source=ctests/guests/machines/x86.sh
. "$top_srcdir/ctests/guests/machines/x86.sh"

machine_boot() {
    bochs_boot "$cpu" "model=corei5_arrandale_m520, count=1:1:2" "$@"
}
