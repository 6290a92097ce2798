/* A reading of a layout's totals, by the cheapest way, and the checks that they lack nothing. */
#ifndef PMUMAP_COUNT_READ_H
#define PMUMAP_COUNT_READ_H

#include <string.h>

#include "lib/count/user_read.h"

/* REFUSAL_LOST if a group has gone without its counters, and is not meant to. */
HOT bool totals_read_by_kernel(const struct layout *layout, uint64_t *words, struct refusal *why)
{
    FOR_EACH_GROUP (group, layout) {
        if (!group_read(group, words, why))
            return false;
        if (unlikely((int64_t)(group_time_missed(group, words) - READ_ONCE(group->missed)) > 0) &&
            group_must_run(group))
            return group_refuse_lost(group, why);
    }
    return true;
}

/* The same for a layout that its owner may read in user space. The owner gives `user`, whose later
 * reads then go on from this one. */
bool totals_read_anew(const struct layout *layout, struct user_read *user, uint64_t *words,
                      struct refusal *why);

/* Takes the time that the groups have missed so far as no loss. */
bool missed_time_accept(const struct layout *layout, struct refusal *why);

/* Refuses a forked child's read if the child lacks a descriptor or a ring. */
__attribute__((cold)) bool child_may_read(const struct layout *layout, struct refusal *why);

/* Refuses totals that have grown by `least_jump`, and by more than the time since the base allows.
 */
__attribute__((cold)) bool jumps_are_absent(const struct layout *layout, const uint64_t *words,
                                            uint64_t least_jump, uint64_t based_at,
                                            struct refusal *why);

/* Makes the counts of this reading 0, or else `values`, which are by slot. */
void bases_move(const struct layout *layout, const uint64_t *words, const long long *values);

/* Whatever value was written, a count wraps and does not overflow. */
HOT void counts_fill(const struct layout *layout, const uint64_t *words, long long *counts)
{
    if (likely(layout->one_counter_a_slot)) {
        FOR_EACH_COUNTER (counter, layout)
            counts[counter->slot] = (long long)(words[counter->word] - READ_ONCE(counter->base));
        return;
    }
    memset(counts, 0, layout->slot_count * sizeof *counts);
    FOR_EACH_COUNTER (counter, layout)
        if (counter->request.role == ROLE_MEMBER)
            __builtin_add_overflow(counts[counter->slot],
                                   words[counter->word] - READ_ONCE(counter->base),
                                   &counts[counter->slot]);
}

#endif
