/* The records that the kernel writes for an event: its overflows, or its thread's switches. */
#ifndef PMUMAP_COUNT_RING_H
#define PMUMAP_COUNT_RING_H

#include <sys/types.h>

#include "lib/count/process.h"

/* Mapped read-only, so the kernel overwrites old records and never waits for us. */
struct ring {
    struct mapping *mapping;   /* NULL if there is no ring */
    _Atomic uint64_t tail;     /* overflows: how far they are taken. Switches: the set's start */
    _Atomic uint64_t searched; /* overflows: how far they are searched for throttling */
};

bool ring_map(struct ring *ring, int descriptor, bool for_overflows);

bool ring_is_empty(const struct ring *ring);

/* Takes the oldest overflow that is left. Its address is 0 unless it is one of user mode. */
bool ring_take_sample(struct ring *ring, uintptr_t *address);

/* Whether more overflows wait than the one that a prompt handler finds. */
bool ring_is_behind(const struct ring *ring);

/* The kernel stops an event that overflows too often, until the next tick or our handler. */
enum throttling {
    THROTTLING_NONE,
    THROTTLING_LASTS,
    THROTTLING_COST_COUNTS,
};

/* Since the last call. One that lasts is met again by the next call, unless it is forgotten. */
enum throttling ring_throttling(struct ring *ring, bool forget);

/*
 * Context switches happen in the kernel, so counting them takes a privilege. A log of them does
 * not: it gets one record as the thread leaves its CPU, and one as it returns. This turns the
 * attributes into a log's, if they count context switches in a way that a log can.
 */
bool switch_log_replaces(struct perf_event_attr *attr, pid_t pid, int signal);

/* A log that has been disabled may lack a record, so its count starts anew when it is enabled. */
void switch_log_restart(struct ring *ring);
uint64_t switch_log_count(const struct ring *ring);

#endif
