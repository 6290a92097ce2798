/* From the totals of a snapshot to the counts of the interval. */
#ifndef PMUMAP_COUNT_COUNTS_H
#define PMUMAP_COUNT_COUNTS_H

#include "lib/count/set.h"

/* Fills snapshot->counts, scaled for a group that took turns. Refuses for one that should not have.
 */
enum read_outcome counts_derive(struct layout *layout, const struct snapshot *snapshot,
                                struct refusal *why);

#endif
