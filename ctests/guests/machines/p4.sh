# shellcheck shell=sh disable=SC2154 # the harness sets it
# Bochs's Prescott. It counts nothing, but keeps what is written to the counters' MSRs, so the
# kernel's Netburst driver runs. threads=2 turns Hyper-Threading on.
# shellcheck source=ctests/guests/bochs/machine.sh
. "$top_srcdir/ctests/guests/bochs/machine.sh"

# IA32_MISC_ENABLE announces the counters. Their own MSRs are plain storage.
msrs_print() {
    echo '0x1a0 0 00000000 00000081 0 0 0 0'
    # shellcheck disable=SC2046 # a list of numbers
    printf '0x%x 0 0 0 0 0 0 0\n' $(seq $((0x300)) $((0x3f2)))
}

machine_boot() {
    msrs_print >msrs.def
    bochs_boot p4 "model=p4_prescott_celeron_336, count=1:1:${threads:-1}, msrs=msrs.def" "$@"
}
