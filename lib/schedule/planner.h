/* The planner's steps: it ties items into bundles, and packs those into runs. */
#ifndef PMUMAP_SCHEDULE_PLANNER_H
#define PMUMAP_SCHEDULE_PLANNER_H

#include "lib/schedule/plan.h"

/* The parts that a plan must not split: the user's groups, and events with their companions. Each
 * fits in a run beside `every`, and has no item of it. */
struct bundles {
    struct plan_group every;
    size_t count;
    struct plan_group groups[PLAN_MAX_ITEMS];
    size_t mention_count;
    size_t mentions[PLAN_MAX_MENTIONS]; /* the items of all these */
    bool bundled[PLAN_MAX_ITEMS];
};

/* `bundles` must be zeroed. */
bool bundles_make(const struct plan_request *request, struct bundles *bundles, struct refusal *why);

enum {
    PARTITION_EXACT_ITEMS = 20
};

struct packing {
    size_t run_count;
    size_t lower_bound;
    size_t run_of[PLAN_MAX_ITEMS];
};

/* Items to divide into few runs, knowing only which sets fit. Every part of such a set fits too. */
struct partition {
    size_t item_count;
    bool (*fits)(const size_t *items, size_t count, void *context);
    void *context;
    long questions_left; /* a budget in calls of fits(), so that no result depends on timing */
    struct packing *packing;
};

static inline bool partition_ask(struct partition *partition, const size_t *items, size_t count)
{
    partition->questions_left -= 1 + (long)count / 4; /* a long one counts as several */
    return partition->fits(items, count, partition->context);
}

/* Each of these fails only for lack of memory. */

/*
 * Packs the items in this order, then drops runs until the lower bound or the budget is reached.
 * The first `apart` of them are known to conflict with each other.
 */
bool partition_search(struct partition *partition, const size_t *order, size_t apart);

/* Makes the packing optimal and raises its lower bound to match, unless the budget runs out first.
 */
bool partition_solve(struct partition *partition);

/* The items of `packing` are the bundles. */
bool bundles_pack(const struct plan_request *request, const struct bundles *bundles,
                  struct packing *packing);

#endif
