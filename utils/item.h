/* What a user's name stands for: a native event or a preset. Each is looked up once. */
#ifndef PMUMAP_UTILS_ITEM_H
#define PMUMAP_UTILS_ITEM_H

#include <papi.h>

#include "lib/schedule/plan.h"

/* Names that PAPI takes for the same give the same item, and presets share their events with it. */
struct item {
    char *name; /* as PAPI_add_named_event takes it */
    bool is_preset;
    char *formula, *note; /* a preset's, or NULL */
    size_t event_count;
    const struct event *events[PAPI_MAX_INFO_TERMS];

    char *obstacle; /* why it cannot be counted, once that is known */
    bool judged;
};

static inline struct plan_item item_events(const struct item *item)
{
    return (struct plan_item){item->events, item->event_count};
}

static inline bool item_uses(const struct item *item, const struct event *event)
{
    for (size_t i = 0; i < item->event_count; i++)
        if (item->events[i] == event)
            return true;
    return false;
}

/* A caveat that does not keep it from being counted, or NULL. */
static inline const char *item_note(const struct item *item)
{
    return item->is_preset ? item->note : item->events[0]->caveat;
}

static inline bool target_is_host(const struct target *target)
{
    return target->map == target->host_map;
}

/* Takes 0xCODE for a raw event, or for PAPI's code of a preset. NULL for a bad name. */
struct item *item_find(const struct target *target, const char *text, struct refusal *why);

/* Frees all items if there are many, so that endless input needs bounded memory. */
void items_trim(void);

/* PAPI's own for a preset. Valid until the next call. */
const char *item_description(const struct item *item);

typedef void item_callback(struct item *item, void *context);

/* With a chosen processor, that one's events. Otherwise all that the host lists. */
void items_visit_events(const struct target *target, item_callback *visit, void *context);

/* Those that the machine has, and those that it lacks for a known reason. */
void items_visit_presets(const struct target *target, item_callback *visit, void *context);

#endif
