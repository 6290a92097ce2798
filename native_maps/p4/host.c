#include "native_maps/p4/host.h"

#include <linux/capability.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "native_maps/p4/table.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"

enum {
    NETBURST_FAMILY = 15,
    NORTHWOOD = 2,
    WILLAMETTE_L2_KIB = 256,
    NORTHWOOD_L2_KIB = 512,
};

bool p4_detect(const struct machine *machine)
{
    /* AMD's K8 is family 15 too. */
    char vendor[32];
    return machine_field(machine, "vendor_id", vendor, sizeof vendor) &&
           strcmp(vendor, "GenuineIntel") == 0 &&
           machine_number(machine, "cpu family", 0) == NETBURST_FAMILY;
}

static bool is_late_model(const struct machine *machine)
{
    const long model = machine_number(machine, "model", 0);
    return model == 3 || model == 4 || model == 6;
}

static bool cache_is_l3(const char *entry, void *context)
{
    (void)context;
    return host_file_number(0, CPU_DIRECTORY "/cpu0/cache/%s/level", entry) == 3;
}

static bool has_l3(const struct machine *machine)
{
    if (host_directory_visit(cache_is_l3, NULL, CPU_DIRECTORY "/cpu0/cache"))
        return true;
    /* Early models show no caches in sysfs, but cpuinfo gives the size of the last level. */
    const long model = machine_number(machine, "model", 0);
    return model <= NORTHWOOD && machine_number(machine, "cache size", 0) >
                                     (model == NORTHWOOD ? NORTHWOOD_L2_KIB : WILLAMETTE_L2_KIB);
}

static bool has_hyper_threading(const struct machine *machine)
{
    char control[32];
    return machine_number(machine, "siblings", 1) > machine_number(machine, "cpu cores", 1) ||
           (host_file_text(control, sizeof control, CPU_DIRECTORY "/smt/control") &&
            strcmp(control, "off") == 0);
}

static bool may_watch_cpu(void)
{
    return host_file_number(2, PARANOID_FILE) <= 0 ||
           (host_status_number("\nCapEff:", 16) &
            (UINT64_C(1) << CAP_SYS_ADMIN | UINT64_C(1) << CAP_PERFMON));
}

void p4_learn(struct machine *machine)
{
    machine->facts[0] = (is_late_model(machine) ? P4_LATE_MODEL : 0U) |
                        (has_l3(machine) ? P4_L3 : 0U) | (machine->watchdog ? P4_WATCHDOG : 0U) |
                        (has_hyper_threading(machine) ? P4_HYPER_THREADING : 0U) |
                        (may_watch_cpu() ? P4_MAY_WATCH_CPU : 0U);
}

bool p4_has(const struct machine *machine, enum p4_fact fact)
{
    return (machine->host_map == &p4_map ? machine->facts[0] : P4_LATE_MODEL | P4_L3) & fact;
}
