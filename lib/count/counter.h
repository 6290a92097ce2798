/* One counter's descriptor: opening it, and saying why the kernel would not. */
#ifndef PMUMAP_COUNT_COUNTER_H
#define PMUMAP_COUNT_COUNTER_H

#include "lib/count/estimate.h"
#include "lib/count/request.h"
#include "lib/count/ring.h"

/* What makes a counter move, and so how user space can follow it. */
enum counter_kind {
    COUNTER_REGISTER,   /* hardware, read by an instruction */
    COUNTER_IDLE,       /* such a one while it is off the PMU */
    COUNTER_FAULTS,     /* page faults */
    COUNTER_SCHEDULING, /* the thread leaving its CPU */
    COUNTER_CLOCK,
    COUNTER_OPAQUE, /* only the kernel knows */
};

/* What one layout of a set hands on to the next. */
struct handle {
    int descriptor; /* -1 if it is not open */
    uint64_t id;
    struct ring ring;
    /* Its own page, if it has no ring. It stays mapped, as the kernel sleeps to map it again. */
    struct perf_event_mmap_page *page;
};

struct counter {
    /* What a read in user space needs; see user_read.h. */
    struct perf_event_mmap_page *page;
    uint32_t lock;
    uint32_t number; /* of its register */
    uint64_t mask, sign;
    uint64_t anchor;
    uint64_t shown; /* a clock's highest total so far */

    uint64_t base;
    size_t slot;
    bool adds; /* an earlier counter has the same slot */
    enum counter_kind kind;
    size_t word;               /* its place in a snapshot */
    struct estimate *estimate; /* if its group is shared */
    struct handle handle;
    struct counter_request request;
};

struct counter counter_from_request(const struct counter_request *request);

/* Opens it behind the members of its group that are open already. */
bool counter_open(struct counter *counter, const struct counter *members, size_t count,
                  struct refusal *why);
void counter_close(struct counter *counter, bool same_process);

/* Sets counter->page, unless locked memory is short. */
bool counter_map(struct counter *counter);

/* Swaps a counter that is a group by itself for a new, disabled one. */
bool counter_renew(struct counter *counter);

/* Whether the kernel would open this one counter. */
bool counter_probe(const struct counter_request *request, struct refusal *why);

enum {
    MOST_ROOM = 32
};

/* How many like `extra`, up to `most` and MOST_ROOM, the kernel would take into an open group. */
unsigned counters_room(const struct counter *leader, const struct counter_request *extra,
                       unsigned most);

#endif
