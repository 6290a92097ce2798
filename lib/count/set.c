/* The life of a set: its creation, its changes and its end. */
#include "lib/count/set.h"

#include <stdlib.h>

#include "lib/count/group.h"
#include "lib/count/kernel.h"
#include "lib/count/layout.h"
#include "lib/count/residency.h"
#include "lib/count/user_read.h"

static struct counter_sets all_sets;

struct counter_set *counter_set_create(void)
{
    struct counter_set *set = process_prepare() ? calloc(1, sizeof *set) : NULL;
    if (!set || !process_lock()) {
        free(set);
        return NULL;
    }
    set->opener = identity_of_caller();
    LIST_INSERT_HEAD(&all_sets, set, link);
    process_unlock();
    /* The first look at the clock faults its pages in, which must not happen during a count. */
    set->residency.window_start = clock_now();
    return set;
}

/* Leaves the counters disabled and unmapped. A forked child leaves its parent's counters be. */
static bool set_quiesce(struct counter_set *set, struct refusal *why)
{
    residency_end(set);
    user_reads_unmap(set);
    if (set->activity != SET_DISABLED && identity_shares_process(&set->opener) &&
        !groups_disable(set->layout, why))
        return false;
    set->activity = SET_DISABLED;
    return true;
}

void counter_set_destroy(struct counter_set *set)
{
    if (!set)
        return;
    /* Closing alone would not stop counters that a child still holds descriptors for. */
    struct refusal unheard;
    set_quiesce(set, &unheard);
    layout_close(set->layout, identity_shares_process(&set->opener));
    const bool locked = process_lock();
    LIST_REMOVE(set, link);
    if (locked)
        process_unlock();
    free(set);
}

void counter_sets_destroy_all(void)
{
    for (struct counter_set *set = LIST_FIRST(&all_sets), *next = NULL; set; set = next) {
        next = LIST_NEXT(set, link);
        counter_set_destroy(set);
    }
}

static bool set_open(struct counter_set *set, const struct counter_request *requests, size_t count,
                     bool keep, struct refusal *why)
{
    struct layout *old = set->layout;
    if (!set_quiesce(set, why))
        return false;
    struct layout *layout = layout_open(requests, count, keep ? old : NULL, why);
    if (!layout)
        return false;
    layout_close(old, identity_shares_process(&set->opener));
    set->layout = layout;
    /* Among what takes more than one read is a log of switches, which fills even while stopped. */
    set->fresh = layout->one_read && (!keep || !old || set->fresh);
    set->opener = identity_of_caller();
    return true;
}

bool counter_set_update(struct counter_set *set, const struct counter_request *requests,
                        size_t count, struct refusal *why)
{
    return set_open(set, requests, count, identity_is_caller(&set->opener), why);
}

bool set_reopen(struct counter_set *set, struct refusal *why)
{
    const size_t count = set->layout->counter_count;
    struct counter_request *requests = calloc(count, sizeof *requests);
    if (!requests)
        return refuse(why, REFUSAL_NO_MEMORY, "out of memory for an event set");
    for (size_t i = 0; i < count; i++)
        requests[i] = set->layout->counters[i].request;
    const bool opened = set_open(set, requests, count, false, why);
    free(requests);
    return opened;
}

bool counter_set_try(struct counter_set *set, size_t slot, struct refusal *why)
{
    const struct layout *layout = set->layout;
    residency_make_room(set);
    set->fresh = false;
    for (size_t g = 0; g < layout->group_count; g++)
        for (size_t i = 0; i < layout->groups[g].count; i++)
            if (layout->groups[g].counters[i].request.slot == slot)
                return group_try(&layout->groups[g], layout->foreign.words, why);
    return true;
}

bool counter_set_find(const struct counter_set *set, int descriptor, size_t *slot)
{
    for (size_t i = 0; i < set->layout->counter_count; i++) {
        const struct counter *counter = &set->layout->counters[i];
        if (counter->descriptor == descriptor && counter->request.signal) {
            *slot = counter->request.slot;
            return true;
        }
    }
    return false;
}
