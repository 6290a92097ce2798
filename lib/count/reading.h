/* What starts, resets and stops share with reads. */
#ifndef PMUMAP_COUNT_READING_H
#define PMUMAP_COUNT_READING_H

#include "lib/count/interval.h"

static inline enum reader reader_enter(struct counter_set *set)
{
    if (unlikely(!identity_is_caller(&set->opener) || set->busy))
        return READER_FOREIGN;
    set->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return READER_OPENER;
}

static inline void reader_leave(struct counter_set *set, enum reader reader)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (reader == READER_OPENER)
        set->busy = false;
}

/* For the opener, once the interval is known to be sound. */
static inline void user_paths_open(struct counter_set *set)
{
    if (set->written || set->spoilt || set->interval % 2 || !set_is_running(set))
        return;
    if (set->user.path == PATH_REGISTERS && set->user.mapped)
        set->register_reader = set->opener.thread;
    else if (set->user.path == PATH_ANCHORED)
        set->anchor_reader = set->opener.thread;
}

/* Moves the base of a set on PATH_ANCHORED, if its anchor still holds at `now`. */
bool anchored_rebase(struct counter_set *set, uint64_t now);

/* After a switch, the pages tell the registers' new terms, and whether any time was missed. */
bool registers_renew(struct counter_set *set, bool for_base);

/* False if the counts cannot be had without the kernel. */
bool user_space_read(struct counter_set *set, long long *counts);

/* Serves any set and any caller. Leaves the totals in `words`. */
enum read_outcome snapshot_read(struct counter_set *set, uint64_t *words, long long *counts,
                                struct refusal *why);

#endif
