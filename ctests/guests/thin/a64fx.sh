# shellcheck shell=sh
# files: utils/pmumap
# flops_weigh BYTES WEIGHT: a new process's vector length decides the weight of SVE's FLOPs.
flops_weigh() {
    sysctl -q -w "abi.sve_default_vector_length=$1"
    pmumap explain PAPI_DP_OPS | grep "Formula.* $2 \* FP_DP_SCALE_OPS_SPEC"
}

check flops_weigh 32 2
check flops_weigh 64 4
