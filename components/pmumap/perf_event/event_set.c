#include "components/pmumap/perf_event/event_set.h"

#include <sched.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/grouping.h"
#include "components/pmumap/perf_event/report.h"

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
    return event_set_replace(set, members, set->member_count, &set->options, why);
}

int event_set_init(hwd_control_state_t *state)
{
    struct event_set *set = state;
    const PAPI_component_info_t *defaults = &_perf_event_vector.cmp_info;
    const bool whole_cpu = defaults->default_granularity == PAPI_GRN_SYS;
    set->options = (struct set_options){
        .domain = defaults->default_domain,
        .cpu = ANY_CPU,
        .whole_cpu = whole_cpu,
        .home_cpu = whole_cpu ? sched_getcpu() : 0,
    };
    return PAPI_OK;
}

/* The one hook that shows us the core's side of the set. It comes just before each add. */
int event_set_meet_core(EventSetInfo_t *core)
{
    struct event_set *set = core->ctl_state;
    set->core = core;
    /* A set stays multiplexed across PAPI_cleanup_eventset, which gives us a new state. */
    if (set->member_count == 0 && (core->state & PAPI_MULTIPLEXING))
        set->options.multiplex = true;
    return PAPI_OK;
}

struct member *member_at_slot(struct member *members, size_t count, int slot)
{
    for (size_t i = 0; i < count; i++)
        if (members[i].slot == slot)
            return &members[i];
    return NULL;
}

struct member *event_set_copy_members(const struct event_set *set, size_t more, struct refusal *why)
{
    struct member *members = calloc(set->member_count + more + 1, sizeof *members);
    if (!members)
        refuse(why, REFUSAL_NO_MEMORY, "out of memory for an event set");
    else if (set->member_count > 0)
        memcpy(members, set->members, set->member_count * sizeof *members);
    return members;
}

static void counters_close(struct event_set *set)
{
    counter_set_destroy(set->counters);
    set->counters = NULL;
}

void event_set_shrink(struct event_set *set)
{
    struct refusal unheard;
    set->needs_care = true;
    set->unopened = !set->counters || !grouping_open(set->counters, set->members, set->member_count,
                                                     &set->options, set->core, &unheard);
    if (set->unopened)
        counters_close(set);
}

bool event_set_replace(struct event_set *set, struct member *members, size_t count,
                       const struct set_options *options, struct refusal *why)
{
    /* Placing every member anew takes several steps, so it happens beside the old counters. */
    const bool anew = !set->counters || count == 0 || members[0].group == NO_GROUP;
    struct counter_set *counters = anew ? counter_set_create() : set->counters;
    const bool opened = counters ? grouping_open(counters, members, count, options, set->core, why)
                                 : refuse(why, REFUSAL_NO_MEMORY, "out of memory for an event set");
    if (!opened) {
        free(members);
        if (anew)
            counter_set_destroy(counters);
        else
            event_set_shrink(set); /* closes what was opened before the step that failed */
        return false;
    }
    if (anew)
        counters_close(set);
    free(set->members);
    set->counters = counters;
    set->members = members;
    set->member_count = count;
    set->options = *options;
    set->unopened = false;
    set->needs_care = true;
    return true;
}

static bool natives_add(struct event_set *set, NativeInfo_t *natives, size_t count,
                        struct refusal *why)
{
    bool taken[SET_MAX_EVENTS] = {false};
    for (size_t i = 0; i < set->member_count; i++)
        taken[set->members[i].slot] = true;
    struct member *members = event_set_copy_members(set, count - set->member_count, why);
    if (!members)
        return false;

    size_t added = set->member_count;
    for (int slot = 0; added < count; slot++) {
        if (taken[slot])
            continue;
        struct native *native = native_coded((unsigned)natives[added].ni_event);
        if (!native_event(native, why)) {
            free(members);
            return false;
        }
        members[added++] = (struct member){.native = native, .slot = slot, .group = NO_GROUP};
    }
    const size_t first_added = set->member_count;
    if (!event_set_replace(set, members, count, &set->options, why))
        return false;
    for (size_t i = first_added; i < count; i++)
        natives[i].ni_position = set->members[i].slot;
    return true;
}

/* The core fills the gap with its last native, but leaves that one's public code behind. */
static void natives_remove(struct event_set *set, NativeInfo_t *natives, size_t count)
{
    bool stays[SET_MAX_EVENTS] = {false};
    for (size_t i = 0; i < count; i++) {
        stays[natives[i].ni_position] = true;
        natives[i].ni_papi_code = native_coded((unsigned)natives[i].ni_event)->papi_code;
    }
    repair_stopped_counts(set->core, stays);
    size_t kept = 0;
    for (size_t i = 0; i < set->member_count; i++)
        if (stays[set->members[i].slot])
            set->members[kept++] = set->members[i];
    set->member_count = kept;
    set->removed_from = true;
    event_set_shrink(set);
}

static void event_set_release(struct event_set *set)
{
    counters_close(set);
    free(set->members);
    if (set->core)
        repair_cleanup(set->core);
    *set = (struct event_set){0};
}

/* Also comes after a failed add, and before a start that follows another set's, with no change. */
int event_set_update(hwd_control_state_t *state, NativeInfo_t *natives, int count,
                     hwd_context_t *context)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    if (!natives)
        event_set_release(set);
    else if ((size_t)count < set->member_count)
        natives_remove(set, natives, (size_t)count);
    else if ((size_t)count > set->member_count && !natives_add(set, natives, (size_t)count, &why))
        return report(&why);
    return PAPI_OK;
}
