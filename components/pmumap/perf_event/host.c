#include "components/pmumap/perf_event/host.h"

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/inventory.h"
#include "lib/base/host_files.h"
#include "lib/count/counters.h"
#include "native_maps/registry.h"

/* PAPI needs a number above 0, and allows that many events to overflow at once. */
enum {
    COUNTERS_IF_UNKNOWN = 4
};

struct host host;

bool host_read(struct refusal *why)
{
    if (!target_read(&host.target, &registry, getenv("PMUMAP_CPU"), why))
        return false;
    host.may_count_kernel = privileges_allow(&host.target.privileges, PARANOID_KERNEL);
    host.may_count_cpus = privileges_allow(&host.target.privileges, PARANOID_CPU);
    host.user_reads = target_has_pmu(&host.target) && counters_allow_user_reads();
    host.libpfm = target_has_pmu(&host.target) && !host.target.map ? libpfm_load() : NULL;
    return true;
}

static int counters_at_once(void)
{
    const struct map *map = target_listed_map(&host.target);
    if (map)
        return (int)map->counters_at_once;
    const pfm_pmu_info_t *core = host.libpfm ? host.libpfm->core : NULL;
    const int counters = core ? core->num_cntrs + core->num_fixed_cntrs - host.target.watchdog : 0;
    return counters > 0 ? counters : COUNTERS_IF_UNKNOWN;
}

void host_describe(void)
{
    PAPI_component_info_t *info = &_perf_event_vector.cmp_info;
    info->num_cntrs = counters_at_once();
    info->fast_counter_read = host.user_reads;
    info->hardware_intr_sig = SIGRTMIN + 2;
    info->default_domain = PAPI_DOM_USER;
    info->default_granularity = PAPI_GRN_THR;
    /* PAPI_DOM_ALL stands for these, and so works for an ordinary user too. */
    info->available_domains =
        PAPI_DOM_USER | PAPI_DOM_SUPERVISOR | (host.may_count_kernel ? PAPI_DOM_KERNEL : 0);
    inventory_describe();
}
