#include "lib/schedule/matching.h"

static bool counter_give(struct matching *matching, unsigned holder, uint32_t counters)
{
    const int counter = __builtin_ctz(counters);
    matching->taken |= UINT32_C(1) << counter;
    matching->counter_of[holder] = (uint8_t)counter;
    matching->holder_of[counter] = (uint8_t)holder;
    return true;
}

/* Each counter is visited once, so an add takes at most as many steps as there are counters. */
static bool path_augment(struct matching *matching, unsigned holder, uint32_t *visited)
{
    const uint32_t allowed = matching->allowed[holder];
    if (allowed & ~matching->taken)
        return counter_give(matching, holder, allowed & ~matching->taken);
    uint32_t unvisited = allowed & ~*visited;
    *visited |= unvisited;
    for (; unvisited; unvisited &= unvisited - 1)
        if (path_augment(matching, matching->holder_of[__builtin_ctz(unvisited)], visited))
            return counter_give(matching, holder, unvisited);
    return false;
}

bool matching_add(struct matching *matching, uint32_t allowed, uint32_t preferred)
{
    if (matching->count == MAP_MAX_COUNTERS)
        return false;
    const unsigned holder = matching->count++;
    matching->allowed[holder] = allowed;
    uint32_t visited = 0;
    return preferred & ~matching->taken
               ? counter_give(matching, holder, preferred & ~matching->taken)
               : path_augment(matching, holder, &visited);
}
