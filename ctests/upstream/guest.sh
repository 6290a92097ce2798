# shellcheck shell=sh disable=SC2046,SC2154 # make gives the settings, and a list of words
sysctl -q -w kernel.perf_event_paranoid="$paranoid"
as_user env seconds="$test_seconds" ctests/upstream/compare "$(uname -m)" /opt/stock /opt/pmumap \
    $(echo "$only" | tr : ' ')
