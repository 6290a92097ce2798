/* The command's side of items and verdicts. */
#ifndef PMUMAP_UTILS_ITEM_H
#define PMUMAP_UTILS_ITEM_H

#include "lib/schedule/verdict.h"

/* Once the target is read. A file of definitions that cannot be read will end the program. */
void scope_prepare(struct scope *scope);

/* Frees all items if there are many, so that endless input needs bounded memory. */
static inline void items_trim(void)
{
    items_free(PLAN_MAX_ITEMS);
}

/* A definition's formula for people, in FORMULA_TEXT_SIZE bytes. NULL if it has none. */
const char *item_formula(const struct item *item, char *text);

typedef void item_callback(struct item *item, void *context);

/* With a chosen processor, that one's events. Otherwise all that the host lists. */
void items_visit_events(const struct target *target, item_callback *visit, void *context);

/* Those that the machine has, and those that it lacks for a known reason. */
void items_visit_presets(const struct target *target, item_callback *visit, void *context);

#endif
