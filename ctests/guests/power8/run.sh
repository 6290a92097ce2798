# shellcheck shell=sh
# files: ctests/guests/power8/counting ctests/guests/power8/loop ctests/guests/power8/verdicts
# An ordinary user counts a task under the kernel's default, and a CPU once that is allowed.
tests=ctests/guests/power8
check_as_both $tests/counting
check_as_both $tests/loop
for name in every_event_per_task named_sets_per_task unlisted_sets_per_task; do
    check_as_both $tests/verdicts $name
done

sysctl -q -w kernel.perf_event_paranoid=0
for name in every_event_cpu_wide named_sets_cpu_wide unlisted_sets_on_an_attached_cpu; do
    check_as_both $tests/verdicts $name
done
