/*
 * The commonest cases of the calls in counter_set.h, inline: the instructions after a start's last
 * look at the counters, and before a stop's first, are what the counters see of us. Each returns
 * false for any other case, which counter_set.h then serves, by way of the same functions.
 */
#ifndef PMUMAP_COUNT_INTERVAL_H
#define PMUMAP_COUNT_INTERVAL_H

#include "lib/count/hold.h"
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

/* The first half of a start. registers_rebase() must follow, or else interval_start_finish(). */
HOT bool registers_unpark(struct counter_set *set)
{
    if (unlikely(!is_reader(set, set->register_reader) || set->hold.starts_to_review == 1 ||
                 !hold_unpark(set)))
        return false;
    set->hold.starts_to_review--;
    set->register_reader = NO_READER;
    base_move_begin(set);
    return true;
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
enum read_outcome interval_read_kernel(struct counter_set *set, long long *counts,
                                       struct refusal *why);

/* counter_set_read(), which spares a set that always needs the kernel the attempt. */
HOT enum read_outcome interval_read(struct counter_set *set, long long *counts, struct refusal *why)
{
    return set->plain && set->user.path == PATH_NONE ? interval_read_kernel(set, counts, why)
                                                     : counter_set_read(set, counts, why);
}

/* What is left of a start. Meanwhile the set reads 0. */
enum start_step {
    START_FAILED,
    START_DONE,
    START_NEEDS_REGISTERS,
    START_NEEDS_READ,
    START_NEEDS_ENABLE,
    START_NEEDS_SNAPSHOT,
};

enum start_step interval_start(struct counter_set *set, struct refusal *why);

/* Finishes a start by the long way, from any step. */
bool interval_start_recover(struct counter_set *set, enum start_step step, struct refusal *why);

HOT bool interval_start_finish(struct counter_set *set, enum start_step step, struct refusal *why)
{
    const int leader = set->layout->counters->handle.descriptor;
    if (step == START_NEEDS_ENABLE &&
        likely(kernel_control(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) == 0))
        return true;
    if (step == START_NEEDS_READ && likely(kernel_count(set, set->layout->spare_words, NULL, why)))
        return true;
    if (step == START_NEEDS_REGISTERS && likely(registers_rebase(set)))
        return true;
    return step == START_DONE || interval_start_recover(set, step, why);
}

/*
 * The first instant of a stop, for a plain set that is read through the kernel. Returns whether it
 * has the counts, which interval_stop() must then follow. Otherwise counter_set_stop() must.
 */
HOT bool kernel_stop_begin(struct counter_set *set, long long *counts, struct refusal *why)
{
    if (!set->plain || set->user.path != PATH_NONE || !identity_is_caller(&set->opener))
        return false;
    const struct layout *layout = set->layout;
    if (atomic_load_explicit(&set->activity, memory_order_relaxed) != SET_RUNNING)
        return counts && !set->written && kernel_count(set, layout->spare_words, counts, why);
    set->disabled_early =
        kernel_control(layout->counters->handle.descriptor, PERF_EVENT_IOC_DISABLE, 0) == 0;
    return false;
}

/* The second half of a stop, once the counts have been read. */
bool interval_stop(struct counter_set *set, struct refusal *why);

#endif
