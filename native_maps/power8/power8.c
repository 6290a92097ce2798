/* The POWER8. An event's code is perf_event's raw config as it is. */
#include "native_maps/linux/linux.h"
#include "native_maps/power8/isa207.h"

#define POWER8_EVENT(name, code, description) WHOLE_EVENT(#name, code, description)
static const struct model models[] = {
#include "native_maps/power8/models.def"
};

#define FAMILY_EVENTS "native_maps/power8/power8-events.def"
#define FAMILY_DRIVER "native_maps/power8/driver.def"
#include "lib/model/family_tables.h"

extern const char power8_presets[], power8_metrics[];

/*
 *  63  62  61 60   49     40 39   36 35  32 31  29 28    24 23   20 19 16 15  12  11   8   7    0
 * |EBB|BHRB|IFM|..| compare | start | stop |select| sample | cache | PMC | unit |comb|mark|select|
 *                 '----------- threshold ---------'
 *                           '-fabric match-'
 */
static const struct bits COMBINE = {11, 1};
static const struct bits CACHE = {20, 4};
static const struct bits CACHE_GROUP = {20, 3};       /* in an L2 or L3 event */
static const struct bits SETS_RELOAD_KINDS = {22, 1}; /* in any other */
static const struct bits THRESHOLD_COMPARE = {40, 10};
static const struct bits FABRIC_MATCH = {32, 8};
static const struct bits RESERVED_LOW = {9, 2};
static const struct bits RESERVED_HIGH = {50, 10};

enum {
    DATA_FROM_L2MISS = 0x200fe,
    DATA_FROM_L3MISS = 0x300fe,
    DATA_FROM_MEM = 0x400fe,
    INST_FROM_L3MISS = 0x300fa,
    MISNAMED_LWSYNC = 0x5094,
    UNIT_ALL_RELOADS = 0x0,
    UNIT_CODE_RELOADS = 0x4,
    UNIT_DATA_RELOADS = 0xc,
};

enum {
    SHARED_DATA_PREFETCHES,
    SHARED_CODE_PREFETCHES,
    SHARED_SAMPLING,
    SHARED_THRESHOLD,
    SHARED_FABRIC_MATCH,
};

static const struct shared_register registers[] = {
    [SHARED_DATA_PREFETCHES] = {.name = "MMCR1's L1 reload qualifier for data (whether "
                                        "prefetches count)"},
    [SHARED_CODE_PREFETCHES] = {.name = "MMCR1's L1 reload qualifier for instructions (whether "
                                        "prefetches count)"},
    [SHARED_SAMPLING] = {.name = ISA207_SAMPLING_REGISTER},
    [SHARED_THRESHOLD] = {.name = "MMCRA's threshold setting (one for all of PMC1 to PMC4)"},
    [SHARED_FABRIC_MATCH] = {.name = "MMCR1's fabric match value"},
};

static const struct twin_codes twins[] = {
    {{0x10134, 0x301e2}}, /* PM_MRK_ST_CMPL */
    {{0x10138, 0x40138}}, /* PM_BR_MRK_2PATH */
    {{0x18082, 0x3e05e}}, /* PM_L3_CO_MEPF */
    {{0x1d14e, 0x401e8}}, /* PM_MRK_DATA_FROM_L2MISS */
    {{0x1e054, 0x4000a}}, /* PM_CMPLU_STALL */
    {{0x20036, 0x40036}}, /* PM_BR_2PATH */
    {{0x200f2, 0x300f2}}, /* PM_INST_DISP */
    {{0x2013c, 0x3012e}}, /* PM_MRK_FILT_MATCH */
    {{0x3e054, 0x400f0}}, /* PM_LD_MISS_L1 */
    {{0x200f4, PMC6_RUN_CYCLES}}, {{0x400fa, PMC5_RUN_INSTRUCTIONS}},
};

static bool sets_reload_kinds(uint64_t code)
{
    return !isa207_in_l2_or_l3(code) && bits_of(code, SETS_RELOAD_KINDS);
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

static const char *code_fault(uint64_t code)
{
    if (bits_of(code, RESERVED_LOW) || bits_of(code, RESERVED_HIGH))
        return "bits 9, 10 and 50 to 59 of a POWER8 code are reserved; clear them";
    const char *fault = isa207_code_fault(code);
    if (fault)
        return fault;
    if (isa207_in_l2_or_l3(code) && bits_of(code, CACHE_GROUP))
        return "Linux refuses this L2 or L3 event, because it needs a cache selector in MMCRC, "
               "which only the hypervisor can write; count a core event such as PM_DATA_FROM_L2 "
               "or PM_DATA_FROM_L3MISS instead";
    return matches_fabric(code) ? NULL : isa207_threshold_fault(code);
}

static void registers_set(struct alternative *alternative)
{
    const uint64_t code = alternative->code;
    if (bits_of(code, PMC) > ISA207_PROGRAMMABLE_COUNTERS)
        return;
    reload_kinds_set(alternative, code);
    if (bits_of(code, MARKED))
        alternative_set_register(alternative, SHARED_SAMPLING, bits_of(code, SAMPLING));
    /* To Linux, no threshold is a setting like any other. */
    if (matches_fabric(code))
        alternative_set_register(alternative, SHARED_FABRIC_MATCH, bits_of(code, FABRIC_MATCH));
    else
        alternative_set_register(alternative, SHARED_THRESHOLD, bits_of(code, THRESHOLD));
}

static void power8_constrain(const struct target *target, const struct model *kind,
                             struct event *event)
{
    (void)target, (void)kind;
    const char *fault = code_fault(event->config);
    if (fault)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED, fault);
    isa207_alternatives_add(event, twins, LENGTH_OF(twins));
    for (unsigned n = 0; n < event->alternative_count; n++)
        registers_set(&event->alternatives[n]);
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
    if (isa207_in_l2_or_l3(code) && bits_of(code, CACHE_GROUP))
        return "an L2 or L3 event group that only the hypervisor can select";
    return NULL;
}

static size_t power8_fields(const struct target *target, const struct event *event,
                            struct field *fields)
{
    (void)target;
    const uint64_t code = event->config;
    struct field *next = isa207_fields(code, fields);
    *next++ = (struct field){"combine", bits_of(code, COMBINE),
                             bits_of(code, COMBINE) ? "adds a pair of signals" : NULL};
    *next++ = (struct field){"cache_sel", bits_of(code, CACHE), cache_meaning(code)};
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

static bool power8_encode(const struct target *target, const struct choices *choices,
                          struct event *event, struct refusal *why)
{
    (void)target, (void)choices, (void)why;
    if (event->config == MISNAMED_LWSYNC)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "its code counts a kind of instruction cache miss, not barriers; "
                               "count PM_CMPLU_STALL_LWSYNC for their cost, or r5094 for the code");
    return true;
}

const struct family power8_family = {
    .name = "power8",
    .whole = true,
    .no_driver = "the kernel shows no POWER8 PMU; boot one that has CONFIG_PPC_PERF_CTRS, "
                 "without pmu_override=",
    FAMILY_TABLES,
    DRIVER_TABLES,
    .presets = power8_presets,
    .metrics = power8_metrics,
    .counter_names = isa207_counter_names,
    .registers = registers,
    .encode = power8_encode,
    .constrain = power8_constrain,
    .fields = power8_fields,
};
