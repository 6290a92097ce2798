#include "lib/model/pmu.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"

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

bool cpu_list_next(struct cpu_list *list)
{
    if (list->cpu++ < list->last)
        return true;
    list->rest += *list->rest == ',';
    if (!isdigit((unsigned char)*list->rest))
        return false;
    list->cpu = list->last = strtol(list->rest, &list->rest, 10);
    if (*list->rest == '-')
        list->last = strtol(list->rest + 1, &list->rest, 10);
    return true;
}

void cpu_list_parse(char *text, cpu_set_t *cpus)
{
    for (struct cpu_list list = {text, -1, -1}; cpu_list_next(&list) && list.cpu < CPU_SETSIZE;)
        CPU_SET((size_t)list.cpu, cpus);
}

static int pmus_compare(const void *one, const void *other)
{
    return pmu_first_cpu(one) - pmu_first_cpu(other);
}

size_t pmus_read(struct pmu pmus[MAX_CORE_PMUS], bool (*probe)(void))
{
    /* Most hosts have this one, and are spared the walk through sysfs. */
    if (host_file_exists(PMU_DIRECTORY "/cpu") ||
        (probe && !host_file_exists(PMU_DIRECTORY) && probe())) {
        pmus[0] = (struct pmu){.name = "cpu", .type = PERF_TYPE_RAW};
        return 1;
    }
    const struct directory all = host_directory_read(PMU_DIRECTORY);
    size_t count = 0;
    for (int i = 0; i < all.count && count < MAX_CORE_PMUS; i++) {
        const char *name = all.entries[i]->d_name;
        char list[1024] = "";
        /* A kind of core that is switched off leaves a PMU without CPUs. */
        if (!pmu_is_core(name) ||
            (host_file_text(list, sizeof list, PMU_DIRECTORY "/%s/cpus", name) && !*list))
            continue;
        struct pmu *pmu = &pmus[count++];
        *pmu = (struct pmu){.type = (uint32_t)host_file_number(-1, PMU_DIRECTORY "/%s/type", name)};
        text_copy(pmu->name, sizeof pmu->name, name);
        cpu_list_parse(list, &pmu->cpus);
    }
    directory_free(all);
    qsort(pmus, count, sizeof *pmus, pmus_compare);
    return count;
}
