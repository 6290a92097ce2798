/* From a set's events and options to what the kernel is asked for, group by group. */
#ifndef PMUMAP_COUNT_REQUEST_H
#define PMUMAP_COUNT_REQUEST_H

#include "lib/count/counter_set.h"

enum counter_role {
    ROLE_MEMBER,
    ROLE_LEADER,    /* brought along because a member must follow it */
    ROLE_RESIDENCE, /* its running time is the time that the task spent on its kind of core */
    ROLE_WITNESS,   /* stays enabled in a child whose pinned groups have failed */
};

struct counter_request {
    struct perf_event_attr attr; /* a group is pinned or exclusive if one of its members asks */
    pid_t pid;                   /* 0: the thread that starts the set */
    int cpu;
    int signal; /* raised at each overflow; 0 for an event that only counts */

    enum counter_role role;
    size_t slot;               /* of a member */
    const struct event *event; /* of a member */
    const char *name;

    bool hardware;    /* it takes one of the core's counters, */
    size_t pmu;       /* on this PMU of the target */
    bool user_reads;  /* which user space may read */
    bool shared;      /* its group takes turns with others, and is then scaled */
    bool partial;     /* it is meant to miss the task's time on other CPUs */
    bool read_alone;  /* not as a group, which the kernel does faster; set by the layout */
    bool names_guest; /* the name has :mg or :mh */

    int group; /* equal numbers are opened as one group, by rank and then in the order given */
    int rank;
};

struct request_list {
    struct counter_request *requests; /* the caller frees them */
    size_t count;
    size_t slot_count;
};

/* Whether `other` is on the PMU whenever `own` is: in its group, or in one that never gives way. */
static inline bool request_runs_beside(const struct counter_request *other,
                                       const struct counter_request *own)
{
    const bool stays = !other->shared && other->role != ROLE_WITNESS;
    return other->hardware &&
           (other->group == own->group ||
            (stays && other->pmu == own->pmu && (other->cpu == ANY_CPU || other->cpu == own->cpu)));
}

/*
 * When a child ends, newer kernels forget the time since its event last had a counter. So an
 * inherited estimate needs a residence too, and a witness is on the PMU of the groups that it
 * serves.
 */
static inline bool request_needs_residence(const struct counter_request *request)
{
    return request->shared && (request->partial || request->attr.inherit);
}

static inline bool request_needs_witness(const struct counter_request *request)
{
    return request->attr.pinned && request->attr.inherit;
}

static inline bool request_keeps_time_for(const struct counter_request *keeper,
                                          const struct counter_request *request,
                                          enum counter_role role)
{
    return keeper->role == role && keeper->pmu == request->pmu && keeper->cpu == request->cpu;
}

/* Refuses what the options and the processor's rules do not allow. Asks the kernel nothing. */
bool requests_build(const struct engine *engine, const struct set_member *members, size_t count,
                    const struct count_options *options, struct request_list *list,
                    struct refusal *why);

/* Makes a request count the named event instead, on the same PMU and task, and give no count. */
bool request_recode(const struct target *target, const char *name, struct counter_request *request,
                    struct refusal *why);

#define CYCLES_EVENT "perf::CYCLES"

#endif
