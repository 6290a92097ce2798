#include "lib/count/residency.h"

#include "lib/count/group.h"
#include "lib/count/kernel.h"

/* At a slower pace, the system calls of a start and a stop are under a thousandth of the time. */
#define REVIEW_PACE (STARTS_PER_REVIEW * 5 * MILLISECONDS)

/* Each parked set adds a little to the thread's every fault and switch. */
enum {
    RESIDENTS_PER_THREAD = 4
};

/* Under the lock. Leaves a running set alone, and returns whether the set is disabled now. */
static bool parked_disable(struct counter_set *set)
{
    enum activity seen = SET_PARKED;
    if (!atomic_compare_exchange_strong(&set->activity, &seen, SET_YIELDING))
        return seen == SET_DISABLED;
    struct refusal unheard;
    const bool disabled = groups_disable(set->layout, &unheard);
    set->activity = disabled ? SET_DISABLED : SET_PARKED;
    return disabled;
}

static void resident_remove(struct counter_set *set)
{
    LIST_REMOVE(set, residency.link);
    set->residency.resident = false;
}

static void resident_add(struct counter_set *set)
{
    size_t siblings = 0;
    struct counter_set *oldest = NULL;
    struct counter_set *other = NULL;
    LIST_FOREACH (other, &process_state->residents, residency.link) {
        if (other->opener.thread == set->opener.thread) {
            siblings++;
            oldest = other;
        }
    }
    if (siblings == RESIDENTS_PER_THREAD) {
        if (!parked_disable(oldest))
            return;
        resident_remove(oldest);
    }
    LIST_INSERT_HEAD(&process_state->residents, set, residency.link);
    set->residency.resident = true;
}

void residency_review(struct counter_set *set)
{
    struct residency *residency = &set->residency;
    const uint64_t now = clock_now();
    const bool frequent = now - residency->window_start < REVIEW_PACE;
    residency->window_start = now;
    if (frequent == residency->resident)
        return;
    if (!frequent) {
        residency_end(set);
    } else if (process_lock()) {
        if (!residency->resident)
            resident_add(set);
        process_unlock();
    }
}

void residency_end(struct counter_set *set)
{
    /* The list and the counters are the parent's. */
    if (!identity_shares_process(&set->opener))
        set->residency.resident = false;
    if (!set->residency.resident || !process_lock())
        return;
    if (set->residency.resident) {
        parked_disable(set);
        resident_remove(set);
    }
    process_unlock();
}

void residency_make_room(const struct counter_set *set)
{
    if (!process_lock())
        return;
    struct counter_set *other = NULL;
    LIST_FOREACH (other, &process_state->residents, residency.link) {
        const bool meets = !set->layout->private || other->opener.thread == set->opener.thread;
        if (other != set && meets && other->layout->hardware)
            parked_disable(other);
    }
    process_unlock();
}
