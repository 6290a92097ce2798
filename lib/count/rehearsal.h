/* What can be learnt or settled only by trying a copy of a set's hardware events. */
#ifndef PMUMAP_COUNT_REHEARSAL_H
#define PMUMAP_COUNT_REHEARSAL_H

#include "lib/count/layout.h"

/* The kernel checks a group as if the PMU were empty. Only a map knows the places of the watchdog
 * and of the set's pinned groups. */
bool group_surely_fits(const struct target *target, const struct layout *layout,
                       const struct group *group);

/* Opens a copy of the group with those pinned groups. If the thread has no other counters on the
 * PMU, also runs it for a moment, on its kind of core. REFUSAL_CONFLICT if either fails. */
bool rehearsal_run(const struct target *target, const struct layout *layout,
                   const struct group *group, bool pmu_is_clear, struct refusal *why);

/* Whether each PMU has at least half of its general counters free beside the layout. */
bool rehearsal_leaves_half_free(struct engine *engine, const struct layout *layout);

/* Runs a copy on each CPU, which makes us the last user of the counters there. */
bool rehearsal_tour(const struct layout *layout, struct refusal *why);

#endif
