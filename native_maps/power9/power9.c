/* The family of POWER9 and POWER10. An event's code is perf_event's raw config as it is. */
#include <stdlib.h>
#include <string.h>

#include "native_maps/linux/linux.h"
#include "native_maps/power8/isa207.h"

static const struct model models[] = {
#include "native_maps/power9/models.def"
};

#define FAMILY_EVENTS "native_maps/power9/power9-events.def"
#define FAMILY_DRIVER "native_maps/power9/driver.def"
#include "lib/model/family_tables.h"

extern const char power9_presets[], power9_metrics[];

/* Places in target->facts. */
enum {
    FACT_REVISION,   /* the low half of the processor version register */
    FACT_OLDER_MODE, /* it runs as a POWER9 or a POWER8 would */
};

/*
 * Both:     39   36 35  32 31  29 28    24 23 22 21  20 19 16 15  12 11 10   9     8   7    0
 *          | start | stop |select| sample |     |reload| PMC | unit |comb.|radix|mark|select|
 *           '---- threshold -----'                                   (radix: POWER10 only)
 * POWER9:   59      52 51  50 49      40      POWER10:  59         45 44         40
 *          | reserved | SDAR | compare  |              | data source | L2/L3 group |
 */
static const struct bits RADIX_SCOPE = {9, 1};
static const struct bits COMBINE = {10, 2};
static const struct bits SAMPLING_RULE = {24, 2};
static const struct bits THRESHOLD_CONTROL = {29, 11};
static const struct bits POWER9_RESERVED = {52, 8};
static const struct bits POWER10_CACHE_GROUP = {40, 5};
static const struct bits POWER10_DATA_SOURCE = {45, 15};
static const struct bits POWER10_COMPARE = {0, 18}; /* in config1 */

enum {
    PMC4 = 4,
    POWER10_CACHE_UNIT = 6,
    RESERVED_THRESHOLD_EVENT = 0xf,
    RESERVED_SAMPLING_RULE = 3,
};

enum {
    SHARED_RELOAD_KINDS,
    SHARED_SAMPLING,
    SHARED_THRESHOLD,
    SHARED_CACHE_GROUP,
    SHARED_RADIX_SCOPE,
    SHARED_TWINS,
};

static const struct shared_register registers[] = {
    [SHARED_RELOAD_KINDS] = {.name = "MMCR1's L1 reload qualifier (whether prefetches count)"},
    [SHARED_SAMPLING] = {.name = ISA207_SAMPLING_REGISTER},
    [SHARED_THRESHOLD] = {.name = "MMCRA's threshold setting"},
    [SHARED_CACHE_GROUP] = {.name = "the selector of L2 and L3 events (one group at a time)"},
    [SHARED_RADIX_SCOPE] = {.name = "MMCR1's radix scope qualifier"},
    [SHARED_TWINS] = {.name = "Linux's choice of codes (beside an L2 or L3 event, it moves no "
                              "event to another counter)"},
};

static const struct twin_codes power9_twins[] = {
    {{0x20036, 0x40036}}, /* PM_BR_2PATH */
    {{0x200f2, 0x300f2}}, /* PM_INST_DISP */
    {{0x3e054, 0x400f0}}, /* PM_LD_MISS_L1 */
    {{0x200f4, PMC6_RUN_CYCLES}}, {{0x400fa, PMC5_RUN_INSTRUCTIONS}},
};

static const struct twin_codes power10_twins[] = {
    {{ANY_PMC_CYCLES, PMC6_RUN_CYCLES}},
    {{ANY_PMC_INSTRUCTIONS, PMC5_RUN_INSTRUCTIONS}},
};

/* What Linux refuses on revisions 2.1 and 2.2 of the scale-out POWER9. */
static bool is_broken_on_host(const struct target *target, uint64_t code)
{
    static const uint32_t broken[][16] = {
        {0x10134, 0x1f056, 0x100f4, 0x20112, 0x2d024, 0x3405e, 0x3e15c, 0x3f056, 0x3006c, 0x4e014,
         0x4003c},
        {0x1c058, 0x1c05a, 0x1c05c, 0x1d15c, 0x2c056, 0x2c05a, 0x2d152, 0x2d156, 0x2d15e, 0x3c056,
         0x3d152, 0x3d156, 0x4003c, 0x4c056, 0x4c05a, 0x4c15e},
    };
    const uint64_t revision =
        target->facts[FACT_REVISION] & 0x2f0f; /* 0x2000 marks a scale-up part */
    if (!target_is_host(target) || (revision != 0x201 && revision != 0x202))
        return false;
    for (size_t i = 0; code && i < LENGTH_OF(broken[0]); i++)
        if (broken[revision - 0x201][i] == code)
            return true;
    return false;
}

static bool sampling_is_reserved(bool power9, uint64_t code)
{
    const uint32_t reserved = 1U << 0x5 | 1U << 0x9 | 1U << 0xd | 1U << 0x19 | 1U << 0x1a |
                              1U << 0x1d | 1U << 0x1e | 1U << (power9 ? 0xc : 0x10);
    return bits_of(code, SAMPLING_RULE) == RESERVED_SAMPLING_RULE ||
           reserved >> bits_of(code, SAMPLING) & 1;
}

static const char *code_fault(const struct target *target, bool power9, uint64_t code)
{
    const char *fault = isa207_code_fault(code);
    if (fault)
        return fault;
    if (sampling_is_reserved(power9, code))
        return "bits 24 to 28 hold a sampling mode that is reserved; choose another, or clear them";
    if (bits_of(code, THRESHOLD_START) == RESERVED_THRESHOLD_EVENT ||
        bits_of(code, THRESHOLD_STOP) == RESERVED_THRESHOLD_EVENT)
        return "bits 32 to 39 start or stop a threshold on 0xf, which is reserved; choose another";
    const bool needs_power10_mode = bits_of(code, POWER10_DATA_SOURCE) ||
                                    bits_of(code, POWER10_CACHE_GROUP) ||
                                    bits_of(code, RADIX_SCOPE);
    if (!power9)
        return needs_power10_mode && target_is_host(target) && target->facts[FACT_OLDER_MODE]
                   ? "this partition runs in the mode of an older POWER, in which Linux drops part "
                     "of the code and counts another event; run it in POWER10 mode"
                   : NULL;
    if (bits_of(code, RADIX_SCOPE) || bits_of(code, POWER9_RESERVED))
        return "bits 9 and 52 to 59 of a POWER9 code are reserved; clear them";
    if (is_broken_on_host(target, code))
        return "Linux refuses it on this revision of the POWER9, where it is faulty; count a "
               "related event, such as PM_FLOP_CMPL or PM_DTLB_MISS";
    return bits_of(code, THRESHOLD_SELECT) ? isa207_threshold_fault(code) : NULL;
}

/* The register holds eight bits of the limit, and an exponent of four. */
static uint64_t power10_threshold(uint64_t code, uint64_t config1)
{
    uint64_t limit = bits_of(config1, POWER10_COMPARE), exponent = 0;
    for (; limit > 0xff; limit >>= 2)
        exponent++;
    return (exponent << 8 | limit) << THRESHOLD_CONTROL.width | bits_of(code, THRESHOLD_CONTROL);
}

static void registers_set(bool power9, uint64_t config1, struct alternative *alternative)
{
    const uint64_t code = alternative->code;
    if (bits_of(code, PMC) > ISA207_PROGRAMMABLE_COUNTERS)
        return;
    if (!isa207_in_l2_or_l3(code))
        alternative_set_register(alternative, SHARED_RELOAD_KINDS, bits_of(code, RELOAD_KINDS));
    else if (power9 || bits_of(code, UNIT) == POWER10_CACHE_UNIT)
        alternative_set_register(alternative, SHARED_CACHE_GROUP,
                                 bits_of(code, power9 ? SELECTOR : POWER10_CACHE_GROUP));
    if (!power9)
        alternative_set_register(alternative, SHARED_RADIX_SCOPE, bits_of(code, RADIX_SCOPE));
    if (bits_of(code, MARKED))
        alternative_set_register(alternative, SHARED_SAMPLING, bits_of(code, SAMPLING));
    if (bits_of(code, THRESHOLD_SELECT))
        alternative_set_register(alternative, SHARED_THRESHOLD,
                                 power9 ? bits_of(code, THRESHOLD)
                                        : power10_threshold(code, config1));
}

/* The PMC4 event of each group of L2 and L3 events, by its selector. */
#define TEXT(word) #word
#define FOUR(stem, a, b, c, d) TEXT(stem##a), TEXT(stem##b), TEXT(stem##c), TEXT(stem##d)
#define SIXTEEN(stem)                                                                              \
    FOUR(stem, 0, 1, 2, 3), FOUR(stem, 4, 5, 6, 7), FOUR(stem, 8, 9, a, b), FOUR(stem, c, d, e, f)
#define SIXTY_FOUR(a, b, c, d)                                                                     \
    SIXTEEN(r460##a), SIXTEEN(r460##b), SIXTEEN(r460##c), SIXTEEN(r460##d)
static const char cache_leaders[256][sizeof "r460ff"] = {
    SIXTY_FOUR(0, 1, 2, 3), SIXTY_FOUR(4, 5, 6, 7), SIXTY_FOUR(8, 9, a, b), SIXTY_FOUR(c, d, e, f)};

/* On POWER9, PMC4's event chooses the group that the L2 and L3 show to the other counters. */
static void cache_leader_require(struct event *event)
{
    static const struct companion on_pmc4 = {.roles = 1};
    if (bits_of(event->config, PMC) == PMC4) {
        event->roles |= on_pmc4.roles;
        return;
    }
    event->companion = &on_pmc4;
    event->leader = cache_leaders[bits_of(event->config, SELECTOR)];
    event->leader_counters = 1U << (PMC4 - 1);
    /* The driver's search for twins fails on such an event. Opened early, it does so always. */
    event->open_rank = -1;
    alternative_set_register(&event->alternatives[0], SHARED_TWINS, false);
}

static void power9_constrain(const struct target *target, const struct model *kind,
                             struct event *event)
{
    const bool power9 = model_is(kind, "power9");
    const char *fault = code_fault(target, power9, event->config);
    if (fault)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED, fault);
    if (power9)
        isa207_alternatives_add(event, power9_twins, LENGTH_OF(power9_twins));
    else
        isa207_alternatives_add(event, power10_twins, LENGTH_OF(power10_twins));
    for (unsigned n = 0; n < event->alternative_count; n++) {
        registers_set(power9, event->config1, &event->alternatives[n]);
        if (n > 0)
            alternative_set_register(&event->alternatives[n], SHARED_TWINS, true);
    }
    if (power9 && !fault && isa207_in_l2_or_l3(event->config))
        cache_leader_require(event);
}

static size_t power9_fields(const struct target *target, const struct event *event,
                            struct field *fields)
{
    (void)target;
    const uint64_t code = event->config;
    struct field *next = isa207_fields(code, fields);
    *next++ = (struct field){"combine", bits_of(code, COMBINE), NULL};
    *next++ = (struct field){"cache_sel", bits_of(code, RELOAD_KINDS),
                             bits_of(code, RELOAD_KINDS) ? "L1 reloads include prefetches" : NULL};
    if (!model_is(event->map->model, "power9")) {
        *next++ = (struct field){"l2l3_sel", bits_of(code, POWER10_CACHE_GROUP), NULL};
        *next++ = (struct field){"MMCR3", bits_of(code, POWER10_DATA_SOURCE),
                                 bits_of(code, POWER10_DATA_SOURCE) ? "which reloads count" : NULL};
    }
    return (size_t)(next - fields);
}

static void power9_learn(struct target *target)
{
    char mode[16];
    const char *version = strstr(target->cpuinfo, "(pvr ");
    target->facts[FACT_REVISION] = strtoul(version + strlen("(pvr 004e"), NULL, 16);
    target->facts[FACT_OLDER_MODE] = target_field(target, "cpu", mode, sizeof "POWER9") &&
                                     (!strcmp(mode, "POWER9") || !strcmp(mode, "POWER8"));
}

const struct family power9_family = {
    .name = "power9",
    FAMILY_TABLES,
    DRIVER_TABLES,
    .presets = power9_presets,
    .metrics = power9_metrics,
    .counter_names = isa207_counter_names,
    .registers = registers,
    .learn = power9_learn,
    .constrain = power9_constrain,
    .fields = power9_fields,
};
