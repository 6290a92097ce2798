/*
 * Brings the opener's snapshot up to date without a system call.
 *
 * A hardware counter is read from its register. The software totals go on from an anchor: the last
 * kernel reading, with the sentinel's state and the time. While the sentinel stands still, so do
 * faults and switches, and a clock runs on as the wall clock does.
 */
#ifndef PMUMAP_COUNT_USER_READ_H
#define PMUMAP_COUNT_USER_READ_H

#include "lib/count/kernel.h"
#include "lib/count/set.h"
#include "lib/count/user_counter.h"

/* Two clocks that differ by 500 ppm drift half a microsecond apart in this time. */
#define ANCHOR_LIFE MILLISECONDS

/* Maps what user reads need. If that fails, the set goes on with the kernel's reads. */
void user_reads_map(struct counter_set *set);
void user_reads_unmap(struct counter_set *set);

/* The kernel's read into the opener's snapshot, which sets a new anchor. */
bool user_reads_refresh(struct counter_set *set, struct refusal *why);

/* For a hardware counter, the anchor is how long it had gone without its register. */
static inline uint64_t page_time_missed(const volatile struct perf_event_mmap_page *page)
{
    return page->time_enabled - page->time_running;
}

static inline bool hardware_read(const struct counter *counter, uint64_t *total)
{
    const volatile struct perf_event_mmap_page *page = counter->page;
    uint32_t lock = 0;
    do {
        lock = page->lock;
        const uint32_t index = page->index;
        uint64_t value = 0;
        if (unlikely(!index || !page->cap_user_rdpmc || !user_counter_read(index - 1, &value) ||
                     page_time_missed(page) != counter->anchor))
            return false;
        const unsigned unused_bits = 64U - page->pmc_width;
        *total =
            (uint64_t)page->offset + (uint64_t)((int64_t)(value << unused_bits) >> unused_bits);
    } while (unlikely(page->lock != lock));
    return true;
}

static inline bool user_read(struct counter_set *set)
{
    struct user_reads *user = &set->user;
    uint64_t elapsed = 0;
    if (user->sentinel.page) {
        if (unlikely(!user->anchored))
            return false;
        /* The time comes first: a switch before it then shows in the lock. */
        if (user->has_clock)
            elapsed = clock_now() - user->anchor_time;
        atomic_signal_fence(memory_order_seq_cst);
        if (unlikely(
                (user->minds_switches && sentinel_lock(&user->sentinel) != user->anchor_lock) ||
                sentinel_head(&user->sentinel) != user->anchor_head || elapsed > ANCHOR_LIFE))
            return false;
        user->anchor_served = true;
    }

    const struct layout *layout = set->layout;
    const struct counter *end = layout->counters + layout->counter_count;
    uint64_t *words = layout->own.words;
    for (const struct counter *counter = layout->counters; counter < end; counter++) {
        uint64_t *total = &words[counter->word];
        if (counter->kind == COUNTER_HARDWARE && !hardware_read(counter, total))
            return false;
        if (counter->kind == COUNTER_CLOCK && counter->anchor + elapsed > *total)
            *total = counter->anchor + elapsed;
    }
    return true;
}

#endif
