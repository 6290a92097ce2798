/* The family of AMD's cores from Zen 2 to Zen 5, as Linux's driver schedules them. */
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/count/probe.h"
#include "lib/model/family.h"
#include "native_maps/linux/generic.h"

enum {
    MODEL_ZEN2,
    MODEL_ZEN3,
    MODEL_ZEN4,
    MODEL_ZEN5,
    MODEL_COUNT
};

enum {
    ZEN2 = 1 << MODEL_ZEN2,
    ZEN3 = 1 << MODEL_ZEN3,
    ZEN4 = 1 << MODEL_ZEN4,
    ZEN5 = 1 << MODEL_ZEN5,
    UNTIL_ZEN4 = ZEN2 | ZEN3 | ZEN4,
    SINCE_ZEN3 = ZEN3 | ZEN4 | ZEN5,
    ALL = ZEN2 | SINCE_ZEN3,
};

#define FAMILY_EVENTS "native_maps/amd/amd-events.def"
#define FAMILY_PRESETS "native_maps/amd/presets.def"
#include "lib/model/family_tables.h"

static const struct model models[MODEL_COUNT] = {
    [MODEL_ZEN2] = {"zen2", "AMD Zen 2", {"amd64_fam17h_zen2"}, .general_counters = 6},
    [MODEL_ZEN3] = {"zen3", "AMD Zen 3", {"amd64_fam19h_zen3"}, .general_counters = 6},
    [MODEL_ZEN4] = {"zen4", "AMD Zen 4", {"amd64_fam19h_zen4"}, .general_counters = 6},
    [MODEL_ZEN5] = {"zen5", "AMD Zen 5", {"amd64_fam1ah_zen5"}, .general_counters = 6},
};

static const char counter_names[][COUNTER_NAME_SIZE] = {"PMC0", "PMC1", "PMC2",
                                                        "PMC3", "PMC4", "PMC5"};

/*
 *   35-32        31-24       23       18      15-8      7-0
 * [ event 11-8 | threshold | invert | edge  | mask    | event 7-0 ]
 */
static const struct code_setting settings[] = {
    {"e", 18, 1, "Count each time that the condition begins, not its cycles"},
    {"i", 23, 1, "Count the cycles with fewer events than :c"},
    {"c", 24, 8, "Count the cycles with at least this many events"},
};

enum {
    EVENT_FLOPS = 0x003,
    EVENT_DISPATCHED_OPS = 0x0aa,
    EVENT_INSTRUCTIONS = 0x0c0,
    EVEN_COUNTERS = 0x15,
};

/* Places in target->facts. */
enum {
    FACT_MACHINE_LACKS_PAIRS,
    FACT_KERNEL_LACKS_PAIRS,
};

static unsigned code_event(uint64_t code)
{
    return (unsigned)((code & 0xff) | (code >> 24 & 0xf00));
}

/* The host */

static int amd_identify(const struct target *target)
{
    static const struct {
        uint8_t family, first, last, model;
    } ranges[] = {
        {0x17, 0x30, 0x4f, MODEL_ZEN2}, {0x17, 0x60, 0x7f, MODEL_ZEN2},
        {0x17, 0x90, 0x91, MODEL_ZEN2}, {0x17, 0xa0, 0xaf, MODEL_ZEN2},
        {0x19, 0x00, 0x0f, MODEL_ZEN3}, {0x19, 0x20, 0x5f, MODEL_ZEN3},
        {0x19, 0x10, 0x1f, MODEL_ZEN4}, {0x19, 0x60, 0xaf, MODEL_ZEN4},
        {0x1a, 0x00, 0x2f, MODEL_ZEN5}, {0x1a, 0x40, 0x4f, MODEL_ZEN5},
        {0x1a, 0x60, 0x7f, MODEL_ZEN5}, {0x1a, 0xd0, 0xd7, MODEL_ZEN5},
    };
    if (!strstr(target->cpuinfo, "AuthenticAMD"))
        return NO_MODEL;
    const long family = target_number(target, "cpu family", -1);
    const long number = target_number(target, "model", -1);
    for (size_t i = 0; i < LENGTH_OF(ranges); i++)
        if (ranges[i].family == family && ranges[i].first <= number && number <= ranges[i].last)
            return ranges[i].model;
    return NO_MODEL;
}

/* Without PerfCtrExtCore, Linux drives four counters, and pairs none. */
static void virtual_counters_learn(struct target *target)
{
    (void)target;
#if defined(__x86_64__) || defined(__i386__)
    enum {
        PERFCTR_CORE = 1 << 23,
        PERFMON_V2 = 1 << 0,
    };
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (!__get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx))
        return;
    if (!(ecx & PERFCTR_CORE)) {
        target->machine.counters = 4;
        target->facts[FACT_MACHINE_LACKS_PAIRS] = true;
    } else if (__get_cpuid(0x80000022, &eax, &ebx, &ecx, &edx) && eax & PERFMON_V2) {
        target->machine.counters = ebx & 0xf;
    }
#endif
}

static void amd_learn(struct target *target, unsigned model)
{
    /* Linux pairs counters from 5.6, and some older kernels have that change. */
    const unsigned more_than_pairs = 4;
    target->facts[FACT_KERNEL_LACKS_PAIRS] =
        host_kernel_is_before(5, 6) && probe_counters(PERF_TYPE_RAW, 0xff00 | EVENT_FLOPS,
                                                      more_than_pairs, NULL) == more_than_pairs;
    if (!strstr(target->cpuinfo, " hypervisor"))
        return;
    virtual_counters_learn(target);
    /* If the hypervisor's own watchdog has a counter, one of ours runs and stays at 0. */
    const unsigned counters = model_general_counters(target, &models[model]);
    unsigned dead = 0;
    probe_counters(PERF_TYPE_RAW, EVENT_INSTRUCTIONS, counters - target->watchdog, &dead);
    target->machine.has_dead_counter = dead > 0;
    if (dead > 0)
        target->machine.counters = counters - dead;
}

/* The rules */

static uint32_t all_counters(const struct target *target, unsigned model)
{
    return (UINT32_C(1) << model_general_counters(target, &models[model])) - 1;
}

/* A counter adds at most 15 a cycle, so the count of FLOPs is carried into the next one. */
static void pair_place(const struct target *target, unsigned model, struct event *event)
{
    const uint32_t counters = all_counters(target, model);
    event_add_alternative(event, event->config, counters >> 1 & EVEN_COUNTERS)->paired = true;
    if (event->map == target->host_map && target->facts[FACT_MACHINE_LACKS_PAIRS])
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "it needs a pair of counters, which this virtual machine lacks; "
                               "give the machine the CPU feature perfctr_core");
    if (event->map == target->host_map && target->facts[FACT_KERNEL_LACKS_PAIRS])
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "it needs a pair of counters, and this kernel would give it one and "
                               "count too little; use Linux 5.6 or later");
}

static void amd_constrain(const struct target *target, unsigned model, struct event *event)
{
    if (code_event(event->config) == EVENT_FLOPS)
        pair_place(target, model, event);
    else
        event_add_alternative(event, event->config, all_counters(target, model));
    if (model == MODEL_ZEN3 && code_event(event->config) == EVENT_DISPATCHED_OPS)
        event->caveat = "it stays at 0 on parts with AMD's erratum 1287";
}

/* As in Linux 6.12. The kernel judges the others. */
static bool amd_generic_code(unsigned model, const struct event *generic, uint64_t *code)
{
    static const struct {
        uint32_t type, config;
        uint64_t code;
        unsigned models;
    } rows[] = {
        {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0x0076, ALL},
        {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 0x00c0, ALL},
        {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 0xff60, ALL},
        {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 0x0964, ALL},
        {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0x00c2, ALL},
        {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 0x00c3, ALL},
        {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, 0x00a9, ALL},
        {PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, 0x100000120, ZEN4 | ZEN5},
        {GENERIC_CACHE(L1D, READ, ACCESS), 0x0040, ALL},
        {GENERIC_CACHE(L1D, READ, MISS), 0xc860, ALL},
        {GENERIC_CACHE(L1D, PREFETCH, ACCESS), 0xff5a, ALL},
        {GENERIC_CACHE(L1I, READ, ACCESS), 0x0080, ALL},
        {GENERIC_CACHE(L1I, READ, MISS), 0x0081, ALL},
        {GENERIC_CACHE(DTLB, READ, ACCESS), 0xff45, ALL},
        {GENERIC_CACHE(DTLB, READ, MISS), 0xf045, ALL},
        {GENERIC_CACHE(ITLB, READ, ACCESS), 0x0084, ALL},
        {GENERIC_CACHE(ITLB, READ, MISS), 0xff85, ALL},
        {GENERIC_CACHE(BPU, READ, ACCESS), 0x00c2, ALL},
        {GENERIC_CACHE(BPU, READ, MISS), 0x00c3, ALL},
    };
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        if (rows[i].type == generic->type && rows[i].config == generic->config) {
            *code = rows[i].code;
            return rows[i].models >> model & 1;
        }
    }
    return false;
}

static size_t amd_fields(const struct target *target, const struct event *event,
                         struct field *fields)
{
    (void)target;
    const uint64_t code = event->config;
    const struct field decoded[] = {
        {"EventSelect", code_event(code),
         code_event(code) == EVENT_FLOPS ? "takes an even counter and the next" : NULL},
        {"UnitMask", code >> 8 & 0xff, NULL},
        {"Edge", code >> 18 & 1, NULL},
        {"Inv", code >> 23 & 1, NULL},
        {"CntMask", code >> 24 & 0xff, NULL},
    };
    memcpy(fields, decoded, sizeof decoded);
    return event->type == PERF_TYPE_RAW ? LENGTH_OF(decoded) : 0;
}

const struct family amd_family = {
    .name = "amd",
    .models = models,
    .model_count = LENGTH_OF(models),
    .rows = &family_rows,
    .maps = family_maps,
    .settings = settings,
    .setting_count = LENGTH_OF(settings),
    .counter_names = counter_names,
    .counter_count = LENGTH_OF(counter_names),
    .identify = amd_identify,
    .learn = amd_learn,
    .constrain = amd_constrain,
    .generic_code = amd_generic_code,
    .watchdog_counters = all_counters,
    .fields = amd_fields,
};
