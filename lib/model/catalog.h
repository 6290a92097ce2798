/* Every event name that a machine knows, from whichever source. Safe from several threads. */
#ifndef PMUMAP_MODEL_CATALOG_H
#define PMUMAP_MODEL_CATALOG_H

#include "lib/model/name.h"
#include "lib/model/source.h"

extern const struct source processor_source; /* the machine's own map, if it is a whole one */
extern const struct source foreign_source;   /* the maps of other processors */

/* Looks the name up in one map. With `prefixed`, the event's name carries the map's. */
bool table_resolve(const struct target *target, const struct map *map, bool prefixed,
                   const struct name *name, struct event *event, struct refusal *why);

bool table_list(const struct map *map, name_callback *visit, void *context);

/* Readies an event for a source's resolve(). */
void event_begin(struct event *event, const struct source *source);

bool table_modifier(const struct event *event, size_t n, struct modifier *modifier);

/* Succeeds for any well-formed name of a known event, even one that cannot be counted here. */
bool catalog_resolve(const struct target *target, const char *text, struct event *event,
                     struct refusal *why);

/* Visits each listed name. Returns false if the callback ended the listing. */
bool catalog_list(const struct target *target, name_callback *visit, void *context);

/* The n-th listed mask or qualifier of an event: its own first, then the common ones. */
bool catalog_modifier(const struct event *event, size_t n, struct modifier *modifier);

/* The processor whose raw code this is, or NULL for an event that no map of ours describes. */
const struct map *catalog_processor(const struct event *event);

/* Refuses what this host must not be asked to count: unavailable events, and other processors'. */
bool catalog_countable(const struct target *target, const struct event *event, struct refusal *why);

#endif
