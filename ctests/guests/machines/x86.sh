# shellcheck shell=sh disable=SC2034,SC2154 # the harness reads the first, and sets the second
# Today's Intel and AMD processors, as far as Linux's drivers can tell. The setting cpu names a
# model of bochs/pmu.cc. With cpu=adl, the odd CPUs are E-cores.
# shellcheck source=ctests/guests/bochs/machine.sh
. "$top_srcdir/ctests/guests/bochs/machine.sh"
machine_settings="counts=steady"

machine_boot() {
    case ${cpu:=skx} in
    zen*) base=phenom_8650_toliman ;;
    *) base=corei5_arrandale_m520 ;;
    esac
    bochs_boot "$cpu" "model=$base, count=1:${cpus:-1}:1" "$@"
}
