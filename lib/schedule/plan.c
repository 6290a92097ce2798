#include "lib/schedule/plan.h"

#include <stdlib.h>

#include "lib/schedule/partition.h"

/* The scheduler's budget covers every subset of 20 items, and lasts a fraction of a second. */
enum {
    SCHEDULER_QUESTIONS = 2000000,
    KERNEL_QUESTIONS = 5000,
};

bool plan_gather(const struct plan_item *item, const struct event **events, size_t *count)
{
    for (size_t i = 0; i < item->count; i++) {
        size_t place = 0;
        while (place < *count && events[place] != item->events[i])
            place++;
        if (place == SET_MAX_EVENTS)
            return false;
        if (place == *count)
            events[(*count)++] = item->events[i];
    }
    return true;
}

static bool scheduler_accepts(const struct plan_request *request, const size_t *items, size_t count)
{
    const struct event *events[SET_MAX_EVENTS];
    struct event_list list = {.events = events, .cpu_wide = request->cpu_wide};
    for (size_t i = 0; i < count; i++)
        if (!plan_gather(&request->items[items[i]], events, &list.count))
            return false;
    return schedule_fit(request->target, &list, NULL);
}

static bool run_fits(const size_t *items, size_t count, const void *context)
{
    const struct plan_request *request = context;
    return scheduler_accepts(request, items, count) &&
           (!request->confirm || request->confirm(items, count, request->context));
}

static bool pair_conflicts(const struct plan_request *request, size_t one, size_t other)
{
    return !scheduler_accepts(request, (size_t[]){one, other}, 2);
}

struct workspace {
    size_t hardness[PLAN_MAX_ITEMS];
    size_t order[PLAN_MAX_ITEMS];
    size_t clique[PLAN_MAX_ITEMS];
    size_t native_count;
    const struct event *natives[PLAN_MAX_ITEMS];
    uint32_t counters[PLAN_MAX_ITEMS];
};

static int harder_first(const void *left, const void *right, void *context)
{
    const size_t one = *(const size_t *)left, other = *(const size_t *)right;
    const size_t *hardness = context;
    if (hardness[one] != hardness[other])
        return hardness[one] > hardness[other] ? -1 : 1;
    return one < other ? -1 : 1;
}

/* An item is hard to place if it conflicts with many others, or else if it takes many counters. */
static void items_order(const struct plan_request *request, struct workspace *work)
{
    for (size_t i = 0; i < request->item_count; i++) {
        work->order[i] = i;
        work->hardness[i] = request->items[i].count;
        for (size_t earlier = 0; earlier < i; earlier++) {
            const size_t weight = pair_conflicts(request, earlier, i) ? SET_MAX_EVENTS : 0;
            work->hardness[i] += weight;
            work->hardness[earlier] += weight;
        }
    }
    qsort_r(work->order, request->item_count, sizeof *work->order, harder_first, work->hardness);
}

/* Items that all conflict with each other take a run each. */
static size_t clique_bound(const struct plan_request *request, struct workspace *work)
{
    size_t size = 0;
    for (size_t i = 0; i < request->item_count; i++) {
        size_t member = 0;
        while (member < size && pair_conflicts(request, work->clique[member], work->order[i]))
            member++;
        if (member == size)
            work->clique[size++] = work->order[i];
    }
    return size;
}

/* Leaving out the events for which there is no room only weakens the bound. */
static void native_note(struct workspace *work, const struct event *event, bool cpu_wide)
{
    for (size_t i = 0; i < work->native_count; i++)
        if (work->natives[i] == event)
            return;
    const uint32_t counters = schedule_counters(event, 0, cpu_wide);
    if (!counters || work->native_count == PLAN_MAX_ITEMS)
        return;
    work->natives[work->native_count] = event;
    work->counters[work->native_count++] = counters;
}

/* The runs that it takes to serve the events which can use no counters but these. */
static size_t confined_runs(const struct workspace *work, uint32_t counters)
{
    size_t confined = 0;
    for (size_t i = 0; i < work->native_count; i++)
        confined += (work->counters[i] & ~counters) == 0;
    const size_t width = (size_t)__builtin_popcount(counters);
    return (confined + width - 1) / width;
}

static size_t larger(size_t one, size_t other)
{
    return one > other ? one : other;
}

static size_t counter_bound(const struct plan_request *request, struct workspace *work)
{
    for (size_t i = 0; i < request->item_count; i++)
        for (size_t n = 0; n < request->items[i].count; n++)
            native_note(work, request->items[i].events[n], request->cpu_wide);
    size_t bound = 0;
    uint32_t all = 0;
    for (size_t i = 0; i < work->native_count; i++) {
        bound = larger(bound, confined_runs(work, work->counters[i]));
        all |= work->counters[i];
    }
    return all ? larger(bound, confined_runs(work, all)) : 0;
}

/* `numbers` is scratch space, one entry for each run. */
static void runs_renumber(struct plan *plan, size_t item_count, size_t *numbers)
{
    for (size_t run = 0; run < plan->run_count; run++)
        numbers[run] = SIZE_MAX;
    size_t next = 0;
    for (size_t i = 0; i < item_count; i++) {
        size_t *number = &numbers[plan->run_of[i]];
        if (*number == SIZE_MAX)
            *number = next++;
        plan->run_of[i] = *number;
    }
}

bool plan_make(const struct plan_request *request, struct plan *plan)
{
    struct workspace *work = calloc(1, sizeof *work);
    if (!work)
        return false;
    items_order(request, work);
    plan->lower_bound = larger(clique_bound(request, work), counter_bound(request, work));

    const long budget = request->confirm ? KERNEL_QUESTIONS : SCHEDULER_QUESTIONS;
    struct partition partition = {request->item_count, run_fits, request, budget, plan};
    bool made = partition_search(&partition, work->order);
    partition.questions_left = budget;
    if (made && plan->run_count > plan->lower_bound && request->item_count <= PARTITION_EXACT_ITEMS)
        made = partition_solve(&partition);
    if (made)
        runs_renumber(plan, request->item_count, work->order);
    free(work);
    return made;
}
