/* What can be learnt or settled only by trying a copy of a set's hardware events. */
#ifndef PMUMAP_COUNT_REHEARSAL_H
#define PMUMAP_COUNT_REHEARSAL_H

#include "lib/count/layout.h"

/* The kernel checks a group as if the PMU were empty. Only a map knows the watchdog's place. */
bool group_surely_fits_watchdog(const struct target *target, const struct group *group);

/* Runs a copy of the group for a moment, on its kind of core. REFUSAL_CONFLICT if it cannot. */
bool rehearsal_run(const struct target *target, const struct group *group, struct refusal *why);

/* Whether each PMU has at least half of its general counters free beside the layout. */
bool rehearsal_leaves_half_free(struct engine *engine, const struct layout *layout);

/* Runs a copy on each CPU, which makes us the last user of the counters there. */
bool rehearsal_tour(const struct layout *layout, struct refusal *why);

#endif
