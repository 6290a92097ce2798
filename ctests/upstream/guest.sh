# shellcheck shell=sh disable=SC2046,SC2154 # make gives a list of words
# The guest's seconds are of 125 million instructions each.
as_user env seconds=60 ctests/upstream/compare arm64 /opt/stock /opt/pmumap $(echo "$only" | tr : ' ')
