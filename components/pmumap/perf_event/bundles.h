/* In a multiplexed set, the terms of a derived event should be counted over the same moments. */
#ifndef PMUMAP_PERF_EVENT_BUNDLES_H
#define PMUMAP_PERF_EVENT_BUNDLES_H

#include "components/pmumap/perf_event/event_set.h"

/* Regroups the set if an event's terms have ended up apart, because some were in it already. */
bool bundles_unite(struct event_set *set, struct refusal *why);

#endif
