# shellcheck shell=sh
# files: utils/pmumap
# A hypervisor's PMU has eight general counters and three fixed ones, and the watchdog takes one.
counters_are_those_that_it_offers() {
    sysctl -q -w kernel.nmi_watchdog=1
    as_user pmumap doctor | grep 'present, with 10 counters'
}

check counters_are_those_that_it_offers
