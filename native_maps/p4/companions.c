/* The Pentium 4 events that count only beside another, such as one that marks uops for them. */
#include "lib/base/text.h"
#include "native_maps/p4/p4.h"

enum role {
    MARKS_WITH_ANY_TAG = P4_TAG_MAX, /* bit n is tag n */
    MARKS_AT_FRONT_END = 1 << 4,
    COUNTS_FRONT_END_MARKS = 1 << 5,
    SETS_REPLAY_METRIC = 1 << 6,
    SELECTS_MOB_REPLAYS = 1 << 7,
    SELECTS_SPLIT_LOADS = 1 << 8,
    SELECTS_SPLIT_STORES = 1 << 9,
    ALLOCATES_IN_BSQ = 1 << 10,
    ALLOCATES_IN_IOQ = 1 << 11,
};

/* INSTR_RETIRED's masks come in pairs: not marked, then marked. */
enum {
    UNMARKED_INSTRUCTIONS = 0x5
};

static const struct {
    enum p4_row row;
    uint32_t roles;
    struct companion companion;
} by_event[] = {
    {P4_ROW_FRONT_END_EVENT,
     COUNTS_FRONT_END_MARKS,
     {MARKS_AT_FRONT_END, "it counts only the uops that UOP_TYPE marks; add UOP_TYPE:TAGLOADS or "
                          "UOP_TYPE:TAGSTORES, or count PAPI_LD_INS or PAPI_SR_INS"}},
    {P4_ROW_UOP_TYPE,
     MARKS_AT_FRONT_END,
     {COUNTS_FRONT_END_MARKS, "it only marks uops; add FRONT_END_EVENT, which counts them"}},
    {P4_ROW_BSQ_ACTIVE_ENTRIES,
     0,
     {ALLOCATES_IN_BSQ, "it follows only the requests that BSQ_ALLOCATION selects; add that event "
                        "with the same masks"}},
    {P4_ROW_IOQ_ACTIVE_ENTRIES,
     0,
     {ALLOCATES_IN_IOQ, "it follows only the transactions that IOQ_ALLOCATION selects; add that "
                        "event with the same masks"}},
    {P4_ROW_BSQ_ALLOCATION, ALLOCATES_IN_BSQ, {0}},
    {P4_ROW_IOQ_ALLOCATION, ALLOCATES_IN_IOQ, {0}},
    {P4_ROW_MOB_LOAD_REPLAY, SELECTS_MOB_REPLAYS, {0}},
    {P4_ROW_LOAD_PORT_REPLAY, SELECTS_SPLIT_LOADS, {0}},
    {P4_ROW_STORE_PORT_REPLAY, SELECTS_SPLIT_STORES, {0}},
};

static const struct companion by_metric[P4_METRIC_MAX + 1] = {
    [P4_NO_METRIC] = {SETS_REPLAY_METRIC, "without a metric it would count by the one that any "
                                          "program set last; add one, such as :L1_LD_MISS"},
    [P4_MOB_LD_REPLAY] = {SELECTS_MOB_REPLAYS,
                          "it counts only the loads that MOB_LOAD_REPLAY marks; add that event"},
    [P4_SP_LD_RET] = {SELECTS_SPLIT_LOADS,
                      "it counts only the loads that LOAD_PORT_REPLAY marks; add that event"},
    [P4_SP_ST_RET] = {SELECTS_SPLIT_STORES,
                      "it counts only the stores that STORE_PORT_REPLAY marks; add that event"},
};

/* The message names the lowest of the tags. */
#define TAGS(tags, lowest)                                                                         \
    [tags] = {tags, "it counts only the uops that an FP or SIMD event marks with its tag; add "    \
                    "one, such as SCALAR_DP_UOP:TAG" #lowest}
static const struct companion by_tags[P4_TAG_MAX + 1] = {
    TAGS(1, 0),  TAGS(2, 1),  TAGS(3, 0),  TAGS(4, 2),  TAGS(5, 0),
    TAGS(6, 1),  TAGS(7, 0),  TAGS(8, 3),  TAGS(9, 0),  TAGS(10, 1),
    TAGS(11, 0), TAGS(12, 2), TAGS(13, 0), TAGS(14, 1), TAGS(15, 0),
};

static const struct companion any_marker = {
    MARKS_WITH_ANY_TAG | MARKS_AT_FRONT_END | SETS_REPLAY_METRIC,
    "these masks count only marked instructions; add an event that marks uops, such as UOP_TYPE, "
    "or the mask NBOGUSNTAG"};

static bool code_is(uint64_t code, enum p4_row row)
{
    return p4_event_of_code(code) == p4_rows[row].event;
}

/* "At most 15 a cycle" holds in every cycle, whatever is marked. */
static bool counts_every_cycle(uint64_t code)
{
    return P4_FLAG(code, COMPLEMENT) && P4_FIELD(code, THRESHOLD) == P4_THRESHOLD_MAX;
}

static const struct companion *companion_of_masks(uint64_t code)
{
    const uint64_t mask = P4_FIELD(code, MASK);
    if (code_is(code, P4_ROW_REPLAY_EVENT))
        return &by_metric[code & P4_METRIC_MAX];
    if (code_is(code, P4_ROW_EXECUTION_EVENT))
        return &by_tags[(mask | mask >> 4) & P4_TAG_MAX];
    if (code_is(code, P4_ROW_INSTR_RETIRED) && !(mask & UNMARKED_INSTRUCTIONS))
        return &any_marker;
    return NULL;
}

static uint32_t roles_of_fields(uint64_t code)
{
    const uint64_t mask = P4_FIELD(code, MASK);
    uint32_t roles = code & P4_METRIC_MAX ? SETS_REPLAY_METRIC : 0;
    if (P4_FLAG(code, TAG_ON))
        roles |= (uint32_t)P4_FIELD(code, TAG);
    if (code_is(code, P4_ROW_INSTR_RETIRED) && (mask ^ mask >> 1) & UNMARKED_INSTRUCTIONS)
        roles |= COUNTS_FRONT_END_MARKS;
    return roles;
}

void p4_companions_set(struct event *event)
{
    const struct companion *companion = companion_of_masks(event->config);
    event->roles = roles_of_fields(event->config);
    for (size_t i = 0; i < LENGTH_OF(by_event); i++) {
        if (code_is(event->config, by_event[i].row)) {
            event->roles |= by_event[i].roles;
            companion = &by_event[i].companion;
        }
    }
    if (companion && companion->roles && !counts_every_cycle(event->config))
        event->companion = companion;
}
