/* Whether items can be counted: the scheduler judges a map's events, and the kernel the rest. */
#ifndef PMUMAP_SCHEDULE_VERDICT_H
#define PMUMAP_SCHEDULE_VERDICT_H

#include "lib/model/item.h"
#include "lib/schedule/plan.h"

/* Where events are to be counted. */
struct scope {
    struct target target;
    bool cpu_wide;
    bool inherited; /* with its children, whose switches only a privileged user may count */
    bool rusage;    /* the figures of wait4() are at hand */
    bool assumed;   /* options describe the machine, so the host's kernel is no judge of it */
    bool (*kernel_accepts)(const struct scope *scope, const struct item *const *items, size_t count,
                           struct refusal *why);
};

/* Distinct items, in the user's order. */
struct selection {
    size_t count;
    struct item *items[PLAN_MAX_ITEMS];
};

struct verdict {
    /* If they fit: their native events, each once. */
    size_t event_count;
    const struct event *events[SET_MAX_EVENTS];
    struct placement placements[SET_MAX_EVENTS];

    /* If they do not. */
    size_t conflicting_count;
    const struct item *conflicting[SET_MAX_EVENTS + 1];
    char resource[256]; /* what they conflict on; empty for an unavailable event */
    struct refusal why;
};

/* Refuses an event of another processor than the machine's, and names that one. */
bool verdict_on_processor(const struct target *target, const struct item *item,
                          struct refusal *why);

/* Why the item cannot be counted even alone, as a clause that follows "NAME: "; or NULL. */
const char *verdict_on_item(const struct scope *scope, struct item *item);

bool verdict_on_set(const struct scope *scope, const struct selection *selection,
                    struct verdict *verdict);

/* The same for names. It is the judge of a struct metric_request, with a scope as its context. */
bool verdict_on_names(const char *const *names, size_t count, void *scope, struct refusal *why);

/* Whether the item may conflict in a way that the scheduler does not see. */
bool needs_kernel(const struct scope *scope, const struct item *item);

/* Adds the item unless it is there. Returns its place, or PLAN_MAX_ITEMS if there is no room. */
size_t selection_place(struct selection *selection, struct item *item);

static inline struct plan_item item_events(const struct item *item)
{
    return (struct plan_item){item->events, item->event_count};
}

#endif
