/* The family of the Pentium 4 and the other Netburst processors, and what their host is like. */
#include "native_maps/p4/p4.h"

#include <string.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/count/process.h"
#include "native_maps/linux/linux.h"

#define P4_EVENT(name, index, opcode, escr, traits, text, ...)                                     \
    WHOLE_EVENT(#name, P4_CODE(name, 0), text)
#define P4_SPECIAL(name, base, mask, text) WHOLE_EVENT(#name, P4_CODE(base, mask), text)
static const struct model models[] = {
#include "native_maps/p4/models.def"
};

#define FAMILY_EVENTS "native_maps/p4/p4-events.def"
#define FAMILY_DRIVER "native_maps/p4/driver.def"
#include "lib/model/family_tables.h"

extern const char p4_presets[], p4_metrics[];

static const struct map_alias aliases[] = {
    {"UOPS_TYPE", "UOP_TYPE"},           /* libpfm4 */
    {"BRANH_RETIRED", "BRANCH_RETIRED"}, /* PAPI's map-p4.h */
    {NULL, NULL},
};

static const char counter_names[][COUNTER_NAME_SIZE] = {
    "BPU_COUNTER0",   "BPU_COUNTER1",   "BPU_COUNTER2", "BPU_COUNTER3",   "MS_COUNTER0",
    "MS_COUNTER1",    "MS_COUNTER2",    "MS_COUNTER3",  "FLAME_COUNTER0", "FLAME_COUNTER1",
    "FLAME_COUNTER2", "FLAME_COUNTER3", "IQ_COUNTER0",  "IQ_COUNTER1",    "IQ_COUNTER2",
    "IQ_COUNTER3",    "IQ_COUNTER4",    "IQ_COUNTER5",
};

#define CPU_DIRECTORY "/sys/devices/system/cpu"

enum {
    NORTHWOOD = 2,
    WILLAMETTE_L2_KIB = 256,
    NORTHWOOD_L2_KIB = 512,
};

static bool has_l3(const struct target *target)
{
    const struct directory caches = host_directory_read(CPU_DIRECTORY "/cpu0/cache");
    bool is_listed = false;
    for (int i = 0; !is_listed && i < caches.count; i++)
        is_listed = host_file_number(0, CPU_DIRECTORY "/cpu0/cache/%s/level",
                                     caches.entries[i]->d_name) == 3;
    directory_free(caches);
    if (is_listed)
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

static void p4_learn(struct target *target)
{
    const long model = target_number(target, "model", 0);
    target->facts[P4_EARLY_MODEL] = model != 3 && model != 4 && model != 6;
    target->facts[P4_HYPER_THREADING] = has_hyper_threading(target);
    if (!has_l3(target))
        text_copy(target->traits, sizeof target->traits, "+no-l3");
}

/* Makes the calling thread's running events the last users of their counters on every CPU. */
static bool counters_claim(struct refusal *why)
{
    struct affinity affinity;
    if (!affinity_save(&affinity, why))
        return false;
    for (size_t cpu = (size_t)sysconf(_SC_NPROCESSORS_CONF); cpu-- > 0;)
        thread_move_to(cpu);
    return affinity_restore(&affinity, why);
}

const struct family p4_family = {
    .name = "p4",
    .whole = true,
    .no_driver = "the kernel does not drive this Pentium 4's counters; it needs "
                 "CONFIG_PERF_EVENTS, and no virtual machine has them",
    FAMILY_TABLES,
    DRIVER_TABLES,
    .presets = p4_presets,
    .metrics = p4_metrics,
    .aliases = aliases,
    .counter_names = counter_names,
    .registers = p4_registers,
    .watchdog = {.counters = 1, .setting_count = 1, .settings = {{P4_FSB_ESCR0, 0}}},
    .watchdog_remedy = ". For the cycles of all modes, count GLOBAL_POWER_EVENTS:alias",
    /* The driver loads a counter with the period left to its last user, so that must not vary. */
    .quirks =
        {
            .counting_period = UINT64_C(1) << 62,
            .base_after_enable = true,
            .no_multiplex = "Linux's Netburst driver puts groups that should take turns on one "
                            "counter at once; count them in separate runs (see pmumap plan)",
            .no_overflow =
                "Linux's Netburst driver miscounts an event that has an overflow period; "
                "use PAPI_OVERFLOW_FORCE_SW or PAPI_PROFIL_FORCE_SW",
            /* The longest period, less one as long as the watchdog's. */
            .least_jump = (UINT64_C(1) << 39) - (UINT64_C(1) << 36),
            .claim_counters = counters_claim,
            .exclusive = true,
        },
    .learn = p4_learn,
    .modifier = p4_modifier,
    .encode = p4_encode,
    .constrain = p4_constrain,
    .fields = p4_fields,
};
