#include "components/pmumap/perf_event/grouping.h"

#include "components/pmumap/perf_event/host.h"
#include "lib/schedule/conflict.h"

struct grouping {
    struct counter_set *counters;
    struct member *members;
    size_t count;
    struct counter_request *requests; /* by member */
    struct counter_request *placed;   /* scratch, for those that have a group */
    const struct event **events;      /* scratch, for the scheduler */
    int next_group;
    bool may_try; /* no running set of this thread would be in the way of a trial run */
};

/* Software events join the core's group, so that one read gives them all. */
static bool may_share_group(const struct grouping *grouping, size_t a, size_t b)
{
    const struct counter_request *x = &grouping->requests[a];
    const struct counter_request *y = &grouping->requests[b];
    const bool x_is_local = x->hardware || x->attr.type == PERF_TYPE_SOFTWARE;
    const bool y_is_local = y->hardware || y->attr.type == PERF_TYPE_SOFTWARE;
    return x->pid == y->pid && x->cpu == y->cpu && x->shared == y->shared &&
           (x_is_local ? y_is_local : x->attr.type == y->attr.type);
}

/* Some drivers miscount whenever two groups meet on one CPU's counters. */
static bool other_groups_allow(const struct grouping *grouping, size_t member, struct refusal *why)
{
    const struct map *map = host.target.host_map;
    const struct counter_request *own = &grouping->requests[member];
    for (size_t i = 0; map && map->quirks.no_multiplex && i < grouping->count; i++) {
        const struct counter_request *other = &grouping->requests[i];
        const int group = grouping->members[i].group;
        const bool apart = own->cpu >= 0 && other->cpu >= 0 && own->cpu != other->cpu;
        if (own->hardware && other->hardware && !apart && group != NO_GROUP &&
            group != grouping->members[member].group)
            return refuse(why, REFUSAL_CONFLICT,
                          "%s does not fit beside the set's other events, and %s", own->name,
                          map->quirks.no_multiplex);
    }
    return true;
}

static bool group_fits(const struct grouping *grouping, size_t member, struct refusal *why)
{
    struct event_list list = {grouping->events, 0, grouping->requests[member].pid < 0};
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->members[i].group == grouping->members[member].group)
            grouping->events[list.count++] = grouping->members[i].native->event;
    return conflict_check(&host.target, &list, why) && other_groups_allow(grouping, member, why);
}

static bool placed_open(const struct grouping *grouping, struct refusal *why)
{
    size_t count = 0;
    for (size_t i = 0; i < grouping->count; i++) {
        if (grouping->members[i].group == NO_GROUP)
            continue;
        grouping->placed[count] = grouping->requests[i];
        grouping->placed[count++].group = grouping->members[i].group;
    }
    return counter_set_update(grouping->counters, grouping->placed, count, why);
}

/* The kernel checks a group as if the PMU were empty. Only a map of ours knows the watchdog's
 * place. */
static bool watchdog_may_block(const struct grouping *grouping, size_t member)
{
    return host.target.watchdog && grouping->requests[member].hardware &&
           grouping->members[member].native->event->alternative_count == 0;
}

static bool can_try(const struct grouping *grouping, size_t member)
{
    const struct counter_request *request = &grouping->requests[member];
    return grouping->may_try && (request->pid < 0 || (request->pid == 0 && request->cpu < 0));
}

static bool group_runs(const struct grouping *grouping, size_t member, struct refusal *why)
{
    return !watchdog_may_block(grouping, member) || !can_try(grouping, member) ||
           counter_set_try(grouping->counters, grouping->requests[member].slot, why);
}

static int group_for_unshared(struct grouping *grouping, size_t member)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->members[i].group != NO_GROUP && may_share_group(grouping, i, member))
            return grouping->members[i].group;
    return grouping->next_group++;
}

static bool unshared_place(struct grouping *grouping, struct refusal *why)
{
    size_t last_hardware = grouping->count;
    for (size_t i = 0; i < grouping->count; i++) {
        if (grouping->members[i].group != NO_GROUP || grouping->requests[i].shared)
            continue;
        grouping->members[i].group = group_for_unshared(grouping, i);
        if (!grouping->requests[i].hardware)
            continue;
        if (!group_fits(grouping, i, why))
            return false;
        last_hardware = i;
    }
    return placed_open(grouping, why) &&
           (last_hardware == grouping->count || group_runs(grouping, last_hardware, why));
}

/* Tries the bundle that starts at `first` in one group. With `alone`, only that member of it. */
static bool bundle_try(struct grouping *grouping, size_t first, bool alone, int group,
                       struct refusal *why)
{
    struct member *members = grouping->members;
    const int trying = grouping->next_group + 1; /* marks them, to take them out again */
    const int bundle = members[first].bundle;
    for (size_t i = first; i < (alone ? first + 1 : grouping->count); i++) {
        if (members[i].group == NO_GROUP && members[i].bundle == bundle &&
            may_share_group(grouping, i, first)) {
            members[i].group = group;
            grouping->requests[i].group = trying;
        }
    }
    const bool fits = group_fits(grouping, first, why) && placed_open(grouping, why) &&
                      group_runs(grouping, first, why);
    for (size_t i = first; i < grouping->count; i++) {
        if (!fits && grouping->requests[i].group == trying)
            members[i].group = NO_GROUP;
        grouping->requests[i].group = NO_GROUP;
    }
    return fits;
}

/* The first member of the group, or `count` if it has none. */
static size_t group_leader(const struct grouping *grouping, int group)
{
    size_t leader = 0;
    while (leader < grouping->count && grouping->members[leader].group != group)
        leader++;
    return leader;
}

static bool bundle_place(struct grouping *grouping, size_t first, bool alone, struct refusal *why)
{
    /* A full group that the watchdog blocks would never run, so pack only what can be tried. */
    const bool may_pack = !watchdog_may_block(grouping, first) || can_try(grouping, first);
    for (int group = 0; group < grouping->next_group; group++) {
        const size_t leader = group_leader(grouping, group);
        if (leader == grouping->count || !may_share_group(grouping, leader, first))
            continue;
        if (may_pack && bundle_try(grouping, first, alone, group, why))
            return true;
        if (may_pack && why->kind != REFUSAL_CONFLICT)
            return false;
    }
    return bundle_try(grouping, first, alone, grouping->next_group++, why);
}

static bool members_place(struct grouping *grouping, struct refusal *why)
{
    if (!unshared_place(grouping, why))
        return false;
    /* Terms that fit in no one group are estimated apart. */
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->members[i].group == NO_GROUP && !bundle_place(grouping, i, false, why) &&
            (why->kind != REFUSAL_CONFLICT || !bundle_place(grouping, i, true, why)))
            return false;
    return true;
}

static bool requests_build(struct grouping *grouping, const struct set_options *options,
                           struct refusal *why)
{
    for (size_t i = 0; i < grouping->count; i++) {
        const struct member *member = &grouping->members[i];
        struct counter_request *request = &grouping->requests[i];
        if (!request_build(member->native->event, options, member->period, request, why))
            return false;
        request->slot = (size_t)member->slot;
        request->group = NO_GROUP;
        if (member->group >= grouping->next_group)
            grouping->next_group = member->group + 1;
    }
    return true;
}

bool grouping_open(struct counter_set *counters, struct member *members, size_t count,
                   const struct set_options *options, const EventSetInfo_t *core,
                   struct refusal *why)
{
    struct grouping grouping = {
        .counters = counters,
        .members = members,
        .count = count,
        .requests = malloc((2 * count + 1) * sizeof(struct counter_request)),
        .events = malloc((count + 1) * sizeof(struct event *)),
        .may_try = core && !core->master->running_eventset[OUR_COMPONENT],
    };
    bool opened = false;
    if (grouping.requests && grouping.events) {
        grouping.placed = grouping.requests + count;
        opened = requests_build(&grouping, options, why) && members_place(&grouping, why);
    } else {
        refuse(why, REFUSAL_NO_MEMORY, "out of memory for an event set");
    }
    free(grouping.requests);
    free(grouping.events);
    return opened;
}
