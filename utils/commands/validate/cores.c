#include "utils/commands/validate/cores.h"

#include "utils/output/status.h"

static struct cache_sizes caches_above(hwloc_obj_t cpu)
{
    struct cache_sizes caches = {0};
    for (hwloc_obj_t above = cpu; above; above = above->parent) {
        size_t *size = above->type == HWLOC_OBJ_L1CACHE    ? &caches.l1_data
                       : above->type == HWLOC_OBJ_L1ICACHE ? &caches.l1_code
                       : above->type == HWLOC_OBJ_L2CACHE  ? &caches.l2
                       : above->type == HWLOC_OBJ_L3CACHE  ? &caches.l3
                                                           : NULL;
        if (size)
            *size = (size_t)above->attr->cache.size;
    }
    return caches;
}

/* The present CPU if it will do, since the scheduler found it free. `pmu` may be NULL. */
static hwloc_obj_t cpu_choose(hwloc_const_cpuset_t allowed, const struct pmu *pmu)
{
    hwloc_obj_t chosen = NULL;
    const int present = sched_getcpu();
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_inside_cpuset_by_type(
                                      topology_get(), allowed, HWLOC_OBJ_PU, cpu));)
        if ((!pmu || CPU_ISSET(cpu->os_index, &pmu->cpus)) &&
            (!chosen || (int)cpu->os_index == present))
            chosen = cpu;
    return chosen;
}

/* The kinds are the PMUs'. hwloc's own also divide equal cores by their highest clock rate. */
size_t cores_choose(const struct target *target, struct core cores[MAX_CORE_PMUS])
{
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc_full();
    if (!allowed)
        out_of_memory();
    hwloc_get_cpubind(topology_get(), allowed, HWLOC_CPUBIND_THREAD);
    const size_t count = target_is_hybrid(target) ? target->pmu_count : 1;
    for (size_t i = 0; i < count; i++) {
        const struct pmu *pmu = count > 1 ? &target->pmus[i] : NULL;
        hwloc_obj_t cpu = cpu_choose(allowed, pmu);
        cores[i] = (struct core){pmu ? pmu->name : NULL, cpu, caches_above(cpu)};
    }
    hwloc_bitmap_free(allowed);
    return count;
}

bool core_bind(const struct core *core)
{
    return core->cpu &&
           hwloc_set_cpubind(topology_get(), core->cpu->cpuset, HWLOC_CPUBIND_THREAD) == 0;
}
