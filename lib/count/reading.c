#include "lib/count/reading.h"

#include <string.h>

#include "lib/count/sampling.h"

/* By PATH_ANCHORED: fills the counts or, if there are none to fill, moves the base. */
HOT bool anchored_count(struct counter_set *set, uint64_t now, long long *counts)
{
    struct user_reads *user = &set->user;
    if (!anchor_holds(user, now))
        return false;
    const struct counter *end = set->layout->end;
    for (struct counter *counter = set->layout->counters; counter < end; counter++) {
        const uint64_t base = counter->base;
        uint64_t total = 0;
        if (!anchored_total(counter, user, now, &total))
            return false;
        const long long counted = count_since(base, total);
        if (counts)
            counts[counter->slot] = counted + (counter->adds ? counts[counter->slot] : 0);
        else
            counter->base = total;
    }
    return true;
}

__attribute__((noinline)) static bool count_after_move(struct counter_set *set, long long *counts)
{
    if (set->layout->sampling)
        set_check_throttling(set);
    return !set->spoilt && anchor_follow_move(set) &&
           anchored_count(set, set->user.anchor_time, counts);
}

HOT bool anchored_read(struct counter_set *set, long long *counts)
{
    if (!is_reader(set, set->anchor_reader) || set->busy)
        return false;
    set->busy = true;
    const bool read =
        anchored_count(set, anchor_now(&set->user), counts) || count_after_move(set, counts);
    reader_leave(set, READER_OPENER);
    return read;
}

bool anchored_rebase(struct counter_set *set, uint64_t now)
{
    const uintptr_t reader = set->anchor_reader;
    if (!is_reader(set, reader) || set->busy)
        return false;
    set->busy = true;
    base_move_begin(set);
    const bool moved = anchored_count(set, now, NULL) || count_after_move(set, NULL);
    if (moved)
        base_move_end(set);
    reader_leave(set, READER_OPENER);
    return moved;
}

bool registers_renew(struct counter_set *set, bool for_base)
{
    if (set->user.path != PATH_REGISTERS || !set->user.mapped)
        return false;
    const enum reader reader = reader_enter(set);
    if (reader != READER_OPENER)
        return false;
    struct group *group = set->layout->groups;
    bool renewed = registers_follow_pages(set);
    if (for_base)
        group->base_missed = page_time_missed(group->counters->page);
    renewed &= page_time_missed(group->counters->page) == group->base_missed;
    if (!renewed)
        set_close_user_paths(set);
    reader_leave(set, reader);
    return renewed;
}

enum read_outcome snapshot_read(struct counter_set *set, uint64_t *words, long long *counts,
                                struct refusal *why)
{
    const unsigned interval = atomic_load_explicit(&set->interval, memory_order_acquire);
    enum read_outcome outcome = READ_FAILED;
    if (likely(interval % 2 == 0)) {
        const enum reader reader = reader_enter(set);
        if (likely(snapshot_take(set, reader, false, words, why)))
            outcome = snapshot_counts(set, reader, interval, words, counts, why);
        if (reader == READER_OPENER && set->user.path != PATH_NONE) {
            if (outcome == READ_COUNTED)
                user_paths_open(set);
            else
                set_close_user_paths(set);
        }
        reader_leave(set, reader);
        atomic_thread_fence(memory_order_acquire);
        if (likely(interval == atomic_load_explicit(&set->interval, memory_order_relaxed)))
            return outcome;
    }
    memset(counts, 0, set->layout->slot_count * sizeof *counts);
    return READ_COUNTED;
}

static bool registers_read_renewing(struct counter_set *set, long long *counts)
{
    if (unlikely(set->layout->sampling))
        set_check_throttling(set);
    if (registers_read(set, counts))
        return true;
    if (!registers_renew(set, false))
        return false;
    user_paths_open(set);
    return registers_read(set, counts);
}

bool user_space_read(struct counter_set *set, long long *counts)
{
    return anchored_read(set, counts) || registers_read_renewing(set, counts);
}

__attribute__((noinline)) static enum read_outcome
unanchored_read(struct counter_set *set, long long *counts, struct refusal *why)
{
    return registers_read_renewing(set, counts) ? READ_COUNTED
                                                : set_read_by_kernel(set, counts, why);
}

__attribute__((noinline)) enum read_outcome
set_read_by_kernel(struct counter_set *set, long long *counts, struct refusal *why)
{
    uint64_t *words = SNAPSHOT_ON_STACK(set);
    if (kernel_is_all(set) && likely(kernel_count(set, words, counts, why)))
        return READ_COUNTED;
    return snapshot_read(set, words, counts, why);
}

enum read_outcome counter_set_read(struct counter_set *set, long long *counts, struct refusal *why)
{
    return anchored_read(set, counts) ? READ_COUNTED : unanchored_read(set, counts, why);
}
