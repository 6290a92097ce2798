# shellcheck shell=sh disable=SC2154 # the guest's settings give the version
# files: ctests/guests/power8/counting
check grep -q "pvr $version" /proc/cpuinfo
check as_user ctests/guests/power8/counting the_map_is_detected
