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

struct reading {
    uint64_t total, enabled, running;
    uint64_t present, away; /* on a hybrid: the time on its kind of core, and on the others */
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

enum estimate_outcome estimate_count(struct estimate *estimate, struct reading now,
                                     const struct estimate_terms *terms, uint64_t *count);

/* At the end of an interval: keeps what it has shown, for the next ones. */
void estimate_learn(struct estimate *estimate, struct reading now, unsigned interval,
                    bool by_reset);

/* Whether it has gone without a turn for too long, or else has just had a good one. */
bool estimate_is_overdue(const struct estimate *estimate, uint64_t patience);
bool estimate_is_served(const struct estimate *estimate);

#endif
