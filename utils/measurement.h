/* Counts items with the library's engine. */
#ifndef PMUMAP_UTILS_MEASUREMENT_H
#define PMUMAP_UTILS_MEASUREMENT_H

#include "lib/count/counter_set.h"
#include "utils/item.h"

/* The counts of an item's events, in their order. */
struct item_counts {
    long long terms[DEFINITION_MAX_TERMS];
};

/* The exact value. False for a formula that is no whole sum, or too large for that. */
bool item_sum(const struct item *item, const struct item_counts *counts, long long *sum);

/* It keeps a pointer to the items. */
struct measurement {
    const struct item *const *items;
    size_t item_count;
    const struct event *events[SET_MAX_EVENTS]; /* by slot */
    size_t event_count;
    struct counter_set *set;
};

/* Whether it succeeds or not, measurement_close() follows. */
bool measurement_open(struct measurement *measurement, const struct target *target,
                      const struct item *const *items, size_t count,
                      const struct count_options *options, struct refusal *why);

/* `counts` is NULL, or has an entry for each item. */
bool measurement_stop(struct measurement *measurement, struct item_counts *counts,
                      struct refusal *why);
void measurement_close(struct measurement *measurement);

/* Counts this thread, or the CPU that it is on, while `work` runs. `work` may be NULL. */
bool measurement_try(const struct target *target, const struct item *const *items, size_t count,
                     bool cpu_wide, void (*work)(void), struct item_counts *counts,
                     struct refusal *why);

#endif
