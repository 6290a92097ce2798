# shellcheck shell=sh
# files: ctests/guests/p4/counts ctests/guests/p4/registers ctests/guests/p4/sets
insmod /modules/msr.ko* allow_writes=on
# First, since it needs counters that nothing has used yet.
check ctests/guests/p4/counts
check ctests/guests/p4/registers
check ctests/guests/p4/sets
