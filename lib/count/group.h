/* What the kernel does with a whole group. */
#ifndef PMUMAP_COUNT_GROUP_H
#define PMUMAP_COUNT_GROUP_H

#include "lib/count/kernel.h"
#include "lib/count/set.h"

/* Both act on every group, or on none if they fail. */
bool groups_enable(const struct layout *layout, struct refusal *why);
bool groups_disable(const struct layout *layout, struct refusal *why);

/* The rare paths of the two reads below, which are inline because the counters see them run. */
__attribute__((cold)) bool group_refuse_read(const struct group *group, ssize_t got,
                                             struct refusal *why);
bool groups_read_each(const struct counter_set *set, const struct snapshot *snapshot,
                      struct refusal *why);

static inline bool group_read_whole(const struct group *group, uint64_t *words, struct refusal *why)
{
    const size_t size = (WORD_TOTALS + group->count) * sizeof *words;
    const ssize_t got = kernel_read(group->counters->descriptor, words + group->word, size);
    return likely(got == (ssize_t)size) || group_refuse_read(group, got, why);
}

/* Takes the kernel's totals. REFUSAL_LOST if it has given up on a pinned group. */
static inline bool groups_read(const struct counter_set *set, const struct snapshot *snapshot,
                               struct refusal *why)
{
    return likely(set->layout->one_read && !set->stalled)
               ? group_read_whole(set->layout->groups, snapshot->words, why)
               : groups_read_each(set, snapshot, why);
}

/* Runs one group alone for a moment. REFUSAL_CONFLICT if it got no counters. */
bool group_try(const struct group *group, uint64_t *words, struct refusal *why);

bool group_refuse_lost(const struct group *group, struct refusal *why);

#endif
