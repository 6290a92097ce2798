/* The records that the kernel writes for an event: its overflows, or its thread's switches. */
#ifndef PMUMAP_COUNT_RING_H
#define PMUMAP_COUNT_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Mapped read-only, so the kernel overwrites old records and never waits for us. */
struct ring {
    struct perf_event_mmap_page *page; /* NULL if there is no ring */
    size_t pages;
    uint64_t tail;     /* how far it has been read */
    uint64_t searched; /* of overflows: how far for throttling */
    uint64_t switches; /* up to the tail */
};

bool ring_map(struct ring *ring, int descriptor, bool for_overflows);

/* A forked child has the descriptor but not the mapping. */
void ring_unmap(struct ring *ring, bool same_process);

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

/* Switches so far. With `advance`, later calls go on from here. */
uint64_t ring_count_switches(struct ring *ring, bool advance);

#endif
