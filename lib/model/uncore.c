#include "lib/model/uncore.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"

static const char no_cpu[] = "an uncore event needs :cpu=N, a CPU of the package to count on";

void uncore_require_cpu(struct event *event)
{
    if (event->unit == UNIT_UNCORE && event->qualifiers[QUALIFIER_CPU] == QUALIFIER_UNSET)
        event_mark_unavailable(event, REFUSAL_INVALID, no_cpu);
}

bool uncore_lacks_only_cpu(const struct event *event)
{
    return event->unavailable == no_cpu;
}

/* Writes the list of the CPUs that stand for its packages. */
static bool pmu_is_uncore(const char *pmu, char *cpus, size_t size)
{
    return host_file_text(cpus, size, PMU_DIRECTORY "/%s/cpumask", pmu) && !pmu_is_core(pmu);
}

bool uncore_exists(void)
{
    const struct directory pmus = host_directory_read(PMU_DIRECTORY);
    char cpus[2];
    bool exists = false;
    for (int i = 0; !exists && i < pmus.count; i++)
        exists = pmu_is_uncore(pmus.entries[i]->d_name, cpus, sizeof cpus);
    directory_free(pmus);
    return exists;
}

static bool is_unit_of(const char *pmu, const char *family)
{
    const size_t length = strlen(family);
    if (strncmp(pmu, family, length) != 0)
        return false;
    const char *end = pmu + length;
    return !*end || (*end == '_' && end[1] && !end[1 + strspn(end + 1, "0123456789")]);
}

static struct uncore_event unit_read(const char *pmu, const char *event, struct arena *texts)
{
    char scale[64] = "1", unit[32] = "";
    host_file_text(scale, sizeof scale, PMU_DIRECTORY "/%s/events/%s.scale", pmu, event);
    host_file_text(unit, sizeof unit, PMU_DIRECTORY "/%s/events/%s.unit", pmu, event);
    const bool in_mebibytes = strcmp(unit, "MiB") == 0;
    return (struct uncore_event){.unit = in_mebibytes ? "bytes" : arena_text(texts, unit),
                                 .scale =
                                     text_to_number(scale, NULL) * (in_mebibytes ? 1 << 20 : 1)};
}

size_t uncore_expand(const char *name, struct arena *texts,
                     struct uncore_event events[SET_MAX_EVENTS])
{
    char text[EVENT_NAME_SIZE], *rest = text, cpus[4096];
    text_copy(text, sizeof text, name);
    text_to_lower(text);
    const char *family = strsep(&rest, "/");
    const char *event = strsep(&rest, "/");
    if (!rest || *rest)
        return 0;

    const struct directory pmus = host_directory_read(PMU_DIRECTORY);
    size_t count = 0;
    for (int i = 0; i < pmus.count; i++) {
        const char *pmu = pmus.entries[i]->d_name;
        if (!is_unit_of(pmu, family) || !pmu_is_uncore(pmu, cpus, sizeof cpus) ||
            !(strchr(event, '=') || host_file_exists(PMU_DIRECTORY "/%s/events/%s", pmu, event)))
            continue;
        struct uncore_event own = unit_read(pmu, event, texts);
        for (struct cpu_list list = {cpus, -1, -1}; cpu_list_next(&list); count++) {
            char whole[2 * EVENT_NAME_SIZE] = "";
            text_append(whole, sizeof whole, "%s/%s/:cpu=%ld", pmu, event, list.cpu);
            own.name = arena_text(texts, whole);
            events[MIN(count, SET_MAX_EVENTS - 1)] = own;
        }
    }
    directory_free(pmus);
    return count;
}
