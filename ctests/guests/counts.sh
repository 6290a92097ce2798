# shellcheck shell=sh
# files: utils/pmumap ctests/guests/command/loop
# The kernel's driver loads, and counts for an ordinary user.

a_loop_is_counted() {
    as_user taskset 1 pmumap stat --csv -e perf::INSTRUCTIONS ctests/guests/command/loop 20000000 2>&1 |
        tee /dev/stderr | grep -q '^perf::INSTRUCTIONS,2[0-9]\{7\},'
}

check a_loop_is_counted
