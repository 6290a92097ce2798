/*
 * The family of Intel's cores. A raw code is the value of a counter's control register:
 *
 *       47-40       33       32     31-24       23      21     18    15-8   7-0
 *   | 2nd mask | intxcp | intx | threshold | invert | any | edge | mask | event |
 *
 * Event 0 is none. Linux uses its masks to name the fixed counters and the top-down metrics.
 */
#include <string.h>
#if defined __x86_64__ || defined __i386__
#include <cpuid.h>
#endif

#include "lib/base/host_files.h"
#include "native_maps/linux/linux.h"

static const struct model models[] = {
#include "native_maps/intel/models.def"
};

#define FAMILY_EVENTS "native_maps/intel/intel-events.def"
#define FAMILY_DRIVER "native_maps/intel/driver.def"
#include "lib/model/family_tables.h"

extern const char intel_presets[], intel_metrics[];

#define EDGE UINT64_C(0x40000)
#define THRESHOLD UINT64_C(0xff000000)
#define SETTING_BITS UINT64_C(0x3ff840000) /* all but `any`: a fixed counter has none of them */
#define CHECKPOINTED (UINT64_C(1) << 33)
#define SECOND_MASK (UINT64_C(0xff) << 40)

enum {
    LOW_FOUR = 0x0f,
    GENERAL = 0x3ff,
    FIXED_INSTRUCTIONS = 1 << 10,
    FIXED_CYCLES = 1 << 11,
    FIXED_REFERENCE = 1 << 12,
    FIXED_SLOTS = 1 << 13,
    FIRST_FIXED_TOPDOWN = 1 << 14,
    FIRST_METRIC = 1 << 17,
    METRICS = 0xff * FIRST_METRIC,
    LEVEL_2_METRICS = 0xf0 * FIRST_METRIC,
};

static const char counter_names[][COUNTER_NAME_SIZE] = {
    "PMC0",    "PMC1",    "PMC2",    "PMC3",    "PMC4",    "PMC5",    "PMC6",   "PMC7",   "PMC8",
    "PMC9",    "FIXED0",  "FIXED1",  "FIXED2",  "FIXED3",  "FIXED4",  "FIXED5", "FIXED6", "METRIC0",
    "METRIC1", "METRIC2", "METRIC3", "METRIC4", "METRIC5", "METRIC6", "METRIC7"};

/* Intel's lists renamed these with Lion Cove. */
static const struct map_alias aliases[] = {
    {"FP_ARITH_OPS_RETIRED", "FP_ARITH_INST_RETIRED"},
    {"IDQ_BUBBLES", "IDQ_UOPS_NOT_DELIVERED"},
    {NULL, NULL},
};

static const struct code_setting settings[] = {
    {"e", 18, 1, "Count how often the threshold's condition begins, not its cycles"},
    {"i", 23, 1, "Count the cycles that stay below the threshold"},
    {"c", 24, 8, "The threshold; count the cycles with at least this many events"},
};

enum {
    OFFCORE,
    LOAD_LATENCY,
    FRONT_END,
    SNOOP,
    SECOND_SNOOP,
    IS_HALVED,
    HALF_OF_THE_COUNTERS,
};

static const struct shared_register registers[] = {
    [OFFCORE] = {.name = "the two OFFCORE_RSP registers", .spares = 1},
    [LOAD_LATENCY] = {.name = "PEBS_LD_LAT"},
    [FRONT_END] = {.name = "PEBS_FRONTEND"},
    [SNOOP] = {.name = "SNOOP_RSP_0"},
    [SECOND_SNOOP] = {.name = "SNOOP_RSP_1"},
    [IS_HALVED] = {.name = "Linux's workaround for Haswell with SMT"},
    [HALF_OF_THE_COUNTERS] = {.name = "the two general counters that Linux leaves a Haswell with "
                                      "SMT beside a retired load or store (erratum HSD29)",
                              .exclusive = true,
                              .spares = 1},
};

enum rule_kind {
    RULE_FIXED,
    RULE_LIMIT,
    RULE_REGISTER,
    RULE_CORRUPTS,
    RULE_KIND_COUNT
};

#define CODE(code) (code) & 0xff, (code)&0xff, (code) >> 8, 0xff
#define RANGE(first, last, mask) first, last, mask, (mask) ? 0xff : 0
#define FIXED(models, code, value) {RULE_FIXED, CODE(code), value, false, models},
#define LIMIT(models, first, last, mask, value)                                                    \
    {RULE_LIMIT, RANGE(first, last, mask), value, false, models},
#define LATE_LIMIT(models, first, last, mask, value)                                               \
    {RULE_LIMIT, RANGE(first, last, mask), value, true, models},
#define BIT_LIMIT(models, event, bit, value)                                                       \
    {RULE_LIMIT, event, event, bit, bit, value, false, models},
#define REGISTER(models, code, value) {RULE_REGISTER, CODE(code), value, false, models},
#define CORRUPTS(models, first, last) {RULE_CORRUPTS, RANGE(first, last, 0), 0, false, models},

static const struct rule {
    enum rule_kind kind;
    uint8_t first_event, last_event, mask, compared_bits;
    uint32_t value; /* the counters, or the register */
    bool is_late;
    char models[MODELS_SIZE];
} rules[] = {
#include "native_maps/intel/counters.def"
};

/* Places in target->facts. */
enum {
    FACT_KERNEL_LACKS_MODEL, /* it is older than the processor, and knows none of its limits */
    FACT_KERNEL_MIXES_KINDS, /* for that reason, it has one PMU for all of a hybrid's cores */
    FACT_KERNEL_DROPS_SECOND_MASK,
    FACT_SMT,
};

/* The host */

/*
 * The driver goes by CPUID, which also tells what SMT or a hypervisor leaves. A hybrid's gives only
 * what its kinds of core have in common, and a recorded host's is not ours to ask.
 */
static void cpuid_learn(struct target *target)
{
#if defined __x86_64__ || defined __i386__
    const unsigned features_leaf = 7, hybrid_bit = 1 << 15, performance_leaf = 0xa;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    const struct model *model = target->host_map->kinds[0];
    if (strcmp(target->pmus[0].name, "cpu") != 0 || *host_root)
        return;
    __cpuid(performance_leaf, eax, ebx, ecx, edx);
    target->machine.counters = eax >> 8 & 0xff;
    /* It is the fourth fixed counter. EDX has their number, and ECX may have a bit for each. */
    target->machine.lacks_slots = model_is(model, "slots") && (edx & 0x1f) < 4 && !(ecx & 8);
    /* Some Alder Lakes have only P-cores. */
    if (target->facts[FACT_KERNEL_MIXES_KINDS] && model_is(model, "adl_glc")) {
        __cpuid_count(features_leaf, 0, eax, ebx, ecx, edx);
        target->facts[FACT_KERNEL_MIXES_KINDS] = edx & hybrid_bit;
    }
#else
    (void)target;
#endif
}

static void intel_learn(struct target *target)
{
    const struct model *model = target->host_map->kinds[0];
    uint64_t *facts = target->facts;
    char text[32];
    facts[FACT_KERNEL_LACKS_MODEL] =
        host_file_text(text, sizeof text, PMU_DIRECTORY "/cpu/caps/pmu_name") &&
        strstr(text, "generic_arch");
    facts[FACT_KERNEL_MIXES_KINDS] = facts[FACT_KERNEL_LACKS_MODEL] && model_is(model, "client");
    facts[FACT_KERNEL_DROPS_SECOND_MASK] =
        model_is(model, "lion-cove,skymont") &&
        host_file_text(text, sizeof text, PMU_DIRECTORY "/%s/format/umask", target->pmus[0].name) &&
        !strstr(text, "40-47");
    facts[FACT_SMT] =
        model_is(model, "hsw") && host_file_number(0, "/sys/devices/system/cpu/smt/active") > 0;
    cpuid_learn(target);
}

/* The rules */

static void rules_find(const struct model *kind, uint64_t code, const struct rule **found)
{
    const uint8_t event = (uint8_t)code, mask = (uint8_t)(code >> 8);
    for (const struct rule *rule = rules; rule < rules + LENGTH_OF(rules); rule++)
        if (event >= rule->first_event && event <= rule->last_event && !found[rule->kind] &&
            (mask & rule->compared_bits) == rule->mask && model_is(kind, rule->models))
            found[rule->kind] = rule;
}

/* Where a hypervisor withholds these, the kernel takes their codes for events that count nothing.
 */
static bool host_lacks(const struct target *target, const struct event *event, uint32_t counters)
{
    const char *name = counters == FIXED_SLOTS      ? "slots"
                       : counters & LEVEL_2_METRICS ? "topdown-heavy-ops"
                                                    : "topdown-retiring";
    return event->map == target->host_map &&
           !host_file_exists(PMU_DIRECTORY "/%s/events/%s", target->pmus[0].name, name);
}

static void topdown_rules_apply(const struct target *target, uint32_t counters, struct event *event)
{
    if (host_lacks(target, event, counters))
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "the kernel shows no such top-down counter, as in most virtual "
                               "machines; count TOPDOWN:SLOTS_P and TOPDOWN:BACKEND_BOUND_SLOTS");
    if (counters == FIXED_SLOTS) {
        topdown_lead(event);
        return;
    }
    topdown_follow(event, "TOPDOWN:SLOTS");
    event->leader_counters = FIXED_SLOTS;
}

#define OLDER_KERNEL                                                                               \
    ", and this kernel is older than the processor, so it does not know; use a newer kernel"

/* Among the events that it may put anywhere, the driver gives the lowest counter to the first one
 * opened. So an event that needs a low counter can still have one. */
static void limit_enforce(uint32_t counters, uint32_t general, struct event *event)
{
    if ((counters & general) == general || counters == FIXED_REFERENCE)
        return;
    if (counters & (counters + 1)) {
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "it counts only on certain counters" OLDER_KERNEL);
        return;
    }
    event->low_counters = (unsigned)__builtin_popcount(counters);
    event->open_rank = counters == LOW_FOUR ? -1 : -2;
}

/* Whether P-cores and E-cores give the code one meaning. */
static bool code_is_common(uint64_t code)
{
    static const uint16_t common[] = {0x003c, 0x013c, 0x0300, 0x00c0, 0x00c4,
                                      0x00c5, 0x412e, 0x4f2e, 0x81d0, 0x82d0};
    for (size_t i = 0; i < LENGTH_OF(common); i++)
        if ((code & (SECOND_MASK | 0xffff)) == common[i])
            return true;
    return false;
}

/* Refuses what this host's kernel would open, and then count wrongly. */
static void kernel_faults_apply(const struct target *target, const struct rule **found,
                                uint32_t counters, uint32_t general, struct event *event)
{
    const bool lacks_model = target->facts[FACT_KERNEL_LACKS_MODEL];
    const bool is_named = event->source != &raw_source && event->source != &sysfs_source;
    if (target->facts[FACT_KERNEL_MIXES_KINDS] && is_named && !code_is_common(event->config))
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "the E-cores give its code another meaning" OLDER_KERNEL);
    if (target->facts[FACT_KERNEL_DROPS_SECOND_MASK] && event->config & SECOND_MASK)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "it needs the second unit mask, which this kernel or its hypervisor "
                               "lacks; use a newer one");
    if (lacks_model ||
        (found[RULE_LIMIT] && found[RULE_LIMIT]->is_late && host_kernel_is_before(7, 0)))
        limit_enforce(counters, general, event);
    if (lacks_model && found[RULE_REGISTER])
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "it needs a second register" OLDER_KERNEL);
}

static struct alternative *alternative_add(const struct rule **found, uint32_t counters,
                                           struct event *event)
{
    struct alternative *alternative = event_add_alternative(event, event->config, counters);
    if (found[RULE_REGISTER])
        alternative_set_register(alternative, found[RULE_REGISTER]->value, event->config1);
    return alternative;
}

/*
 * While an event that corrupts the sibling's counter runs, the driver gives each thread only half
 * of its general counters. A larger group still opens, but never counts. So the events on general
 * counters agree on whether they are halved, and if so each takes one of two places.
 */
static void halved_alternatives_add(const struct target *target, const struct rule **found,
                                    uint32_t counters, struct event *event)
{
    const uint32_t fixed =
        counters & ~(uint32_t)(GENERAL | (target->machine.watchdog ? FIXED_CYCLES : 0));
    if (fixed)
        alternative_add(found, fixed, event);
    if (fixed && !(counters & GENERAL))
        return;
    if (!found[RULE_CORRUPTS])
        alternative_set_register(alternative_add(found, counters & GENERAL, event), IS_HALVED,
                                 false);
    struct alternative *halved = alternative_add(found, counters & GENERAL, event);
    alternative_set_register(halved, IS_HALVED, true);
    alternative_set_register(halved, HALF_OF_THE_COUNTERS, 0);
}

static void intel_constrain(const struct target *target, const struct model *kind,
                            struct event *event)
{
    const uint64_t code = event->config;
    const struct rule *found[RULE_KIND_COUNT] = {NULL};
    rules_find(kind, code, found);
    uint32_t counters = found[RULE_FIXED] ? found[RULE_FIXED]->value : 0;
    /* With a setting, the driver refuses the top-down codes and takes the others for event 0. */
    const bool needs_its_counter =
        counters & (FIXED_SLOTS | METRICS) ||
        (counters && !(counters & GENERAL) && event->source != &raw_source);
    if (needs_its_counter && code & SETTING_BITS)
        event_mark_unavailable(event, REFUSAL_MALFORMED,
                               "only a fixed counter has this event, and takes no :c, :e or :i");
    else if (!counters || code & SETTING_BITS)
        counters = found[RULE_LIMIT] ? found[RULE_LIMIT]->value : GENERAL;
    if (event->source == &map_source && code & EDGE && !(code & THRESHOLD))
        event_mark_unavailable(event, REFUSAL_MALFORMED, ":e needs a threshold; add :c=1");
    if (counters & (FIXED_SLOTS | METRICS))
        topdown_rules_apply(target, counters, event);
    if (code & CHECKPOINTED && model_is(kind, "p-cores"))
        counters &= 1 << 2;

    const uint32_t general = model_general_counters(target, kind);
    counters &= ~(uint32_t)GENERAL | general;
    const bool is_host = event->map == target->host_map;
    const bool has_smt = is_host ? target->facts[FACT_SMT] : !target->machine.smt_off;
    if (has_smt && general == LOW_FOUR && model_is(kind, "hsw"))
        halved_alternatives_add(target, found, counters, event);
    else
        alternative_add(found, counters, event);
    if (is_host)
        kernel_faults_apply(target, found, counters, general, event);
}

static size_t intel_fields(const struct target *target, const struct event *event,
                           struct field *fields)
{
    static const struct {
        char name[12];
        uint8_t shift, width;
    } layout[] = {{"event", 0, 8},       {"mask", 8, 8},    {"edge", 18, 1},
                  {"any thread", 21, 1}, {"invert", 23, 1}, {"threshold", 24, 8},
                  {"intx", 32, 1},       {"intxcp", 33, 1}, {"second mask", 40, 8}};
    (void)target;
    size_t count = 0;
    for (size_t i = 0; i < LENGTH_OF(layout); i++) {
        const uint64_t value =
            event->alternatives[0].code >> layout[i].shift & ((1U << layout[i].width) - 1);
        if (value || layout[i].shift < 16)
            fields[count++] = (struct field){layout[i].name, value, NULL};
    }
    return count;
}

const struct family intel_family = {
    .name = "intel",
    FAMILY_TABLES,
    DRIVER_TABLES,
    .presets = intel_presets,
    .metrics = intel_metrics,
    .aliases = aliases,
    .settings = settings,
    .setting_count = LENGTH_OF(settings),
    .counter_names = counter_names,
    .general_counters = GENERAL,
    .registers = registers,
    .watchdog.counters = FIXED_CYCLES | GENERAL,
    .learn = intel_learn,
    .constrain = intel_constrain,
    .fields = intel_fields,
};
