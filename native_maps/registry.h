/* The processors that have a map of their own. */
#ifndef PMUMAP_REGISTRY_H
#define PMUMAP_REGISTRY_H

#include "lib/model/map.h"

/* Ends with NULL. */
extern const struct map *const registry_maps[];

const struct map *registry_detect(const struct target *target);

/* The map that answers to this name or prefix, in any letter case. */
const struct map *registry_choose(const char *name, struct refusal *why);

#endif
