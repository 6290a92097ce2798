#include "components/pmumap/perf_event/inventory.h"

#include <stdatomic.h>

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/natives.h"
#include "lib/base/text.h"
#include "lib/model/uncore.h"
#include "native_maps/linux/linux.h"

static size_t prefix_count;
static atomic_bool incomplete;

static void prefix_add(const char *prefix)
{
    static char texts[PAPI_PMU_MAX][32];
    for (size_t i = 0; i < prefix_count; i++)
        if (strcmp(texts[i], prefix) == 0)
            return;
    if (prefix_count == PAPI_PMU_MAX || !text_copy(texts[prefix_count], sizeof *texts, prefix))
        return;
    _perf_event_vector.cmp_info.pmu_names[prefix_count] = texts[prefix_count];
    prefix_count++;
}

static void map_prefixes_add(const struct map *map)
{
    char prefixes[sizeof map->prefixes];
    text_copy(prefixes, sizeof prefixes, map->prefixes);
    for (char *rest = prefixes; rest;)
        prefix_add(strsep(&rest, ","));
}

static void libpfm_prefixes_add(const struct libpfm *pfm)
{
    for (size_t i = 0; pfm && i < pfm->pmu_count; i++)
        if (pfm->pmus[i].type == PFM_PMU_TYPE_CORE)
            prefix_add(pfm->pmus[i].name);
}

static void prefixes_list(void)
{
    memset(_perf_event_vector.cmp_info.pmu_names, 0, sizeof _perf_event_vector.cmp_info.pmu_names);
    prefix_count = 0;
    prefix_add("perf");
    prefix_add("perf_raw");
    if (host.target.map)
        map_prefixes_add(host.target.map);
    libpfm_prefixes_add(host.libpfm);
}

bool inventory_lacks_prefix(const char *name)
{
    const char *end = strstr(name, "::");
    if (!end || strstr(name, ":::"))
        return false;
    const size_t length = (size_t)(end - name);
    for (int i = 0; i < papi_num_components; i++) {
        char *const *listed = _papi_hwd[i]->cmp_info.pmu_names;
        for (size_t n = 0; n < PAPI_PMU_MAX; n++)
            if (listed[n] && strncmp(listed[n], name, length) == 0 && !listed[n][length])
                return false;
    }
    return true;
}

static size_t tables_event_count(void)
{
    const struct map *map = target_listed_map(&host.target);
    size_t count = generic_event_count(&host.target) + (map ? map->event_count : 0);
    for (size_t i = 0; host.libpfm && i < host.libpfm->pmu_count; i++)
        if (host.libpfm->pmus[i].type != PFM_PMU_TYPE_UNCORE)
            count += (size_t)host.libpfm->pmus[i].nevents;
    return count;
}

/* Threads that come at once each count for themselves, and store the same number. */
void inventory_complete(void)
{
    if (!incomplete || !_perf_event_vector.cmp_info.initialized)
        return;
    size_t count = tables_event_count();
    sysfs_source.list(&host.target, name_count, &count);
    /* Tools size their arrays by this number, so it cannot leave out what a thin map does. */
    const struct map *map = host.target.map;
    if (map && !map_is_whole(map) && map == host.target.host_map) {
        const struct libpfm *pfm = libpfm_load();
        count += libpfm_core_event_count(&host.target);
        tables_lock();
        libpfm_prefixes_add(pfm);
        tables_unlock();
    }
    __atomic_store_n(&_perf_event_vector.cmp_info.num_native_events, (int)count, __ATOMIC_RELAXED);
    incomplete = false;
}

void inventory_describe(void)
{
    libpfm_initialize_if_loaded();
    _perf_event_vector.cmp_info.num_native_events = (int)tables_event_count();
    incomplete = true;
    prefixes_list();
}

static atomic_bool uncore_incomplete;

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
    if (!target_is_host(&host.target))
        return refuse(why, REFUSAL_UNSUPPORTED, "PMUMAP_CPU names another processor than this one");
    if (!privileges_allow(&host.target.privileges, PARANOID_CPU))
        return refuse(why, REFUSAL_PERMISSION,
                      "counting the uncore needs kernel.perf_event_paranoid at 0 or less, or "
                      "CAP_PERFMON");
    uncore_incomplete = true;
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
    if (uncore_incomplete && pfm)
        pmus_describe(pfm, info);
    if (uncore_incomplete && (!pfm || info->num_native_events == 0)) {
        if (exists)
            refuse(&why, REFUSAL_UNSUPPORTED,
                   "libpfm4 %s; the component perf_event takes perf's names, as in pmu/event/",
                   pfm ? "knows none of this host's uncore PMUs" : "is not installed");
        else
            refuse(&why, REFUSAL_UNSUPPORTED, "the kernel has no uncore PMU on this host");
        uncore_component_disable(&why);
    }
    uncore_incomplete = false;
    tables_unlock();
}

bool uncore_component_complete(void)
{
    PAPI_component_info_t *info = &_perf_event_uncore_vector.cmp_info;
    if (uncore_incomplete && info->initialized)
        pmus_find(info);
    return info->initialized;
}
