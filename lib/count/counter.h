/* One counter: its descriptor, its ring, and why the kernel would not open it. */
#ifndef PMUMAP_COUNT_COUNTER_H
#define PMUMAP_COUNT_COUNTER_H

#include "lib/count/process.h"
#include "lib/count/request.h"

/* Rings (ring.c) hold the kernel's records for an event: its overflows, or its thread's switches.
 */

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

/* How many overflows are left, up to two, and the address of the oldest. */
int ring_peek_samples(const struct ring *ring, uintptr_t *address);

/* The kernel stops an event that overflows too often, until the next tick or our handler. This is
 * for how many nanoseconds since the last call. A throttling that lasts is met again by the next
 * call, unless it is forgotten. */
uint64_t ring_time_throttled(struct ring *ring, bool forget);

/*
 * Context switches happen in the kernel, so counting them takes a privilege. A log of them does
 * not: it gets one record as the thread leaves its CPU, and one as it returns. This turns the
 * attributes into a log's, if they count context switches in a way that a log can.
 */
bool switch_log_replaces(struct perf_event_attr *attr, pid_t pid, int signal);

/* A log that has been disabled may lack a record, so its count starts anew when it is enabled. */
void switch_log_restart(struct ring *ring);
uint64_t switch_log_count(const struct ring *ring);

/* Counters (counter.c) */

/* What makes a counter move, and so how user space can follow it. */
enum counter_kind {
    COUNTER_HARDWARE,
    COUNTER_FAULTS,     /* page faults */
    COUNTER_SCHEDULING, /* the thread leaving its CPU */
    COUNTER_CLOCK,
    COUNTER_OTHER, /* only the kernel knows */
};

/* What one layout of a set hands on to the next. */
struct handle {
    int descriptor; /* -1 if it is not open */
    uint64_t id;
    bool logs_switches;  /* see switch_log_replaces() */
    bool records_faults; /* see read.h */
    struct ring ring;
    /* For reads in user space. It stays mapped, as the kernel sleeps to map it again. */
    struct mapping *mapping;
};

/* counter_set.c says who may write what. */
struct counter {
    /* Its terms: what its page said while the page's lock had this value; see read.h. */
    const struct perf_event_mmap_page *page;
    uint32_t lock;
    uint32_t number;     /* of its register */
    uint64_t mask, sign; /* of the register's width. Both are 0 while it has no register */
    uint64_t offset;     /* its total, less what its register or the clock adds */

    uint64_t base;    /* its total at the last start or reset, */
    uint64_t written; /* less the value that it was then to go on from */
    uint64_t highest; /* a clock's highest total so far */

    size_t slot;
    bool first_of_slot; /* on a hybrid, a member has a counter on each kind of core */
    size_t word;        /* its place in a reading */
    enum counter_kind kind;
    struct handle handle;
    struct counter_request request;
};

struct counter counter_from_request(const struct counter_request *request);

/* Opens it behind the members of its group that are open already. */
bool counter_open(struct counter *counter, const struct counter *members, size_t count,
                  struct refusal *why);
void counter_close(struct counter *counter, bool same_process);

/* Takes over the event of an equal counter. A reader in another thread finds a valid descriptor and
 * ring throughout. The replacement is used up even if this fails. */
bool counter_replace(struct counter *counter, const struct counter *replacement, bool same_process,
                     struct refusal *why);

/* Whether the kernel has given it a general counter on which it cannot count. `index` is its
 * page's, and so one more than the counter's number. */
static inline bool counter_is_misplaced(const struct counter *counter, uint32_t index)
{
    const struct event *event = counter->request.event;
    return event && event->low_counters && index > event->low_counters;
}

/* Whether the kernel would open this one counter: by itself, or in an open group. */
bool counter_probe(const struct counter_request *request, struct refusal *why);
bool counter_probe_beside(const struct counter *leader, const struct counter_request *request);

#endif
