/*
 * A set that is started and stopped often is held: its stop only parks it, with its counters
 * enabled, so that neither call needs the kernel. It keeps hardware counters only if it leaves half
 * of the general ones free, and gives them up whenever another set of the process could meet it.
 */
#ifndef PMUMAP_COUNT_HOLD_H
#define PMUMAP_COUNT_HOLD_H

#include "lib/count/set.h"

bool hold_policy_read(enum hold_policy *policy, struct refusal *why);

void hold_begin(struct counter_set *set, uint64_t now);

/* Takes a parked set back. Its owner and whoever wants its counters race for it without a lock. */
static inline bool hold_unpark(struct counter_set *set)
{
    enum activity seen = SET_PARKED;
    return atomic_compare_exchange_strong(&set->activity, &seen, SET_HOLDING);
}

static inline bool hold_park(struct counter_set *set)
{
    enum activity seen = SET_HOLDING;
    return atomic_compare_exchange_strong(&set->activity, &seen, SET_PARKED);
}

/* Before each start: every few, decides from their pace whether the set is worth holding. */
void hold_review(struct counter_set *set);

/* Before a set is enabled: parked sets that it could meet yield, and it runs or holds. */
void hold_admit(struct counter_set *set);

/* After a set has been disabled. */
void hold_dismiss(struct counter_set *set);

/* Ends all that hold_admit() began. A parked set is disabled, and a running one goes on. */
void hold_release(struct counter_set *set);

/* Takes the hardware counters from this thread's parked sets. False if a running set has some. */
bool hold_clear_thread(void);

#endif
