/*
 * The count of an event that has its counter only part of the time.
 *
 * The time that it missed is filled in at the rate of its turns in the same interval. An interval
 * too short to have had one borrows the rate of the last turn before it, so that the counts of
 * many short regions add up to the whole. Only integers are used: FLOPs may be what is counted.
 */
#ifndef PMUMAP_COUNT_ESTIMATE_H
#define PMUMAP_COUNT_ESTIMATE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/count/clock.h"

/* A shorter turn says more about the calls around a region than about the region. */
#define SHORTEST_TURN (200 * MICROSECONDS)

struct reading {
    uint64_t total, enabled, running;
    uint64_t present, away; /* if it has a residence: the time on its kind of core, and on others */
};

struct rate {
    uint64_t events; /* in 2^32 nanoseconds */
    uint64_t weight; /* the running time that it stands for; 0 if there is no rate yet */
};

/* How far an interval has been estimated for good, so that later reads only add to it. */
struct progress {
    unsigned interval;
    struct reading mark;
    uint64_t count;
    uint32_t fraction;
    struct rate rate;
};

struct estimate {
    struct reading base;
    uint32_t fraction; /* left over from the last interval, or rare events would round away */
    struct rate recent;
    uint64_t waited; /* without a turn, up to the base */
    bool unbroken;   /* it ran all through the last interval */

    /* Time before its first turn that was read as 0 and then reset. A later region makes it up. */
    uint64_t owed;
    _Atomic bool left_owing; /* by the last read of this interval */

    /* Readers take the current one while the owner fills the other. */
    _Atomic unsigned version;
    struct progress progress[2];
};

enum estimate_outcome {
    ESTIMATED,
    ESTIMATE_TOO_EARLY, /* it has never had a turn */
    ESTIMATE_STARVED,
};

/* What a read has in common for all its events. */
struct estimate_terms {
    unsigned interval; /* any number that changes with the base */
    uint64_t patience; /* the enabled time in which each event should get a turn */
    bool settles;      /* the read stores its progress, which only one reader at a time may do */
};

static inline bool estimate_may_owe(const struct estimate *estimate)
{
    return estimate->owed > 0 || atomic_load_explicit(&estimate->left_owing, memory_order_relaxed);
}

/* Serves any case. */
enum estimate_outcome estimate_fill(struct estimate *estimate, const struct reading *now,
                                    const struct estimate_terms *terms, uint64_t *count);

/* Spares the call to an event that has had its counter throughout, as in a set that fits. */
static inline enum estimate_outcome estimate_count(struct estimate *estimate,
                                                   const struct reading *now,
                                                   const struct estimate_terms *terms,
                                                   uint64_t *count)
{
    const struct reading *base = &estimate->base;
    if (now->enabled - now->running != base->enabled - base->running || now->away != base->away ||
        now->total < base->total || estimate_may_owe(estimate))
        return estimate_fill(estimate, now, terms, count);
    *count = now->total - base->total;
    return ESTIMATED;
}

/* At the end of an interval: keeps what it has shown, for the next ones. */
void estimate_learn(struct estimate *estimate, const struct reading *now, unsigned interval,
                    bool by_reset);

/* Whether it has gone without a turn for too long, or else has just had a good one. */
static inline bool estimate_is_overdue(const struct estimate *estimate, uint64_t patience)
{
    return estimate->waited > (estimate->recent.weight >= SHORTEST_TURN ? patience / 2 : 0);
}

static inline bool estimate_is_served(const struct estimate *estimate)
{
    return estimate->unbroken && estimate->recent.weight >= SHORTEST_TURN;
}

#endif
