#include "lib/count/hold.h"

#include <stdlib.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/count/rehearsal.h"

enum {
    STARTS_PER_REVIEW = 8,
    HOLDERS_PER_THREAD = 4, /* each parked set adds a little to the thread's faults and switches */
};

/* At a slower pace, the system calls of a start and a stop are under a thousandth of the time. */
#define REVIEW_PACE (STARTS_PER_REVIEW * 5 * MILLISECONDS)

/* Spares a thread that has never held hardware counters the process's lock. */
static _Thread_local bool thread_has_held;

bool hold_policy_read(enum hold_policy *policy, struct refusal *why)
{
    static const char *const words[] = {
        [HOLD_AUTO] = "auto", [HOLD_NEVER] = "never", [HOLD_ALWAYS] = "always"};
    const char *setting = getenv("PMUMAP_HOLD");
    char copy[32];
    text_copy(copy, sizeof copy, setting ? setting : "");
    const char *word = text_trim(copy);
    for (*policy = HOLD_AUTO; *policy < LENGTH_OF(words); ++*policy)
        if (!*word || strcasecmp(word, words[*policy]) == 0)
            return true;
    return refuse(why, REFUSAL_INVALID, "PMUMAP_HOLD: '%s' is not auto, never or always", word);
}

void hold_begin(struct counter_set *set, uint64_t now)
{
    set->hold.starts_to_review = STARTS_PER_REVIEW;
    set->hold.reviewed_at = now;
}

/* Under the lock. A set is on the list of holders while it is holding or parked. */
static void holder_yield(struct counter_set *set)
{
    for (enum activity seen = SET_HOLDING;
         !atomic_compare_exchange_strong(&set->activity, &seen, SET_RUNNING); seen = SET_HOLDING) {
        if (seen != SET_PARKED)
            return;
        if (!atomic_compare_exchange_strong(&set->activity, &seen, SET_YIELDING))
            continue;
        struct refusal unheard;
        if (layout_disable(set->layout, &unheard)) {
            LIST_REMOVE(set, hold.link);
            set->activity = SET_DISABLED;
        } else {
            set->activity = SET_PARKED;
        }
        return;
    }
    LIST_REMOVE(set, hold.link);
}

/* Under the lock. A thread of 0 stands for all. */
static void hardware_holders_yield(uintptr_t thread)
{
    for (struct counter_set *set = LIST_FIRST(&process_state->holders), *next = NULL; set;
         set = next) {
        next = LIST_NEXT(set, hold.link);
        if (set->layout->hardware && (!thread || set->opener.thread == thread))
            holder_yield(set);
    }
}

/* Under the lock. */
static void holder_add(struct counter_set *set)
{
    size_t siblings = 0;
    struct counter_set *oldest = NULL;
    struct counter_set *other = NULL;
    LIST_FOREACH (other, &process_state->holders, hold.link) {
        if (other->opener.thread == set->opener.thread) {
            siblings++;
            oldest = other;
        }
    }
    if (siblings >= HOLDERS_PER_THREAD)
        holder_yield(oldest);
    LIST_INSERT_HEAD(&process_state->holders, set, hold.link);
    set->activity = SET_HOLDING;
    thread_has_held |= set->layout->hardware;
}

static void holding_end(struct counter_set *set)
{
    if (set->activity != SET_DISABLED && set->activity != SET_RUNNING && process_lock()) {
        holder_yield(set);
        process_unlock();
    }
}

void hold_review(struct counter_set *set)
{
    struct hold *hold = &set->hold;
    if (--hold->starts_to_review > 0)
        return;
    const uint64_t now = clock_now();
    hold->frequent = now - hold->reviewed_at < REVIEW_PACE;
    hold_begin(set, now);
    if (!hold->frequent && set->engine->hold == HOLD_AUTO)
        holding_end(set);
}

/* Left enabled, it would raise no signal and take no other task's counters. */
static bool layout_is_parkable(const struct layout *layout)
{
    FOR_EACH_COUNTER (counter, layout)
        if (!layout->private && counter->request.attr.type != PERF_TYPE_SOFTWARE)
            return false;
    return !layout->sampling;
}

static bool set_wants_holding(struct counter_set *set)
{
    struct hold *hold = &set->hold;
    const enum hold_policy policy = set->engine->hold;
    if (policy == HOLD_NEVER || (policy == HOLD_AUTO && !hold->frequent) ||
        !layout_is_parkable(set->layout))
        return false;
    if (policy == HOLD_ALWAYS || !set->layout->hardware)
        return true;
    if (!hold->weighed)
        hold->small = rehearsal_leaves_half_free(set->engine, set->layout);
    hold->weighed = true;
    return hold->small;
}

void hold_admit(struct counter_set *set)
{
    const struct layout *layout = set->layout;
    const bool wants_holding = set_wants_holding(set);
    set->hold.roaming = layout->hardware && !layout->private;
    if (set->hold.roaming)
        process_state->roaming_sets++;
    const bool may_meet = set->hold.roaming || (layout->hardware && thread_has_held);
    /* Whoever is disabling the set holds the lock until that is done. */
    const bool locked =
        (wants_holding || may_meet || set->activity == SET_YIELDING) && process_lock();
    if (locked && may_meet)
        hardware_holders_yield(set->hold.roaming ? 0 : set->opener.thread);
    if (!hold_unpark(set)) {
        if (locked && wants_holding && (!layout->hardware || process_state->roaming_sets == 0))
            holder_add(set);
        else
            set->activity = SET_RUNNING;
    }
    if (locked)
        process_unlock();
}

void hold_dismiss(struct counter_set *set)
{
    if (set->hold.roaming)
        process_state->roaming_sets--;
    set->hold.roaming = false;
}

void hold_release(struct counter_set *set)
{
    /* The list and the counters are the parent's. */
    if (!identity_shares_process(&set->opener)) {
        set->hold.roaming = false;
        return;
    }
    holding_end(set);
    if (set->activity == SET_PARKED && process_lock()) { /* it could not be disabled */
        LIST_REMOVE(set, hold.link);
        set->activity = SET_RUNNING;
        process_unlock();
    }
    hold_dismiss(set);
}

bool hold_clear_thread(void)
{
    if (!process_lock())
        return false;
    hardware_holders_yield(process_thread);
    bool clear = process_state->roaming_sets == 0;
    const struct counter_set *set = NULL;
    LIST_FOREACH (set, &process_state->sets, link)
        clear &=
            !(set_is_running(set) && set->opener.thread == process_thread && set->layout->hardware);
    process_unlock();
    return clear;
}
