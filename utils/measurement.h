/* Counts items with the library's engine. */
#ifndef PMUMAP_UTILS_MEASUREMENT_H
#define PMUMAP_UTILS_MEASUREMENT_H

#include "lib/count/counter_set.h"
#include "utils/lookup.h"

/* The counts of an item's events, in their order. */
struct item_counts {
    long long terms[DEFINITION_MAX_TERMS];
    struct multiplex_times times[DEFINITION_MAX_TERMS];
};

/* Adds the counts to the sums, or with a sign of -1 takes them away. */
void item_counts_add(const struct item *item, struct item_counts *sums,
                     const struct item_counts *counts, int sign);

/* The share of the time in which the least served of its events was counted, from 0 to 1. */
double item_share(const struct item *item, const struct item_counts *counts);

/* Whether every process of a host would see the same count. */
bool item_is_machine_wide(const struct item *item);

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

/* Finds the events, of which there may be none. */
bool measurement_gather(struct measurement *measurement, const struct item *const *items,
                        size_t count, struct refusal *why);

/* Whether it succeeds or not, measurement_close() follows. */
bool measurement_open(struct measurement *measurement, const struct target *target,
                      const struct count_options *options, struct refusal *why);

bool measurement_start(struct measurement *measurement, struct refusal *why);

/* From the events' counts and times, which may be NULL, to an entry for each item. */
void measurement_spread(const struct measurement *measurement, const long long *slots,
                        const struct multiplex_times *times, struct item_counts *counts);

/* `counts` is NULL, or has an entry for each item. One that has had no turn has a share of 0. */
bool measurement_read(struct measurement *measurement, bool stop, struct item_counts *counts,
                      struct refusal *why);
void measurement_close(struct measurement *measurement);

/* Counts this thread, or the CPU that it is on, while `work` runs. `work` may be NULL. */
bool measurement_try(const struct target *target, const struct item *const *items, size_t count,
                     bool cpu_wide, void (*work)(void), struct item_counts *counts,
                     struct refusal *why);

/* Whether this thread can be counted together with the children that it may have. */
bool measurement_try_inherited(const struct target *target, const struct item *const *items,
                               size_t count, struct refusal *why);

#endif
