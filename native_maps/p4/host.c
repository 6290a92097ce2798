#include "native_maps/p4/host.h"

#include <string.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/count/process.h"
#include "native_maps/p4/table.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"

enum {
    NETBURST_FAMILY = 15,
    NORTHWOOD = 2,
    WILLAMETTE_L2_KIB = 256,
    NORTHWOOD_L2_KIB = 512,
};

bool p4_detect(const struct target *target)
{
    /* AMD's K8 is family 15 too. */
    char vendor[32];
    return target_field(target, "vendor_id", vendor, sizeof vendor) &&
           strcmp(vendor, "GenuineIntel") == 0 &&
           target_number(target, "cpu family", 0) == NETBURST_FAMILY;
}

static bool is_late_model(const struct target *target)
{
    const long model = target_number(target, "model", 0);
    return model == 3 || model == 4 || model == 6;
}

static bool cache_is_l3(const char *entry, void *context)
{
    (void)context;
    return host_file_number(0, CPU_DIRECTORY "/cpu0/cache/%s/level", entry) == 3;
}

static bool has_l3(const struct target *target)
{
    if (host_directory_visit(cache_is_l3, NULL, CPU_DIRECTORY "/cpu0/cache"))
        return true;
    /* Early models show no caches in sysfs, but cpuinfo gives the size of the last level. */
    const long model = target_number(target, "model", 0);
    return model <= NORTHWOOD && target_number(target, "cache size", 0) >
                                     (model == NORTHWOOD ? NORTHWOOD_L2_KIB : WILLAMETTE_L2_KIB);
}

static bool has_hyper_threading(const struct target *target)
{
    char control[32];
    return target_number(target, "siblings", 1) > target_number(target, "cpu cores", 1) ||
           (host_file_text(control, sizeof control, CPU_DIRECTORY "/smt/control") &&
            strcmp(control, "off") == 0);
}

void p4_learn(struct target *target)
{
    target->facts[0] =
        (is_late_model(target) ? P4_LATE_MODEL : 0U) | (has_l3(target) ? P4_L3 : 0U) |
        (target->watchdog ? P4_WATCHDOG : 0U) |
        (has_hyper_threading(target) ? P4_HYPER_THREADING : 0U) |
        (privileges_allow(&target->privileges, PARANOID_CPU) ? P4_MAY_WATCH_CPU : 0U);
}

bool p4_has(const struct target *target, enum p4_fact fact)
{
    return (target->host_map == &p4_map ? target->facts[0] : P4_LATE_MODEL | P4_L3) & fact;
}

bool p4_visit_each_cpu(struct refusal *why)
{
    struct affinity affinity;
    if (!affinity_save(&affinity, why))
        return false;
    for (size_t cpu = (size_t)sysconf(_SC_NPROCESSORS_CONF); cpu-- > 0;)
        thread_move_to(cpu);
    return affinity_restore(&affinity, why);
}
