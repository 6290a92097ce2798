/* A set that counts: the framework's hooks, and what they share with our entry points. */
#ifndef PMUMAP_PERF_EVENT_COUNTING_H
#define PMUMAP_PERF_EVENT_COUNTING_H

#include "components/pmumap/perf_event/event_set.h"
#include "lib/count/read.h"

int counting_start(hwd_context_t *context, hwd_control_state_t *state);
int counting_stop(hwd_context_t *context, hwd_control_state_t *state);
int counting_read(hwd_context_t *context, hwd_control_state_t *state, long long **counts,
                  int flags);
int counting_reset(hwd_context_t *context, hwd_control_state_t *state);
int counting_write(hwd_context_t *context, hwd_control_state_t *state, long long *values);

/* The same for PAPI_overflow and PAPI_profil, with their signal handler; in overflow.c. */
int overflow_set(EventSetInfo_t *info, int column, int threshold);
int overflow_set_profile(EventSetInfo_t *info, int column, int threshold);
int overflow_stop_profiling(ThreadInfo_t *thread, EventSetInfo_t *info);
void overflow_dispatch(int signal, hwd_siginfo_t *cause, void *machine_context);

/* Fills the columns that are sums. Whole numbers, so that no count is rounded. */
static inline void columns_sum(const struct columns *columns, const long long *counts,
                               long long *values)
{
    const struct column_term *term = columns->terms;
    const struct column_term *end = columns->terms_end;
    uint64_t sum = 0;
    do {
        sum += term->weight * (uint64_t)counts[term->slot];
        if (term->last) {
            *values++ = (long long)sum;
            sum = 0;
        }
    } while (++term < end);
}

/* Fills them all. One that has no value in 63 bits gets -1, and is refused. */
bool columns_evaluate(const struct columns *columns, const long long *counts, long long *values,
                      struct refusal *why);

/* The definition of an event that a set has, whether or not its conditions hold. NULL for a native.
 */
const struct definition *definition_of_column(int code);

/* Before a start: builds the columns if the set has changed, and checks their conditions. */
bool counting_prepare_anew(struct event_set *set, struct refusal *why);

static inline bool counting_prepare(struct event_set *set, struct refusal *why)
{
    return (set->prepared && !set->columns.has_conditions) || counting_prepare_anew(set, why);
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
