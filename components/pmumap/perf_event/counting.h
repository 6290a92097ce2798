/* A set that counts: the framework's hooks, and what they share with our entry points. */
#ifndef PMUMAP_PERF_EVENT_COUNTING_H
#define PMUMAP_PERF_EVENT_COUNTING_H

#include "components/pmumap/perf_event/event_set.h"
#include "lib/count/user_read.h"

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
    return (set->settled && !set->weighted) || counting_settle(set, why);
}

bool counting_read_columns(struct event_set *set, long long *values, struct refusal *why);

/* Fills `values` in the order that the events were added. */
HOT bool counting_read_values(struct event_set *set, long long *values, struct refusal *why)
{
    return likely(set->columns.plain) ? counter_set_read(set->counters, values, why)
                                      : counting_read_columns(set, values, why);
}

/* The framework's timer looks at the counts, where no counter raises the signal. */
HOT bool overflows_by_timer(const EventSetInfo_t *info)
{
    return unlikely(info->state & PAPI_OVERFLOWING) &&
           !(info->overflow.flags & PAPI_OVERFLOW_HARDWARE);
}

/* Once such a set has stopped. */
void counting_stop_timer(EventSetInfo_t *info);

#endif
