# shellcheck shell=sh
insmod /modules/msr.ko* allow_writes=on
# First, since it needs counters that nothing has used yet.
check ctests/guests/p4/counts
check ctests/guests/p4/registers
check ctests/guests/p4/sets
