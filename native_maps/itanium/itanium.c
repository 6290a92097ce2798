/*
 * The first Itanium (Merced). PMC4 to PMC7 each control one counter:
 *
 *      22   20 19   16    14      8    5    3    0
 *     | thres | umask |..| select |..|oi|.| plm |
 *
 * An event of an event address register (EAR) leaves its counter's umask clear. Its mode goes to
 * PMC10 (instructions) or PMC11 (data), which all such events of a set share:
 *
 *       28         19   16      7     3    0
 *     | pass |....| umask |..| tlb |.| plm |
 */
#include "native_maps/linux/linux.h"

#define ITANIUM_EVENT(name, code, counters, most, filters, text) WHOLE_EVENT(#name, code, text)
static const struct model models[] = {
#include "native_maps/itanium/models.def"
};

#define FAMILY_EVENTS "native_maps/itanium/itanium-events.def"
#define FAMILY_DRIVER "native_maps/itanium/driver.def"
#include "lib/model/family_tables.h"
#undef ITANIUM_EVENT

extern const char itanium_presets[], itanium_metrics[];

/* The packed code and the filters of itanium-events.def. */
enum {
    CODE_SELECT = 0xff,
    CODE_EAR = 1 << 8,
    CODE_DATA_EAR = 1 << 9,
    CODE_TLB_MODE = 1 << 10,
    CODE_BRANCH_TRACE = 1 << 11,
    CODE_UMASK_SHIFT = 16,

    FILTER_INSTRUCTION_RANGE = 1,
    FILTER_OPCODE = 2,
    FILTER_DATA_RANGE = 4,
};

enum {
    PLM_KERNEL = 1 << 0,
    PLM_USER = 1 << 3,
    PMC_OVERFLOW_INTERRUPT = 1 << 5,
    PMC_SELECT_SHIFT = 8,
    PMC_UMASK_SHIFT = 16,
    PMC_THRESHOLD_SHIFT = 20,
    EAR_TLB_MODE = 1 << 7,
    EAR_PASS_TAGS = 1 << 28,
    TRACE_ALL_BRANCHES = 0xff80,

    FIRST_PMC = 4,
    ALL_COUNTERS = 0xf,
    UMASK_BIT_3 = 1 << 3,
    UMASK_TAGGED = 1 << 1,
    SELECT_INSTRUCTIONS = 0x08,
    SELECT_INSTRUCTION_EAR = 0x23,
    SELECT_DATA_EAR = 0x67,
};

enum {
    PMC10,
    PMC11,
    PMC12,
};

static const struct shared_register registers[] = {
    [PMC10] = {.name = "PMC10"},
    [PMC11] = {.name = "PMC11"},
    [PMC12] = {.name = "PMC12"},
};

static const struct row {
    uint32_t code;
    uint8_t counters; /* bit 0 is PMC4 */
    uint8_t most_per_cycle;
    uint8_t filters;
} rows[] = {
#define ITANIUM_EVENT(name, code, counters, most, filters, text)                                   \
    {code, (counters) >> FIRST_PMC, most, filters},
#include "native_maps/itanium/itanium-events.def"
#undef ITANIUM_EVENT
};

/* What a config chooses of a counter's PMC. The driver's versions lay these out differently. */
enum itanium_term {
    TERM_EVENT,
    TERM_UMASK,
    TERM_THRESHOLD,
    TERM_COUNT,
};

static const struct {
    const char *largest; /* that the Itanium's PMC holds */
    uint64_t newer_bits; /* of the config */
} formats[TERM_COUNT] = {
    [TERM_EVENT] = {"event=0x7f", 0x007f},
    [TERM_UMASK] = {"umask=0xf", 0x0f00},
    [TERM_THRESHOLD] = {"thres=0x7", 0x7000},
};

static bool is_host(const struct target *target)
{
    return target->host_map == family_maps;
}

/* A fact is the bits of the config that hold a term, or 0 if sysfs does not tell. */
static void layout_learn(struct target *target)
{
    for (size_t term = 0; term < TERM_COUNT; term++)
        sysfs_event_config("cpu", formats[term].largest, &target->facts[term]);
}

static uint64_t term_bits(const struct target *target, size_t term)
{
    return is_host(target) && target->facts[term] ? target->facts[term] : formats[term].newer_bits;
}

/* Whether sysfs gave a layout that holds every term, or there is no driver to ask. */
static bool layout_known(const struct target *target)
{
    return !is_host(target) || !target_has_pmu(target) ||
           (target->facts[TERM_EVENT] && target->facts[TERM_UMASK] &&
            target->facts[TERM_THRESHOLD]);
}

static uint64_t config_pack(const struct target *target, const unsigned terms[TERM_COUNT])
{
    uint64_t config = 0;
    for (size_t term = 0; term < TERM_COUNT; term++) {
        uint64_t bits = term_bits(target, term);
        for (unsigned value = terms[term]; value; value >>= 1, bits &= bits - 1)
            config |= value & 1 ? bits & -bits : 0;
    }
    return config;
}

static void config_unpack(const struct target *target, uint64_t config, unsigned terms[TERM_COUNT])
{
    for (size_t term = 0; term < TERM_COUNT; term++) {
        terms[term] = 0;
        unsigned place = 1;
        for (uint64_t bits = term_bits(target, term); bits; bits &= bits - 1, place <<= 1)
            terms[term] |= config & bits & -bits ? place : 0;
    }
}

static unsigned row_select(const struct row *row)
{
    return row->code & CODE_SELECT;
}

static unsigned row_counter_umask(const struct row *row)
{
    return row->code & CODE_EAR ? 0 : row->code >> CODE_UMASK_SHIFT;
}

/* For a raw code, the nearest listed event. Events of one select share their counters and limits.
 */
static const struct row *row_of(const struct event *event, const unsigned *terms)
{
    if (event->source == &map_source || event->source == &foreign_source)
        return &rows[event->index];
    static const struct row unlisted = {.counters = ALL_COUNTERS};
    const struct row *nearest = &unlisted;
    for (const struct row *row = rows; row < rows + LENGTH_OF(rows); row++) {
        if (row_select(row) != terms[TERM_EVENT] || row->code & CODE_EAR)
            continue;
        if (row_counter_umask(row) == terms[TERM_UMASK])
            return row;
        nearest = row;
    }
    return nearest;
}

/* Why the linux-ia64 driver would count this wrongly, or NULL. */
static const char *driver_fault(const struct row *row, const unsigned *terms)
{
    if (terms[TERM_EVENT] == SELECT_INSTRUCTION_EAR || terms[TERM_EVENT] == SELECT_DATA_EAR)
        return "the linux-ia64 driver never programs the event address registers (PMC10, PMC11), "
               "so the count would be wrong; count a cache or TLB miss event instead";
    if (row->code & CODE_BRANCH_TRACE)
        return "the linux-ia64 driver never programs the branch trace buffer (PMC12), so the count "
               "would be wrong; count BRANCH_PREDICTOR_ALL_ALL_PREDICTIONS instead";
    if (terms[TERM_EVENT] == SELECT_INSTRUCTIONS && terms[TERM_UMASK] & UMASK_TAGGED)
        return "the linux-ia64 driver never programs the opcode matchers (PMC8, PMC9), so the "
               "count would be wrong; count IA64_INST_RETIRED instead";
    if (terms[TERM_UMASK] & UMASK_BIT_3)
        return "the linux-ia64 driver cannot set bit 3 of the unit mask, without which this is "
               "another event; choose one whose unit mask is below 8";
    return NULL;
}

static void needs_add(struct alternative *alternative, uint32_t code)
{
    const uint64_t mode =
        (code >> CODE_UMASK_SHIFT) << PMC_UMASK_SHIFT | (code & CODE_TLB_MODE ? EAR_TLB_MODE : 0);
    if (code & CODE_DATA_EAR)
        alternative_set_register(alternative, PMC11, mode | EAR_PASS_TAGS);
    else if (code & CODE_EAR)
        alternative_set_register(alternative, PMC10, mode);
    else if (code & CODE_BRANCH_TRACE)
        alternative_set_register(alternative, PMC12, TRACE_ALL_BRANCHES);
}

static void limits_set(const struct target *target, const struct row *row, const unsigned *terms,
                       struct event *event)
{
    needs_add(event_add_alternative(event, event->config, row->counters), row->code);
    /* The driver gives each event the first free counter, whatever the event needs. */
    event->open_rank = row->counters == ALL_COUNTERS ? 0 : -1;

    if (!layout_known(target))
        event_mark_unavailable(
            event, REFUSAL_UNSUPPORTED,
            "sysfs does not say where the PMU cpu takes event, umask and thres, so no config "
            "can be built; use the linux-ia64 kernel's driver");
    const char *fault = driver_fault(row, terms);
    if (fault && is_host(target))
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED, fault);
    else
        event->caveat = fault;
}

static bool itanium_modifier(size_t event, size_t n, struct modifier *modifier)
{
    if (n > 0 || rows[event].most_per_cycle == 1)
        return false;
    *modifier = (struct modifier){
        .name = "thres",
        .description = "If above 0, count the cycles with more than this many occurrences",
        .max = rows[event].most_per_cycle - 1U,
        .alias = "threshold",
    };
    return true;
}

static bool itanium_encode(const struct target *target, const struct choices *choices,
                           struct event *event, struct refusal *why)
{
    (void)why;
    const struct row row = {.code = (uint32_t)event->config};
    const unsigned terms[TERM_COUNT] = {
        [TERM_EVENT] = row_select(&row),
        [TERM_UMASK] = row_counter_umask(&row),
        [TERM_THRESHOLD] = (unsigned)choices->values[0],
    };
    event->config = config_pack(target, terms);
    return true;
}

static void itanium_constrain(const struct target *target, const struct model *kind,
                              struct event *event)
{
    (void)kind;
    unsigned terms[TERM_COUNT];
    config_unpack(target, event->config, terms);
    const struct row *row = row_of(event, terms);
    limits_set(target, row, terms, event);
    /* The older driver drops such bits, and counts whatever event remains. */
    if (config_pack(target, terms) != event->config)
        event_mark_unavailable(
            event, REFUSAL_MALFORMED,
            "the code has bits outside the Itanium's event, umask and thres; name the event, "
            "or write it as cpu/event=N,umask=N/");
    if (row->most_per_cycle && terms[TERM_THRESHOLD] >= row->most_per_cycle)
        event_mark_unavailable(
            event, REFUSAL_MALFORMED,
            "the event never occurs often enough in a cycle to pass this threshold; lower it");
}

/* In PAPI's default domain, which is user mode. */
static uint64_t privilege_mask(const struct event *event)
{
    return (event->qualifiers[QUALIFIER_KERNEL] == 1 ? PLM_KERNEL : 0U) |
           (event->qualifiers[QUALIFIER_USER] != 0 ? PLM_USER : 0U);
}

static const char *filters_describe(unsigned filters)
{
    if (filters & FILTER_DATA_RANGE)
        return "instruction range, opcode match, data range";
    if (filters & FILTER_OPCODE)
        return "instruction range, opcode match";
    return filters & FILTER_INSTRUCTION_RANGE ? "instruction range" : "none";
}

static size_t itanium_fields(const struct target *target, const struct event *event,
                             struct field *fields)
{
    unsigned terms[TERM_COUNT];
    config_unpack(target, event->config, terms);
    const struct row *row = row_of(event, terms);
    const uint64_t plm = privilege_mask(event);
    const uint64_t pmc = plm | PMC_OVERFLOW_INTERRUPT | terms[TERM_EVENT] << PMC_SELECT_SHIFT |
                         terms[TERM_UMASK] << PMC_UMASK_SHIFT |
                         terms[TERM_THRESHOLD] << PMC_THRESHOLD_SHIFT;
    size_t count = 0;
    fields[count++] = (struct field){"event", terms[TERM_EVENT], "event select"};
    fields[count++] = (struct field){"umask", terms[TERM_UMASK], "the counter's unit mask"};
    fields[count++] = (struct field){"thres", terms[TERM_THRESHOLD], "threshold"};
    if (row->most_per_cycle) {
        fields[count++] =
            (struct field){"max_increment", row->most_per_cycle, "most occurrences in a cycle"};
        fields[count++] =
            (struct field){"qualifiers", row->filters, filters_describe(row->filters)};
    }
    fields[count++] = (struct field){"PMC", pmc, "the counter's control register"};
    for (unsigned n = 0; n < event->alternatives[0].setting_count; n++) {
        const struct register_setting *setting = &event->alternatives[0].settings[n];
        fields[count++] = (struct field){registers[setting->shared_register].name,
                                         setting->value | plm, "shared by the set; with its plm"};
    }
    return count;
}

const struct family itanium_family = {
    .name = "itanium",
    .whole = true,
    .no_driver = "this kernel has no perf_event driver for the Itanium, and mainline Linux never "
                 "had one; boot the linux-ia64 kernel, or else count software events",
    FAMILY_TABLES,
    DRIVER_TABLES,
    .presets = itanium_presets,
    .metrics = itanium_metrics,
    .counter_names = (const char[][COUNTER_NAME_SIZE]){"PMC4", "PMC5", "PMC6", "PMC7"},
    .registers = registers,
    .quirks.no_multiplex = "the linux-ia64 driver gives an event any free counter, even one that "
                           "cannot count it; count it in another run (see pmumap plan)",
    .learn = layout_learn,
    .modifier = itanium_modifier,
    .encode = itanium_encode,
    .constrain = itanium_constrain,
    .fields = itanium_fields,
};
