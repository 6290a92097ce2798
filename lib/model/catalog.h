/* Every event name that a machine knows, from whichever source. Safe from several threads. */
#ifndef PMUMAP_MODEL_CATALOG_H
#define PMUMAP_MODEL_CATALOG_H

#include "lib/model/source.h"

/* Succeeds for any well-formed name of a known event, even one that cannot be counted here. */
bool catalog_resolve(const struct machine *machine, const char *text, struct event *event,
                     struct refusal *why);

/* Visits each listed name. Returns false if the visitor ended the listing. */
bool catalog_list(const struct machine *machine, event_visitor *visit, void *context);

/* The n-th listed mask or qualifier of an event: its own first, then the common ones. */
bool catalog_modifier(const struct event *event, size_t n, struct modifier *modifier);

/* The processor whose raw code this is, or NULL for an event that no map of ours describes. */
const struct map *catalog_processor(const struct event *event);

/* Refuses what this host must not be asked to count: barred events, and other processors'. */
bool catalog_countable(const struct machine *machine, const struct event *event,
                       struct refusal *why);

#endif
