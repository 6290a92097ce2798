#include "lib/count/counts.h"

#include "lib/count/clock.h"
#include "lib/count/group.h"
#include "lib/count/jumps.h"

/* The kernel rotates groups at each tick, and ticks at least 100 times a second. */
#define LONGEST_TURN (10 * MILLISECONDS)

/* The estimate for a count that was taken during `running` out of `enabled`. */
static uint64_t scale_count(uint64_t count, uint64_t enabled, uint64_t running)
{
#ifdef __SIZEOF_INT128__
    __extension__ typedef unsigned __int128 wide;
#else
    typedef long double wide;
#endif
    const wide estimate = (wide)count * enabled / running;
    return estimate < (wide)INT64_MAX ? (uint64_t)estimate : INT64_MAX;
}

/* Whatever value was written, this wraps and does not overflow. */
static inline long long count_with_offset(uint64_t counted, const struct counter *counter)
{
    const uint64_t sum = counted + (uint64_t)counter->offset;
    return (long long)sum;
}

static enum read_outcome group_estimate(const struct layout *layout, const struct group *group,
                                        uint64_t enabled, uint64_t running, long long *counts,
                                        struct refusal *why)
{
    const struct counter_request *leader = &group->counters->request;
    /* A task that is counted on one CPU is meant to miss the time it spends on others. */
    if (leader->pid >= 0 && leader->cpu >= 0)
        return READ_COUNTED;
    if (!leader->shared || (running == 0 && enabled > 2 * layout->group_count * LONGEST_TURN)) {
        group_refuse_lost(group, why);
        return READ_FAILED;
    }
    if (running == 0) {
        refuse(why, REFUSAL_LOST,
               "%s has had no turn on the counters; multiplex only over some tens of milliseconds",
               leader->name);
        return READ_TOO_EARLY;
    }
    for (const struct counter *counter = group->counters; counter < group->counters + group->count;
         counter++) {
        long long *count = &counts[counter->request.slot];
        const uint64_t counted = (uint64_t)*count - (uint64_t)counter->offset;
        *count = count_with_offset(scale_count(counted, enabled, running), counter);
    }
    return READ_COUNTED;
}

enum read_outcome counts_derive(struct layout *layout, const struct snapshot *snapshot,
                                struct refusal *why)
{
    const uint64_t *now = snapshot->words;
    const uint64_t *base = layout->base;
    if (unlikely(layout->may_jump) && !jumps_absent(layout, now, why))
        return READ_FAILED;

    const struct counter *end = layout->counters + layout->counter_count;
    for (const struct counter *counter = layout->counters; counter < end; counter++) {
        /* A clock's base, if it was read in user space, may be a moment ahead of the kernel. */
        const int64_t counted = (int64_t)(now[counter->word] - base[counter->word]);
        snapshot->counts[counter->request.slot] =
            count_with_offset(counted > 0 ? (uint64_t)counted : 0, counter);
    }

    enum read_outcome worst = READ_COUNTED;
    for (size_t i = 0; i < layout->group_count && worst != READ_FAILED; i++) {
        const struct group *group = &layout->groups[i];
        const uint64_t enabled = now[group->word + WORD_ENABLED] - base[group->word + WORD_ENABLED];
        const uint64_t running = now[group->word + WORD_RUNNING] - base[group->word + WORD_RUNNING];
        if (likely((int64_t)(enabled - running) <= 0))
            continue;
        const enum read_outcome outcome =
            group_estimate(layout, group, enabled, running, snapshot->counts, why);
        if (outcome > worst)
            worst = outcome;
    }
    return worst;
}
