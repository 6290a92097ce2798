/*
 * For a driver whose counts jump when a counter's last user on that CPU had another period: we
 * become the last user everywhere before counting, and refuse a count that has jumped since.
 */
#ifndef PMUMAP_COUNT_JUMPS_H
#define PMUMAP_COUNT_JUMPS_H

#include "lib/count/set.h"

/* Runs a copy of the disabled set on each CPU, unless that was done a moment ago. */
bool jumps_forestall(struct layout *layout, struct refusal *why);

/* Refuses totals that have grown by more since the base than the time allows. */
bool jumps_absent(struct layout *layout, const uint64_t *totals, struct refusal *why);

#endif
