/* The fewest runs that count a list of events and presets. */
#ifndef PMUMAP_SCHEDULE_PLAN_H
#define PMUMAP_SCHEDULE_PLAN_H

#include "lib/schedule/fit.h"

enum {
    PLAN_MAX_ITEMS = 4096,
};

/* Native events that stay together. Items that hold the same pointer share its counter. */
struct plan_item {
    const struct event *const *events;
    size_t count;
};

struct plan_request {
    const struct target *target;
    const struct plan_item *items; /* each must fit by itself */
    size_t item_count;
    bool cpu_wide;
    /* NULL, or a slow second judge of the runs that the scheduler accepts: the kernel. */
    bool (*confirm)(const size_t *items, size_t count, void *context);
    void *context;
};

struct plan {
    size_t run_count;
    size_t lower_bound;            /* no plan is shorter, so this one is optimal if they meet */
    size_t run_of[PLAN_MAX_ITEMS]; /* runs are numbered in the order of their first items */
};

/* The same request always gives the same plan. Fails only for lack of memory. */
bool plan_make(const struct plan_request *request, struct plan *plan);

/* Adds those of the item's events that `events` lacks. Fails past SET_MAX_EVENTS. */
bool plan_gather(const struct plan_item *item, const struct event **events, size_t *count);

#endif
