/* Counting over an interval: start, read, reset and stop. */
#include <string.h>

#include "lib/count/group.h"
#include "lib/count/jumps.h"
#include "lib/count/kernel.h"
#include "lib/count/residency.h"
#include "lib/count/user_read.h"

/* The kernel rotates groups at each tick, and ticks at least 100 times a second. */
#define LONGEST_TURN (10 * MILLISECONDS)

/* The estimate for a count that was taken during `running` out of `enabled`. */
static uint64_t scale_count(uint64_t count, uint64_t enabled, uint64_t running)
{
#ifdef __SIZEOF_INT128__
    __extension__ typedef unsigned __int128 wide;
#else
    typedef long double wide;
#endif
    const wide estimate = (wide)count * enabled / running;
    return estimate < (wide)INT64_MAX ? (uint64_t)estimate : INT64_MAX;
}

/* Whatever value was written, this wraps and does not overflow. */
static inline long long count_with_offset(uint64_t counted, const struct counter *counter)
{
    const uint64_t sum = counted + (uint64_t)counter->offset;
    return (long long)sum;
}

static enum read_outcome group_estimate(const struct layout *layout, const struct group *group,
                                        uint64_t enabled, uint64_t running, long long *counts,
                                        struct refusal *why)
{
    const struct counter_request *leader = &group->counters->request;
    /* A task that is counted on one CPU is meant to miss the time it spends on others. */
    if (leader->pid >= 0 && leader->cpu >= 0)
        return READ_COUNTED;
    if (!leader->shared || (running == 0 && enabled > 2 * layout->group_count * LONGEST_TURN)) {
        group_refuse_lost(group, why);
        return READ_FAILED;
    }
    if (running == 0) {
        refuse(why, REFUSAL_LOST,
               "%s has had no turn on the counters; multiplex only over some tens of milliseconds",
               leader->name);
        return READ_TOO_EARLY;
    }
    for (const struct counter *counter = group->counters; counter < group->counters + group->count;
         counter++) {
        long long *count = &counts[counter->request.slot];
        const uint64_t counted = (uint64_t)*count - (uint64_t)counter->offset;
        *count = count_with_offset(scale_count(counted, enabled, running), counter);
    }
    return READ_COUNTED;
}

static enum read_outcome counts_derive(struct layout *layout, const struct snapshot *snapshot,
                                       struct refusal *why)
{
    const uint64_t *now = snapshot->words;
    const uint64_t *base = layout->base;
    if (unlikely(layout->may_jump) && !jumps_absent(layout, now, why))
        return READ_FAILED;

    const struct counter *end = layout->counters + layout->counter_count;
    for (const struct counter *counter = layout->counters; counter < end; counter++) {
        /* A clock's base, if it was read in user space, may be a moment ahead of the kernel. */
        const int64_t counted = (int64_t)(now[counter->word] - base[counter->word]);
        snapshot->counts[counter->request.slot] =
            count_with_offset(counted > 0 ? (uint64_t)counted : 0, counter);
    }

    enum read_outcome worst = READ_COUNTED;
    for (size_t i = 0; i < layout->group_count && worst != READ_FAILED; i++) {
        const struct group *group = &layout->groups[i];
        const uint64_t enabled = now[group->word + WORD_ENABLED] - base[group->word + WORD_ENABLED];
        const uint64_t running = now[group->word + WORD_RUNNING] - base[group->word + WORD_RUNNING];
        if (likely((int64_t)(enabled - running) <= 0))
            continue;
        const enum read_outcome outcome =
            group_estimate(layout, group, enabled, running, snapshot->counts, why);
        if (outcome > worst)
            worst = outcome;
    }
    return worst;
}

/* Mapping costs about as much as this many reads, so a one-off measurement never pays for it. */
enum {
    CALLS_BEFORE_MAPPING = 32
};

/* Maps the set while it counts, and takes any fault that this causes back out of the counts. */
static bool running_set_map(struct counter_set *set, struct refusal *why)
{
    struct layout *layout = set->layout;
    uint64_t *before = layout->foreign.words;
    if (!groups_read(set, &layout->foreign, why))
        return false;
    user_reads_map(set);
    if (!user_reads_refresh(set, why))
        return false;
    for (size_t i = 0; i < layout->counter_count; i++) {
        const size_t word = layout->counters[i].word;
        if (layout->counters[i].kind == COUNTER_FAULTS)
            layout->base[word] += layout->own.words[word] - before[word];
    }
    return true;
}

static bool own_snapshot_from_kernel(struct counter_set *set, struct refusal *why)
{
    struct user_reads *user = &set->user;
    if (user->mapped)
        return user_reads_refresh(set, why);
    user->refused = !set->layout->private;
    if (!user->refused && ++user->calls >= CALLS_BEFORE_MAPPING)
        return running_set_map(set, why);
    return groups_read(set, &set->layout->own, why);
}

/* The totals now, by the cheapest way that is open to the caller. NULL if there are none. */
__attribute__((always_inline)) static inline const struct snapshot *
snapshot_take(struct counter_set *set, struct refusal *why)
{
    struct layout *layout = set->layout;
    if (unlikely(!identity_is_caller(&set->opener) || set->busy))
        return groups_read(set, &layout->foreign, why) ? &layout->foreign : NULL;

    set->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    const bool taken = set->user.refused ? groups_read(set, &layout->own, why)
                                         : likely(set->user.mapped && user_read(set)) ||
                                               own_snapshot_from_kernel(set, why);
    atomic_signal_fence(memory_order_seq_cst);
    set->busy = false;
    return taken ? &layout->own : NULL;
}

static inline void base_move(struct layout *layout, const struct snapshot *snapshot)
{
    memcpy(layout->base, snapshot->words, layout->word_count * sizeof *layout->base);
    for (size_t i = 0; i < layout->counter_count; i++)
        layout->counters[i].offset = 0;
    if (unlikely(layout->may_jump))
        layout->based_at = clock_now();
}

static inline bool base_take(struct counter_set *set, struct refusal *why)
{
    const struct snapshot *snapshot = snapshot_take(set, why);
    if (likely(snapshot))
        base_move(set->layout, snapshot);
    return snapshot != NULL;
}

/* Makes each overflow come a whole period after the start. */
static bool periods_restart(const struct layout *layout, struct refusal *why)
{
    for (size_t i = 0; i < layout->counter_count; i++) {
        const struct counter *counter = &layout->counters[i];
        const uint64_t period = counter->request.attr.sample_period;
        if (counter->request.signal &&
            kernel_control(counter->descriptor, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period) < 0)
            return refuse_errno(why, "%s: cannot set its overflow period", counter->request.name);
    }
    return true;
}

static bool layout_jumps_at_enable(const struct layout *layout)
{
    for (size_t i = 0; i < layout->counter_count; i++)
        if (layout->counters[i].request.jumps_at_enable)
            return true;
    return false;
}

/* Takes the base while the counters stand still, if it can, which keeps us out of the counts. */
static bool disabled_set_start(struct counter_set *set, struct refusal *why)
{
    struct layout *layout = set->layout;
    set->stalled = false;
    if (layout->hardware) {
        residency_make_room(set);
        if (layout->may_jump && !jumps_forestall(layout, why))
            return false;
        /* A system call inside the interval disturbs what hardware events measure. */
        if (!set->user.mapped && !set->user.refused)
            user_reads_map(set);
    }
    if (layout->sampling && !set->fresh && !periods_restart(layout, why))
        return false;

    bool based = !layout_jumps_at_enable(layout);
    if (based && !set->fresh) {
        set->user.anchored = false;
        based = base_take(set, why);
        /* A group that lost its counters cannot be read until it is enabled again. */
        if (!based && why->kind != REFUSAL_LOST)
            return false;
    }
    set->fresh = false;
    set->user.anchored = false;
    set->activity = SET_RUNNING;
    if (!groups_enable(layout, why)) {
        set->activity = SET_DISABLED;
        return false;
    }
    return based || base_take(set, why);
}

/* An enabled group that has lost its counters gets another chance. */
static bool enabled_set_rebase(struct counter_set *set, struct refusal *why)
{
    if (likely(base_take(set, why)))
        return true;
    if (why->kind != REFUSAL_LOST || !groups_enable(set->layout, why))
        return false;
    set->stalled = false;
    return base_take(set, why);
}

/* The counters must be the caller's: not those of the thread, or the parent, that opened them. */
static bool set_adopt(struct counter_set *set, struct refusal *why)
{
    return (identity_shares_process(&set->opener) && !set->layout->follows_caller) ||
           set_reopen(set, why);
}

bool counter_set_start(struct counter_set *set, struct refusal *why)
{
    if (unlikely(!identity_is_caller(&set->opener)) && !set_adopt(set, why))
        return false;
    set->busy = false; /* a signal handler may have jumped out of a call */
    if (set->layout->parkable && unlikely(++set->residency.starts % STARTS_PER_REVIEW == 0))
        residency_review(set);

    enum activity seen = SET_PARKED;
    if (likely(atomic_compare_exchange_strong(&set->activity, &seen, SET_RUNNING)))
        return enabled_set_rebase(set, why);
    /* Whoever is disabling the set holds the lock until that is done. */
    if (seen == SET_YIELDING && process_lock())
        process_unlock();
    return disabled_set_start(set, why);
}

bool counter_set_stop(struct counter_set *set, struct refusal *why)
{
    if (unlikely(!identity_shares_process(&set->opener)) || set->activity != SET_RUNNING)
        return true;
    if (likely(set->residency.resident)) {
        atomic_store_explicit(&set->activity, SET_PARKED, memory_order_release);
        return true;
    }
    /* First, so that the handler of a last overflow does not resume the set. */
    set->activity = SET_DISABLED;
    if (groups_disable(set->layout, why))
        return true;
    set->activity = SET_RUNNING;
    return false;
}

bool counter_set_reset(struct counter_set *set, struct refusal *why)
{
    return likely(identity_shares_process(&set->opener) && set->activity == SET_RUNNING)
               ? enabled_set_rebase(set, why)
               : counter_set_start(set, why);
}

void counter_set_offset(struct counter_set *set, size_t slot, long long value)
{
    for (size_t i = 0; i < set->layout->counter_count; i++)
        if (set->layout->counters[i].request.slot == slot)
            set->layout->counters[i].offset = value;
}

enum read_outcome counter_set_read(struct counter_set *set, long long **counts, struct refusal *why)
{
    const struct snapshot *snapshot = snapshot_take(set, why);
    if (unlikely(!snapshot))
        return READ_FAILED;
    *counts = snapshot->counts;
    return counts_derive(set->layout, snapshot, why);
}

void counter_set_pause(struct counter_set *set)
{
    struct refusal unheard;
    if (set->activity == SET_RUNNING)
        groups_disable(set->layout, &unheard);
}

void counter_set_resume(struct counter_set *set)
{
    struct refusal unheard;
    if (set->activity == SET_RUNNING && !groups_enable(set->layout, &unheard))
        set->stalled = true;
}
