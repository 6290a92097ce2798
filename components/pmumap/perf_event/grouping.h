/* Decides which natives of a set are opened as one group. */
#ifndef PMUMAP_PERF_EVENT_GROUPING_H
#define PMUMAP_PERF_EVENT_GROUPING_H

#include "components/pmumap/perf_event/event_set.h"

/*
 * Gives each member that has no group one, and makes the counters match. A plain set has one group
 * for each PMU and target. A multiplexed one puts each bundle into the first group with room.
 */
bool grouping_open(struct counter_set *counters, struct member *members, size_t count,
                   const struct set_options *options, const EventSetInfo_t *core,
                   struct refusal *why);

#endif
