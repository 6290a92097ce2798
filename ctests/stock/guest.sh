# shellcheck shell=sh
# files: ctests/stock/answers ctests/stock/compare.sh ctests/stock/differences
# files: ctests/support/host_counts
check as_user env STOCK=/opt/stock OURS=/opt/pmumap ctests/stock/compare.sh
