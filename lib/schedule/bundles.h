/* The parts that a plan must not split: the user's groups, and events with their companions. */
#ifndef PMUMAP_SCHEDULE_BUNDLES_H
#define PMUMAP_SCHEDULE_BUNDLES_H

#include "lib/schedule/plan_request.h"

/* Each bundle fits in a run beside `every`, and has no item of it. */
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

#endif
