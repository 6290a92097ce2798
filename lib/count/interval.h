/*
 * The commonest starts and stops of counter_set.h, inline: the instructions after a start's last
 * look at the counters, and before a stop's first, are what the counters see of us. Each returns
 * false for any other case, which counter_set.h then serves, by way of the same functions.
 */
#ifndef PMUMAP_COUNT_INTERVAL_H
#define PMUMAP_COUNT_INTERVAL_H

#include "lib/count/hold.h"
#include "lib/count/reading.h"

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
