/*
 * The family of Intel's cores. A raw code is the value of a counter's control register:
 *
 *      33       32     31-24      23      21     18    15-8   7-0
 *   | intxcp | intx | threshold | invert | any | edge | mask | event |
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

enum {
    LOW_FOUR = 0x0f,
    GENERAL = 0xff,
    FIXED_INSTRUCTIONS = 1 << 8,
    FIXED_CYCLES = 1 << 9,
    FIXED_REFERENCE = 1 << 10,
    FIXED_SLOTS = 1 << 11,
    FIRST_METRIC = 1 << 12,
    METRICS = 0xff * FIRST_METRIC,
    LEVEL_2_METRICS = 0xf0 * FIRST_METRIC,
};

static const char counter_names[][COUNTER_NAME_SIZE] = {
    "PMC0",    "PMC1",    "PMC2",    "PMC3",    "PMC4",    "PMC5",    "PMC6",
    "PMC7",    "FIXED0",  "FIXED1",  "FIXED2",  "FIXED3",  "METRIC0", "METRIC1",
    "METRIC2", "METRIC3", "METRIC4", "METRIC5", "METRIC6", "METRIC7"};

static const struct code_setting settings[] = {
    {"e", 18, 1, "Count how often the threshold's condition begins, not its cycles"},
    {"i", 23, 1, "Count the cycles that stay below the threshold"},
    {"c", 24, 8, "The threshold; count the cycles with at least this many events"},
};

enum {
    OFFCORE,
    LOAD_LATENCY,
    FRONT_END,
};

static const struct shared_register registers[] = {
    [OFFCORE] = {.name = "the two OFFCORE_RSP registers", .spares = 1},
    [LOAD_LATENCY] = {.name = "PEBS_LD_LAT"},
    [FRONT_END] = {.name = "PEBS_FRONTEND"},
};

enum rule_kind {
    RULE_FIXED,
    RULE_LIMIT,
    RULE_REGISTER,
    RULE_KIND_COUNT
};

#define FIXED(models, code, value)                                                                 \
    {RULE_FIXED, (code)&0xff, (code)&0xff, (code) >> 8, value, false, models},
#define LIMIT(models, first, last, mask, value)                                                    \
    {RULE_LIMIT, first, last, mask, value, false, models},
#define LATE_LIMIT(models, first, last, mask, value)                                               \
    {RULE_LIMIT, first, last, mask, value, true, models},
#define REGISTER(models, code, value)                                                              \
    {RULE_REGISTER, (code)&0xff, (code)&0xff, (code) >> 8, value, false, models},

static const struct rule {
    enum rule_kind kind;
    uint8_t first_event, last_event, mask;
    uint32_t value; /* the counters, or the register */
    bool is_late;
    char models[MODELS_SIZE];
} rules[] = {
#include "native_maps/intel/counters.def"
};

/* Places in target->facts. */
enum {
    FACT_KERNEL_LACKS_MODEL, /* it is older than the processor, and knows none of its limits */
};

/* The host */

/*
 * The driver goes by CPUID, which also tells what SMT or a hypervisor leaves. A hybrid's gives only
 * what its kinds of core have in common, and a recorded host's is not ours to ask.
 */
static void counters_learn(struct target *target)
{
#if defined __x86_64__ || defined __i386__
    const unsigned performance_leaf = 0xa;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    const struct model *model = target->host_map->kinds[0];
    if (strcmp(model->pmu, "cpu_core") == 0 || *host_root)
        return;
    __cpuid(performance_leaf, eax, ebx, ecx, edx);
    target->machine.counters = eax >> 8 & 0xff;
    /* It is the fourth fixed counter. EDX has their number, and ECX may have a bit for each. */
    target->machine.lacks_slots = model->fixed_counters == 4 && (edx & 0x1f) < 4 && !(ecx & 8);
#else
    (void)target;
#endif
}

static void intel_learn(struct target *target)
{
    char driver[32];
    target->facts[FACT_KERNEL_LACKS_MODEL] =
        host_file_text(driver, sizeof driver, PMU_DIRECTORY "/cpu/caps/pmu_name") &&
        strstr(driver, "generic_arch");
    counters_learn(target);
}

/* The rules */

static void rules_find(const struct model *kind, uint64_t code, const struct rule **found)
{
    const uint8_t event = (uint8_t)code, mask = (uint8_t)(code >> 8);
    for (const struct rule *rule = rules; rule < rules + LENGTH_OF(rules); rule++)
        if (event >= rule->first_event && event <= rule->last_event && !found[rule->kind] &&
            (rule->mask == mask || (!rule->mask && rule->kind == RULE_LIMIT)) &&
            model_is(kind, rule->models))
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
    struct alternative *alternative = event_add_alternative(event, code, counters);
    if (found[RULE_REGISTER])
        alternative_set_register(alternative, found[RULE_REGISTER]->value, event->config1);

    if (event->map != target->host_map)
        return;
    const bool lacks_model = target->facts[FACT_KERNEL_LACKS_MODEL];
    if (lacks_model ||
        (found[RULE_LIMIT] && found[RULE_LIMIT]->is_late && host_kernel_is_before(7, 0)))
        limit_enforce(counters, general, event);
    if (lacks_model && alternative->setting_count > 0)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "it needs a second register" OLDER_KERNEL);
}

static size_t intel_fields(const struct target *target, const struct event *event,
                           struct field *fields)
{
    static const struct {
        char name[12];
        uint8_t shift, width;
    } layout[] = {{"event", 0, 8},   {"mask", 8, 8},       {"edge", 18, 1}, {"any thread", 21, 1},
                  {"invert", 23, 1}, {"threshold", 24, 8}, {"intx", 32, 1}, {"intxcp", 33, 1}};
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
