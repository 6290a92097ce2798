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

static bool pmu_is_uncore(const char *pmu, void *context)
{
    (void)context;
    return host_file_exists(PMU_DIRECTORY "/%s/cpumask", pmu) && !pmu_is_core(pmu);
}

bool uncore_exists(void)
{
    return host_directory_visit(pmu_is_uncore, NULL, PMU_DIRECTORY);
}

struct search {
    char pmu[EVENT_NAME_SIZE];
    const char *event;
    uncore_callback *visit;
    void *context;
    bool found;
};

static bool is_unit_of(const char *pmu, const char *family)
{
    const size_t length = strlen(family);
    if (strncmp(pmu, family, length) != 0)
        return false;
    const char *end = pmu + length;
    return !*end || (*end == '_' && end[1] && !end[1 + strspn(end + 1, "0123456789")]);
}

static double scale_read(const char *pmu, const char *event)
{
    char text[64];
    return host_file_text(text, sizeof text, PMU_DIRECTORY "/%s/events/%s.scale", pmu, event)
               ? text_to_number(text, NULL)
               : 1;
}

static bool unit_visit(const char *pmu, void *context)
{
    struct search *search = context;
    char cpus[4096];
    if (!is_unit_of(pmu, search->pmu) || pmu_is_core(pmu) ||
        !host_file_text(cpus, sizeof cpus, PMU_DIRECTORY "/%s/cpumask", pmu) ||
        !(strchr(search->event, '=') ||
          host_file_exists(PMU_DIRECTORY "/%s/events/%s", pmu, search->event)))
        return false;
    char unit[32];
    if (!host_file_text(unit, sizeof unit, PMU_DIRECTORY "/%s/events/%s.unit", pmu, search->event))
        unit[0] = '\0';
    const bool in_mebibytes = strcmp(unit, "MiB") == 0;
    const double scale = scale_read(pmu, search->event) * (in_mebibytes ? 1 << 20 : 1);
    for (char *rest = cpus; rest && *rest;) {
        char *end = NULL;
        const long first = strtol(strsep(&rest, ","), &end, 10);
        const long last = *end == '-' ? strtol(end + 1, NULL, 10) : first;
        for (long cpu = first; cpu <= last; cpu++) {
            char name[2 * EVENT_NAME_SIZE] = "";
            text_append(name, sizeof name, "%s/%s/:cpu=%ld", pmu, search->event, cpu);
            search->visit(name, scale, in_mebibytes ? "bytes" : unit, search->context);
            search->found = true;
        }
    }
    return false;
}

bool uncore_visit(const char *name, uncore_callback *visit, void *context)
{
    struct search search = {.visit = visit, .context = context};
    text_copy(search.pmu, sizeof search.pmu, name);
    text_to_lower(search.pmu);
    char *rest = search.pmu;
    strsep(&rest, "/");
    search.event = strsep(&rest, "/");
    if (rest && !*rest)
        host_directory_visit(unit_visit, &search, PMU_DIRECTORY);
    return search.found;
}
