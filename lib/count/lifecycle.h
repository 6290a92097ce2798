/* The life of the engine and of its sets. counter_set.h has the rest of it. */
#ifndef PMUMAP_COUNT_LIFECYCLE_H
#define PMUMAP_COUNT_LIFECYCLE_H

#include "lib/count/set.h"

/* Opens the same counters anew, for the calling thread. */
bool set_reopen(struct counter_set *set, struct refusal *why);

/* Refuses an event whose count would mean nothing without another. */
bool set_check_companions(const struct counter_set *set, struct refusal *why);

#endif
