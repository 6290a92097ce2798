#include "lib/count/layout.h"

#include <stdlib.h>
#include <string.h>

#include "lib/count/counter.h"

static void *block_take(char **block, size_t count, size_t size)
{
    void *taken = *block;
    *block += count * size;
    return taken;
}

/* Sized as if every counter led a group. */
static struct layout *layout_allocate(size_t counters, size_t slots)
{
    const size_t words = counters * (WORD_TOTALS + 1);
    const size_t size = sizeof(struct layout) + 3 * words * sizeof(uint64_t) +
                        2 * slots * sizeof(long long) +
                        counters * (sizeof(struct counter) + sizeof(struct group));
    char *block = malloc(size);
    if (!block)
        return NULL;
    /* Unlike calloc, this touches every page now, so that none faults during a count. */
    explicit_bzero(block, size);
    struct layout *layout = block_take(&block, 1, sizeof *layout);
    layout->base = block_take(&block, words, sizeof(uint64_t));
    layout->own.words = block_take(&block, words, sizeof(uint64_t));
    layout->own.counts = block_take(&block, slots, sizeof(long long));
    layout->counters = block_take(&block, counters, sizeof(struct counter));
    layout->foreign.words = block_take(&block, words, sizeof(uint64_t));
    layout->foreign.counts = block_take(&block, slots, sizeof(long long));
    layout->groups = block_take(&block, counters, sizeof(struct group));
    return layout;
}

static bool request_precedes(const struct counter_request *a, const struct counter_request *b)
{
    return a->group != b->group ? a->group < b->group : a->rank < b->rank;
}

static void counter_insert(struct layout *layout, const struct counter_request *request)
{
    struct counter *place = &layout->counters[layout->counter_count++];
    for (; place > layout->counters && request_precedes(request, &place[-1].request); place--)
        *place = place[-1];
    *place =
        (struct counter){.kind = counter_kind_of(request), .descriptor = -1, .request = *request};
}

/* The kernel takes these two from the leader only. */
static void leader_flags_gather(struct counter *leader, struct counter *sibling)
{
    if (sibling->request.attr.pinned)
        leader->request.attr.pinned = 1;
    if (sibling->request.attr.exclusive)
        leader->request.attr.exclusive = 1;
    sibling->request.attr.pinned = 0;
    sibling->request.attr.exclusive = 0;
}

static void groups_form(struct layout *layout)
{
    struct group *group = NULL;
    layout->private = true;
    bool all_software = true;
    for (size_t i = 0; i < layout->counter_count; i++) {
        struct counter *counter = &layout->counters[i];
        const struct counter_request *request = &counter->request;
        if (group && group->counters->request.group == request->group) {
            leader_flags_gather(group->counters, counter);
        } else {
            group = &layout->groups[layout->group_count++];
            *group = (struct group){.counters = counter, .word = layout->word_count};
            layout->word_count += WORD_TOTALS;
        }
        group->count++;
        counter->word = layout->word_count++;

        all_software &= request->attr.type == PERF_TYPE_SOFTWARE;
        layout->hardware |= request->hardware;
        layout->may_jump |= request->least_jump != 0;
        layout->sampling |= request->signal != 0;
        layout->follows_caller |= request->pid == 0;
        layout->private &=
            request->pid == 0 && request->cpu < 0 && !request->attr.inherit && !request->signal;
    }
    layout->parkable = layout->private || (all_software && !layout->sampling);
}

static bool counters_match(const struct counter *a, const struct counter *b)
{
    const struct counter_request *x = &a->request;
    const struct counter_request *y = &b->request;
    /* NOLINTNEXTLINE: the kernel's struct has no padding, and its unions are whole words */
    return memcmp(&x->attr, &y->attr, sizeof x->attr) == 0 && x->slot == y->slot &&
           x->pid == y->pid && x->cpu == y->cpu && x->signal == y->signal;
}

/*
 * The old group that this one equals or extends. One that loses a member is opened anew: a closed
 * member stays in its group for as long as a forked child holds the descriptor.
 */
static struct group *predecessor_find(const struct group *group, const struct layout *old)
{
    for (size_t i = 0; old && i < old->group_count; i++) {
        struct group *candidate = &old->groups[i];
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
    struct group open = {.counters = group->counters};
    for (; old && open.count < old->count; open.count++) {
        group->counters[open.count].descriptor = old->counters[open.count].descriptor;
        group->counters[open.count].switch_log = old->counters[open.count].switch_log;
    }
    for (; open.count < group->count; open.count++)
        if (!counter_open(&group->counters[open.count], &open, why))
            return false;
    return true;
}

/* Lets go of the first members' descriptors, which another layout holds too. */
static void members_disown(struct group *group, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        group->counters[i].descriptor = -1;
        group->counters[i].switch_log = NULL;
    }
}

struct layout *layout_open(const struct counter_request *requests, size_t count, struct layout *old,
                           struct refusal *why)
{
    size_t slots = 0;
    for (size_t i = 0; i < count; i++)
        if (requests[i].slot >= slots)
            slots = requests[i].slot + 1;
    struct layout *layout = layout_allocate(count, slots);
    if (!layout) {
        refuse(why, REFUSAL_NO_MEMORY, "out of memory for an event set");
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        counter_insert(layout, &requests[i]);
    groups_form(layout);

    bool opened = true;
    for (size_t i = 0; opened && i < layout->group_count; i++)
        opened = group_open(&layout->groups[i], predecessor_find(&layout->groups[i], old), why);
    for (size_t i = 0; i < layout->group_count; i++) {
        struct group *group = &layout->groups[i];
        struct group *predecessor = predecessor_find(group, old);
        if (predecessor)
            members_disown(opened ? predecessor : group, predecessor->count);
    }
    layout->one_read = layout->group_count == 1;
    for (size_t i = 0; i < count; i++)
        layout->one_read &=
            !layout->counters[i].switch_log && !layout->counters[i].request.attr.inherit;
    if (opened)
        return layout;
    layout_close(layout, true);
    return NULL;
}

void layout_close(struct layout *layout, bool same_process)
{
    /* Siblings first: one that outlives its leader would start to count on its own. */
    for (size_t i = layout ? layout->counter_count : 0; i-- > 0;)
        counter_close(&layout->counters[i], same_process);
    free(layout);
}
