/* One counter's descriptor: opening it, and saying why the kernel would not. */
#ifndef PMUMAP_COUNT_COUNTER_H
#define PMUMAP_COUNT_COUNTER_H

#include "lib/count/request.h"
#include "lib/count/ring.h"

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
    bool records_faults; /* see software_read.h */
    struct ring ring;
    /* For reads in user space. It stays mapped, as the kernel sleeps to map it again. */
    struct mapping *mapping;
};

/* counter_set.c says who may write what. */
struct counter {
    /* What its page said while the page's lock had this value; see user_read.h. */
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

/* Takes over an open twin's event. A reader in another thread finds a valid descriptor and ring
 * throughout. The twin is used up even if this fails. */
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
