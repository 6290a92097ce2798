#include "lib/model/preset.h"

#include <strings.h>

#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"

size_t preset_term_count(const struct preset *preset)
{
    size_t count = 0;
    while (count < PRESET_MAX_TERMS && preset->terms[count].event)
        count++;
    return count;
}

const struct preset *preset_find(const struct map *map, const char *name)
{
    for (size_t i = 0; i < map->preset_count; i++)
        if (strcasecmp(map->presets[i].name, name) == 0)
            return &map->presets[i];
    return NULL;
}

bool preset_resolve(const struct target *target, const struct preset *preset, struct event *terms,
                    struct refusal *why)
{
    if (preset->offered && !preset->offered(target))
        return refuse(why, REFUSAL_UNSUPPORTED, "%s: this part lacks the unit that it measures",
                      preset->name);
    const struct event *members[PRESET_MAX_TERMS];
    const struct event_list list = {.events = members, .count = preset_term_count(preset)};
    for (size_t i = 0; i < list.count; i++) {
        members[i] = &terms[i];
        if (!catalog_resolve(target, preset->terms[i].event, &terms[i], why) ||
            !event_available(&terms[i], why))
            return false;
    }
    return conflict_check(target, &list, why);
}
