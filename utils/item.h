/* What a user's name stands for: a native event or a definition. Each is looked up once. */
#ifndef PMUMAP_UTILS_ITEM_H
#define PMUMAP_UTILS_ITEM_H

#include "lib/model/definitions.h"
#include "lib/schedule/plan.h"

/* Names that PAPI takes for the same give the same item, and presets share their events with it. */
struct item {
    char *name;                          /* as PAPI_add_named_event takes it */
    char *label;                         /* what stat calls it, if the user chose; or NULL */
    bool is_preset;                      /* or an event of the user's */
    const struct definition *definition; /* or NULL, as for a preset that nothing defines */
    char *formula;                       /* the definition's, for people */
    const char *description, *note;      /* a note does not keep it from being counted */
    size_t event_count;
    const struct event *events[DEFINITION_MAX_TERMS];
    int papi_code; /* of another component's event, which has no events of ours; or 0 */
    bool is_real;  /* that event's value is no whole number */

    char *unavailable; /* why it cannot be counted, as a clause that follows "NAME: " */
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

static inline bool target_is_host(const struct target *target)
{
    return target->map == target->host_map;
}

/* Takes 0xCODE for a raw event, or for PAPI's code of a preset. NULL for a bad name. */
struct item *item_find(const struct target *target, const char *text, struct refusal *why);

/* The same events under a name with that ending, and with a label unless it is empty. */
struct item *item_alias(const struct item *item, const char *ending, const char *label);

/* Frees all items if there are many, so that endless input needs bounded memory. */
void items_trim(void);

/* The target's, loaded on first use. A file of them that cannot be read ends the program. */
const struct definitions *items_definitions(const struct target *target);

typedef void item_callback(struct item *item, void *context);

/* With a chosen processor, that one's events. Otherwise all that the host lists. */
void items_visit_events(const struct target *target, item_callback *visit, void *context);

/* Those that the machine has, and those that it lacks for a known reason. */
void items_visit_presets(const struct target *target, item_callback *visit, void *context);

#endif
