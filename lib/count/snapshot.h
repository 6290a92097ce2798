/* Taking a set's totals at one moment, and turning them into the interval's counts or its base. */
#ifndef PMUMAP_COUNT_SNAPSHOT_H
#define PMUMAP_COUNT_SNAPSHOT_H

#include <alloca.h>

#include "lib/count/set.h"

/* Each reader has its own, on its stack: a handler or another thread may be reading too. */
#define SNAPSHOT_ON_STACK(set) ((uint64_t *)alloca((set)->layout->word_count * sizeof(uint64_t)))

enum reader {
    READER_OPENER,  /* it has marked the set as busy */
    READER_FOREIGN, /* another thread, or a handler that interrupted the opener */
};

/* A clock's base, if it was read in user space, may be a moment ahead of the kernel. */
static inline long long count_since(uint64_t base, uint64_t total)
{
    return (int64_t)(total - base) > 0 ? (int64_t)(total - base) : 0;
}

/* By the cheapest way that is open to the reader. */
bool snapshot_take(struct counter_set *set, enum reader reader, bool for_base, uint64_t *words,
                   struct refusal *why);

/* Refuses if a group went without its counters, unless it is meant to and can be estimated. */
enum read_outcome snapshot_counts(struct counter_set *set, enum reader reader, unsigned interval,
                                  const uint64_t *words, long long *counts, struct refusal *why);

/* At the end of an interval: keeps the rates of the shared groups. */
void snapshot_learn(struct counter_set *set, unsigned interval, bool by_reset,
                    const uint64_t *words);

/* Between base_move_begin() and base_move_end(). */
void snapshot_make_base(struct counter_set *set, const uint64_t *words);

#endif
