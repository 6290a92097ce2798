/* The turns that the kernel gives to the groups of a multiplexed set. */
#ifndef PMUMAP_COUNT_TURNS_H
#define PMUMAP_COUNT_TURNS_H

#include "lib/count/set.h"

/* The enabled time in which each shared group should get a turn. */
static inline uint64_t turns_patience(const struct layout *layout)
{
    /* The kernel rotates groups at each tick, and ticks at least 100 times a second. */
    const uint64_t longest_turn = 10 * MILLISECONDS;
    return 2 * layout->group_count * longest_turn;
}

/*
 * The kernel moves one group to the back of the queue at each tick that finds the set running.
 * Short regions would wait long for their first turns, or for ever in a thread that sleeps between
 * them. A group that is opened anew goes to the back too, so do that to those that have had theirs.
 */
void turns_hurry(struct counter_set *set);

/*
 * The opener's snapshot of a set that follows its turns. A group that is off the PMU stays off
 * until the kernel writes its page, so until then it needs no system call.
 */
bool turns_read(struct counter_set *set, uint64_t *words, struct refusal *why);

#endif
