#include "native_maps/power8/isa207.h"

const char isa207_counter_names[ISA207_COUNTERS][COUNTER_NAME_SIZE] = {"PMC1", "PMC2", "PMC3",
                                                                       "PMC4", "PMC5", "PMC6"};

static const struct bits COMPARE_MANTISSA_TOP = {45, 2};
static const struct bits COMPARE_EXPONENT = {47, 3};
static const struct bits UP_TO_BRANCH_FILTER = {0, 60};
static const struct bits EVENT_BASED_BRANCH = {62, 2};

const char *isa207_code_fault(uint64_t code)
{
    const uint64_t pmc = bits_of(code, PMC);
    const uint64_t bare = bits_of(code, UP_TO_BRANCH_FILTER);
    if (bits_of(code, EVENT_BASED_BRANCH))
        return "bits 62 and 63 ask for event-based branches, whose counts the kernel does not "
               "keep; clear them";
    if (pmc > ISA207_COUNTERS)
        return "bits 16 to 19 name a counter that does not exist; give 1 to 6, or 0 for any";
    if (pmc > ISA207_PROGRAMMABLE_COUNTERS && bare != PMC5_RUN_INSTRUCTIONS &&
        bare != PMC6_RUN_CYCLES)
        return "PMC5 counts only 0x500fa and PMC6 only 0x600f4; choose one of PMC1 to PMC4";
    return NULL;
}

const char *isa207_threshold_fault(uint64_t code)
{
    if (!bits_of(code, COMPARE_EXPONENT) || bits_of(code, COMPARE_MANTISSA_TOP))
        return NULL;
    return "the threshold in bits 40 to 49 is not normalized; set bit 45 or 46, or clear the "
           "exponent in bits 47 to 49";
}

static struct alternative *alternative_add(struct event *event, uint64_t code)
{
    const uint64_t pmc = bits_of(code, PMC);
    return event_add_alternative(event, code,
                                 pmc ? 1U << (pmc - 1) : (1U << ISA207_PROGRAMMABLE_COUNTERS) - 1);
}

static bool has_alternative(const struct event *event, uint64_t code)
{
    for (unsigned n = 0; n < event->alternative_count; n++)
        if (event->alternatives[n].code == code)
            return true;
    return false;
}

static void twin_add(struct event *event, struct twin_codes pair, bool per_task_only)
{
    const bool has_first = has_alternative(event, pair.codes[0]);
    if (has_first != has_alternative(event, pair.codes[1]))
        alternative_add(event, pair.codes[has_first])->per_task_only = per_task_only;
}

/* Linux takes one step through the processor's pairs, and then one through the last two. */
void isa207_alternatives_add(struct event *event, const struct twin_codes *twins, size_t count)
{
    if (bits_of(event->config, PMC) > ISA207_COUNTERS)
        return;
    alternative_add(event, event->config);
    for (size_t i = 0; i < count; i++)
        twin_add(event, twins[i], false);
    /* These differ only in the idle loop, where no task's event counts. */
    twin_add(event, (struct twin_codes){{ANY_PMC_CYCLES, PMC6_RUN_CYCLES}}, true);
    twin_add(event, (struct twin_codes){{ANY_PMC_INSTRUCTIONS, PMC5_RUN_INSTRUCTIONS}}, true);
}

static const char *counter_meaning(uint64_t pmc)
{
    if (pmc == 0)
        return "any of PMC1 to PMC4";
    return pmc <= ISA207_COUNTERS ? isa207_counter_names[pmc - 1] : "no such counter";
}

/* The names are those of the driver's sysfs format, so that they serve in perf's cpu/.../ too. */
struct field *isa207_fields(uint64_t code, struct field *fields)
{
    *fields++ = (struct field){"pmc", bits_of(code, PMC), counter_meaning(bits_of(code, PMC))};
    *fields++ =
        (struct field){"unit", bits_of(code, UNIT), isa207_in_l2_or_l3(code) ? "L2 or L3" : NULL};
    *fields++ = (struct field){"pmcxsel", bits_of(code, SELECTOR), "the event within the unit"};
    *fields++ = (struct field){"mark", bits_of(code, MARKED),
                               bits_of(code, MARKED) ? "sampled instructions only" : NULL};
    *fields++ = (struct field){"sample_mode", bits_of(code, SAMPLING), NULL};
    return fields;
}
