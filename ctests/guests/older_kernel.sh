# shellcheck shell=sh
# files: ctests/guests/hosts
# This kernel does not know the processor, and so none of its limits.
insmod /modules/msr.ko*
check ctests/guests/hosts an_event_keeps_to_its_counters_though_the_kernel_does_not_know_them
