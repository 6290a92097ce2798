# shellcheck shell=sh
# files: utils/pmumap
# An L2 event needs one of its group on PMC4: the set's own, or else one that is added.
check as_user pmumap stat -e PM_L2_ST,PM_L2_ST_MISS,PAPI_TOT_CYC,PAPI_TOT_INS true
check as_user pmumap stat -e PM_L2_ST,r46880 true
# These need the same counter or another group, so each takes its turn behind its own leader.
check as_user pmumap stat --multiplex -e PM_L2_ST_MISS,r26080,r160a0,PM_LD_CMPL \
    dd if=/dev/zero of=/dev/null bs=64k count=1000
# The driver takes every run of the two largest groups of metrics, one of them with such a leader.
check as_user pmumap stat --passes -M roofline,cpi-stack true
