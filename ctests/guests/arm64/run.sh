# shellcheck shell=sh
# files: ctests/guests/arm64/counting ctests/guests/arm64/emulator ctests/guests/arm64/names
# files: ctests/guests/arm64/refusals ctests/guests/arm64/user_reads
# files: ctests/api/high_level ctests/api/names ctests/api/overflow ctests/api/processes
tests=ctests/guests/arm64
check $tests/emulator
check_as_both $tests/names
check as_user $tests/counting
check $tests/refusals

sysctl -q -w kernel.perf_user_access=1
check_as_both $tests/user_reads
check $tests/counting
check $tests/refusals

for test in ctests/api/*; do
    check as_user "$test"
done
