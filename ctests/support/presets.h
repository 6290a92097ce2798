/* A map's preset, judged as a set of its own. */
#ifndef PMUMAP_TEST_PRESETS_H
#define PMUMAP_TEST_PRESETS_H

#include "lib/model/preset.h"
#include "lib/schedule/conflict.h"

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

#endif
