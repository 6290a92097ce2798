#include "components/pmumap/perf_event/counting.h"

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/caller.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/report.h"

/* Settles whatever the changes since the last start have left open. */
__attribute__((cold)) static int changes_settle(struct event_set *set)
{
    if (set->removed_from) {
        const int outcome = repair_natives(set->core);
        if (outcome != PAPI_OK)
            return outcome;
        repair_overflow_columns(set->core);
        set->removed_from = false;
    }
    struct refusal why;
    if (set->unopened) {
        struct member *members = event_set_copy_members(set, 0, &why);
        if (!members || !event_set_replace(set, members, set->member_count, &set->options, &why))
            return report(&why);
    }
    if (set->options.multiplex && !bundles_unite(set, &why))
        return report(&why);
    set->needs_care = false;
    return PAPI_OK;
}

int counting_start(hwd_context_t *context, hwd_control_state_t *state)
{
    (void)context;
    struct event_set *set = state;
    const int outcome = set->needs_care ? changes_settle(set) : PAPI_OK;
    if (outcome != PAPI_OK)
        return outcome;
    if (set->core->state & PAPI_OVERFLOWING) {
        repair_overflow_columns(set->core);
        repair_deadlines(set->core);
    }
    struct refusal why;
    return counter_set_start(set->counters, &why) ? PAPI_OK : report(&why);
}

/* Also comes after a start that failed. */
int counting_stop(hwd_context_t *context, hwd_control_state_t *state)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    return !set->counters || counter_set_stop(set->counters, &why) ? PAPI_OK : report(&why);
}

/* Lets the core do its whole stop, with a read that succeeds, and then voids what that read gave.
 */
static void lost_set_stop(struct event_set *set)
{
    EventSetInfo_t *core = set->core;
    set->stopping_lost = true;
    PAPI_stop(core->EventSetIndex, NULL);
    set->stopping_lost = false;
    for (int i = 0; i < core->NumberOfEvents; i++)
        core->sw_stop[i] = -1;
}

__attribute__((cold)) static int read_refuse(struct event_set *set, enum read_outcome outcome,
                                             long long **counts, const struct refusal *why)
{
    static long long placeholders[SET_MAX_EVENTS];
    if (set->stopping_lost) {
        *counts = placeholders;
        return PAPI_OK;
    }
    if (why->kind != REFUSAL_LOST)
        return report(why);
    const enum caller caller = caller_find();
    /* Programs read a multiplexed set right after its start, for a value to subtract later. */
    if (outcome == READ_TOO_EARLY && caller == CALLER_LOOKS)
        return PAPI_OK;
    if (caller == CALLER_STOPS)
        lost_set_stop(set);
    return report(why);
}

int counting_read(hwd_context_t *context, hwd_control_state_t *state, long long **counts, int flags)
{
    (void)context, (void)flags;
    struct event_set *set = state;
    struct refusal why;
    const enum read_outcome outcome = counter_set_read(set->counters, counts, &why);
    return outcome == READ_COUNTED ? PAPI_OK : read_refuse(set, outcome, counts, &why);
}

int counting_reset(hwd_context_t *context, hwd_control_state_t *state)
{
    (void)context;
    struct event_set *set = state;
    if (set->core->state & PAPI_OVERFLOWING)
        repair_deadlines(set->core);
    struct refusal why;
    return counter_set_reset(set->counters, &why) ? PAPI_OK : report(&why);
}

/* A value can be written only to an event that is one counter's count. */
static bool values_are_writable(const EventSetInfo_t *core, const long long *values,
                                struct refusal *why)
{
    for (int i = 0; i < core->NumberOfEvents; i++) {
        const EventInfo_t *event = &core->EventInfoArray[i];
        const bool is_sum = event->derived != NOT_DERIVED && event->derived != DERIVED_CMPD;
        if (is_sum)
            return refuse(why, REFUSAL_UNSUPPORTED,
                          "event %d of the set is derived, so no one counter holds its value; "
                          "use PAPI_reset",
                          i);
        for (int earlier = 0; earlier < i; earlier++)
            if (core->EventInfoArray[earlier].pos[0] == event->pos[0] &&
                values[earlier] != values[i])
                return refuse(why, REFUSAL_CONFLICT,
                              "events %d and %d of the set are one counter, and get one value",
                              earlier, i);
    }
    return true;
}

int counting_write(hwd_context_t *context, hwd_control_state_t *state, long long *values)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    if (!values_are_writable(set->core, values, &why) || !counter_set_reset(set->counters, &why))
        return report(&why);
    for (int i = 0; i < set->core->NumberOfEvents; i++)
        counter_set_offset(set->counters, (size_t)set->core->EventInfoArray[i].pos[0], values[i]);
    return PAPI_OK;
}
