/* Whether items can be counted: the scheduler judges a map's events, and the kernel the rest. */
#ifndef PMUMAP_UTILS_VERDICT_H
#define PMUMAP_UTILS_VERDICT_H

#include "utils/item.h"

/* Where events are to be counted. */
struct scope {
    struct target target;
    bool cpu_wide;
    bool inherited; /* with its children, whose switches only a privileged user may count */
    bool rusage;    /* the figures of wait4() are at hand */
    bool assumed;   /* options describe the machine, so the host's kernel is no judge of it */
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

/* Once the target is read. Gives it its definitions, which are loaded on first use. */
void scope_prepare(struct scope *scope);

/* Refuses an event of another processor than the machine's, and names that one. */
bool verdict_on_processor(const struct target *target, const struct item *item,
                          struct refusal *why);

/* Why the item cannot be counted even alone, as a clause that follows "NAME: "; or NULL. */
const char *verdict_on_item(const struct scope *scope, struct item *item);

bool verdict_on_set(const struct scope *scope, const struct selection *selection,
                    struct verdict *verdict);

/* Whether the item may conflict in a way that the scheduler does not see. */
bool needs_kernel(const struct scope *scope, const struct item *item);

bool kernel_accepts(const struct scope *scope, const struct item *const *items, size_t count,
                    struct refusal *why);

#endif
