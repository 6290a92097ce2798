/* Bipartite matching of events to counters, by augmenting paths. */
#ifndef PMUMAP_SCHEDULE_MATCHING_H
#define PMUMAP_SCHEDULE_MATCHING_H

#include "lib/model/map.h"

/* Only `count` and `taken` need to be zeroed. */
struct matching {
    unsigned count;
    uint32_t taken;
    uint32_t allowed[MAP_MAX_COUNTERS];
    uint8_t counter_of[MAP_MAX_COUNTERS]; /* in the order of the adds */
    uint8_t holder_of[MAP_MAX_COUNTERS];
};

/* Finds one of the allowed counters, a preferred one if it is free, and may move others for it. */
bool matching_add(struct matching *matching, uint32_t allowed, uint32_t preferred);

#endif
