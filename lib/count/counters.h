/*
 * The counting engine. It knows perf_event, and neither processors nor PAPI.
 *
 * The kernel's counters only go up. Start, reset and write move a base, and a count is the total
 * now less that base. So a set that is used often can stay enabled, and be read in user space.
 */
#ifndef PMUMAP_COUNT_COUNTERS_H
#define PMUMAP_COUNT_COUNTERS_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/base/refusal.h"

struct counter_request {
    struct perf_event_attr attr; /* a group is pinned or exclusive if one of its members asks */
    pid_t pid;                   /* 0: the thread that starts the set */
    int cpu;
    int signal;      /* raised at each overflow; 0 for an event that only counts */
    bool hardware;   /* it takes one of the core's counters */
    bool user_reads; /* which the kernel lets user space read */
    bool shared;     /* its group may take turns with others, and is then scaled */
    bool jumps_at_enable;
    uint64_t least_jump; /* 0 unless it also jumps after another user; see jumps.h */

    size_t slot; /* where its count goes */
    int group;   /* equal numbers are opened as one group, by rank and then in the order given */
    int rank;
    const char *name;
};

struct counter_set;

struct counter_set *counter_set_create(void);
void counter_set_destroy(struct counter_set *set);

/* Destroys the sets that PAPI forgets: other threads' at shutdown, and a parent's after fork. */
void counter_sets_destroy_all(void);

/* Makes a stopped set hold these counters, keeping what it can. Changes nothing if it fails. */
bool counter_set_update(struct counter_set *set, const struct counter_request *requests,
                        size_t count, struct refusal *why);

/* Runs the group of this slot for a moment, to see that the kernel finds room for it. */
bool counter_set_try(struct counter_set *set, size_t slot, struct refusal *why);

/* Whether the kernel would open this one counter. */
bool counter_probe(const struct counter_request *request, struct refusal *why);

/* Whether this kernel and processor let a thread read its own counters. */
bool counters_allow_user_reads(void);

bool counter_set_start(struct counter_set *set, struct refusal *why);
bool counter_set_stop(struct counter_set *set, struct refusal *why);
bool counter_set_reset(struct counter_set *set, struct refusal *why);

enum read_outcome {
    READ_COUNTED,
    READ_TOO_EARLY, /* a shared group awaits its first turn, and its counts are given as 0 */
    READ_FAILED,
};

/* Points `counts` at the set's own array, by slot. Safe in a signal handler and from any thread. */
enum read_outcome counter_set_read(struct counter_set *set, long long **counts,
                                   struct refusal *why);

/* After a reset: makes a slot go on from this value. */
void counter_set_offset(struct counter_set *set, size_t slot, long long value);

/* For an overflow handler: finds the slot that signalled, and keeps the handler out of the counts.
 */
bool counter_set_find(const struct counter_set *set, int descriptor, size_t *slot);
void counter_set_pause(struct counter_set *set);
void counter_set_resume(struct counter_set *set);

#endif
