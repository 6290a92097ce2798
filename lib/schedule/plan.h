/* The fewest runs that count a list of events and presets. */
#ifndef PMUMAP_SCHEDULE_PLAN_H
#define PMUMAP_SCHEDULE_PLAN_H

#include "lib/schedule/plan_request.h"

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
