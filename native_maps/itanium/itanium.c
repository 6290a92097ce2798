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
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "native_maps/itanium/layout.h"
#include "native_maps/linux/generic.h"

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
    MERCED_FAMILY = 7,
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

static const struct map_event events[] = {
#define ITANIUM_EVENT(name, code, counters, most, filters, text) {#name, text},
#include "native_maps/itanium/itanium-events.def"
#undef ITANIUM_EVENT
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

static unsigned row_select(const struct row *row)
{
    return row->code & CODE_SELECT;
}

static unsigned row_counter_umask(const struct row *row)
{
    return row->code & CODE_EAR ? 0 : row->code >> CODE_UMASK_SHIFT;
}

/* The listed event nearest to a raw code. Events of one select share their counters and limits. */
static const struct row *row_for_terms(const unsigned *terms)
{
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

    if (!itanium_layout_known(target))
        event_mark_unavailable(
            event, REFUSAL_UNSUPPORTED,
            "sysfs does not say where the PMU cpu takes event, umask and thres, so no config "
            "can be built; use the linux-ia64 kernel's driver");
    const char *fault = driver_fault(row, terms);
    if (fault && target->host_map == &itanium_map)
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
    const struct row *row = &rows[event->index];
    const unsigned terms[TERM_COUNT] = {
        [TERM_EVENT] = row_select(row),
        [TERM_UMASK] = row_counter_umask(row),
        [TERM_THRESHOLD] = (unsigned)choices->values[0],
    };
    event->config = itanium_config_pack(target, terms);
    limits_set(target, row, terms, event);
    return true;
}

static void itanium_constrain(const struct target *target, struct event *event)
{
    unsigned terms[TERM_COUNT];
    itanium_config_unpack(target, event->config, terms);
    const struct row *row = row_for_terms(terms);
    limits_set(target, row, terms, event);
    /* The older driver drops such bits, and counts whatever event remains. */
    if (itanium_config_pack(target, terms) != event->config)
        event_mark_unavailable(
            event, REFUSAL_MALFORMED,
            "the code has bits outside the Itanium's event, umask and thres; name the event, "
            "or write it as cpu/event=N,umask=N/");
    if (row->most_per_cycle && terms[TERM_THRESHOLD] >= row->most_per_cycle)
        event_mark_unavailable(
            event, REFUSAL_MALFORMED,
            "the event never occurs often enough in a cycle to pass this threshold; lower it");
}

/*
 * The driver's own choices count only bundles of several branches as branches, and pass off other
 * traffic as reads of the L3 and misses of the L1. No one event counts all branches or
 * mispredictions.
 */
static const struct {
    uint32_t type;
    uint32_t config;
    const char *name;
} generics[] = {
    {GENERIC_HARDWARE(CPU_CYCLES), "CPU_CYCLES"},
    {GENERIC_HARDWARE(INSTRUCTIONS), "IA64_INST_RETIRED"},
    {GENERIC_HARDWARE(CACHE_REFERENCES), "L3_REFERENCES"},
    {GENERIC_HARDWARE(CACHE_MISSES), "L3_MISSES"},
    {GENERIC_CACHE(L1D, READ, ACCESS), "L1D_READS_RETIRED"},
    {GENERIC_CACHE(L1D, READ, MISS), "L1D_READ_MISSES_RETIRED"},
    {GENERIC_CACHE(L1I, READ, ACCESS), "L1I_DEMAND_READS"},
    {GENERIC_CACHE(L1I, READ, MISS), "L2_INST_DEMAND_READS"},
    {GENERIC_CACHE(DTLB, READ, ACCESS), "DATA_REFERENCES_RETIRED"},
    {GENERIC_CACHE(DTLB, READ, MISS), "DTLB_MISSES"},
    {GENERIC_CACHE(ITLB, READ, ACCESS), "L1I_DEMAND_READS"},
    {GENERIC_CACHE(ITLB, READ, MISS), "ITLB_MISSES_FETCH"},
};

static bool itanium_translate_generic(const struct target *target, struct event *event)
{
    for (size_t i = 0; i < LENGTH_OF(generics); i++) {
        size_t index = 0;
        if (generics[i].type != event->type || generics[i].config != event->config ||
            !map_find_event(&itanium_map, generics[i].name, &index))
            continue;
        const unsigned terms[TERM_COUNT] = {row_select(&rows[index]),
                                            row_counter_umask(&rows[index])};
        event->config = itanium_config_pack(target, terms);
        return true;
    }
    return false;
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
    itanium_config_unpack(target, event->config, terms);
    const bool named = event->source == &processor_source || event->source == &foreign_source;
    const struct row *row = named ? &rows[event->index] : row_for_terms(terms);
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

static bool itanium_detect(const struct target *target)
{
    char arch[16];
    return target_field(target, "arch", arch, sizeof arch) && strcmp(arch, "IA-64") == 0 &&
           target_number(target, "family", 0) == MERCED_FAMILY;
}

static const struct preset presets[] = {
#include "native_maps/itanium/presets.def"
};

static struct map_index name_index SPARSE;

const struct map itanium_map = {
    .name = "itanium",
    .title = "Itanium",
    .prefixes = (const char *const[]){"itanium", "merced", NULL},
    .no_driver = "this kernel has no perf_event driver for the Itanium, and mainline Linux never "
                 "had one; boot the linux-ia64 kernel, or else count software events",
    .events = events,
    .event_count = LENGTH_OF(events),
    .index = &name_index,
    .presets = presets,
    .preset_count = LENGTH_OF(presets),
    .counters_at_once = 4,
    .counter_names = (const char *const[]){"PMC4", "PMC5", "PMC6", "PMC7"},
    .registers = registers,
    .quirks.no_multiplex = "the linux-ia64 driver gives an event any free counter, even one that "
                           "cannot count it; count it in another run (see pmumap plan)",
    .detect = itanium_detect,
    .learn = itanium_layout_learn,
    .modifier = itanium_modifier,
    .encode = itanium_encode,
    .constrain = itanium_constrain,
    .translate_generic = itanium_translate_generic,
    .fields = itanium_fields,
};
