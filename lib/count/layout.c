#include "lib/count/layout.h"

#include <stdlib.h>
#include <string.h>

#include "lib/count/process.h"

static void *block_take(char **block, size_t count, size_t size)
{
    void *taken = *block;
    *block += count * size;
    return taken;
}

static bool request_precedes(const struct counter_request *a, const struct counter_request *b)
{
    return a->group != b->group ? a->group < b->group : a->rank < b->rank;
}

static void counter_insert(struct layout *layout, const struct counter_request *request,
                           struct estimate *estimate)
{
    struct counter *place = layout->end++;
    for (; place > layout->counters && request_precedes(request, &place[-1].request); place--)
        *place = place[-1];
    *place = counter_from_request(request);
    place->estimate = estimate;
}

/* Sized as if every counter led a group. */
static struct layout *layout_allocate(const struct request_list *list)
{
    size_t shared = 0;
    for (size_t i = 0; i < list->count; i++)
        shared += list->requests[i].shared;
    const size_t size = sizeof(struct layout) + list->slot_count * sizeof(long long) +
                        (WORD_TOTALS + list->count) * sizeof(uint64_t) +
                        shared * sizeof(struct estimate) +
                        list->count * (sizeof(struct counter) + sizeof(struct group));
    char *block = malloc(size);
    if (!block)
        return NULL;
    /* Unlike calloc, this touches every page now, so that none faults during a count. */
    explicit_bzero(block, size);
    struct layout *layout = block_take(&block, 1, sizeof *layout);
    layout->counters = layout->end = block_take(&block, list->count, sizeof(struct counter));
    layout->groups = block_take(&block, list->count, sizeof(struct group));
    layout->offsets = block_take(&block, list->slot_count, sizeof(long long));
    layout->spare_words = block_take(&block, WORD_TOTALS + list->count, sizeof(uint64_t));
    layout->slot_count = list->slot_count;
    for (const struct counter_request *request = list->requests;
         request < list->requests + list->count; request++)
        counter_insert(layout, request,
                       request->shared ? block_take(&block, 1, sizeof(struct estimate)) : NULL);
    return layout;
}

/*
 * The kernel's sum for an inherited group can miss a child that is ending, or take it twice, and a
 * thread is still ending when it has been joined. A lone event reads faster by itself too, but must
 * be opened anew when it gains a sibling, which only pays if it is always read through the kernel.
 */
static bool is_read_alone(const struct group *group)
{
    const struct counter_request *leader = &group->counters->request;
    const bool kernel_reads_it =
        leader->shared || leader->pid != 0 || group->counters->kind == COUNTER_OPAQUE;
    return leader->attr.inherit || (group->count == 1 && kernel_reads_it);
}

static void groups_form(struct layout *layout)
{
    struct group *group = NULL;
    bool filled[SET_MAX_EVENTS] = {false};
    layout->private = true;
    FOR_EACH_COUNTER (counter, layout) {
        const struct counter_request *request = &counter->request;
        if (group && group->counters->request.group == request->group) {
            /* The kernel takes these two from the leader only. */
            group->counters->request.attr.pinned |= request->attr.pinned;
            group->counters->request.attr.exclusive |= request->attr.exclusive;
        } else {
            group = &layout->groups[layout->group_count++];
            *group = (struct group){.counters = counter, .word = layout->word_count};
            layout->word_count += WORD_TOTALS;
        }
        group->count++;
        counter->word = layout->word_count++;
        counter->adds = filled[counter->slot];
        filled[counter->slot] = true;

        layout->hardware |= request->hardware;
        layout->sampling |= request->signal != 0;
        layout->shared |= request->shared;
        layout->follows_caller |= request->pid == 0;
        layout->private &= request->pid == 0 && request->cpu == ANY_CPU && !request->attr.inherit;
    }
    FOR_EACH_GROUP (formed, layout)
        formed->counters->request.read_alone = is_read_alone(formed);
}

static void timekeepers_link(struct layout *layout)
{
    FOR_EACH_GROUP (keeper, layout) {
        const struct counter_request *keeping = &keeper->counters->request;
        if (keeping->role != ROLE_RESIDENCE && keeping->role != ROLE_WITNESS)
            continue;
        FOR_EACH_GROUP (group, layout) {
            const struct counter_request *leader = &group->counters->request;
            if (request_needs_residence(leader) &&
                request_keeps_time_for(keeping, leader, ROLE_RESIDENCE))
                group->residence = keeper;
            if (request_needs_witness(leader) &&
                request_keeps_time_for(keeping, leader, ROLE_WITNESS))
                group->witness = keeper;
        }
    }
}

static bool counters_match(const struct counter *a, const struct counter *b)
{
    const struct counter_request *x = &a->request;
    const struct counter_request *y = &b->request;
    if (x->slot != y->slot || x->role != y->role || x->pid != y->pid || x->cpu != y->cpu ||
        x->signal != y->signal || x->user_reads != y->user_reads || x->read_alone != y->read_alone)
        return false;
    /* NOLINTNEXTLINE: the kernel's struct has no padding, and its unions are whole words */
    return memcmp(&x->attr, &y->attr, sizeof x->attr) == 0;
}

/*
 * The old group that this one equals or extends. One that loses a member is opened anew: a closed
 * member stays in its group for as long as a forked child holds the descriptor.
 */
static const struct group *predecessor_find(const struct group *group, const struct layout *old,
                                            size_t likely_place)
{
    for (size_t i = 0; old && i < old->group_count; i++) {
        const struct group *candidate = &old->groups[(likely_place + i) % old->group_count];
        size_t kept = 0;
        while (kept < candidate->count && kept < group->count &&
               counters_match(&group->counters[kept], &candidate->counters[kept]))
            kept++;
        /* Children that inherited the group earlier would lack an appended member. */
        if (kept == candidate->count &&
            (kept == group->count || !group->counters->request.attr.inherit))
            return candidate;
    }
    return NULL;
}

static bool group_open(struct group *group, const struct group *old, struct refusal *why)
{
    size_t open = 0;
    for (; old && open < old->count; open++)
        group->counters[open].handle = old->counters[open].handle;
    for (; open < group->count; open++)
        if (!counter_open(&group->counters[open], group->counters, open, why))
            return false;
    return true;
}

struct layout *layout_open(const struct request_list *list, const struct layout *old,
                           struct refusal *why)
{
    struct layout *layout = layout_allocate(list);
    if (!layout) {
        refuse_no_memory(why);
        return NULL;
    }
    groups_form(layout);
    timekeepers_link(layout);
    FOR_EACH_GROUP (group, layout) {
        const size_t place = (size_t)(group - layout->groups);
        if (!group_open(group, predecessor_find(group, old, place), why)) {
            layout_close(layout, old, true);
            return NULL;
        }
    }
    layout->one_read = layout->group_count == 1;
    FOR_EACH_COUNTER (counter, layout)
        layout->one_read &= !counter->request.attr.inherit &&
                            (counter->request.signal || !counter->handle.ring.page);
    return layout;
}

static bool layout_has_descriptor(const struct layout *layout, int descriptor, size_t likely_place)
{
    const size_t count = layout ? (size_t)(layout->end - layout->counters) : 0;
    for (size_t i = 0; i < count; i++)
        if (layout->counters[(likely_place + i) % count].handle.descriptor == descriptor)
            return true;
    return false;
}

void layout_close(struct layout *layout, const struct layout *staying, bool same_process)
{
    /* Siblings first: one that outlives its leader would start to count on its own. */
    for (size_t i = layout ? (size_t)(layout->end - layout->counters) : 0; i-- > 0;)
        if (!layout_has_descriptor(staying, layout->counters[i].handle.descriptor, i))
            counter_close(&layout->counters[i], same_process);
    free(layout);
}

struct layout *layout_reopen(const struct layout *layout, struct refusal *why)
{
    const size_t count = (size_t)(layout->end - layout->counters);
    struct request_list list = {calloc(count + 1, sizeof *list.requests), 0, layout->slot_count};
    if (!list.requests) {
        refuse_no_memory(why);
        return NULL;
    }
    FOR_EACH_COUNTER (counter, layout)
        list.requests[list.count++] = counter->request;
    struct layout *reopened = layout_open(&list, NULL, why);
    free(list.requests);
    return reopened;
}

bool layout_is_open(const struct layout *layout)
{
    FOR_EACH_COUNTER (counter, layout)
        if (!descriptor_has_id(counter->handle.descriptor, counter->handle.id))
            return false;
    return true;
}

/*
 * Siblings stay enabled, so the leader alone starts and stops them all at one instant. Enabling
 * takes them in all the same, since the program may have disabled its events with prctl().
 */
static bool group_switch(const struct group *group, bool on, struct refusal *why)
{
    const int leader = group->counters->handle.descriptor;
    const int outcome = on ? kernel_control(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP)
                           : kernel_control(leader, PERF_EVENT_IOC_DISABLE, 0);
    return likely(outcome == 0) ||
           refuse_errno(why, "%s: cannot %s it", group_name(group), on ? "start" : "stop");
}

bool layout_enable(const struct layout *layout, struct refusal *why)
{
    for (size_t i = layout->group_count; i-- > 0;) {
        if (group_switch(&layout->groups[i], true, why))
            continue;
        while (++i < layout->group_count)
            group_switch(&layout->groups[i], false, why);
        return false;
    }
    return true;
}

bool layout_disable(const struct layout *layout, struct refusal *why)
{
    for (size_t i = 0; i < layout->group_count; i++) {
        if (group_switch(&layout->groups[i], false, why))
            continue;
        while (i-- > 0)
            group_switch(&layout->groups[i], true, why);
        return false;
    }
    return true;
}

const char *group_name(const struct group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->counters[i].request.hardware)
            return group->counters[i].request.name;
    return group->counters->request.name;
}

bool group_refuse_lost(const struct group *group, struct refusal *why)
{
    return refuse(why, REFUSAL_LOST,
                  "%s did not have its counter all the time: the NMI watchdog or another user "
                  "held it; free the counter, or multiplex the set",
                  group_name(group));
}

bool group_refuse_read(const struct group *group, ssize_t got, struct refusal *why)
{
    return got < 0 ? refuse_errno(why, "%s: cannot read it", group_name(group))
                   : group_refuse_lost(group, why);
}
