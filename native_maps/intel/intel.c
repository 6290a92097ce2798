/* The family of Intel's cores since Skylake. */
#include "lib/base/text.h"
#include "native_maps/intel/rules.h"

enum {
    SKX = 1 << MODEL_SKX,
};

#define FAMILY_EVENTS "native_maps/intel/intel-events.def"
#define FAMILY_PRESETS "native_maps/intel/presets.def"
#include "lib/model/family_tables.h"

static const struct model models[MODEL_COUNT] = {
    [MODEL_SKX] = {.name = "skx",
                   .title = "Intel Skylake",
                   .prefixes = {"skx", "clx", "skl"},
                   .general_counters = 4,
                   .general_counters_without_smt = 8,
                   .fixed_counters = 3},
};

static const struct code_setting settings[] = {
    {"e", 18, 1, "Count each time that the condition of :c begins, not its cycles"},
    {"i", 23, 1, "Count the cycles with fewer events than :c"},
    {"c", 24, 8, "Count the cycles with at least this many events"},
};

static const char counter_names[][COUNTER_NAME_SIZE] = {
    "PMC0", "PMC1", "PMC2", "PMC3", "PMC4", "PMC5", "PMC6", "PMC7", "FIXED0", "FIXED1", "FIXED2"};

/* Until the map has its presets, a host keeps those of PAPI's table. */
static int intel_identify(const struct target *target)
{
    (void)target;
    return NO_MODEL;
}

const struct family intel_family = {
    .name = "intel",
    .models = models,
    .model_count = LENGTH_OF(models),
    .rows = &family_rows,
    .maps = family_maps,
    .settings = settings,
    .setting_count = LENGTH_OF(settings),
    .counter_names = counter_names,
    .counter_count = LENGTH_OF(counter_names),
    .no_driver = "this host has no PMU; if it is a virtual machine, turn on its virtual PMU, or "
                 "else count software events",
    .identify = intel_identify,
    .constrain = intel_constrain,
    .watchdog_counters = intel_watchdog_counters,
};
