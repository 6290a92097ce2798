/* Why a set does not fit: its smallest conflicting subset, and what that conflicts on. */
#ifndef PMUMAP_SCHEDULE_CONFLICT_H
#define PMUMAP_SCHEDULE_CONFLICT_H

#include "lib/schedule/fit.h"

#define CONFLICT_REMEDY "count them in separate runs (see pmumap plan)"

/* So many things that do not fit together, whoever judges them. */
struct shrinking {
    size_t total;
    size_t budget; /* past this many subsets tried, a minimal conflict stands in for the smallest */
    bool (*fits)(const size_t *members, size_t count, void *context);
    /* Whether a subset of that size, which goes on from `first`, need not be tried with this one.
     * May be NULL. */
    bool (*is_futile)(size_t place, size_t first, size_t size, void *context);
    void *context;
};

/* Gives the places of the smallest conflict in ascending order, and returns how many there are. */
size_t conflict_shrink(struct shrinking *search, size_t *members);

struct conflict {
    size_t count;
    size_t members[SET_MAX_EVENTS]; /* places in the list, ascending */
    char resource[256];             /* such as "PMC1", or a shared register's name */
};

/* For a list that does not fit. `why` gets the remedy, if it is not NULL, unless the NMI watchdog
 * is to blame. */
void conflict_find(const struct target *target, const struct event_list *list, const char *remedy,
                   struct conflict *conflict, struct refusal *why);

/* Whether the list fits, with the reason if it does not. */
bool conflict_check(const struct target *target, const struct event_list *list, const char *remedy,
                    struct refusal *why);

/*
 * Judges a whole set before its start: refuses an event that lacks its companion. A leader is never
 * missed, since it is brought along.
 */
bool companions_check(const struct event_list *list, struct refusal *why);

/* Writes the counters of a mask by name, such as "PMC1, PMC2". */
void counters_describe(const struct map *map, uint32_t counters, char *text, size_t size);

#endif
