# shellcheck shell=sh
# files: ctests/guests/arm64/names
# files: ctests/api/high_level ctests/api/names ctests/api/overflow ctests/api/processes
# files: ctests/api/team
# Names and presets on a processor that has no map of its own, and the API's tests on a host with a PMU.
check_as_both ctests/guests/arm64/names
may_skip "this host has a PMU"
sysctl -q -w kernel.perf_user_access=1
for test in high_level names overflow processes; do
    check as_user "ctests/api/$test"
done
