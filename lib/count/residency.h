/*
 * A set that is started and stopped often becomes resident: stopping only parks it, with its
 * counters enabled. It gives them up as soon as another set needs them.
 */
#ifndef PMUMAP_COUNT_RESIDENCY_H
#define PMUMAP_COUNT_RESIDENCY_H

#include "lib/count/set.h"

enum {
    STARTS_PER_REVIEW = 8
};

/* Decides, from the pace of the last starts, whether the set is to be resident. */
void residency_review(struct counter_set *set);

/* Ends the set's residency, and disables it if it is parked. */
void residency_end(struct counter_set *set);

/* Takes the hardware counters from the parked sets that could be in this one's way. */
void residency_make_room(const struct counter_set *set);

#endif
