# shellcheck shell=sh
# files: ctests/guests/hosts
# Hosts that are not as a processor's data sheet has them. Each changes the guest, and changes it back.
without_sysfs() {
    umount /sys
    outcome=0
    as_user ctests/guests/hosts presets_count || outcome=$?
    mount -t sysfs sysfs /sys
    return $outcome
}

# As with nohz_full. The set needs every general counter, and the cycles' own.
with_the_watchdog_elsewhere() {
    sysctl -q -w kernel.nmi_watchdog=1 kernel.watchdog_cpumask=0
    as_user ctests/guests/hosts a_cpu_without_the_watchdog_has_all_counters
}

check without_sysfs
check with_the_watchdog_elsewhere
