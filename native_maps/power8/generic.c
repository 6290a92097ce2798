#include "native_maps/power8/generic.h"

#include <linux/perf_event.h>

static const char *const hardware[PERF_COUNT_HW_MAX] = {
    [PERF_COUNT_HW_CPU_CYCLES] = "PM_CYC",
    [PERF_COUNT_HW_INSTRUCTIONS] = "PM_INST_CMPL",
    [PERF_COUNT_HW_CACHE_REFERENCES] = "PM_LD_REF_L1",
    [PERF_COUNT_HW_CACHE_MISSES] = "PM_LD_MISS_L1",
    [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "PM_BRU_FIN",
    [PERF_COUNT_HW_BRANCH_MISSES] = "PM_BR_MPRED_CMPL",
    [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "PM_GCT_NOSLOT_CYC",
    [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "PM_CMPLU_STALL",
};

/* For each cache: reads, writes and prefetches, each as accesses and misses. */
static const char *const caches[PERF_COUNT_HW_CACHE_MAX][PERF_COUNT_HW_CACHE_OP_MAX][2] = {
    [PERF_COUNT_HW_CACHE_L1D] = {{"PM_LD_REF_L1", "PM_LD_MISS_L1"},
                                 {NULL, "PM_ST_MISS_L1"},
                                 {"PM_LSU_L1_PREF", NULL}},
    [PERF_COUNT_HW_CACHE_L1I] = {{"PM_INST_FROM_L1", "PM_L1_ICACHE_MISS"},
                                 {"PM_L1_DEMAND_WRITE", NULL},
                                 {"PM_IC_PREF_WRITE", NULL}},
    [PERF_COUNT_HW_CACHE_LL] = {{"PM_DATA_FROM_L3", "PM_DATA_FROM_L3MISS"},
                                {"PM_L2_ST", "PM_L2_ST_MISS"},
                                {"PM_L3_PREF_ALL", NULL}},
    [PERF_COUNT_HW_CACHE_DTLB] = {{NULL, "PM_DTLB_MISS"}},
    [PERF_COUNT_HW_CACHE_ITLB] = {{NULL, "PM_ITLB_MISS"}},
    [PERF_COUNT_HW_CACHE_BPU] = {{"PM_BRU_FIN", "PM_BR_MPRED_CMPL"}},
};

/* The config comes from the generic map, so each part of it is in range. */
const char *power8_generic_event(const struct event *generic)
{
    const uint64_t config = generic->config;
    if (generic->type == PERF_TYPE_HARDWARE)
        return hardware[config];
    return caches[config & 0xff][config >> 8 & 0xff][config >> 16];
}
