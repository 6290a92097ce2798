/* What the sources that are backed by a `struct map` share. */
#ifndef PMUMAP_MODEL_TABLE_SOURCE_H
#define PMUMAP_MODEL_TABLE_SOURCE_H

#include "lib/model/source.h"

/* Looks the name up in one map. With `prefixed`, the event's name carries the map's. */
bool table_resolve(const struct machine *machine, const struct map *map, bool prefixed,
                   const struct name *name, struct event *event, struct refusal *why);

bool table_modifier(const struct event *event, size_t n, struct modifier *modifier);

#endif
