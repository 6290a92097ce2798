#include "lib/model/detection.h"

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/family.h"

static const struct map *map_detect(const struct target *target)
{
    for (const struct map *const *map = target->registry->maps; *map; map++)
        if ((*map)->detect(target))
            return *map;
    /* Most virtual machines have one of these processors and no PMU, and gain nothing by it. */
    if (!target_has_pmu(target))
        return NULL;
    for (const struct family *const *family = target->registry->families; family && *family;
         family++) {
        const int model = (*family)->identify(target);
        if (model != NO_MODEL)
            return family_map(*family, (size_t)model);
    }
    return NULL;
}

static void host_learn(struct target *target)
{
    const struct thin_map *thin = target->host_map->thin;
    target->machine.watchdog = target->watchdog;
    if (target->host_map->learn)
        target->host_map->learn(target);
    if (thin && thin->family->learn)
        thin->family->learn(target, thin->kinds[0]);
}

const struct map *registry_map(const struct registry *registry, size_t n)
{
    for (const struct map *const *map = registry->maps; *map; map++)
        if (n-- == 0)
            return *map;
    for (const struct family *const *family = registry->families; family && *family; family++) {
        if (n < (*family)->model_count)
            return family_map(*family, n);
        n -= (*family)->model_count;
    }
    return NULL;
}

const struct map *registry_find(const struct registry *registry, const char *name)
{
    for (const struct map *const *map = registry->maps; *map; map++)
        if (map_has_prefix(*map, name))
            return *map;
    for (const struct family *const *family = registry->families; family && *family; family++)
        for (size_t model = 0; model < (*family)->model_count; model++)
            if (model_has_prefix(&(*family)->models[model], name))
                return family_map(*family, model);
    return NULL;
}

const struct map *registry_choose(const struct registry *registry, const char *name,
                                  struct refusal *why)
{
    char copy[64];
    text_copy(copy, sizeof copy, name);
    const char *trimmed = text_trim(copy);
    const struct map *map = registry_find(registry, trimmed);
    if (map)
        return map;

    char valid[512] = "";
    for (size_t n = 0; (map = registry_map(registry, n)); n++)
        text_append(valid, sizeof valid, "%s%s", n ? ", " : "", map->name);
    refuse(why, REFUSAL_INVALID, "unknown processor '%s'; the valid ones are %s", trimmed, valid);
    return NULL;
}

/* With nohz_full, it runs only on the housekeeping CPUs. */
bool target_drop_absent_watchdog(struct target *target, pid_t task, int cpu)
{
    char list[1024];
    cpu_set_t watched, used;
    CPU_ZERO(&watched);
    if (!target->watchdog ||
        !host_file_text(list, sizeof list, "/proc/sys/kernel/watchdog_cpumask") ||
        sched_getaffinity(task, sizeof used, &used) != 0)
        return false;
    cpu_list_parse(list, &watched);
    CPU_AND(&used, &used, &watched);
    if (cpu >= 0 ? cpu >= CPU_SETSIZE || CPU_ISSET((size_t)cpu, &watched) : CPU_COUNT(&used) > 0)
        return false;
    target->watchdog = target->machine.watchdog = false;
    return true;
}

/* Some kernels give 0 for all but one PMU. Turns of fewer milliseconds are too often late. */
static unsigned mux_interval_read(const struct target *target)
{
    const long least = 4, slowest_tick = 10;
    long longest = least;
    for (size_t i = 0; i < target->pmu_count; i++) {
        const long own = host_file_number(
            slowest_tick, PMU_DIRECTORY "/%s/perf_event_mux_interval_ms", target->pmus[i].name);
        longest = own > longest ? own : longest;
    }
    return (unsigned)longest;
}

bool target_read(struct target *target, const struct registry *registry, const char *choice,
                 struct refusal *why)
{
    *target = (struct target){.registry = registry, .privileges = privileges_read()};
    target->pmu_count = pmus_read(target->pmus, registry->probe_core_pmu);
    target->mux_interval_ms = mux_interval_read(target);
    host_file_text(target->cpuinfo, sizeof target->cpuinfo, "/proc/cpuinfo");
    target->watchdog =
        target_has_pmu(target) && host_file_number(0, "/proc/sys/kernel/nmi_watchdog") > 0;
    target_drop_absent_watchdog(target, 0, -1);
    target->host_map = map_detect(target);
    if (target->host_map)
        host_learn(target);
    target->map = target->host_map;
    if (!choice || !*choice)
        return true;
    target->chosen = true;
    target->map = registry_choose(registry, choice, why);
    if (target->map != target->host_map)
        target->machine = (struct machine){0};
    return target->map != NULL;
}
