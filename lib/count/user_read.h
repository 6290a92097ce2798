/*
 * Totals without a system call, for the thread that a set counts.
 *
 * A hardware counter is read from its register, on the terms that its page gave while its lock had
 * a certain value. The other totals go on from an anchor: the last kernel reading, with the
 * sentinel's state and the time. While the sentinel stands still, so do faults and switches, and a
 * clock runs on as the wall clock does.
 */
#ifndef PMUMAP_COUNT_USER_READ_H
#define PMUMAP_COUNT_USER_READ_H

#include "lib/count/set.h"
#include "lib/count/user_counter.h"

/* Chooses the path for a new layout. */
void user_reads_begin(struct counter_set *set);

/* Closes the paths, drops the sentinel, and chooses the path anew. */
void user_reads_end(struct counter_set *set);

static inline bool user_reads_need_pages(const struct user_reads *user)
{
    return user->path != PATH_NONE || user->follows_turns;
}

/*
 * Maps the pages of the hardware counters, or else the leader's alone. Without them, reads go on
 * through the kernel. Those that have no page yet must be disabled: if a running counter has been
 * read, the kernel puts an offset on its new page that is off by the register's whole range.
 */
void user_reads_map(struct counter_set *set);

/* For when the counters have been disabled: nothing goes on from before. */
void user_reads_suspend(struct counter_set *set);

/* For PATH_REGISTERS: takes the pages' terms anew. False unless each counter has its register. */
bool registers_follow_pages(struct counter_set *set);

/* How long the counter had gone without its register when its page was last written. */
static inline uint64_t page_time_missed(const volatile struct perf_event_mmap_page *page)
{
    return page->time_enabled - page->time_running;
}

/* For hardware alone on a hybrid: renews the anchor from the pages, after the thread has moved. */
bool anchor_follow_move(struct counter_set *set);

/* A snapshot from the anchor. */
bool user_snapshot(struct counter_set *set, uint64_t *words);

/* Come before and after the opener's read through the kernel, which so sets a new anchor. */
bool anchor_prepare(struct counter_set *set);
void anchor_set(struct counter_set *set, uint64_t *words, uint64_t began_at);

/* After that: arms or drops the sentinel, if it is time to. */
void anchor_review_sentinel(struct counter_set *set);

__attribute__((always_inline)) static inline bool register_total(const struct counter *counter,
                                                                 bool guarded, uint64_t *total)
{
    const volatile uint32_t *lock = &counter->page->lock;
    const uint32_t expected = counter->lock;
    uint64_t value = 0;
    if (guarded) {
        if (!user_counter_read_guarded(counter->number, lock, expected, &value))
            return false;
    } else {
        if (unlikely(*lock != expected))
            return false;
        value = user_counter_read(counter->number);
    }
    /* The register is signed, and the anchor has its sign bit taken off. */
    *total = counter->anchor + ((value & counter->mask) ^ counter->sign);
    atomic_signal_fence(memory_order_seq_cst);
    return likely(*lock == expected);
}

static inline uint64_t anchor_now(const struct user_reads *user)
{
    return user->needs_time ? quick_clock_now(&user->clock) : user->anchor_time;
}

/* Whether the anchor still holds at `now`, which must be taken first: a switch then shows. */
static inline bool anchor_holds(struct user_reads *user, uint64_t now)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(!user->anchored || now - user->anchor_time > user->anchor_life))
        return false;
    struct sentinel *sentinel = &user->sentinel;
    if (!user->has_software)
        return true;
    if (unlikely((user->minds_switches && sentinel_lock(sentinel) != user->anchor_lock) ||
                 sentinel_head(sentinel) != user->anchor_head))
        return false;
    sentinel->saved_reads++;
    return true;
}

__attribute__((always_inline)) static inline bool anchored_total(struct counter *counter,
                                                                 const struct user_reads *user,
                                                                 uint64_t now, uint64_t *total)
{
    *total = counter->anchor;
    if (counter->kind == COUNTER_FAULTS || counter->kind == COUNTER_SCHEDULING)
        return true;
    if (counter->kind == COUNTER_CLOCK) {
        *total += now - user->anchor_time;
        counter->shown = *total = *total > counter->shown ? *total : counter->shown;
        return true;
    }
    return counter->kind == COUNTER_REGISTER
               ? register_total(counter, user->guarded, total)
               : __atomic_load_n(&counter->page->lock, __ATOMIC_RELAXED) == counter->lock;
}

#endif
