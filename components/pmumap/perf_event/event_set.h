/* Our side of a PAPI event set: its natives and options, kept in step with the open counters. */
#ifndef PMUMAP_PERF_EVENT_EVENT_SET_H
#define PMUMAP_PERF_EVENT_EVENT_SET_H

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/request.h"

enum {
    NO_GROUP = -1
};

struct member {
    const struct native *native;
    int slot; /* the core's ni_position, which stays the same for as long as it is in the set */
    int group;
    int bundle; /* members that have no group yet go into one together if this is the same */
    uint64_t period;
};

/* The core allocates it, zeroed. */
struct event_set {
    struct counter_set *counters;
    bool needs_care; /* the next start has more to do than to count */
    bool unopened;   /* the counters could not follow a removal, and are closed until then */
    bool removed_from;
    bool stopping_lost;
    EventSetInfo_t *core; /* known from the first add */
    struct set_options options;
    struct member *members; /* in the order they were added */
    size_t member_count;
};

int event_set_init(hwd_control_state_t *state);
int event_set_meet_core(EventSetInfo_t *core);
int event_set_update(hwd_control_state_t *state, NativeInfo_t *natives, int count,
                     hwd_context_t *context);

/*
 * Opens the set as these members and options have it, and takes them over. Members with NO_GROUP
 * are placed. On failure it frees them, and the set is as it was.
 */
bool event_set_replace(struct event_set *set, struct member *members, size_t count,
                       const struct set_options *options, struct refusal *why);

/* For taking something away, which PAPI does not let fail: at worst, the next start opens it. */
void event_set_shrink(struct event_set *set);

/* A copy of the members with room for more, to change and give to event_set_replace(). */
struct member *event_set_copy_members(const struct event_set *set, size_t more,
                                      struct refusal *why);

struct member *member_at_slot(struct member *members, size_t count, int slot);

/* Regroups the set if an event's terms have ended up apart, because some were in it already. */
bool bundles_unite(struct event_set *set, struct refusal *why);

#endif
