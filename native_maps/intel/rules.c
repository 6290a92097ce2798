/*
 * A raw code is the value of a counter's control register:
 *
 *      33       32     31-24      23      21     18    15-8   7-0
 *   | intxcp | intx | threshold | invert | any | edge | mask | event |
 *
 * Event 0 is none. Linux uses its masks to name the fixed counters and the top-down metrics.
 */
#include "native_maps/intel/rules.h"

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "native_maps/linux/generic.h"
#include "native_maps/linux/topdown.h"
#include "native_maps/thin/source.h"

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

const char intel_counter_names[INTEL_COUNTERS][COUNTER_NAME_SIZE] = {
    "PMC0",    "PMC1",    "PMC2",    "PMC3",    "PMC4",    "PMC5",    "PMC6",
    "PMC7",    "FIXED0",  "FIXED1",  "FIXED2",  "FIXED3",  "METRIC0", "METRIC1",
    "METRIC2", "METRIC3", "METRIC4", "METRIC5", "METRIC6", "METRIC7"};

/* The codes, with event and mask, that have a counter of their own. */
static const struct {
    uint16_t models, code;
    uint32_t counters;
} dedicated[] = {
    {CORES, 0x00c0, FIXED_INSTRUCTIONS | GENERAL},
    {CORES, 0x003c, FIXED_CYCLES | GENERAL},
    {CORES, 0x0300, FIXED_REFERENCE},
    {ICX, 0x01c0, FIXED_INSTRUCTIONS | GENERAL},
    {ICX | COVES, 0x0100, FIXED_INSTRUCTIONS},
    {ICX | COVES, 0x0400, FIXED_SLOTS},
    {ICX | COVES, 0x8000, FIRST_METRIC},
    {ICX | COVES, 0x8100, FIRST_METRIC << 1},
    {ICX | COVES, 0x8200, FIRST_METRIC << 2},
    {ICX | COVES, 0x8300, FIRST_METRIC << 3},
    {COVES, 0x8400, FIRST_METRIC << 4},
    {COVES, 0x8500, FIRST_METRIC << 5},
    {COVES, 0x8600, FIRST_METRIC << 6},
    {COVES, 0x8700, FIRST_METRIC << 7},
};

/* The first row that matches holds. A code that matches none may take any general counter. */
static const struct {
    uint8_t models, first_event, last_event;
    uint8_t mask; /* 0 for any */
    uint8_t counters;
} limits[] = {
    {SKX, 0xc0, 0xc0, 0x01, 1 << 1},     {SKX, 0xc6, 0xc6, 0, LOW_FOUR},
    {SKX, 0xcd, 0xcd, 0, LOW_FOUR},      {SKX, 0xd0, 0xd2, 0, LOW_FOUR},

    {ICX, 0x03, 0x0a, 0, LOW_FOUR},      {ICX, 0x1f, 0x28, 0, LOW_FOUR},
    {ICX, 0x32, 0x32, 0, LOW_FOUR},      {ICX, 0x48, 0x56, 0, LOW_FOUR},
    {ICX, 0x60, 0x8b, 0, LOW_FOUR},      {ICX, 0xa3, 0xa3, 0x04, GENERAL},
    {ICX, 0xa3, 0xa3, 0x10, GENERAL},    {ICX, 0xa3, 0xa3, 0x14, GENERAL},
    {ICX, 0xa3, 0xa3, 0, LOW_FOUR},      {ICX, 0xa8, 0xb0, 0, LOW_FOUR},
    {ICX, 0xb7, 0xbd, 0, LOW_FOUR},      {ICX, 0xd0, 0xe6, 0, LOW_FOUR},
    {ICX, 0xef, 0xf4, 0, LOW_FOUR},

    {COVES, 0x2e, 0x2e, 0, GENERAL},     {COVES, 0x3c, 0x3c, 0, GENERAL},
    {COVES, 0x01, 0x8f, 0, LOW_FOUR},    {COVES, 0xa3, 0xa3, 0x01, LOW_FOUR},
    {COVES, 0xa3, 0xa3, 0x02, LOW_FOUR}, {COVES, 0xa3, 0xa3, 0x08, LOW_FOUR},
    {COVES, 0xa4, 0xa4, 0x04, 1 << 0},   {COVES, 0xa4, 0xa4, 0x08, 1 << 0},
    {COVES, 0xcd, 0xcd, 0x02, 1 << 0},   {COVES, 0xce, 0xce, 0, 1 << 0},
    {COVES, 0xd0, 0xdf, 0, LOW_FOUR},    {COVES, 0xcd, 0xcd, 0x01, GENERAL & ~1},
    {COVES, 0xa3, 0xa3, 0x05, LOW_FOUR}, {COVES, 0xa3, 0xa3, 0x06, LOW_FOUR},
    {COVES, 0xa3, 0xa3, 0x0c, LOW_FOUR},
};

/* Linux 6 lacks the limits of these stalls. */
static bool is_cache_stall(unsigned model, uint16_t code)
{
    return COVES >> model & 1 && (code == 0x05a3 || code == 0x06a3 || code == 0x0ca3);
}

enum {
    OFFCORE,
    LOAD_LATENCY,
    FRONT_END,
};

const struct shared_register intel_registers[INTEL_REGISTERS] = {
    [OFFCORE] = {.name = "the two OFFCORE_RSP registers", .spares = 1},
    [LOAD_LATENCY] = {.name = "PEBS_LD_LAT"},
    [FRONT_END] = {.name = "PEBS_FRONTEND"},
};

/* The codes that put their config1 into a further register. */
static const struct {
    uint8_t models, shared_register;
    uint16_t code;
} register_users[] = {
    {SKX | ICX | GRT, OFFCORE, 0x01b7},
    {SKX | ICX, OFFCORE, 0x01bb},
    {GRT, OFFCORE, 0x02b7},
    {COVES, OFFCORE, 0x012a},
    {COVES, OFFCORE, 0x012b},
    {P_CORES, LOAD_LATENCY, 0x01cd},
    {GRT, LOAD_LATENCY, 0x05d0},
    {P_CORES & ~GNR, FRONT_END, 0x01c6},
    {GNR, FRONT_END, 0x02c6},
    {GNR, FRONT_END, 0x03c6},
    {COVES, FRONT_END, 0x40ad},
    {COVES, FRONT_END, 0x04c2},
};

static uint32_t general_counters(const struct target *target, unsigned model)
{
    return (UINT32_C(1) << model_general_counters(target, &intel_family.models[model])) - 1;
}

static uint32_t dedicated_counters(unsigned model, uint64_t code)
{
    for (size_t i = 0; i < LENGTH_OF(dedicated); i++)
        if (dedicated[i].code == (uint16_t)code && dedicated[i].models >> model & 1)
            return dedicated[i].counters;
    return 0;
}

static uint32_t limited_counters(unsigned model, uint64_t code)
{
    const uint8_t event = (uint8_t)code, mask = (uint8_t)(code >> 8);
    for (size_t i = 0; i < LENGTH_OF(limits); i++)
        if (limits[i].models >> model & 1 && event >= limits[i].first_event &&
            event <= limits[i].last_event && (!limits[i].mask || limits[i].mask == mask))
            return limits[i].counters;
    return GENERAL;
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

void intel_constrain(const struct target *target, unsigned model, struct event *event)
{
    const uint64_t code = event->config;
    uint32_t counters = dedicated_counters(model, code);
    /* With a setting, the driver refuses the top-down codes and takes the others for event 0. */
    const bool needs_its_counter =
        counters & (FIXED_SLOTS | METRICS) ||
        (counters && !(counters & GENERAL) && event->source != &raw_source);
    if (needs_its_counter && code & SETTING_BITS)
        event_mark_unavailable(event, REFUSAL_MALFORMED,
                               "only a fixed counter has this event, and takes no :c, :e or :i");
    else if (!counters || code & SETTING_BITS)
        counters = limited_counters(model, code);
    if (event->source == &thin_source && code & EDGE && !(code & THRESHOLD))
        event_mark_unavailable(event, REFUSAL_MALFORMED, ":e needs a threshold; add :c=1");
    if (counters & (FIXED_SLOTS | METRICS))
        topdown_rules_apply(target, counters, event);
    if (code & CHECKPOINTED && model != MODEL_GRT)
        counters &= 1 << 2;

    counters &= ~(uint32_t)GENERAL | general_counters(target, model);
    struct alternative *alternative = event_add_alternative(event, code, counters);
    for (size_t i = 0; i < LENGTH_OF(register_users); i++)
        if (register_users[i].code == (uint16_t)code && register_users[i].models >> model & 1)
            alternative_set_register(alternative, register_users[i].shared_register,
                                     event->config1);

    if (event->map != target->host_map)
        return;
    const bool lacks_model = target->facts[FACT_KERNEL_LACKS_MODEL];
    if (lacks_model ||
        (target->facts[FACT_KERNEL_LACKS_STALL_LIMITS] && is_cache_stall(model, (uint16_t)code)))
        limit_enforce(counters, general_counters(target, model), event);
    if (lacks_model && alternative->setting_count > 0)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "it needs a second register" OLDER_KERNEL);
}

bool intel_generic_code(unsigned model, const struct event *generic, uint64_t *code)
{
    static const uint16_t codes[PERF_COUNT_HW_MAX] = {
        [PERF_COUNT_HW_CPU_CYCLES] = 0x003c,          [PERF_COUNT_HW_INSTRUCTIONS] = 0x00c0,
        [PERF_COUNT_HW_CACHE_REFERENCES] = 0x4f2e,    [PERF_COUNT_HW_CACHE_MISSES] = 0x412e,
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0x00c4, [PERF_COUNT_HW_BRANCH_MISSES] = 0x00c5,
        [PERF_COUNT_HW_BUS_CYCLES] = 0x013c,          [PERF_COUNT_HW_REF_CPU_CYCLES] = 0x0300,
    };
    (void)model;
    *code = generic->type == PERF_TYPE_HARDWARE ? codes[generic->config] : 0;
    return *code != 0;
}

uint32_t intel_watchdog_counters(const struct target *target, unsigned model)
{
    return FIXED_CYCLES | general_counters(target, model);
}

size_t intel_fields(const struct target *target, const struct event *event, struct field *fields)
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
