/* The family of POWER9 and POWER10. Power11 has the PMU of POWER10. */
#include <string.h>

#include "lib/base/text.h"
#include "native_maps/linux/generic.h"
#include "native_maps/power8/isa207.h"
#include "native_maps/power9/rules.h"

enum {
    P9 = 1 << MODEL_POWER9,
    P10 = 1 << MODEL_POWER10,
    BOTH = P9 | P10,
};

#define FAMILY_EVENTS "native_maps/power9/power9-events.def"
#define FAMILY_PRESETS "native_maps/power9/presets.def"
#include "lib/model/family_tables.h"

extern const struct family power9_family;

static const struct model models[MODEL_COUNT] = {
    [MODEL_POWER9] = {"power9", "POWER9", {"power9"}, 4, .fixed_counters = 2},
    [MODEL_POWER10] = {"power10", "POWER10", {"power10", "power11"}, 4, .fixed_counters = 2},
};

static const char counter_names[][COUNTER_NAME_SIZE] = {ISA207_COUNTER_NAMES};

enum {
    VERSION_POWER9 = 0x4e,
    VERSION_POWER10 = 0x80,
    VERSION_POWER11 = 0x82,
};

static int power9_identify(const struct target *target)
{
    const uint32_t version = isa207_pvr(target) >> 16;
    if (version == VERSION_POWER9)
        return MODEL_POWER9;
    return version == VERSION_POWER10 || version == VERSION_POWER11 ? MODEL_POWER10 : NO_MODEL;
}

static void power9_learn(struct target *target, unsigned model)
{
    (void)model;
    char mode[16];
    target->facts[FACT_PVR] = isa207_pvr(target);
    target->facts[FACT_OLDER_MODE] = target_field(target, "cpu", mode, sizeof "POWER9") &&
                                     (!strcmp(mode, "POWER9") || !strcmp(mode, "POWER8"));
}

static bool power9_generic_code(unsigned model, const struct event *generic, uint64_t *code)
{
    static const struct {
        uint32_t type, config;
        uint64_t codes[MODEL_COUNT];
    } rows[] = {
        {GENERIC_HARDWARE(CPU_CYCLES), {ANY_PMC_CYCLES, PMC6_RUN_CYCLES}},
        {GENERIC_HARDWARE(INSTRUCTIONS), {ANY_PMC_INSTRUCTIONS, PMC5_RUN_INSTRUCTIONS}},
        {GENERIC_HARDWARE(CACHE_REFERENCES), {0x100fc, 0x100fc}},
        {GENERIC_HARDWARE(CACHE_MISSES), {0x2c04e, 0x400f0}},
        {GENERIC_HARDWARE(BRANCH_INSTRUCTIONS), {0x4d05e, 0x2f04a}},
        {GENERIC_HARDWARE(BRANCH_MISSES), {0x400f6, 0x3e098}},
        {GENERIC_HARDWARE(STALLED_CYCLES_FRONTEND), {0x100f8, 0}},
        {GENERIC_HARDWARE(STALLED_CYCLES_BACKEND), {0x1e054, 0}},
        {GENERIC_CACHE(L1D, READ, ACCESS), {0x100fc, 0x100fc}},
        {GENERIC_CACHE(L1D, READ, MISS), {0x2c04e, 0x3e054}},
        {GENERIC_CACHE(L1D, WRITE, MISS), {0x300f0, 0x300f0}},
        {GENERIC_CACHE(L1D, PREFETCH, ACCESS), {0x20054, 0x1002c}},
        {GENERIC_CACHE(L1I, READ, ACCESS), {0x4080, 0x4080}},
        {GENERIC_CACHE(L1I, READ, MISS), {0x200fd, 0x200fc}},
        {GENERIC_CACHE(L1I, WRITE, ACCESS), {0x408c, 0x3f00000001c040}},
        {GENERIC_CACHE(L1I, PREFETCH, ACCESS), {0x488c, 0x40a0}},
        {GENERIC_CACHE(LL, READ, ACCESS), {0x4c042, 0x1340000001c040}},
        {GENERIC_CACHE(LL, READ, MISS), {0x300fe, 0x300fe}},
        {GENERIC_CACHE(LL, WRITE, ACCESS), {0, 0x10000046080}},
        {GENERIC_CACHE(LL, WRITE, MISS), {0, 0x26880}},
        {GENERIC_CACHE(LL, PREFETCH, ACCESS), {0x4e052, 0x100000016080}},
        {GENERIC_CACHE(DTLB, READ, MISS), {0x300fc, 0x300fc}},
        {GENERIC_CACHE(ITLB, READ, MISS), {0x400fc, 0x400fc}},
        {GENERIC_CACHE(BPU, READ, ACCESS), {0x4d05e, 0x4d05e}},
        {GENERIC_CACHE(BPU, READ, MISS), {0x400f6, 0x400f6}},
    };
    *code = 0;
    for (size_t i = 0; i < LENGTH_OF(rows); i++)
        if (rows[i].type == generic->type && rows[i].config == generic->config)
            *code = rows[i].codes[model];
    return *code != 0;
}

const struct family power9_family = {
    .name = "power9",
    .models = models,
    .model_count = LENGTH_OF(models),
    .rows = &family_rows,
    .maps = family_maps,
    .counter_names = counter_names,
    .counter_count = LENGTH_OF(counter_names),
    .registers = power9_registers,
    .identify = power9_identify,
    .learn = power9_learn,
    .constrain = power9_constrain,
    .generic_code = power9_generic_code,
    .fields = power9_fields,
};
