/* From a Pentium 4 event's masks and modifiers to its raw code, and back to named fields. */
#include <string.h>

#include "lib/base/text.h"
#include "native_maps/p4/p4.h"

/* A modifier, and what a value of 1 adds to the code. */
struct option {
    struct modifier modifier;
    uint64_t bits;
};

static const struct option tag_options[] = {
    {{"TAG0", "Mark these uops with tag 0, for EXECUTION_EVENT", 0, NULL}, P4_BITS(1, TAG)},
    {{"TAG1", "Mark these uops with tag 1, for EXECUTION_EVENT", 0, NULL}, P4_BITS(2, TAG)},
    {{"TAG2", "Mark these uops with tag 2, for EXECUTION_EVENT", 0, NULL}, P4_BITS(4, TAG)},
    {{"TAG3", "Mark these uops with tag 3, for EXECUTION_EVENT", 0, NULL}, P4_BITS(8, TAG)},
};

static const struct option alias_option = {
    {"alias", "If its counter is taken, count all cycles on another, in every mode", 1,
     "aliasable"},
    P4_BITS(1, ALIAS)};

static const struct option filter_options[] = {
    {{"e", "Count only the cycles in which the threshold test turns true", 1, "edge"},
     P4_BITS(1, EDGE)},
    {{"cmpl", "Turn the threshold test into 'at most'", 1, "complement"}, P4_BITS(1, COMPLEMENT)},
    {{"thr", "Count the cycles with more events than this", P4_THRESHOLD_MAX, "threshold"},
     P4_BITS(1, THRESHOLD)},
};

/* The n-th of the options that only some events have. Past them, takes their number off n. */
static bool own_option(const struct p4_event *event, size_t *n, struct option *option)
{
    if (event->traits & TAGS) {
        if (*n < LENGTH_OF(tag_options)) {
            *option = tag_options[*n];
            return true;
        }
        *n -= LENGTH_OF(tag_options);
    } else if (event->traits & METRICS) {
        const size_t metric = *n + 1;
        if (metric < P4_METRIC_COUNT) {
            *option = (struct option){p4_replay_metrics[metric], metric};
            return true;
        }
        *n = metric - P4_METRIC_COUNT;
    } else if ((event->traits & HAS_STAND_IN) && (*n)-- == 0) {
        *option = alias_option;
        return true;
    }
    return false;
}

/* Masks come first, then the event's own options, then the filters. */
static bool option_find(enum p4_row row, size_t n, struct option *option)
{
    const struct p4_event *event = p4_rows[row].event;
    const size_t mask_count = p4_rows[row].is_special ? 0 : event->mask_count;
    if (n < mask_count) {
        const struct p4_mask *mask = &event->masks[n];
        *option = (struct option){{mask->name, mask->description, 0, mask->alias},
                                  P4_BITS(1U << mask->bit, MASK)};
        return true;
    }
    n -= mask_count;
    if (own_option(event, &n, option))
        return true;
    if (n >= LENGTH_OF(filter_options))
        return false;
    *option = filter_options[n];
    return true;
}

bool p4_modifier(size_t row, size_t n, struct modifier *modifier)
{
    struct option option;
    if (!option_find((enum p4_row)row, n, &option))
        return false;
    *modifier = option.modifier;
    return true;
}

static uint64_t defaults_add(const struct p4_event *event, uint64_t code)
{
    for (size_t i = 0; i < event->mask_count; i++)
        if (event->masks[i].by_default)
            code |= P4_BITS(1U << event->masks[i].bit, MASK);
    if ((event->traits & METRICS) && !(code & P4_METRIC_MAX))
        code |= P4_L1_LD_MISS;
    return code;
}

bool p4_encode(const struct target *target, const struct choices *choices, struct event *event,
               struct refusal *why)
{
    const enum p4_row row = (enum p4_row)event->index;
    (void)target;
    uint64_t code = event->config;
    struct option option;
    for (size_t n = 0; choices->given >> n && option_find(row, n, &option); n++) {
        const uint64_t bits = option.bits * choices->values[n];
        if ((bits & P4_METRIC_MAX) && (code & P4_METRIC_MAX))
            return refuse_about(why, REFUSAL_MALFORMED, event->name,
                                "give one replay metric, not several");
        code |= bits;
    }
    if (!P4_FIELD(code, MASK))
        code = defaults_add(p4_rows[row].event, code);
    if (P4_FIELD(code, TAG))
        code |= P4_BITS(1, TAG_ON);
    if (P4_FLAG(code, EDGE) || P4_FLAG(code, COMPLEMENT) || P4_FIELD(code, THRESHOLD))
        code |= P4_BITS(1, COMPARE);
    event->config = code;
    return true;
}

/* What the driver adds for user mode on a core's first logical CPU. */
enum {
    ESCR_USER = 1 << 2,
    ESCR_EVENT_SELECT_SHIFT = 25,
    CCCR_ENABLE = 1 << 12,
    CCCR_ESCR_SELECT_SHIFT = 13,
    CCCR_ANY_THREAD = 3 << 16,
    CCCR_INTERRUPT = 1 << 26,
};

size_t p4_fields(const struct target *target, const struct event *event, struct field *fields)
{
    (void)target;
    const uint64_t code = event->config;
    const struct p4_event *known = p4_event_of_code(code);
    if (!known)
        return 0;
    const uint64_t event_select = known->opcode >> 8;
    const uint64_t escr_select = known->opcode & 0xff;
    const uint64_t counting = code & P4_COUNTING_BITS;
    const uint64_t metric = code & P4_METRIC_MAX;
    const struct field decoded[] = {
        {"index", known->index, known->name},
        {"event_select", event_select, NULL},
        {"event_mask", P4_FIELD(code, MASK), NULL},
        {"tag_enable", P4_FLAG(code, TAG_ON), NULL},
        {"tag_value", P4_FIELD(code, TAG), NULL},
        {"escr_select", escr_select, NULL},
        {"compare", P4_FLAG(code, COMPARE), NULL},
        {"complement", P4_FLAG(code, COMPLEMENT), NULL},
        {"threshold", P4_FIELD(code, THRESHOLD), NULL},
        {"edge", P4_FLAG(code, EDGE), NULL},
        {"aliasable", P4_FLAG(code, ALIAS), NULL},
        {"replay_metric", metric, metric < P4_METRIC_COUNT ? p4_replay_metrics[metric].name : NULL},
        {"escr_address", p4_escrs[known->escr].msr, p4_registers[known->escr].name},
        {"ESCR", event_select << ESCR_EVENT_SELECT_SHIFT | counting >> P4_ESCR_SHIFT | ESCR_USER,
         "in user mode, on a core's first logical CPU"},
        {"CCCR",
         (counting & UINT32_MAX) | escr_select << CCCR_ESCR_SELECT_SHIFT | CCCR_ENABLE |
             CCCR_ANY_THREAD | CCCR_INTERRUPT,
         "on a core's first logical CPU"},
    };
    memcpy(fields, decoded, sizeof decoded);
    return LENGTH_OF(decoded);
}
