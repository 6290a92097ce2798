/* The family of AMD's Zen cores, as Linux's driver schedules them. */
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif
#include <fnmatch.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/count/probe.h"
#include "native_maps/linux/linux.h"

static const struct model models[] = {
#include "native_maps/amd/models.def"
};

#define FAMILY_EVENTS "native_maps/amd/amd-events.def"
#define FAMILY_DRIVER "native_maps/amd/driver.def"
#include "lib/model/family_tables.h"

extern const char amd_presets[], amd_metrics[];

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
    ALL_COUNTERS = 0x3f,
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

static void amd_learn(struct target *target)
{
    /* Of Zen 2 and 3, only models 0x0N and 0x3N have a server's die for memory. */
    if (model_is(target->host_map->model, "zen2,zen3") &&
        fnmatch("*-[03]?", target->identity, 0) != 0)
        text_append(target->traits, sizeof target->traits, "+ryzen");
    /* Linux pairs counters from 5.6, and some older kernels have that change. */
    const unsigned more_than_pairs = 4;
    target->facts[FACT_KERNEL_LACKS_PAIRS] =
        host_kernel_is_before(5, 6) && probe_counters(PERF_TYPE_RAW, 0xff00 | EVENT_FLOPS,
                                                      more_than_pairs, NULL) == more_than_pairs;
    if (!strstr(target->cpuinfo, " hypervisor"))
        return;
    virtual_counters_learn(target);
    /* If the hypervisor's own watchdog has a counter, one of ours runs and stays at 0. */
    const unsigned counters =
        (unsigned)__builtin_popcount(model_general_counters(target, target->host_map->model));
    unsigned dead = 0;
    probe_counters(PERF_TYPE_RAW, EVENT_INSTRUCTIONS, counters - target->watchdog, &dead);
    target->machine.has_dead_counter = dead > 0;
    if (dead > 0)
        target->machine.counters = counters - dead;
}

/* The rules */

/* A counter adds at most 15 a cycle, so the count of FLOPs is carried into the next one. */
static void pair_place(const struct target *target, const struct model *kind, struct event *event)
{
    const uint32_t counters = model_general_counters(target, kind);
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

static void amd_constrain(const struct target *target, const struct model *kind,
                          struct event *event)
{
    if (code_event(event->config) == EVENT_FLOPS)
        pair_place(target, kind, event);
    else
        event_add_alternative(event, event->config, model_general_counters(target, kind));
    if (code_event(event->config) == EVENT_DISPATCHED_OPS && model_is(kind, "zen3"))
        event->caveat = "it stays at 0 on parts with AMD's erratum 1287";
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
    FAMILY_TABLES,
    DRIVER_TABLES,
    .presets = amd_presets,
    .metrics = amd_metrics,
    .settings = settings,
    .setting_count = LENGTH_OF(settings),
    .counter_names = counter_names,
    .general_counters = ALL_COUNTERS,
    .watchdog.counters = ALL_COUNTERS,
    .learn = amd_learn,
    .constrain = amd_constrain,
    .fields = amd_fields,
};
