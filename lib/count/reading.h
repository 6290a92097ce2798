/*
 * Reading a set, by the cheapest way that is open: its anchor, its registers, or the kernel. The
 * commonest cases are inline, and return false for any other.
 */
#ifndef PMUMAP_COUNT_READING_H
#define PMUMAP_COUNT_READING_H

#include "lib/count/snapshot.h"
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

/* Ends a move of the base. Goes backward, so that the first event sees the least of us. */
HOT bool registers_rebase(struct counter_set *set)
{
    const uintptr_t reader = set->opener.thread;
    struct counter *counter = set->layout->end;
    const struct counter *first = set->layout->counters;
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
    if (unlikely(!is_reader(set, set->register_reader)))
        return false;
    set->register_reader = NO_READER;
    base_move_begin(set);
    return registers_rebase(set);
}

/* Whether one read() is all that a count takes. Each call brings a sentinel's arming closer. */
HOT bool kernel_is_all(struct counter_set *set)
{
    struct user_reads *user = &set->user;
    return set->plain && !set->written && identity_shares_process(&set->opener) &&
           (user->path == PATH_NONE ||
            (user->has_software && !user->sentinel.page && sentinel_can_wait(&user->sentinel)));
}

/* For such a set: fills the counts or, if there are none to fill, moves the base. Any doubt is left
 * to a snapshot. */
HOT bool kernel_count(struct counter_set *set, uint64_t *words, long long *counts,
                      struct refusal *why)
{
    const struct layout *layout = set->layout;
    struct group *group = layout->groups;
    const unsigned interval = atomic_load_explicit(&set->interval, memory_order_acquire);
    if (!group_read(group, words, why))
        return false;
    const uint64_t missed = words[WORD_ENABLED] - words[WORD_RUNNING];
    if (!counts) {
        base_move_begin(set);
        group->base_missed = missed;
    } else if (unlikely(missed != group->base_missed) && !group->counters->request.partial) {
        return false;
    }
    const uint64_t *total = words + WORD_TOTALS;
    FOR_EACH_COUNTER (counter, layout) {
        if (counts)
            counts[counter->slot] = count_since(counter->base, *total++);
        else
            counter->base = *total++;
    }
    if (!counts)
        base_move_end(set);
    atomic_thread_fence(memory_order_acquire);
    return !counts ||
           (interval & ~1U) == atomic_load_explicit(&set->interval, memory_order_relaxed);
}

/* What counter_set_read() does once user space has failed. */
enum read_outcome set_read_by_kernel(struct counter_set *set, long long *counts,
                                     struct refusal *why);

/* counter_set_read(), which spares a set that always needs the kernel the attempt. */
HOT enum read_outcome set_read(struct counter_set *set, long long *counts, struct refusal *why)
{
    return set->plain && set->user.path == PATH_NONE ? set_read_by_kernel(set, counts, why)
                                                     : counter_set_read(set, counts, why);
}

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
