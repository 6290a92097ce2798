/*
 * The calls of counter_set.h for a set that the caller reads from its registers, inline: these
 * instructions are what the counters see of us. Each returns false for any other case, which
 * counter_set.h then serves, by way of the same functions.
 */
#ifndef PMUMAP_COUNT_INTERVAL_H
#define PMUMAP_COUNT_INTERVAL_H

#include "lib/count/hold.h"
#include "lib/count/user_read.h"

#define HOT __attribute__((always_inline)) static inline

HOT bool is_reader(const struct counter_set *set, uintptr_t reader)
{
    return reader == process_thread && identity_shares_process(&set->opener);
}

HOT bool registers_read(const struct counter_set *set, long long *counts)
{
    if (unlikely(!is_reader(set, set->register_reader)))
        return false;
    const struct counter *counter = set->layout->counters;
    const struct counter *end = set->layout->end;
    do {
        /* The base comes first, in case a handler resets the set meanwhile. */
        const uint64_t base = counter->base;
        uint64_t total = 0;
        if (!register_total(counter, false, &total))
            return false;
        const uint64_t counted = total - base;
        counts[counter->slot] = (long long)counted;
    } while (++counter < end);
    return true;
}

/* Goes backward, so that the first event sees the least of us. */
HOT bool registers_rebase(struct counter_set *set)
{
    const uintptr_t reader = set->opener.thread;
    struct counter *counter = set->layout->end;
    const struct counter *first = set->layout->counters;
    set->register_reader = NO_READER;
    base_move_begin(set);
    do {
        uint64_t total = 0;
        if (!register_total(--counter, false, &total))
            return false;
        counter->base = total;
    } while (counter > first);
    base_move_end(set);
    set->register_reader = reader;
    return true;
}

HOT bool registers_reset(struct counter_set *set)
{
    return is_reader(set, set->register_reader) && registers_rebase(set);
}

/* The first half of a start. If it succeeds, registers_rebase() or else a reset must follow. */
HOT bool registers_unpark(struct counter_set *set)
{
    if (unlikely(!is_reader(set, set->register_reader) || set->hold.starts_to_review == 1 ||
                 !hold_unpark(set)))
        return false;
    set->hold.starts_to_review--;
    return true;
}

enum start_step {
    START_FAILED,
    START_DONE,
    START_NEEDS_BASE, /* from registers_rebase(), or else from interval_start_finish() */
};

/* The first half of any start, which leaves the base of a set in registers to the caller. */
enum start_step interval_start(struct counter_set *set, struct refusal *why);
bool interval_start_finish(struct counter_set *set, struct refusal *why);

/* The second half of a stop, once the counts have been read. */
bool interval_stop(struct counter_set *set, struct refusal *why);

#endif
