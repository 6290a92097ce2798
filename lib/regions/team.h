/*
 * The other threads' work in the regions that only the initial thread marks.
 *
 * Each thread has one set of counters, so that all can be used: its own while it marks regions, and
 * otherwise one that is attached to it. At each begin and end, the initial thread reads those of
 * the threads that have run, and adds what they gained to its open regions.
 */
#ifndef PMUMAP_REGIONS_TEAM_H
#define PMUMAP_REGIONS_TEAM_H

#include "lib/count/counter_set.h"
#include "lib/count/kernel.h"
#include "lib/regions/regions.h"

struct team {
    _Atomic bool is_counting;
    _Atomic size_t member_count; /* with the initial thread */
    uint64_t search_at;          /* when to look for new threads and libraries */
    bool was_alone;              /* the process had never had a second thread then */
    _Atomic unsigned births, births_under_way;

    struct guard lock; /* for the rest */
    pid_t process;
    struct records *records;
    size_t event_count;
    const struct engine *engine;
    struct set_member events[SET_MAX_EVENTS]; /* those that belong to a thread */
    size_t own_event_count;
    size_t attached, most_attached;
    struct team_member *members;
    void *by_id;
    pthread_key_t thread_end;
};

struct team *team_create(struct records *records, size_t event_count);

/* The number of the calling thread's record, or 0 if memory is short. */
uint32_t team_join(struct team *team);

/* For the initial thread. The events must stay until team_stop(), and their slots be the columns.
 */
void team_start(struct team *team, const struct engine *engine, const struct set_member *events,
                size_t count);

/* Frees the attached counters. With `for_shutdown`, it also forgets the threads' own sets. */
void team_stop(struct team *team, bool for_shutdown);

/* Before the calling thread starts or stops its own set, and afterwards with the set or NULL. */
void team_give_way(struct team *team);
void team_follow(struct team *team, struct counter_set *running_set);

/* Whether a region's begin or end needs team_collect(). With one thread, that is seldom. */
static inline bool team_is_due(const struct team *team, const struct region *region, uint64_t now)
{
    return region->unfinished_rows || ((team->member_count > 1 || now >= team->search_at) &&
                                       !READ_ONCE(region->record->is_marked_by_others));
}

/* Adds the threads' work to the open calls, and files that of the one that is ending, if any. */
void team_collect(struct team *team, const struct call *open, const struct call *ending,
                  uint64_t now);

/*
 * In births.c. Has the threads that the loaded libraries create call team_welcome() first, provided
 * that their creator's team_expect() gave a team. If they are not created, team_forget() follows.
 */
void births_watch(void);
struct team *team_expect(void);
void team_welcome(struct team *team);
void team_forget(struct team *team);

#endif
