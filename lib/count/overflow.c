#include "lib/count/overflow.h"

static struct counter *sampler_find(const struct layout *layout, int descriptor)
{
    FOR_EACH_COUNTER (counter, layout)
        if (counter->handle.descriptor == descriptor && counter->request.signal)
            return counter;
    return NULL;
}

bool overflow_is_pending(const struct layout *layout, int descriptor)
{
    const struct counter *sampler = sampler_find(layout, descriptor);
    return sampler && !(sampler->handle.ring.mapping && ring_is_empty(&sampler->handle.ring));
}

bool overflow_take_sample(const struct layout *layout, int descriptor, bool first,
                          struct sample *sample)
{
    struct counter *sampler = sampler_find(layout, descriptor);
    if (!sampler)
        return false;
    *sample = (struct sample){.slot = sampler->slot};
    struct ring *ring = &sampler->handle.ring;
    return ring->mapping ? ring_take_sample(ring, &sample->address) : first;
}

/* From Linux 6.16, a whole group is throttled, and only its leader's ring says so. */
bool throttling_cost_counts(const struct layout *layout, bool is_disabled)
{
    enum throttling worst = THROTTLING_NONE;
    FOR_EACH_COUNTER (counter, layout) {
        const enum throttling own = counter->request.signal && counter->handle.ring.mapping
                                        ? ring_throttling(&counter->handle.ring, is_disabled)
                                        : THROTTLING_NONE;
        worst = own > worst ? own : worst;
    }
    if (worst == THROTTLING_LASTS) /* which is harmless if the handler is about to end it */
        FOR_EACH_COUNTER (counter, layout)
            if (counter->request.signal && counter->handle.ring.mapping &&
                ring_is_behind(&counter->handle.ring))
                return true;
    return worst == THROTTLING_COST_COUNTS;
}
