#include "components/pmumap/perf_event/bundles.h"

static void bundles_merge(struct member *members, size_t count, int into, int from)
{
    for (size_t i = 0; i < count; i++)
        if (members[i].bundle == from)
            members[i].bundle = into;
}

/* Bundles the members that events tie together, and returns whether any two such lie apart. */
static bool bundles_find(const EventSetInfo_t *core, struct member *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        members[i].bundle = members[i].slot;
    bool apart = false;
    for (int i = 0; i < core->NumberOfEvents; i++) {
        const int *slots = core->EventInfoArray[i].pos;
        const struct member *first = member_at_slot(members, count, slots[0]);
        for (size_t term = 1; term < PAPI_EVENTS_IN_DERIVED_EVENT && slots[term] >= 0; term++) {
            const struct member *other = member_at_slot(members, count, slots[term]);
            apart |= other->group != first->group;
            bundles_merge(members, count, first->bundle, other->bundle);
        }
    }
    return apart;
}

bool bundles_unite(struct event_set *set, struct refusal *why)
{
    struct member *members = event_set_copy_members(set, 0, why);
    if (!members)
        return false;
    if (!bundles_find(set->core, members, set->member_count)) {
        free(members);
        return true;
    }
    for (size_t i = 0; i < set->member_count; i++)
        members[i].group = NO_GROUP;
    return event_set_become(set, members, set->member_count, &set->options, why);
}
