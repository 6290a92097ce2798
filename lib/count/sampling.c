#include "lib/count/sampling.h"

#include "lib/count/snapshot.h"

static struct counter *sampler_find(const struct counter_set *set, int descriptor)
{
    FOR_EACH_COUNTER (counter, set->layout)
        if (counter->handle.descriptor == descriptor && counter->request.signal)
            return counter;
    return NULL;
}

static void set_spoil(struct counter_set *set)
{
    set->spoilt = true;
    set_close_user_paths(set);
}

void set_check_throttling(struct counter_set *set)
{
    FOR_EACH_COUNTER (counter, set->layout) {
        struct ring *ring = &counter->handle.ring;
        if (counter->request.signal && ring->page && identity_shares_process(&set->opener) &&
            ring_was_throttled(ring))
            set_spoil(set);
    }
}

/* Enabling a group again would hide that it had lost its counters. */
static bool groups_are_readable(const struct counter_set *set)
{
    uint64_t *words = SNAPSHOT_ON_STACK(set);
    struct refusal why;
    FOR_EACH_GROUP (group, set->layout)
        if (group->counters->request.attr.pinned && !group_read(group, words, &why))
            return false;
    return true;
}

/* Pausing also lifts the kernel's throttling, which would otherwise drop counts. */
bool counter_set_pause(struct counter_set *set, int descriptor)
{
    const struct counter *sampler = sampler_find(set, descriptor);
    if (!sampler || !identity_shares_process(&set->opener) ||
        (sampler->handle.ring.page && ring_is_empty(&sampler->handle.ring)))
        return false;
    struct refusal unheard;
    layout_disable(set->layout, &unheard);
    set_check_throttling(set);
    return true;
}

bool counter_set_sample(struct counter_set *set, int descriptor, bool first, struct sample *sample)
{
    struct counter *sampler = sampler_find(set, descriptor);
    if (!sampler)
        return false;
    *sample = (struct sample){.slot = sampler->slot};
    struct ring *ring = &sampler->handle.ring;
    return ring->page ? ring_take_sample(ring, &sample->address) : first;
}

void counter_set_resume(struct counter_set *set)
{
    if (!set_is_running(set))
        return;
    /* A lone group that has just overflowed still has its counters. */
    const bool intact = set->layout->group_count == 1 || groups_are_readable(set);
    struct refusal unheard;
    if (!layout_enable(set->layout, &unheard) || !intact)
        set_spoil(set);
}
