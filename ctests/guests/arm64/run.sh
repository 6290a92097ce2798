# shellcheck shell=sh
check_as_both ctests/guests/arm64/emulator
