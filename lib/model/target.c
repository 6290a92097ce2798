#include "lib/model/target.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "native_maps/linux/sysfs.h"
#include "native_maps/registry.h"

bool machine_read(struct machine *machine, const char *choice, struct refusal *why)
{
    *machine = (struct machine){.has_pmu = sysfs_has_core_pmu()};
    host_file_text(machine->cpuinfo, sizeof machine->cpuinfo, "/proc/cpuinfo");
    machine->watchdog =
        machine->has_pmu && host_file_number(0, "/proc/sys/kernel/nmi_watchdog") > 0;
    machine->host_map = registry_detect(machine);
    if (machine->host_map && machine->host_map->learn)
        machine->host_map->learn(machine);
    machine->map = machine->host_map;
    if (!choice || !*choice)
        return true;
    machine->chosen = true;
    machine->map = registry_choose(choice, why);
    return machine->map != NULL;
}

const struct map *machine_listed_map(const struct machine *machine)
{
    return machine->chosen || machine->has_pmu ? machine->map : NULL;
}

bool machine_field(const struct machine *machine, const char *key, char *value, size_t size)
{
    size_t key_length = strlen(key);
    for (const char *line = machine->cpuinfo; line; line = strchr(line, '\n')) {
        line += strspn(line, "\n");
        if (strncmp(line, key, key_length) != 0)
            continue;
        const char *rest = line + key_length + strspn(line + key_length, " \t");
        if (*rest != ':')
            continue;
        text_copy(value, size, rest + 1 + strspn(rest + 1, " \t"));
        value[strcspn(value, "\n")] = '\0';
        return true;
    }
    return false;
}

long machine_number(const struct machine *machine, const char *key, long if_missing)
{
    char value[32];
    return machine_field(machine, key, value, sizeof value) ? strtol(value, NULL, 0) : if_missing;
}
