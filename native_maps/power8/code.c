#include "native_maps/power8/code.h"

#include "lib/base/text.h"

/*
 *  63  62  61 60   49     40 39   36 35  32 31  29 28    24 23   20 19 16 15  12  11   8   7    0
 * |EBB|BHRB|IFM|..| compare | start | stop |select| sample | cache | PMC | unit |comb|mark|select|
 *                 '----------- threshold ---------'
 *                           '-fabric match-'
 */
struct bits {
    unsigned low, width;
};

static const struct bits SELECTOR = {0, 8};
static const struct bits MARKED = {8, 1};
static const struct bits COMBINE = {11, 1};
static const struct bits UNIT = {12, 4};
static const struct bits PMC = {16, 4};
static const struct bits CACHE = {20, 4};
static const struct bits CACHE_GROUP = {20, 3};       /* in an L2 or L3 event */
static const struct bits RELOAD_KINDS = {20, 2};      /* in any other, */
static const struct bits SETS_RELOAD_KINDS = {22, 1}; /* if this is set */
static const struct bits SAMPLING = {24, 5};
static const struct bits THRESHOLD = {29, 21};
static const struct bits THRESHOLD_SELECT = {29, 3};
static const struct bits THRESHOLD_STOP = {32, 4};
static const struct bits THRESHOLD_START = {36, 4};
static const struct bits THRESHOLD_COMPARE = {40, 10};
static const struct bits COMPARE_MANTISSA_TOP = {45, 2};
static const struct bits COMPARE_EXPONENT = {47, 3};
static const struct bits FABRIC_MATCH = {32, 8};
static const struct bits RESERVED_LOW = {9, 2};
static const struct bits RESERVED_HIGH = {50, 10};
static const struct bits UP_TO_BRANCH_FILTER = {0, 60};
static const struct bits EVENT_BASED_BRANCH = {62, 2};

static uint64_t bits_of(uint64_t code, struct bits bits)
{
    return code >> bits.low & ((UINT64_C(1) << bits.width) - 1);
}

enum {
    PROGRAMMABLE_COUNTERS = 4,
    CYCLES = 0x1e,
    INSTRUCTIONS = 0x2,
    PMC5_RUN_INSTRUCTIONS = 0x500fa,
    PMC6_RUN_CYCLES = 0x600f4,
    DATA_FROM_L2MISS = 0x200fe,
    DATA_FROM_L3MISS = 0x300fe,
    DATA_FROM_MEM = 0x400fe,
    INST_FROM_L3MISS = 0x300fa,
    UNIT_ALL_RELOADS = 0x0,
    UNIT_CODE_RELOADS = 0x4,
    UNIT_DATA_RELOADS = 0xc,
};

const char *const power8_counter_names[POWER8_COUNTERS] = {"PMC1", "PMC2", "PMC3",
                                                           "PMC4", "PMC5", "PMC6"};

enum {
    SHARED_DATA_PREFETCHES,
    SHARED_CODE_PREFETCHES,
    SHARED_SAMPLING,
    SHARED_THRESHOLD,
    SHARED_FABRIC_MATCH,
};

const struct shared_register power8_registers[] = {
    [SHARED_DATA_PREFETCHES] = {.name = "MMCR1's L1 reload qualifier for data (whether "
                                        "prefetches count)"},
    [SHARED_CODE_PREFETCHES] = {.name = "MMCR1's L1 reload qualifier for instructions (whether "
                                        "prefetches count)"},
    [SHARED_SAMPLING] = {.name = "MMCRA's sampling mode (which instructions are marked)"},
    [SHARED_THRESHOLD] = {.name = "MMCRA's threshold setting (one for all of PMC1 to PMC4)"},
    [SHARED_FABRIC_MATCH] = {.name = "MMCR1's fabric match value"},
};

/* Codes that Linux exchanges to make a group fit. */
static const struct twin_codes {
    uint64_t codes[2];
    bool per_task_only;
} twins[] = {
    {{0x10134, 0x301e2}, false}, /* PM_MRK_ST_CMPL */
    {{0x10138, 0x40138}, false}, /* PM_BR_MRK_2PATH */
    {{0x18082, 0x3e05e}, false}, /* PM_L3_CO_MEPF */
    {{0x1d14e, 0x401e8}, false}, /* PM_MRK_DATA_FROM_L2MISS */
    {{0x1e054, 0x4000a}, false}, /* PM_CMPLU_STALL */
    {{0x20036, 0x40036}, false}, /* PM_BR_2PATH */
    {{0x200f2, 0x300f2}, false}, /* PM_INST_DISP */
    {{0x2013c, 0x3012e}, false}, /* PM_MRK_FILT_MATCH */
    {{0x3e054, 0x400f0}, false}, /* PM_LD_MISS_L1 */
    {{0x200f4, PMC6_RUN_CYCLES}, false},
    {{0x400fa, PMC5_RUN_INSTRUCTIONS}, false},
    /* These differ only in the idle loop, where no task's event counts. */
    {{CYCLES, PMC6_RUN_CYCLES}, true},
    {{INSTRUCTIONS, PMC5_RUN_INSTRUCTIONS}, true},
};

static bool in_l2_or_l3(uint64_t code)
{
    const uint64_t unit = bits_of(code, UNIT);
    return unit >= 6 && unit <= 9;
}

static bool sets_reload_kinds(uint64_t code)
{
    return !in_l2_or_l3(code) && bits_of(code, SETS_RELOAD_KINDS);
}

/* The counter, the unit and the selector less its edge bit. */
static uint64_t identity_of(uint64_t code)
{
    return code & 0xff0fe;
}

/* PM_MRK_FAB_RSP_MATCH or its _CYC twin. */
static bool matches_fabric(uint64_t code)
{
    return identity_of(code) == 0x30056 || identity_of(code) == 0x4f052;
}

/* The _PUMP_ events of a unit: how far the requests for its reloads were broadcast. */
static bool counts_pumps(uint64_t code, uint64_t unit)
{
    const uint64_t selector = bits_of(identity_of(code), SELECTOR);
    return bits_of(code, UNIT) == unit && bits_of(code, PMC) &&
           (selector == 0x50 || selector == 0x52 || (selector == 0x54 && bits_of(code, PMC) == 1));
}

/* The _FROM_ events of a unit: where its reloads came from. */
static bool counts_sources(uint64_t code, uint64_t unit)
{
    return bits_of(code, UNIT) == unit && bits_of(code, PMC) && bits_of(code, SELECTOR) >> 4 == 4;
}

static bool counts_data_reloads(uint64_t code)
{
    const uint64_t identity = identity_of(code);
    return counts_sources(code, UNIT_DATA_RELOADS) || counts_pumps(code, UNIT_DATA_RELOADS) ||
           counts_pumps(code, UNIT_ALL_RELOADS) || identity == DATA_FROM_L2MISS ||
           identity == DATA_FROM_L3MISS || identity == DATA_FROM_MEM;
}

static bool counts_code_reloads(uint64_t code)
{
    return counts_sources(code, UNIT_CODE_RELOADS) || counts_pumps(code, UNIT_CODE_RELOADS) ||
           identity_of(code) == INST_FROM_L3MISS;
}

/* Linux lets an _ALL_ event switch the qualifier under a demand event, which then counts more. */
static void reload_kinds_set(struct alternative *alternative, uint64_t code)
{
    const bool sets = sets_reload_kinds(code);
    const uint64_t kinds = sets ? bits_of(code, RELOAD_KINDS) : 0;
    if (sets || counts_data_reloads(code))
        alternative_set_register(alternative, SHARED_DATA_PREFETCHES, kinds >> 1);
    if (sets || counts_code_reloads(code))
        alternative_set_register(alternative, SHARED_CODE_PREFETCHES, kinds & 1);
}

/* Why Linux refuses the code even on its own, or why read() would not give its count. */
static const char *code_fault(uint64_t code)
{
    const uint64_t pmc = bits_of(code, PMC);
    const uint64_t bare = bits_of(code, UP_TO_BRANCH_FILTER);
    if (bits_of(code, RESERVED_LOW) || bits_of(code, RESERVED_HIGH))
        return "bits 9, 10 and 50 to 59 of a POWER8 code are reserved; clear them";
    if (bits_of(code, EVENT_BASED_BRANCH))
        return "bits 62 and 63 ask for event-based branches, whose counts the kernel does not "
               "keep; clear them";
    if (pmc > POWER8_COUNTERS)
        return "bits 16 to 19 name a counter that does not exist; give 1 to 6, or 0 for any";
    if (pmc > PROGRAMMABLE_COUNTERS && bare != PMC5_RUN_INSTRUCTIONS && bare != PMC6_RUN_CYCLES)
        return "PMC5 counts only 0x500fa and PMC6 only 0x600f4; choose one of PMC1 to PMC4";
    if (in_l2_or_l3(code) && bits_of(code, CACHE_GROUP))
        return "Linux refuses this L2 or L3 event, because it needs a cache selector in MMCRC, "
               "which only the hypervisor can write; count a core event such as PM_DATA_FROM_L2 "
               "or PM_DATA_FROM_L3MISS instead";
    if (!matches_fabric(code) && bits_of(code, COMPARE_EXPONENT) &&
        !bits_of(code, COMPARE_MANTISSA_TOP))
        return "the threshold in bits 40 to 49 is not normalized; set bit 45 or 46, or clear the "
               "exponent in bits 47 to 49";
    return NULL;
}

static struct alternative *alternative_add(struct event *event, uint64_t code)
{
    const uint64_t pmc = bits_of(code, PMC);
    struct alternative *alternative = event_add_alternative(
        event, code, pmc ? 1U << (pmc - 1) : (1U << PROGRAMMABLE_COUNTERS) - 1);
    if (pmc > PROGRAMMABLE_COUNTERS)
        return alternative;
    reload_kinds_set(alternative, code);
    if (bits_of(code, MARKED))
        alternative_set_register(alternative, SHARED_SAMPLING, bits_of(code, SAMPLING));
    /* To Linux, no threshold is a setting like any other. */
    if (matches_fabric(code))
        alternative_set_register(alternative, SHARED_FABRIC_MATCH, bits_of(code, FABRIC_MATCH));
    else
        alternative_set_register(alternative, SHARED_THRESHOLD, bits_of(code, THRESHOLD));
    return alternative;
}

static bool has_alternative(const struct event *event, uint64_t code)
{
    for (unsigned w = 0; w < event->alternative_count; w++)
        if (event->alternatives[w].code == code)
            return true;
    return false;
}

/* Linux takes one step through each of the two kinds of pair, in the table's order. */
static void alternatives_add(struct event *event)
{
    for (size_t i = 0; i < LENGTH_OF(twins); i++) {
        const struct twin_codes *pair = &twins[i];
        const bool has_first = has_alternative(event, pair->codes[0]);
        if (has_first != has_alternative(event, pair->codes[1]))
            alternative_add(event, pair->codes[has_first])->per_task_only = pair->per_task_only;
    }
}

void power8_constrain(const struct target *target, struct event *event)
{
    (void)target;
    const char *fault = code_fault(event->config);
    if (fault)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED, fault);
    if (bits_of(event->config, PMC) > POWER8_COUNTERS)
        return;
    alternative_add(event, event->config);
    alternatives_add(event);
}

static const char *counter_meaning(uint64_t pmc)
{
    if (pmc == 0)
        return "any of PMC1 to PMC4";
    return pmc <= POWER8_COUNTERS ? power8_counter_names[pmc - 1] : "no such counter";
}

static const char *cache_meaning(uint64_t code)
{
    static const char *const reload_kinds[] = {
        "L1 reloads on demand only",
        "L1 reloads include instruction prefetches",
        "L1 reloads include data prefetches",
        "L1 reloads include data and instruction prefetches",
    };
    if (sets_reload_kinds(code))
        return reload_kinds[bits_of(code, RELOAD_KINDS)];
    if (in_l2_or_l3(code) && bits_of(code, CACHE_GROUP))
        return "an L2 or L3 event group that only the hypervisor can select";
    return NULL;
}

/* The names are those of the driver's sysfs format, so that they serve in perf's cpu/.../ too. */
size_t power8_fields(const struct target *target, const struct event *event, struct field *fields)
{
    (void)target;
    const uint64_t code = event->config;
    struct field *next = fields;
    *next++ = (struct field){"pmc", bits_of(code, PMC), counter_meaning(bits_of(code, PMC))};
    *next++ = (struct field){"unit", bits_of(code, UNIT), in_l2_or_l3(code) ? "L2 or L3" : NULL};
    *next++ = (struct field){"pmcxsel", bits_of(code, SELECTOR), "the event within the unit"};
    *next++ = (struct field){"combine", bits_of(code, COMBINE),
                             bits_of(code, COMBINE) ? "adds a pair of signals" : NULL};
    *next++ = (struct field){"mark", bits_of(code, MARKED),
                             bits_of(code, MARKED) ? "sampled instructions only" : NULL};
    *next++ = (struct field){"cache_sel", bits_of(code, CACHE), cache_meaning(code)};
    *next++ = (struct field){"sample_mode", bits_of(code, SAMPLING), NULL};
    if (!bits_of(code, THRESHOLD))
        return (size_t)(next - fields);

    const bool fabric = matches_fabric(code);
    *next++ = (struct field){"thresh_sel", bits_of(code, THRESHOLD_SELECT),
                             "what the threshold counter counts"};
    *next++ = (struct field){"thresh_start", bits_of(code, THRESHOLD_START),
                             fabric ? "the fabric match value's high half" : "what starts it"};
    *next++ = (struct field){"thresh_stop", bits_of(code, THRESHOLD_STOP),
                             fabric ? "the fabric match value's low half" : "what stops it"};
    *next++ = (struct field){"thresh_cmp", bits_of(code, THRESHOLD_COMPARE),
                             "the limit for PM_THRESH_MET, as exponent and mantissa"};
    return (size_t)(next - fields);
}
