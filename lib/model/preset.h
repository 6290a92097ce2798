/* A map's presets, and the choice of where a target's presets come from. */
#ifndef PMUMAP_MODEL_PRESET_H
#define PMUMAP_MODEL_PRESET_H

#include "lib/model/definitions.h"

size_t preset_term_count(const struct preset *preset);

/* In any letter case. NULL if the map has no such preset. */
const struct preset *preset_find(const struct map *map, const char *name);

/*
 * Encodes each term into `terms`, which has room for PRESET_MAX_TERMS. Refuses a preset that this
 * part lacks, or whose terms are unavailable. One that the watchdog blocks says so when it is
 * added.
 */
bool preset_resolve(const struct target *target, const struct preset *preset, struct event *terms,
                    struct refusal *why);

#endif
