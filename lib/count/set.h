/* The engine's own view of a set. */
#ifndef PMUMAP_COUNT_SET_H
#define PMUMAP_COUNT_SET_H

#include "lib/count/clock.h"
#include "lib/count/layout.h"
#include "lib/count/process.h"
#include "lib/count/sentinel.h"

/* How the opener gets its counts without a system call. */
enum user_path {
    PATH_NONE,
    PATH_REGISTERS, /* one group, all in registers */
    PATH_ANCHORED,  /* counts are totals less bases, which go on from an anchor */
    PATH_SNAPSHOT,  /* totals go on from an anchor, and are then estimated or checked */
};

struct user_reads {
    enum user_path path;
    bool mapped;        /* user_reads_map() has been tried */
    bool guarded;       /* registers are read in a restartable sequence; see user_counter.h */
    bool follows_turns; /* it is multiplexed, on PATH_NONE; see turns_read() */
    bool turns_known;
    bool has_hardware, has_software, has_clock;
    bool minds_switches; /* a switch moves some total: a clock's, or a count of switches */
    bool needs_time;
    struct sentinel sentinel;
    uint64_t reviewed_at; /* when arming one was last considered */

    bool anchored;
    bool comparable; /* the last anchor can be held against the next: no switch came between */
    uint32_t anchor_lock;
    uint64_t anchor_head;
    struct quick_clock clock;
    uint64_t anchor_time;
    uint64_t anchor_life;
    uint64_t shortest_read;
    unsigned timed_reads;
};

enum activity {
    SET_DISABLED,
    SET_RUNNING,
    SET_HOLDING, /* running, and its stop will park it */
    SET_PARKED,  /* stopped, but still enabled */
    SET_YIELDING,
};

struct hold {
    unsigned starts_to_review;
    uint64_t reviewed_at;
    bool frequent;
    bool weighed, small; /* whether it leaves half of the counters free, once that is known */
    bool roaming;        /* it is among the process's roaming sets */
    uint64_t confirmed_at;
    LIST_ENTRY(counter_set) link;
};

#define NO_READER UINTPTR_MAX

struct counter_set {
    /* The opener's thread while it may count by PATH_REGISTERS, or by PATH_ANCHORED. */
    volatile uintptr_t register_reader, anchor_reader;
    struct identity opener;
    struct layout *layout;
    _Atomic enum activity activity;
    _Atomic unsigned interval; /* goes up around each move of the base, and is odd during it */
    volatile bool busy;        /* the opener is inside a call */
    volatile bool spoilt;      /* overflows have cost the interval some counts */
    bool plain;                /* one group, whose counts are its totals less their bases */
    bool disabled_early;       /* by the stop that is under way */
    bool lacks_companion;      /* so it may not start */
    bool written;              /* the layout's offsets apply */

    /* The layout's spare_words are its totals for as long as its leader's page stays the same. */
    bool frozen;
    uint32_t frozen_lock;
    unsigned disabled_starts;

    /* For a driver whose counts jump when another user has had the counter. */
    uint64_t least_jump;
    uint64_t toured_at, based_at;

    unsigned hurries; /* of the kernel's turns, since every event last had one in time */
    struct user_reads user;
    struct hold hold;
    struct engine *engine;
    LIST_ENTRY(counter_set) link;
};

static inline void set_close_user_paths(struct counter_set *set)
{
    set->register_reader = set->anchor_reader = NO_READER;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline bool set_is_running(const struct counter_set *set)
{
    const enum activity activity = atomic_load_explicit(&set->activity, memory_order_relaxed);
    return activity == SET_RUNNING || activity == SET_HOLDING;
}

/* A reader that meets a move of the base gives 0, as it would a moment later. */
static inline void base_move_begin(struct counter_set *set)
{
    const unsigned interval = atomic_load_explicit(&set->interval, memory_order_relaxed);
    atomic_store_explicit(&set->interval, interval | 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
}

static inline void base_move_end(struct counter_set *set)
{
    const unsigned interval = atomic_load_explicit(&set->interval, memory_order_relaxed);
    atomic_store_explicit(&set->interval, (interval | 1) + 1, memory_order_release);
}

#endif
