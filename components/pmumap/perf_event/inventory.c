#include "components/pmumap/perf_event/inventory.h"

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/host.h"
#include "lib/base/text.h"
#include "native_maps/linux/generic.h"
#include "native_maps/registry.h"

/* The core passes us a `pmu::` name only if this list has that very spelling of the prefix. */
static void prefix_add(const char *prefix, bool upper_case)
{
    static char texts[PAPI_PMU_MAX][32];
    char **listed = _perf_event_vector.cmp_info.pmu_names;
    size_t place = 0;
    while (place < PAPI_PMU_MAX && listed[place])
        place++;
    if (place == PAPI_PMU_MAX || !text_copy(texts[place], sizeof texts[place], prefix))
        return;
    if (upper_case)
        text_to_upper(texts[place]);
    listed[place] = texts[place];
}

static void map_prefixes_add(const struct map *map, bool upper_case)
{
    for (const char *const *prefix = map->prefixes; *prefix; prefix++)
        prefix_add(*prefix, upper_case);
}

static void libpfm_prefixes_add(pfm_pmu_type_t type, bool upper_case)
{
    for (size_t i = 0; host.libpfm && i < host.libpfm->pmu_count; i++)
        if (host.libpfm->pmus[i].type == type)
            prefix_add(host.libpfm->pmus[i].name, upper_case);
}

/* The list is short, so what counts here goes first. Other maps are there to be refused by name. */
static void prefixes_list(void)
{
    memset(_perf_event_vector.cmp_info.pmu_names, 0, sizeof _perf_event_vector.cmp_info.pmu_names);
    for (int upper_case = false; upper_case <= true; upper_case++) {
        map_prefixes_add(&generic_map, upper_case);
        prefix_add("perf_raw", upper_case);
        libpfm_prefixes_add(PFM_PMU_TYPE_CORE, upper_case);
        libpfm_prefixes_add(PFM_PMU_TYPE_UNCORE, upper_case);
        for (const struct map *const *map = registry.maps; *map; map++)
            map_prefixes_add(*map, upper_case);
    }
}

/* sysfs is too slow to walk at init. Its events join the number at the first listing. */
static int natives_expected(void)
{
    const struct map *map = target_listed_map(&host.target);
    size_t count = generic_event_count(&host.target) + (map ? map->event_count : 0);
    for (size_t i = 0; host.libpfm && i < host.libpfm->pmu_count; i++)
        count += (size_t)host.libpfm->pmus[i].nevents;
    return (int)count;
}

void inventory_describe(void)
{
    _perf_event_vector.cmp_info.num_native_events = natives_expected();
    prefixes_list();
}
