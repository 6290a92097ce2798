/* The family of Intel's cores since Skylake. */
#include <string.h>
#if defined __x86_64__ || defined __i386__
#include <cpuid.h>
#endif

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "native_maps/intel/rules.h"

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
    [MODEL_ICX] = {.name = "icx",
                   .title = "Intel Ice Lake",
                   .prefixes = {"icx", "icl"},
                   .general_counters = 8,
                   .fixed_counters = 4},
    [MODEL_SPR] = {.name = "spr",
                   .title = "Intel Sapphire Rapids",
                   .prefixes = {"spr", "emr"},
                   .general_counters = 8,
                   .fixed_counters = 4},
    [MODEL_GNR] = {.name = "gnr",
                   .title = "Intel Granite Rapids",
                   .prefixes = {"gnr"},
                   .general_counters = 8,
                   .fixed_counters = 4},
    [MODEL_ADL] = {.name = "adl",
                   .title = "Intel Alder Lake",
                   .general_counters = 8,
                   .fixed_counters = 4,
                   .kind_count = 2,
                   .kinds = {MODEL_GLC, MODEL_GRT}},
    [MODEL_GLC] = {.name = "adl_glc",
                   .title = "Intel Alder Lake P-core",
                   .prefixes = {"adl_glc"},
                   .general_counters = 8,
                   .fixed_counters = 4,
                   .pmu = "cpu_core"},
    [MODEL_GRT] = {.name = "adl_grt",
                   .title = "Intel Alder Lake E-core",
                   .prefixes = {"adl_grt"},
                   .general_counters = 6,
                   .fixed_counters = 3,
                   .pmu = "cpu_atom"},
};

static const struct code_setting settings[] = {
    {"e", 18, 1, "Count how often the threshold's condition begins, not its cycles"},
    {"i", 23, 1, "Count the cycles that stay below the threshold"},
    {"c", 24, 8, "The threshold; count the cycles with at least this many events"},
};

/* The model numbers of family 6. */
static const uint8_t numbers[MODEL_COUNT][8] = {
    [MODEL_SKX] = {0x55, 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6},
    [MODEL_ICX] = {0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7},
    [MODEL_SPR] = {0x8f, 0xcf},
    [MODEL_GNR] = {0xad, 0xae},
    [MODEL_ADL] = {0x97, 0x9a, 0xb7, 0xba, 0xbf},
    [MODEL_GRT] = {0xbe},
};

/* Some parts have no E-cores, and others have them switched off. */
static int hybrid_identify(const struct target *target)
{
    if (strcmp(target->pmus[0].name, models[MODEL_GRT].pmu) == 0)
        return NO_MODEL;
    return target_is_hybrid(target) ? MODEL_ADL : MODEL_GLC;
}

static int intel_identify(const struct target *target)
{
    char vendor[16];
    if (!target_field(target, "vendor_id", vendor, sizeof vendor) ||
        strcmp(vendor, "GenuineIntel") != 0 || target_number(target, "cpu family", 0) != 6)
        return NO_MODEL;
    const long number = target_number(target, "model", 0);
    for (int model = 0; number > 0 && number <= UINT8_MAX && model < MODEL_COUNT; model++)
        if (memchr(numbers[model], (int)number, sizeof numbers[model]))
            return model == MODEL_ADL ? hybrid_identify(target) : model;
    return NO_MODEL;
}

/*
 * The driver goes by CPUID, which also tells what SMT or a hypervisor leaves. A hybrid's gives only
 * what its kinds of core have in common, and a recorded host's is not ours to ask.
 */
static void counters_learn(struct target *target, unsigned model)
{
#if defined __x86_64__ || defined __i386__
    const unsigned performance_leaf = 0xa;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (model == MODEL_GLC || *host_root)
        return;
    __cpuid(performance_leaf, eax, ebx, ecx, edx);
    target->machine.counters = eax >> 8 & 0xff;
    /* It is the fourth fixed counter. EDX has their number, and ECX may have a bit for each. */
    target->machine.lacks_slots =
        models[model].fixed_counters == 4 && (edx & 0x1f) < 4 && !(ecx & 8);
#else
    (void)target, (void)model;
#endif
}

static void intel_learn(struct target *target, unsigned model)
{
    char driver[32];
    target->facts[FACT_KERNEL_LACKS_MODEL] =
        host_file_text(driver, sizeof driver, PMU_DIRECTORY "/cpu/caps/pmu_name") &&
        strstr(driver, "generic_arch");
    target->facts[FACT_KERNEL_LACKS_STALL_LIMITS] =
        COVES >> model & 1 && host_kernel_is_before(7, 0);
    counters_learn(target, model);
}

const struct family intel_family = {
    .name = "intel",
    .models = models,
    .model_count = LENGTH_OF(models),
    .rows = &family_rows,
    .maps = family_maps,
    .settings = settings,
    .setting_count = LENGTH_OF(settings),
    .counter_names = intel_counter_names,
    .counter_count = INTEL_COUNTERS,
    .registers = intel_registers,
    .identify = intel_identify,
    .learn = intel_learn,
    .constrain = intel_constrain,
    .generic_code = intel_generic_code,
    .watchdog_counters = intel_watchdog_counters,
    .fields = intel_fields,
};
