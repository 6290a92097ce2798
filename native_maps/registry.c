#include "native_maps/registry.h"

#include "lib/base/text.h"

extern const struct map p4_map;
extern const struct map itanium_map;
extern const struct map power8_map;

const struct map *const registry_maps[] = {
    &p4_map,
    &itanium_map,
    &power8_map,
    NULL,
};

const struct map *registry_detect(const struct target *target)
{
    for (const struct map *const *map = registry_maps; *map; map++)
        if ((*map)->detect(target))
            return *map;
    return NULL;
}

const struct map *registry_choose(const char *name, struct refusal *why)
{
    char copy[64];
    text_copy(copy, sizeof copy, name);
    const char *trimmed = text_trim(copy);

    char valid[128] = "";
    for (const struct map *const *map = registry_maps; *map; map++) {
        if (map_has_prefix(*map, trimmed))
            return *map;
        text_append(valid, sizeof valid, "%s%s", *valid ? ", " : "", (*map)->name);
    }
    refuse(why, REFUSAL_INVALID, "unknown processor '%s'; the valid ones are %s", trimmed, valid);
    return NULL;
}
