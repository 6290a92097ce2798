#include "components/pmumap/perf_event/host.h"

#include "components/pmumap/compat/repairs.h"
#include "lib/count/probe.h"
#include "native_maps/registry.h"

/* PAPI needs a number above 0, and allows that many events to overflow at once. */
enum {
    COUNTERS_IF_UNKNOWN = 4
};

struct host host;

bool host_read(struct refusal *why)
{
    if (!target_read(&host.target, &registry, getenv("PMUMAP_CPU"), why))
        return refusal_prefix(why, "PMUMAP_CPU");
    /* Another processor's events are there to be read about, not counted. */
    const bool describes_another = !target_is_host(&host.target);
    if (!engine_open(&host.engine, &host.target, why) ||
        (!describes_another && !probe_permission(why)))
        return false;
    host.libpfm = target_has_pmu(&host.target) && !host.target.map ? libpfm_load() : NULL;
    return true;
}

bool host_probe(const struct event *event, struct refusal *why)
{
    return probe_event(&host.engine, event, why);
}

static int counters_at_once(void)
{
    const struct map *map = target_listed_map(&host.target);
    if (map)
        return (int)target_counters_at_once(&host.target, map);
    const pfm_pmu_info_t *core = host.libpfm ? host.libpfm->core : NULL;
    const int counters = core ? core->num_cntrs + core->num_fixed_cntrs - host.target.watchdog : 0;
    return counters > 0 ? counters : COUNTERS_IF_UNKNOWN;
}

void host_describe(void)
{
    PAPI_component_info_t *info = &_perf_event_vector.cmp_info;
    info->num_cntrs = counters_at_once();
    info->fast_counter_read = host.engine.user_reads;
    const int vendor = _papi_hwi_system_info.hw_info.vendor;
    info->fast_real_timer = vendor == PAPI_VENDOR_INTEL || vendor == PAPI_VENDOR_AMD;
    info->hardware_intr_sig = host.engine.signal;
    info->default_domain = PAPI_DOM_USER;
    info->default_granularity = PAPI_GRN_THR;
    /* PAPI_DOM_ALL stands for these, and so works for an ordinary user too. */
    const bool may_count_kernel = privileges_allow(&host.target.privileges, PARANOID_KERNEL);
    info->available_domains =
        PAPI_DOM_USER | PAPI_DOM_SUPERVISOR | (may_count_kernel ? PAPI_DOM_KERNEL : 0);
    /* A map for many cores cannot name this one. */
    const struct libpfm *pfm = host.target.in_papis_table ? libpfm_load() : host.libpfm;
    const struct map *map = host.target.host_map;
    repair_hardware_info(pfm && pfm->core ? pfm->core->desc : map ? map->title : NULL);
}
