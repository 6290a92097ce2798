/* The family of Arm's server cores: Neoverse N1, V1, N2 and V2, and Fujitsu's A64FX. */
#include <string.h>
#include <sys/prctl.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/family.h"

enum {
    MODEL_N1,
    MODEL_V1,
    MODEL_N2,
    MODEL_V2,
    MODEL_A64FX,
    MODEL_COUNT,
};

enum {
    N1 = 1 << MODEL_N1,
    V1 = 1 << MODEL_V1,
    N2 = 1 << MODEL_N2,
    V2 = 1 << MODEL_V2,
    A64FX = 1 << MODEL_A64FX,
    SLOTTED = V1 | N2 | V2, /* these account for their issue slots */
    NEOVERSE = N1 | SLOTTED,
    SVE = SLOTTED | A64FX,
    WIDE_COUNTERS = N2 | V2, /* of 64 bits */
    ALL = NEOVERSE | A64FX,
};

#define FAMILY_EVENTS "native_maps/arm/arm-events.def"
#define FAMILY_PRESETS "native_maps/arm/presets.def"
#include "lib/model/family_tables.h"

extern const struct family arm_family;

static const struct model models[MODEL_COUNT] = {
    [MODEL_N1] = {"neoverse-n1", "Arm Neoverse N1", {"arm_n1"}, 6, .fixed_counters = 1},
    [MODEL_V1] = {"neoverse-v1", "Arm Neoverse V1", {"arm_v1"}, 6, .fixed_counters = 1},
    [MODEL_N2] = {"neoverse-n2", "Arm Neoverse N2", {"arm_n2"}, 6, .fixed_counters = 1},
    [MODEL_V2] = {"neoverse-v2", "Arm Neoverse V2", {"arm_v2"}, 6, .fixed_counters = 1},
    [MODEL_A64FX] = {"a64fx", "Fujitsu A64FX", {"arm_a64fx"}, 8, .fixed_counters = 1},
};

static const char counter_names[][COUNTER_NAME_SIZE] = {
    "PMEVCNTR0", "PMEVCNTR1", "PMEVCNTR2", "PMEVCNTR3", "PMEVCNTR4",
    "PMEVCNTR5", "PMEVCNTR6", "PMEVCNTR7", "PMCCNTR",
};

enum {
    CYCLE_COUNTER = 1 << 8,
    EVEN_COUNTERS = 0x55,
    EVENT_NUMBER_BITS = 0xffff, /* the driver ignores the others */
    CPU_CYCLES = 0x11,
    CHAIN = 0x1e,
    ASKS_FOR_64_BITS = 1, /* in config1: sysfs's "long" */
    SVE_GRANULE_BYTES = 16,
};

static int arm_identify(const struct target *target)
{
    static const struct {
        uint16_t implementer, part;
        uint8_t model;
    } cores[] = {
        {0x41, 0xd0c, MODEL_N1}, {0x41, 0xd40, MODEL_V1},    {0x41, 0xd49, MODEL_N2},
        {0x41, 0xd4f, MODEL_V2}, {0x46, 0x001, MODEL_A64FX}, {0x6d, 0xd49, MODEL_N2}, /* Cobalt */
    };
    if (!strstr(target->cpuinfo, "CPU part") || target_is_hybrid(target))
        return NO_MODEL;
    const long implementer = target_number(target, "CPU implementer", 0);
    const long part = target_number(target, "CPU part", 0);
    for (size_t i = 0; i < LENGTH_OF(cores); i++)
        if (cores[i].implementer == implementer && cores[i].part == part)
            return cores[i].model;
    return NO_MODEL;
}

/* The _SCALE_ events count as if vectors had 128 bits, and a process may have shortened its own. */
static void flops_weigh(const struct thin_map *thin)
{
    const int answer = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);
    for (size_t i = 0; answer > 0 && i < thin->map.preset_count; i++) {
        struct preset_term *second = &thin->presets[i].terms[1];
        if (second->event && strstr(second->event, "_SCALE_"))
            second->weight = (answer & PR_SVE_VL_LEN_MASK) / SVE_GRANULE_BYTES;
    }
}

/* Without pseudo-NMIs, a watchdog is of the kind in which CPUs watch each other. */
static bool watchdog_has_counter(void)
{
    char options[4096];
    return host_file_text(options, sizeof options, "/proc/cmdline") &&
           strstr(options, "gicv3_pseudo_nmi=1");
}

static void arm_learn(struct target *target, unsigned model)
{
    target->machine.watchdog = target->machine.watchdog && watchdog_has_counter();
    if (SVE >> model & 1)
        flops_weigh(target->host_map->thin);
}

static void arm_constrain(const struct target *target, unsigned model, struct event *event)
{
    const uint64_t number = event->config & EVENT_NUMBER_BITS;
    if (number == CHAIN)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "event 0x1e only joins two counters, which Linux does by itself; "
                               "count the event whose high half you want");
    if (number == CPU_CYCLES)
        event_add_alternative(event, event->config, CYCLE_COUNTER);
    const uint32_t general = (1U << model_general_counters(target, &models[model])) - 1;
    const bool chained = event->config1 & ASKS_FOR_64_BITS && !(WIDE_COUNTERS >> model & 1);
    event_add_alternative(event, event->config, chained ? general >> 1 & EVEN_COUNTERS : general)
        ->paired = chained;
}

static bool arm_generic_code(unsigned model, const struct event *generic, uint64_t *code)
{
    static const uint8_t hardware[PERF_COUNT_HW_MAX] = {
        [PERF_COUNT_HW_CPU_CYCLES] = CPU_CYCLES,
        [PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
        [PERF_COUNT_HW_CACHE_REFERENCES] = 0x04,
        [PERF_COUNT_HW_CACHE_MISSES] = 0x03,
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0x21,
        [PERF_COUNT_HW_BRANCH_MISSES] = 0x10,
        [PERF_COUNT_HW_BUS_CYCLES] = 0x1d,
        [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = 0x23,
        [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = 0x24,
    };
    /* Accesses and misses. The driver has them for reads only. */
    static const uint8_t caches[PERF_COUNT_HW_CACHE_MAX][2] = {
        [PERF_COUNT_HW_CACHE_L1D] = {0x04, 0x03},  [PERF_COUNT_HW_CACHE_L1I] = {0x14, 0x01},
        [PERF_COUNT_HW_CACHE_LL] = {0x36, 0x37},   [PERF_COUNT_HW_CACHE_DTLB] = {0x25, 0x05},
        [PERF_COUNT_HW_CACHE_ITLB] = {0x26, 0x02}, [PERF_COUNT_HW_CACHE_BPU] = {0x12, 0x10},
    };
    (void)model;
    const uint64_t config = generic->config;
    if (generic->type == PERF_TYPE_HARDWARE)
        *code = hardware[config];
    else
        *code = config >> 8 & 0xff ? 0 : caches[config & 0xff][config >> 16];
    return *code != 0;
}

static uint32_t arm_watchdog_counters(const struct target *target, unsigned model)
{
    (void)target, (void)model;
    return CYCLE_COUNTER;
}

static size_t arm_fields(const struct target *target, const struct event *event,
                         struct field *fields)
{
    (void)target;
    fields[0] = (struct field){"event", event->config & EVENT_NUMBER_BITS, "the event's number"};
    return 1;
}

const struct family arm_family = {
    .name = "arm",
    .models = models,
    .model_count = LENGTH_OF(models),
    .rows = &family_rows,
    .maps = family_maps,
    .counter_names = counter_names,
    .counter_count = LENGTH_OF(counter_names),
    .identify = arm_identify,
    .learn = arm_learn,
    .constrain = arm_constrain,
    .generic_code = arm_generic_code,
    .watchdog_counters = arm_watchdog_counters,
    .fields = arm_fields,
};
