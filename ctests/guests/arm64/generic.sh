# shellcheck shell=sh
# files: ctests/guests/arm64/counting ctests/guests/arm64/names ctests/guests/arm64/user_reads
# A processor that libpfm4 does not know, and whose counters are 64 bits wide.
tests=ctests/guests/arm64
check_as_both $tests/names
sysctl -q -w kernel.perf_user_access=1
check as_user $tests/user_reads
check as_user $tests/counting
