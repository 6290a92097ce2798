/* A set that counts: the framework's hooks, and what they share with our entry points. */
#ifndef PMUMAP_PERF_EVENT_COUNTING_H
#define PMUMAP_PERF_EVENT_COUNTING_H

#include "components/pmumap/perf_event/event_set.h"
#include "lib/count/interval.h"

int counting_start(hwd_context_t *context, hwd_control_state_t *state);
int counting_stop(hwd_context_t *context, hwd_control_state_t *state);
int counting_read(hwd_context_t *context, hwd_control_state_t *state, long long **counts,
                  int flags);
int counting_reset(hwd_context_t *context, hwd_control_state_t *state);
int counting_write(hwd_context_t *context, hwd_control_state_t *state, long long *values);

/* Settles whatever the changes since the last start have left open. */
bool counting_settle(struct event_set *set, struct refusal *why);

static inline bool counting_prepare(struct event_set *set, struct refusal *why)
{
    return set->settled || counting_settle(set, why);
}

enum read_outcome counting_read_columns(struct event_set *set, long long *values,
                                        struct refusal *why);

/* Fills `values` in the order that the events were added. */
HOT enum read_outcome counting_read_values(struct event_set *set, long long *values,
                                           struct refusal *why)
{
    long long counts[FEW_SLOTS];
    const struct columns *columns = &set->columns;
    if (!columns->plain && !columns->summed)
        return counting_read_columns(set, values, why);
    const enum read_outcome outcome =
        set_read(set->counters, columns->plain ? values : counts, why);
    if (!columns->plain && outcome != READ_FAILED)
        columns_sum(columns, counts, values);
    return outcome;
}

enum stop_outcome {
    STOP_COUNTED,
    STOP_UNDEFINED, /* stopped, with some values of -1 */
    STOP_LOST,      /* stopped, with no values */
    STOP_FAILED,    /* still running */
};

/* Leaves the values in sw_stop, unless `has_values` says that they are there. */
enum stop_outcome counting_stop_set(struct event_set *set, bool has_values, struct refusal *why);

#endif
