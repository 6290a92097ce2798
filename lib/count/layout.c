#include "lib/count/layout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/count/clock.h"
#include "lib/count/threads.h"

static bool request_precedes(const struct counter_request *a, const struct counter_request *b)
{
    return a->group != b->group ? a->group < b->group : a->rank < b->rank;
}

static void counter_insert(struct layout *layout, const struct counter_request *request)
{
    struct counter *place = layout->end++;
    for (; place > layout->counters && request_precedes(request, &place[-1].request); place--)
        *place = place[-1];
    *place = counter_from_request(request);
}

/* Sized as if every counter led a group. */
static struct layout *layout_allocate(size_t count, size_t slot_count, struct refusal *why)
{
    struct block {
        struct layout layout;
        struct counter counters[];
    } *block = malloc(sizeof *block + count * (sizeof(struct counter) + sizeof(struct group)));
    if (!block) {
        refuse_no_memory(why);
        return NULL;
    }
    struct group *groups = (void *)(block->counters + count);
    block->layout = (struct layout){.counters = block->counters,
                                    .end = block->counters,
                                    .groups = groups,
                                    .groups_end = groups,
                                    .slot_count = slot_count};
    return &block->layout;
}

/*
 * The kernel's sum for an inherited group can miss a child that is ending, or take it twice, and a
 * thread is still ending when it has been joined. A lone event reads faster by itself too, but must
 * be opened anew when it gains a sibling, which only pays if it is always read through the kernel.
 */
static bool is_read_alone(const struct group *group)
{
    const struct counter_request *leader = &group->counters->request;
    const bool kernel_reads_it = leader->multiplexed || leader->pid != 0 ||
                                 group->counters->kind == COUNTER_OTHER ||
                                 (leader->hardware && !leader->user_reads);
    return leader->attr.inherit || (group->count == 1 && kernel_reads_it);
}

static void groups_form(struct layout *layout)
{
    struct group *group = NULL;
    bool filled[SET_MAX_EVENTS] = {false};
    layout->private = layout->only_software = true;
    layout->one_counter_a_slot = layout->counters + layout->slot_count == layout->end;
    FOR_EACH_COUNTER (counter, layout) {
        const struct counter_request *request = &counter->request;
        if (group && group->counters->request.group == request->group) {
            /* The kernel takes these two from the leader only. */
            group->counters->request.attr.pinned |= request->attr.pinned;
            group->counters->request.attr.exclusive |= request->attr.exclusive;
        } else {
            group = layout->groups_end++;
            *group = (struct group){.counters = counter, .word = layout->word_count};
            layout->word_count += WORD_TOTALS;
        }
        group->end = counter + 1;
        group->count++;
        counter->word = layout->word_count++;
        counter->first_of_slot = request->role == ROLE_MEMBER && !filled[counter->slot];
        filled[counter->slot] |= counter->first_of_slot;

        layout->one_counter_a_slot &= counter->first_of_slot;
        layout->hardware |= request->hardware;
        layout->only_software &= request->attr.type == PERF_TYPE_SOFTWARE;
        layout->has_enabled_reference |= request->role == ROLE_ENABLED_REFERENCE;
        layout->sampling |= request->signal != 0;
        layout->multiplexed |= request->multiplexed;
        layout->follows_caller |= request->pid == 0;
        layout->private &= request->pid == 0 && request->cpu == ANY_CPU && !request->attr.inherit;
    }
    FOR_EACH_GROUP (formed, layout)
        FOR_EACH_COUNTER (counter, formed)
            counter->request.read_alone = formed->read_alone = is_read_alone(formed);
}

static void references_link(struct layout *layout)
{
    FOR_EACH_GROUP (reference, layout) {
        const struct counter_request *own = &reference->counters->request;
        if (!request_is_reference(own))
            continue;
        FOR_EACH_GROUP (group, layout) {
            const struct counter_request *leader = &group->counters->request;
            if (request_needs_reference(leader, own->role) && request_is_reference_for(own, leader))
                *(own->role == ROLE_RUNNING_REFERENCE ? &group->running_reference
                                                      : &group->enabled_reference) = reference;
        }
    }
}

static bool counters_match(const struct counter *a, const struct counter *b)
{
    const struct counter_request *x = &a->request;
    const struct counter_request *y = &b->request;
    if (x->slot != y->slot || x->role != y->role || x->pid != y->pid || x->cpu != y->cpu ||
        x->signal != y->signal || x->user_reads != y->user_reads ||
        x->read_alone != y->read_alone || x->no_forks != y->no_forks)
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
    const size_t old_count = old ? layout_group_count(old) : 0;
    for (size_t i = 0; i < old_count; i++) {
        const struct group *candidate = &old->groups[(likely_place + i) % old_count];
        const struct counter *kept = candidate->counters, *own = group->counters;
        for (; kept < candidate->end && own < group->end && counters_match(own, kept); kept++)
            own++;
        /* Children that inherited the group earlier would lack an appended member. */
        if (kept == candidate->end && (own == group->end || !group->counters->request.attr.inherit))
            return candidate;
    }
    return NULL;
}

static bool group_open(struct group *group, const struct group *old, struct refusal *why)
{
    FOR_EACH_COUNTER (counter, group) {
        const size_t place = (size_t)(counter - group->counters);
        if (old && old->counters + place < old->end)
            counter->handle = old->counters[place].handle;
        else if (!counter_open(counter, group->counters, place, why))
            return false;
        group->logs_switches |= counter->handle.logs_switches;
    }
    return true;
}

struct layout *layout_open(const struct request_list *list, const struct layout *old,
                           struct refusal *why)
{
    struct layout *layout = layout_allocate(list->count, list->slot_count, why);
    if (!layout)
        return NULL;
    for (size_t i = 0; i < list->count; i++)
        counter_insert(layout, &list->requests[i]);
    groups_form(layout);
    references_link(layout);
    FOR_EACH_GROUP (group, layout) {
        const size_t place = (size_t)(group - layout->groups);
        if (!group_open(group, predecessor_find(group, old, place), why)) {
            layout_close(layout, old, true);
            return NULL;
        }
    }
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

bool layout_reopen(struct layout *layout, bool same_process, struct refusal *why)
{
    const size_t count = (size_t)(layout->end - layout->counters);
    struct request_list list = {calloc(count + 1, sizeof *list.requests), 0, layout->slot_count};
    if (!list.requests)
        return refuse_no_memory(why);
    FOR_EACH_COUNTER (counter, layout) {
        struct counter_request *request = &list.requests[list.count++];
        *request = counter->request;
        if (counter->handle.logs_switches)
            switch_log_replaces(&request->attr, request->pid, request->signal);
    }
    struct layout *twin = layout_open(&list, NULL, why);
    free(list.requests);
    if (!twin)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (twin->counters[i].handle.logs_switches == layout->counters[i].handle.logs_switches)
            continue;
        layout_close(twin, NULL, true);
        return refuse_about(why, REFUSAL_PERMISSION, layout->counters[i].request.name,
                            "the process has given up the privilege with which it was added") ||
               advise(why, "remove it and add it again");
    }
    FOR_EACH_GROUP (group, layout)
        WRITE_ONCE(group->missed, 0);
    bool replaced = true;
    for (size_t i = count; i-- > 0;)
        replaced &= counter_replace(&layout->counters[i], &twin->counters[i], same_process, why);
    free(twin);
    return replaced;
}

/* All threads of a process */

/* The counters that are open so far, in the order of a layout. */
struct attachment {
    const struct layout *model;
    struct request_list list; /* room for one thread's */
    struct counter *counters;
    size_t count, room;
};

/* Each thread's groups are numbered after the last's. Those of no task come with the first. */
static void thread_requests_copy(struct attachment *all, pid_t thread)
{
    const int shift = all->count == 0 ? 0
                                      : all->counters[all->count - 1].request.group + 1 -
                                            all->model->counters->request.group;
    pid_t model_thread = -1;
    all->list.count = 0;
    FOR_EACH_COUNTER (counter, all->model) {
        struct counter_request request = counter->request;
        model_thread = model_thread < 0 ? request.pid : model_thread;
        if (request.pid < 0 ? all->count > 0 : request.pid != model_thread)
            continue;
        request.pid = request.pid < 0 ? -1 : thread;
        request.group += shift;
        all->list.requests[all->list.count++] = request;
    }
}

static bool thread_open(pid_t thread, void *context, struct refusal *why)
{
    struct attachment *all = context;
    thread_requests_copy(all, thread);
    if (all->count + all->list.count > all->room) {
        const size_t room = 2 * (all->count + all->list.count);
        struct counter *larger = realloc(all->counters, room * sizeof *larger);
        if (!larger)
            return refuse_no_memory(why);
        all->counters = larger;
        all->room = room;
    }
    struct layout *own = layout_open(&all->list, NULL, why);
    if (!own)
        return false;
    FOR_EACH_COUNTER (counter, own)
        all->counters[all->count++] = *counter;
    free(own);
    return true;
}

static void threads_close(void *context)
{
    struct attachment *all = context;
    while (all->count > 0)
        counter_close(&all->counters[--all->count], true);
}

struct layout *layout_open_threads(const struct layout *model, pid_t process, struct refusal *why)
{
    struct attachment all = {.model = model, .list = {.slot_count = model->slot_count}};
    all.list.requests = calloc((size_t)(model->end - model->counters), sizeof *all.list.requests);
    const bool attached = (all.list.requests || refuse_no_memory(why)) &&
                          threads_attach(process, thread_open, threads_close, &all, why);
    struct layout *layout = attached ? layout_allocate(all.count, model->slot_count, why) : NULL;
    if (layout) {
        for (size_t i = 0; i < all.count; i++)
            *layout->end++ = all.counters[i];
        groups_form(layout);
        references_link(layout);
    } else {
        threads_close(&all);
    }
    free(all.counters);
    free(all.list.requests);
    return layout;
}

/* Enabling and reading */

/*
 * Siblings stay enabled, so the leader alone starts and stops them all at one instant. Enabling
 * takes them in all the same, since the program may have disabled its events with prctl().
 */
static bool group_switch(const struct group *group, bool on, struct refusal *why)
{
    const int leader = READ_ONCE(group->counters->handle.descriptor);
    const int outcome = on ? kernel_control(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP)
                           : kernel_control(leader, PERF_EVENT_IOC_DISABLE, 0);
    return likely(outcome == 0) || refuse_errno(why, "cannot %s it", on ? "start" : "stop") ||
           refusal_prefix(why, "%s", group_request(group)->name);
}

bool layout_enable(const struct layout *layout, struct refusal *why)
{
    for (const struct group *group = layout->groups_end; group > layout->groups;) {
        if (group_switch(--group, true, why))
            continue;
        while (++group < layout->groups_end)
            group_switch(group, false, why);
        return false;
    }
    return true;
}

bool layout_disable(const struct layout *layout, struct refusal *why)
{
    FOR_EACH_GROUP (group, layout) {
        if (group_switch(group, false, why))
            continue;
        while (group > layout->groups)
            group_switch(--group, true, why);
        return false;
    }
    return true;
}

void group_restart_switches(const struct group *group)
{
    FOR_EACH_COUNTER (counter, group)
        if (counter->handle.logs_switches)
            switch_log_restart(&counter->handle.ring);
}

void group_count_switches(const struct group *group, uint64_t *words)
{
    FOR_EACH_COUNTER (counter, group)
        if (counter->handle.logs_switches)
            words[counter->word] = switch_log_count(&counter->handle.ring);
}

const struct counter_request *group_request(const struct group *group)
{
    FOR_EACH_COUNTER (counter, group)
        if (counter->request.hardware)
            return &counter->request;
    return &group->counters->request;
}

bool group_refuse_lost(const struct group *group, struct refusal *why)
{
    return refuse(
               why, REFUSAL_LOST,
               "%s did not have its counter all the time: the NMI watchdog or another user held it",
               group_request(group)->name) ||
           advise(why, "free the counter, or multiplex the set");
}

bool group_refuse_read(const struct group *group, ssize_t got, struct refusal *why)
{
    const char *name = group_request(group)->name;
    const int cause = got < 0 ? errno : EBADF;
    FOR_EACH_COUNTER (counter, group) {
        if (descriptor_has_id(READ_ONCE(counter->handle.descriptor), READ_ONCE(counter->handle.id)))
            continue;
        errno = EBADF;
        return refuse_about(why, REFUSAL_SYSTEM, counter->request.name,
                            "the program has closed its descriptor") ||
               advise(why, "make the event set after that");
    }
    errno = cause;
    return got == 0 ? group_refuse_lost(group, why)
                    : refuse_errno(why, "cannot read it") || refusal_prefix(why, "%s", name);
}

/* Overflows */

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

/* An overflow may also skid into the kernel, where a count of user mode has nothing to lose. */
bool overflow_is_prompt(const struct layout *layout, int descriptor, uintptr_t signal_address)
{
    const struct counter *sampler = sampler_find(layout, descriptor);
    if (!sampler || !sampler->handle.ring.mapping)
        return false;
    uintptr_t address = 0;
    const int samples = ring_peek_samples(&sampler->handle.ring, &address);
    return address ? address == signal_address
                   : samples == 1 && sampler->request.attr.exclude_kernel;
}

/* From Linux 6.16, a whole group is throttled, and only its leader's ring says so. */
bool throttling_cost_counts(const struct layout *layout, bool is_disabled)
{
    /* A precise sample has an earlier address than its signal, even if that is prompt. */
    const uint64_t way_to_handler = 250 * MICROSECONDS;
    uint64_t longest = 0;
    FOR_EACH_COUNTER (counter, layout) {
        const uint64_t own = counter->request.signal && counter->handle.ring.mapping
                                 ? ring_time_throttled(&counter->handle.ring, is_disabled)
                                 : 0;
        longest = own > longest ? own : longest;
    }
    uintptr_t address = 0;
    if (longest > 0) /* with a second overflow waiting, even a short one has cost counts */
        FOR_EACH_COUNTER (counter, layout)
            if (counter->request.signal && counter->handle.ring.mapping &&
                ring_peek_samples(&counter->handle.ring, &address) > 1)
                return true;
    return longest > way_to_handler;
}
