/* A map's presets, as the library loads them. */
#ifndef PMUMAP_TEST_PRESETS_H
#define PMUMAP_TEST_PRESETS_H

#include <string.h>

#include "lib/model/catalog.h"
#include "lib/model/definitions.h"
#include "lib/schedule/conflict.h"

/* Those that the map mentions, until the target changes. Those left out are `missing`. */
static inline const struct definitions *presets_of(const struct target *target)
{
    static struct definitions definitions;
    static unsigned char last[sizeof *target];
    if (memcmp(last, (const unsigned char *)target, sizeof last) == 0)
        return &definitions;
    memcpy(last, target, sizeof last);
    struct target chosen = *target;
    chosen.definitions = &definitions;
    chosen.chosen = true;
    const struct definition_sources sources = {.max_terms = 8, .max_user_events = DEFINITIONS_MAX};
    definitions_free(&definitions);
    definitions_load(&chosen, &sources, &(struct refusal){0});
    return &definitions;
}

/* NULL if the map does not mention it. */
static inline const struct definition *preset_find(const struct target *target, const char *name)
{
    const int place = definitions_find(presets_of(target), name);
    return place == NOT_DEFINED ? NULL : presets_of(target)->entries[place];
}

/* Encodes its terms, and judges them as a set of their own. */
static inline bool preset_fits(const struct target *target, const struct definition *preset,
                               struct event *terms, struct refusal *why)
{
    const struct event *members[DEFINITION_MAX_TERMS];
    const struct event_list list = {.events = members, .count = preset->term_count};
    if (preset->missing)
        return refuse_clause(why, REFUSAL_UNSUPPORTED, preset->name, preset->missing);
    for (size_t i = 0; i < list.count; i++) {
        members[i] = &terms[i];
        if (!catalog_resolve(target, preset->terms[i], &terms[i], why))
            return false;
    }
    return conflict_check(target, &list, NULL, why);
}

#endif
