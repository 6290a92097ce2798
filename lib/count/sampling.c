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

static bool has_samples(const struct counter *counter)
{
    return counter->request.signal && counter->handle.ring.page;
}

/* From Linux 6.16, a whole group is throttled, and only its leader's ring says so. */
static void throttling_judge(struct counter_set *set, bool is_disabled)
{
    if (!identity_shares_process(&set->opener))
        return;
    enum throttling worst = THROTTLING_NONE;
    FOR_EACH_COUNTER (counter, set->layout) {
        const enum throttling own = has_samples(counter)
                                        ? ring_throttling(&counter->handle.ring, is_disabled)
                                        : THROTTLING_NONE;
        worst = own > worst ? own : worst;
    }
    if (worst == THROTTLING_NONE)
        return;
    FOR_EACH_COUNTER (counter, set->layout)
        if (worst == THROTTLING_COST_COUNTS ||
            (has_samples(counter) && ring_is_behind(&counter->handle.ring)))
            set_spoil(set);
}

void set_check_throttling(struct counter_set *set)
{
    throttling_judge(set, !set_is_running(set));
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
    throttling_judge(set, true);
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
