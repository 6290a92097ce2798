#!/bin/sh
# On a real PMU, no preset or FLOP rate whose kernels are exact may be wrong.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"
host_counts cycles || skip 'perf_event counts no instructions here'

run 0 pmumap validate --csv PAPI_TOT_INS PAPI_BR_INS PAPI_BR_CN PAPI_BR_UCN PAPI_BR_TKN PAPI_BR_NTK \
    PAPI_LD_INS PAPI_SR_INS PAPI_LST_INS PAPI_FP_OPS PAPI_SP_OPS PAPI_DP_OPS PAPI_FP_INS \
    PAPI_FMA_INS PAPI_VEC_INS PAPI_VEC_SP PAPI_VEC_DP flop_rate
cat out
if uname -m | grep -Eq '^(x86_64|i.86|aarch64|ppc64.*)$'; then
    has out '^PAPI_TOT_INS,right,'
fi
