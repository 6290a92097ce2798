#include "components/pmumap/perf_event/uncore.h"

#include <stdatomic.h>

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/lock.h"
#include "lib/base/text.h"
#include "lib/model/uncore.h"

static atomic_bool incomplete;

int uncore_component_disable(const struct refusal *why)
{
    PAPI_component_info_t *info = &_perf_event_uncore_vector.cmp_info;
    text_copy(info->disabled_reason, sizeof info->disabled_reason, why->reason);
    info->initialized = false;
    info->disabled = PAPI_ECMP;
    return info->disabled;
}

bool uncore_component_open(struct refusal *why)
{
    if (host.target.map != host.target.host_map)
        return refuse(why, REFUSAL_UNSUPPORTED, "PMUMAP_CPU names another processor than this one");
    if (!privileges_allow(&host.target.privileges, PARANOID_CPU))
        return refuse(why, REFUSAL_PERMISSION,
                      "counting the uncore needs kernel.perf_event_paranoid at 0 or less, or "
                      "CAP_PERFMON");
    incomplete = true;
    return true;
}

/* PAPI's list of prefixes is short. A name whose prefix is left out works all the same. */
static void pmus_describe(const struct libpfm *pfm, PAPI_component_info_t *info)
{
    size_t listed = 0;
    int counters = 0;
    int events = 0;
    for (size_t i = 0; i < pfm->pmu_count; i++) {
        const pfm_pmu_info_t *pmu = &pfm->pmus[i];
        if (pmu->type != PFM_PMU_TYPE_UNCORE)
            continue;
        counters += pmu->num_cntrs + pmu->num_fixed_cntrs;
        events += pmu->nevents;
        if (listed < PAPI_PMU_MAX)
            memcpy(&info->pmu_names[listed++], &pmu->name, sizeof pmu->name);
    }
    /* The framework sizes a set's arrays by the second number, and fills them up to the first. */
    info->num_cntrs = counters < info->num_mpx_cntrs ? counters : info->num_mpx_cntrs;
    info->num_native_events = events;
}

static void pmus_find(PAPI_component_info_t *info)
{
    const bool exists = uncore_exists();
    const struct libpfm *pfm = exists ? libpfm_load() : NULL;
    struct refusal why;
    tables_lock();
    if (incomplete && pfm)
        pmus_describe(pfm, info);
    if (incomplete && (!pfm || info->num_native_events == 0)) {
        if (exists)
            refuse(&why, REFUSAL_UNSUPPORTED,
                   "libpfm4 %s; the component perf_event takes perf's names, as in pmu/event/",
                   pfm ? "knows none of this host's uncore PMUs" : "is not installed");
        else
            refuse(&why, REFUSAL_UNSUPPORTED, "the kernel has no uncore PMU on this host");
        uncore_component_disable(&why);
    }
    incomplete = false;
    tables_unlock();
}

bool uncore_component_complete(void)
{
    PAPI_component_info_t *info = &_perf_event_uncore_vector.cmp_info;
    if (incomplete && info->initialized)
        pmus_find(info);
    return info->initialized;
}
