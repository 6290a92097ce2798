#include "lib/model/pmu.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"

struct search {
    struct pmu *pmus;
    size_t count;
};

/* Where cores have PMUs of several kinds, or on Arm, each says which CPUs it serves. */
bool pmu_is_core(const char *name)
{
    return strcmp(name, "cpu") == 0 || strcmp(name, "cpum_cf") == 0 ||
           host_file_exists(PMU_DIRECTORY "/%s/cpus", name);
}

int pmu_first_cpu(const struct pmu *pmu)
{
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &pmu->cpus))
            return (int)cpu;
    return -1;
}

void cpu_list_parse(char *list, cpu_set_t *cpus)
{
    while (list && *list) {
        char *end = NULL;
        const unsigned long first = strtoul(strsep(&list, ","), &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    }
}

static bool pmu_note(const char *name, void *context)
{
    struct search *search = context;
    char list[1024] = "";
    /* A kind of core that is switched off leaves a PMU without CPUs. */
    if (!pmu_is_core(name) ||
        (host_file_text(list, sizeof list, PMU_DIRECTORY "/%s/cpus", name) && !*list))
        return false;
    struct pmu pmu = {.type = (uint32_t)host_file_number(-1, PMU_DIRECTORY "/%s/type", name)};
    text_copy(pmu.name, sizeof pmu.name, name);
    cpu_list_parse(list, &pmu.cpus);

    struct pmu *place = &search->pmus[search->count++];
    for (; place > search->pmus && pmu_first_cpu(&pmu) < pmu_first_cpu(place - 1); place--)
        *place = place[-1];
    *place = pmu;
    return search->count == MAX_CORE_PMUS;
}

size_t pmus_read(struct pmu pmus[MAX_CORE_PMUS], bool (*probe)(void))
{
    /* Most hosts have this one, and are spared the walk through sysfs. */
    if (host_file_exists(PMU_DIRECTORY "/cpu") ||
        (probe && !host_file_exists(PMU_DIRECTORY) && probe())) {
        pmus[0] = (struct pmu){.name = "cpu", .type = PERF_TYPE_RAW};
        return 1;
    }
    struct search search = {pmus, 0};
    host_directory_visit(pmu_note, &search, PMU_DIRECTORY);
    return search.count;
}
