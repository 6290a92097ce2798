/* A map's preset, judged as a set of its own. */
#ifndef PMUMAP_TEST_PRESETS_H
#define PMUMAP_TEST_PRESETS_H

#include "lib/model/preset.h"
#include "lib/schedule/conflict.h"
#include "native_maps/linux/generic.h"

/* preset_resolve(), and whether the terms fit on the counters together. */
static inline bool preset_fits(const struct target *target, const struct preset *preset,
                               struct event *terms, struct refusal *why)
{
    const struct event *members[PRESET_MAX_TERMS];
    const struct event_list list = {.events = members, .count = preset_term_count(preset)};
    for (size_t i = 0; i < list.count; i++)
        members[i] = &terms[i];
    return preset_resolve(target, preset, terms, why) && conflict_check(target, &list, why);
}

/* The presets that a chosen map mentions, until the next call. Those left out are `missing`. */
static inline const struct definitions *presets_of(struct target *target)
{
    static struct definitions definitions;
    const struct definition_sources sources = {
        .max_terms = 8, .max_user_events = DEFINITIONS_MAX, .generic = &generic_map};
    struct refusal why;
    definitions_free(&definitions);
    target->definitions = &definitions;
    target->chosen = true;
    return definitions_load(target, &sources, &why) ? &definitions : NULL;
}

#endif
