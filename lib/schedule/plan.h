/* The fewest runs that count a list of events and presets. */
#ifndef PMUMAP_SCHEDULE_PLAN_H
#define PMUMAP_SCHEDULE_PLAN_H

#include "lib/schedule/fit.h"

enum {
    PLAN_MAX_ITEMS = 4096,
    PLAN_MAX_MENTIONS =
        4 * PLAN_MAX_ITEMS, /* of items, by themselves, in groups or as companions */
    PLAN_NO_RUN = PLAN_MAX_ITEMS,
};

/* Native events that stay together. Items that hold the same pointer share its counter. */
struct plan_item {
    const struct event *const *events;
    size_t count;
};

/* Places in the request's items. */
struct plan_group {
    const size_t *items;
    size_t count;
};

struct plan_request {
    const struct target *target;
    const struct plan_item *items; /* each must fit by itself */
    size_t item_count;
    const struct plan_group *groups; /* each is in one run; an item may be in several groups */
    size_t group_count;
    struct plan_group every; /* in each run */
    bool cpu_wide;

    /* NULL, or a slow second judge of the runs that the scheduler accepts: the kernel. */
    bool (*confirm)(const size_t *items, size_t count, void *context, struct refusal *why);
    /* Is told of an item in no group that lacks its companion. If NULL, that refuses the plan. */
    void (*leave_out)(size_t item, const struct refusal *why, void *context);
    void *context;
};

/* Adds those of the item's events that `events` lacks. Fails past SET_MAX_EVENTS. */
static inline bool plan_gather(const struct plan_item *item, const struct event **events,
                               size_t *count)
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

/* When zeroed, but for a run count of 1, it has all items in one run. */
struct plan {
    size_t run_count;
    size_t lower_bound; /* no plan is shorter, so this one is optimal if they meet */
    /* An item's own run, or PLAN_NO_RUN. Runs are numbered in the order of their first items. */
    size_t run_of[PLAN_MAX_ITEMS];
    bool in_every_run[PLAN_MAX_ITEMS];
    /* Where items stand again, for another group or as another's companion. */
    size_t repeat_count;
    struct {
        uint16_t item, run;
    } repeats[PLAN_MAX_MENTIONS];
};

/*
 * An event that needs a companion shares a run with the nearest one in the list. The same request
 * always gives the same plan.
 */
bool plan_make(const struct plan_request *request, struct plan *plan, struct refusal *why);

/* Gives the places of a run's items in ascending order, and returns how many there are. */
size_t plan_run_items(const struct plan *plan, size_t item_count, size_t run, size_t *items);

#endif
