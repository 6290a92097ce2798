/* Detection, on the identities of real machines. */
#include <stdio.h>

#include "ctests/recorded/rows.h"
#include "ctests/support/chosen_map.h"

enum {
    HOST_MAP,
    HOST_IDENTITY,
    HOST_CORE_PMUS,
    HOST_UNCORE_PMUS,
    HOST_MACHINE,
    HOST_SOURCE,
    HOST_FIELDS,
};

static void pmu_file_write(const char *pmu, const char *file, unsigned number)
{
    char path[256] = "", text[16] = "";
    text_append(path, sizeof path, PMU_DIRECTORY "/%s/%s", pmu, file);
    text_append(text, sizeof text, "%u\n", number);
    recorded_host_file(path, text);
}

static void cpuinfo_write(const char *identity)
{
    char text[512] = "processor\t: 0\n";
    for (const char *letter = identity; *letter; letter++) {
        if (*letter == '=')
            text_append(text, sizeof text, "\t: ");
        else
            text_append(text, sizeof text, "%c", *letter == ';' ? '\n' : *letter);
    }
    text_append(text, sizeof text, "\n\n");
    recorded_host_file("/proc/cpuinfo", text);
}

/* Each gets one CPU. Returns how many there are. */
static unsigned core_pmus_write(const char *const *host)
{
    const char *sole = strstr(host[HOST_IDENTITY], "CPU part") ? "armv8_pmuv3_0" : "cpu";
    char names[128];
    text_copy(names, sizeof names, *host[HOST_CORE_PMUS] ? host[HOST_CORE_PMUS] : sole);
    unsigned count = 0;
    for (char *rest = names, *name; (name = strsep(&rest, " ")); count++) {
        pmu_file_write(name, "type", PERF_TYPE_MAX + count);
        if (strcmp(name, "cpu") != 0)
            pmu_file_write(name, "cpus", count);
    }
    return count;
}

static void uncore_pmus_write(const char *const *host)
{
    char names[512];
    text_copy(names, sizeof names, host[HOST_UNCORE_PMUS]);
    for (char *rest = names, *name; (name = strsep(&rest, " ")) && *name;) {
        const char *numbered = strstr(name, "N*");
        const unsigned long units = numbered ? strtoul(numbered + strlen("N*"), NULL, 10) : 0;
        if (!numbered)
            pmu_file_write(name, "cpumask", 0);
        for (unsigned long n = 0; n < units; n++) {
            char unit[64] = "";
            text_append(unit, sizeof unit, "%.*s%lu", (int)(numbered - name), name, n);
            pmu_file_write(unit, "cpumask", 0);
        }
    }
}

static void each_machine_gets_its_map(void)
{
    static struct table hosts;
    table_read(&hosts, "hosts.tsv", HOST_FIELDS);
    setenv("LIBPFM_FORCE_PMU", "none", 1);
    for (size_t i = 0; i < hosts.count; i++) {
        const char *const *host = hosts.rows[i];
        recorded_host_begin();
        cpuinfo_write(host[HOST_IDENTITY]);
        uncore_pmus_write(host);
        const unsigned core_pmus = core_pmus_write(host);
        CU_ASSERT(target_read(&target, &registry, NULL, &why));
        recorded_host_end();
        const char *found = target.host_map ? target.host_map->name : "";
        EXPECT(strcmp(found, host[HOST_MAP]) == 0 && target.pmu_count == core_pmus,
               "%s (%s) gets the map '%s' and %zu PMUs, not '%s' and %u", host[HOST_MACHINE],
               target.identity, found, target.pmu_count, host[HOST_MAP], core_pmus);
    }
    printf("%zu machines; ", hosts.count);
    CU_ASSERT(hosts.count > 0);
}

SUITE(TEST(each_machine_gets_its_map))
