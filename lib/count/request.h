/* From a set's events and options to what the kernel is asked for, group by group. */
#ifndef PMUMAP_COUNT_REQUEST_H
#define PMUMAP_COUNT_REQUEST_H

#include "lib/count/counter_set.h"

enum counter_role {
    ROLE_MEMBER,
    ROLE_LEADER, /* brought along because a member must follow it */
    /* These two are opened only for their times, against which other groups' are measured. */
    ROLE_RUNNING_REFERENCE, /* it runs whenever the task is on its kind of core */
    ROLE_ENABLED_REFERENCE, /* it stays enabled in a child whose pinned groups have failed */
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
    bool multiplexed; /* its group takes turns with others, and is then scaled */
    bool partial;     /* it is meant to miss the task's time on other CPUs */
    bool read_alone;  /* not as a group, which the kernel does faster; set by the layout */
    bool no_forks;    /* only new threads inherit it */
    bool names_guest; /* the name has :mg or :mh */

    int joins; /* its member's `group` */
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
    const bool stays = !other->multiplexed && other->role != ROLE_ENABLED_REFERENCE;
    return other->hardware && other->pid == own->pid &&
           (other->group == own->group ||
            (stays && other->pmu == own->pmu && (other->cpu == ANY_CPU || other->cpu == own->cpu)));
}

static inline bool request_is_reference(const struct counter_request *request)
{
    return request->role == ROLE_RUNNING_REFERENCE || request->role == ROLE_ENABLED_REFERENCE;
}

/*
 * A multiplexed event's own times cannot tell waiting from being on another kind of core, and newer
 * kernels forget how long it has been waiting when a child ends. A pinned group that fails in a
 * child stops both its times, so they do not show the loss.
 */
static inline bool request_needs_reference(const struct counter_request *request,
                                           enum counter_role role)
{
    return role == ROLE_RUNNING_REFERENCE
               ? request->multiplexed && (request->partial || request->attr.inherit)
               : request->attr.pinned && request->attr.inherit;
}

static inline bool request_is_reference_for(const struct counter_request *reference,
                                            const struct counter_request *request)
{
    return reference->pmu == request->pmu && reference->pid == request->pid &&
           reference->cpu == request->cpu;
}

/* Refuses what the options and the processor's rules do not allow. Asks the kernel nothing. */
bool requests_build(const struct engine *engine, const struct set_member *members, size_t count,
                    const struct count_options *options, struct request_list *list,
                    struct refusal *why);

/* Makes a request count the named event instead, on the same PMU and task, and give no count. */
bool request_recode(const struct target *target, const char *name, struct counter_request *request,
                    struct refusal *why);

#define CYCLES_EVENT "perf::CYCLES"

/* A sample period that never passes; see read.h. */
#define ENDLESS_PERIOD (UINT64_C(1) << 60)

#endif
