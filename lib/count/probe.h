/* What can be learnt only by asking the kernel to open events, or to run them. */
#ifndef PMUMAP_COUNT_PROBE_H
#define PMUMAP_COUNT_PROBE_H

#include "lib/count/counter_set.h"

struct layout;

/* Refuses a host on which this process may count nothing at all. */
bool probe_permission(struct refusal *why);

/* Whether the kernel drives the core's counters, which a host without sysfs does not show. */
bool probe_core_pmu(void);

/* Whether the event would count by itself. Asks the kernel only if in doubt. */
bool probe_event(const struct engine *engine, const struct event *event, struct refusal *why);

/* Whether the kernel lets us count at all with these options. */
bool probe_options(const struct engine *engine, const struct count_options *options,
                   struct refusal *why);

/*
 * How many of one event, up to `most`, the kernel takes into a group. With `stuck`, it also runs
 * them for a moment, and gives the number that stayed at 0 while others counted.
 */
unsigned probe_counters(uint32_t type, uint64_t config, unsigned most, unsigned *stuck);

/*
 * The kernel checks a group as if the PMU were empty, and only a map knows the places of the
 * watchdog and of the set's pinned groups. So where no map has judged, this opens a copy of them
 * all. If `pmu_is_clear` says that the thread has no other counters on the PMU, it runs that too.
 */
bool probe_groups_fit(const struct target *target, const struct layout *layout,
                      bool (*pmu_is_clear)(void), struct refusal *why);

/* Calls `work` while a copy of each group of a task runs on the calling thread. */
bool probe_run(const struct layout *layout, bool (*work)(struct refusal *why), struct refusal *why);

#endif
