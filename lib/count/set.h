/* The engine's own view of a set. */
#ifndef PMUMAP_COUNT_SET_H
#define PMUMAP_COUNT_SET_H

#include "lib/count/counters.h"
#include "lib/count/process.h"
#include "lib/count/sentinel.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* What makes a counter move, and so how user space can follow it. */
enum counter_kind {
    COUNTER_FAULTS,     /* page faults */
    COUNTER_SCHEDULING, /* the thread leaving its CPU */
    COUNTER_CLOCK,
    COUNTER_HARDWARE,
    COUNTER_OPAQUE, /* only the kernel knows */
};

struct counter {
    size_t word; /* its place in a snapshot */
    long long offset;
    enum counter_kind kind;
    int descriptor;
    struct perf_event_mmap_page *page; /* of a hardware counter that user space reads */
    uint64_t anchor;                   /* see user_read.c */
    struct switch_log *switch_log;     /* stands in for a context-switch counter, or NULL */
    struct counter_request request;
};

/* A snapshot is what read() gives for each group, end to end: these words, then the totals. */
enum {
    WORD_MEMBERS,
    WORD_ENABLED,
    WORD_RUNNING,
    WORD_TOTALS,
};

struct group {
    struct counter *counters; /* the leader first */
    size_t count;
    size_t word;
};

struct snapshot {
    uint64_t *words;
    long long *counts;
};

/* The open descriptors, and the arrays sized for them, in one block. */
struct layout {
    struct counter *counters;
    size_t counter_count;
    struct group *groups;
    size_t group_count;
    size_t word_count;
    uint64_t *base;
    struct snapshot own;     /* the opener's */
    struct snapshot foreign; /* for other threads, and for handlers that interrupt a call */

    bool hardware;
    bool sampling;
    bool one_read;       /* a single read() gives every total */
    bool follows_caller; /* some counter counts the thread that opened it */
    bool private;        /* all do, and nothing else: the set may be read in user space */
    bool parkable; /* left enabled, it would raise no signal and hold no other task's counters */

    bool may_jump; /* see jumps.h, which the two times serve */
    uint64_t toured_at;
    uint64_t based_at;
};

struct user_reads {
    bool mapped;
    bool refused;
    bool has_clock;
    bool minds_switches; /* a switch moves some total: a clock's, or a count of switches */
    unsigned calls;

    struct sentinel sentinel; /* has no page if every counter is a hardware one */

    bool anchored;
    bool anchor_served; /* a read has gone on from it */
    uint32_t anchor_lock;
    uint64_t anchor_head;
    uint64_t anchor_time;
    uint64_t shortest_read;
    unsigned timed_reads;
};

enum activity {
    SET_DISABLED,
    SET_RUNNING,
    SET_PARKED, /* stopped, but still enabled */
    SET_YIELDING,
};

struct residency {
    _Atomic bool resident; /* parks when stopped */
    unsigned starts;
    uint64_t window_start;
    LIST_ENTRY(counter_set) link;
};

struct counter_set {
    struct layout *layout;
    struct identity opener;
    _Atomic enum activity activity;
    volatile bool busy;    /* the opener is inside a call */
    bool fresh;            /* never enabled, so every total is 0 */
    volatile bool stalled; /* it could not be resumed after an overflow */
    struct user_reads user;
    struct residency residency;
    LIST_ENTRY(counter_set) link;
};

/* Opens the same counters anew, for the calling thread. */
bool set_reopen(struct counter_set *set, struct refusal *why);

#endif
