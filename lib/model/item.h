/*
 * What a user's name stands for: a native event or a definition. Each is looked up once,
 * and kept in one table, which serves one target and one thread at a time.
 */
#ifndef PMUMAP_MODEL_ITEM_H
#define PMUMAP_MODEL_ITEM_H

#include "lib/model/definitions.h"

/* Names that PAPI takes for the same give the same item, and presets share their events with it. */
struct item {
    char *name;                          /* as PAPI_add_named_event takes it */
    char *label;                         /* what stat calls it, if the user chose; or NULL */
    bool is_preset;                      /* or an event of the user's */
    const struct definition *definition; /* or NULL, as for a preset that nothing defines */
    const char *description, *note;      /* a note does not keep it from being counted */
    size_t event_count;
    const struct event *events[DEFINITION_MAX_TERMS];
    int papi_code; /* of another component's event, which has no events of ours; or 0 */
    bool is_real;  /* that event's value is no whole number */

    char *unavailable; /* why it cannot be counted, as a clause that follows "NAME: " */
    bool judged;
};

static inline bool item_uses(const struct item *item, const struct event *event)
{
    for (size_t i = 0; i < item->event_count; i++)
        if (item->events[i] == event)
            return true;
    return false;
}

/* Takes 0xCODE for a raw event, or for PAPI's code of a preset. NULL for a bad name. */
struct item *item_find(const struct target *target, const char *text, struct refusal *why);

/* The same for a name that the catalog lists, even if a definition has that name too. */
struct item *item_of_event(const struct target *target, const char *name, struct refusal *why);

/* The same events under a name with that ending, and with a label unless it is empty. NULL without
 * memory. */
struct item *item_alias(const struct item *item, const char *ending, const char *label);

/* Gives an item the reason why it cannot be counted. */
void item_refuse(struct item *item, const struct refusal *why);

/* Frees all items if they have more than so many spellings. */
void items_free(size_t kept);

#endif
