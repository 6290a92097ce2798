/* Counting over an interval: start, reset and stop. */
#include "lib/count/interval.h"

#include <string.h>

#include "lib/count/lifecycle.h"
#include "lib/count/rehearsal.h"
#include "lib/count/sampling.h"
#include "lib/count/turns.h"
#include "lib/model/map.h"

/* Mapping a page costs about as much as it then saves in this many starts. */
enum {
    STARTS_BEFORE_MAPPING = 32
};

/* rehearsal_tour() may have to wait for busy CPUs, so frequent starts share one. */
#define TOUR_LIFE (1000 * MILLISECONDS)

/* Nothing shows that prctl() has disabled a parked set's software events, so a start asks the
 * kernel if that was not done this recently. */
#define CONFIRMATION_LIFE MILLISECONDS

static bool may_hurry(const struct counter_set *set, enum reader reader)
{
    return set->layout->shared && set->layout->private && reader == READER_OPENER;
}

static void interval_clear(struct counter_set *set)
{
    set_close_user_paths(set);
    base_move_begin(set);
    if (set->layout->sampling)
        set_check_throttling(set); /* so that the next interval is not blamed */
    set->written = set->spoilt = false;
}

static bool base_take(struct counter_set *set, enum reader reader, struct refusal *why)
{
    uint64_t *words = SNAPSHOT_ON_STACK(set);
    if (!snapshot_take(set, reader, true, words, why))
        return false;
    snapshot_make_base(set, words);
    return true;
}

/* An enabled group that has lost its counters gets another chance. */
static bool running_base_take(struct counter_set *set, enum reader reader, struct refusal *why)
{
    return likely(base_take(set, reader, why)) ||
           (why->kind == REFUSAL_LOST && layout_enable(set->layout, why) &&
            base_take(set, reader, why));
}

static void interval_open(struct counter_set *set, enum reader reader)
{
    base_move_end(set);
    if (reader == READER_OPENER)
        user_paths_open(set);
}

/* What a multiplexed interval has shown of the rates serves the next. */
static bool shared_base_take(struct counter_set *set, enum reader reader, unsigned interval,
                             struct refusal *why)
{
    uint64_t *words = SNAPSHOT_ON_STACK(set);
    if (interval % 2 || !snapshot_take(set, reader, true, words, why))
        return running_base_take(set, reader, why);
    snapshot_learn(set, interval, true, words);
    snapshot_make_base(set, words);
    const unsigned hurries = set->hurries;
    if (may_hurry(set, reader))
        turns_hurry(set);
    return set->hurries <= hurries || running_base_take(set, reader, why);
}

bool counter_set_reset(struct counter_set *set, struct refusal *why)
{
    if (unlikely(!identity_shares_process(&set->opener) || !set_is_running(set)))
        return counter_set_start(set, why);
    if (registers_reset(set) ||
        (set->anchor_reader != NO_READER && anchored_rebase(set, anchor_now(&set->user))))
        return true;
    if (kernel_is_all(set) && kernel_count(set, SNAPSHOT_ON_STACK(set), NULL, why))
        return true;
    const unsigned interval = set->interval;
    const bool was_spoilt = set->spoilt;
    interval_clear(set);
    if (!was_spoilt && registers_renew(set, true) && registers_rebase(set))
        return true;
    const enum reader reader = reader_enter(set);
    const bool based = (!was_spoilt || layout_enable(set->layout, why)) &&
                       (set->layout->shared ? shared_base_take(set, reader, interval, why)
                                            : running_base_take(set, reader, why));
    set->spoilt = was_spoilt && !based; /* the old interval goes on */
    interval_open(set, based ? reader : READER_FOREIGN);
    reader_leave(set, reader);
    return based;
}

/*
 * Takes the base of a parked set that prctl() may have disabled. Enabling it would do, but for its
 * sentinel, which can only be replaced. So see first whether the kernel's clock for it is moving.
 */
static enum start_step parked_set_confirm(struct counter_set *set, struct refusal *why)
{
    const struct group *group = set->layout->groups;
    uint64_t *words = SNAPSHOT_ON_STACK(set);
    const enum reader reader = reader_enter(set);
    set->user.anchored = false;
    const bool enabled = set->user.sentinel.page && group_read(group, words, why) &&
                         base_take(set, reader, why) &&
                         group->base_enabled != words[group->word + WORD_ENABLED];
    if (enabled)
        interval_open(set, reader);
    else
        user_reads_suspend(set);
    reader_leave(set, reader);
    if (enabled)
        return START_DONE;
    if (!layout_enable(set->layout, why))
        return START_FAILED;
    return kernel_is_all(set) ? START_NEEDS_READ : START_NEEDS_SNAPSHOT;
}

static enum start_step parked_set_start(struct counter_set *set, struct refusal *why)
{
    if (set->user.path == PATH_REGISTERS && set->user.mapped) {
        interval_clear(set);
        if (registers_renew(set, true))
            return START_NEEDS_REGISTERS;
    }
    const uint64_t now = quick_clock_now(&set->user.clock);
    const bool confirmed = now - set->hold.confirmed_at < CONFIRMATION_LIFE;
    /* A counter in its register shows by itself that the set is enabled. */
    if ((confirmed || set->user.has_hardware) &&
        anchored_rebase(set, set->user.needs_time ? now : set->user.anchor_time))
        return START_DONE;
    interval_clear(set);
    if (!confirmed || (set->user.has_hardware && set->user.path != PATH_NONE)) {
        set->hold.confirmed_at = now;
        return parked_set_confirm(set, why);
    }
    return kernel_is_all(set) ? START_NEEDS_READ : START_NEEDS_SNAPSHOT;
}

/* The leader's page changes whenever the group is put on a CPU, as prctl() may do meanwhile. */
static bool stopped_base_take(struct counter_set *set, enum reader reader, struct refusal *why)
{
    const struct layout *layout = set->layout;
    if (!set->frozen || layout->counters->page->lock != set->frozen_lock)
        return base_take(set, reader, why);
    snapshot_make_base(set, layout->spare_words);
    return true;
}

static bool disabled_set_prepare(struct counter_set *set, enum reader reader, struct refusal *why)
{
    if (set->lacks_companion && !set_check_companions(set, why))
        return false;
    if (set->least_jump && (!set->toured_at || clock_now() - set->toured_at > TOUR_LIFE)) {
        if (!rehearsal_tour(set->layout, why))
            return false;
        set->toured_at = clock_now();
    }
    if (may_hurry(set, reader))
        turns_hurry(set);
    user_reads_suspend(set);
    /* A system call inside the interval disturbs what hardware events measure. */
    const bool needs_pages = set->layout->hardware && user_reads_need_pages(&set->user);
    if (!set->user.mapped && (needs_pages || ++set->disabled_starts >= STARTS_BEFORE_MAPPING))
        user_reads_map(set);
    return true;
}

/* Takes the base while the counters stand still, if it can, which keeps us out of the counts. */
static enum start_step disabled_set_start(struct counter_set *set, struct refusal *why)
{
    const struct map *map = set->engine->target->host_map;
    interval_clear(set);
    const enum reader reader = reader_enter(set);
    const bool prepared = disabled_set_prepare(set, reader, why);
    /* The other groups' system calls would dilute a shared group's rate. */
    bool based = prepared && set->user.path != PATH_REGISTERS && !set->layout->shared &&
                 !(map && map->quirks.base_after_enable && set->layout->hardware);
    /* A group that lost its counters cannot be read until it is enabled again. */
    based = based && stopped_base_take(set, reader, why);
    reader_leave(set, reader);
    if (!prepared)
        return START_FAILED;
    set->frozen_lock = set->layout->one_read && set->layout->counters->page
                           ? set->layout->counters->page->lock
                           : 0;
    set->frozen = false;

    hold_admit(set);
    if (based)
        interval_open(set, reader);
    if (based && set->layout->group_count == 1)
        return START_NEEDS_ENABLE;
    if (!layout_enable(set->layout, why))
        return START_FAILED;
    if (based)
        return START_DONE;
    return registers_renew(set, true) ? START_NEEDS_REGISTERS : START_NEEDS_SNAPSHOT;
}

__attribute__((cold)) static void start_undo(struct counter_set *set)
{
    struct refusal unheard;
    hold_release(set);
    set->activity = SET_DISABLED;
    layout_disable(set->layout, &unheard);
}

static bool start_complete(struct counter_set *set, enum start_step step, struct refusal *why)
{
    if (step == START_NEEDS_ENABLE)
        return layout_enable(set->layout, why);
    if (registers_renew(set, true) && registers_rebase(set))
        return true;
    /* A parked set that prctl() has disabled shows no register either. */
    if (step == START_NEEDS_REGISTERS && !layout_enable(set->layout, why))
        return false;
    const enum reader reader = reader_enter(set);
    const bool based = running_base_take(set, reader, why);
    if (based)
        interval_open(set, reader);
    reader_leave(set, reader);
    return based;
}

bool interval_start_recover(struct counter_set *set, enum start_step step, struct refusal *why)
{
    const bool started = start_complete(set, step, why);
    if (!started)
        start_undo(set);
    return started;
}

enum start_step interval_start(struct counter_set *set, struct refusal *why)
{
    /* The counters must be the caller's: not those of the thread, or the parent, that opened them.
     */
    if (unlikely(!identity_is_caller(&set->opener)) &&
        (set->layout->follows_caller || !identity_shares_process(&set->opener)) &&
        !set_reopen(set, why))
        return START_FAILED;
    set->busy = false; /* a signal handler may have jumped out of a call */
    hold_review(set);
    const enum start_step step =
        hold_unpark(set) ? parked_set_start(set, why) : disabled_set_start(set, why);
    if (unlikely(step == START_FAILED))
        start_undo(set);
    return step;
}

bool counter_set_start(struct counter_set *set, struct refusal *why)
{
    const enum start_step step = interval_start(set, why);
    return step != START_FAILED && interval_start_finish(set, step, why);
}

void counter_set_announce_start(struct counter_set *set)
{
    set_close_user_paths(set);
    base_move_begin(set);
}

bool interval_stop(struct counter_set *set, struct refusal *why)
{
    /* A forked child leaves its parent's counters be. */
    if (unlikely(!identity_shares_process(&set->opener)) || hold_park(set) || !set_is_running(set))
        return true;
    /* First, so that the handler of a last overflow does not resume the set. */
    set->activity = SET_DISABLED;
    const bool disabled = set->disabled_early;
    set->disabled_early = false;
    if (!disabled && !layout_disable(set->layout, why)) {
        set->activity = SET_RUNNING;
        return false;
    }
    set_close_user_paths(set);
    hold_dismiss(set);
    if (identity_is_caller(&set->opener) && !set->busy)
        user_reads_suspend(set);
    return true;
}

/* The totals of a disabled set are the next base, which saves the next start a read. */
static void totals_freeze(struct counter_set *set, const uint64_t *words, uint32_t lock)
{
    memcpy(set->layout->spare_words, words, set->layout->word_count * sizeof *words);
    set->frozen = lock != set->frozen_lock; /* or else this driver does not keep the page */
    set->frozen_lock = lock;
}

/* Disables the set first, unless that would dilute a rate, or it is to stay enabled. */
static enum read_outcome snapshot_stop(struct counter_set *set, long long *counts,
                                       struct refusal *why)
{
    const struct layout *layout = set->layout;
    const bool reads_first =
        layout->shared || set->activity != SET_RUNNING || !identity_shares_process(&set->opener);
    if (!reads_first && !interval_stop(set, why))
        return READ_FAILED;
    const bool freezes = !reads_first && layout->one_read && layout->counters->page;
    const uint32_t lock = freezes ? layout->counters->page->lock : 0;

    uint64_t *words = SNAPSHOT_ON_STACK(set);
    const unsigned interval = set->interval;
    const enum read_outcome outcome = snapshot_read(set, words, counts, why);
    if (outcome == READ_FAILED && why->kind != REFUSAL_LOST) {
        if (!reads_first) {
            struct refusal unheard;
            hold_admit(set);
            layout_enable(layout, &unheard);
        }
        return outcome;
    }
    const bool has_words = outcome != READ_FAILED && interval % 2 == 0;
    if (has_words && layout->shared)
        snapshot_learn(set, interval, false, words);
    if (has_words && freezes)
        totals_freeze(set, words, lock);
    return !reads_first || interval_stop(set, why) ? outcome : READ_FAILED;
}

enum read_outcome counter_set_stop(struct counter_set *set, long long *counts, struct refusal *why)
{
    if (!user_space_read(set, counts))
        return snapshot_stop(set, counts, why);
    return interval_stop(set, why) ? READ_COUNTED : READ_FAILED;
}

void counter_set_offset(struct counter_set *set, size_t slot, long long value)
{
    struct layout *layout = set->layout;
    if (!set->written)
        memset(layout->offsets, 0, layout->slot_count * sizeof *layout->offsets);
    layout->offsets[slot] = value;
    atomic_signal_fence(memory_order_seq_cst);
    set->written = true;
    atomic_signal_fence(memory_order_seq_cst);
    set_close_user_paths(set); /* last, or a handler's read could open them again */
}
