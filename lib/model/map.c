#include "lib/model/map.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <strings.h>

#include "lib/base/text.h"

const struct driver_quirks no_quirks;

const struct driver_quirks *target_quirks(const struct target *target)
{
    return target->host_map ? &target->host_map->quirks : &no_quirks;
}

bool map_has_prefix(const struct map *map, const char *prefix)
{
    for (const char *const *own = map->prefixes; *own; own++)
        if (strcasecmp(*own, prefix) == 0)
            return true;
    return false;
}

/* The slot that holds this name's event number plus one, or the empty slot where it would go. */
static uint16_t *index_slot(const struct map *map, const char *name)
{
    /* A power of two that is at most half full, so that a small map touches few pages. */
    const size_t mask = UINT32_MAX >> (__builtin_clz((uint32_t)map->event_count) - 1);
    for (size_t place = text_hash(name);; place++) {
        uint16_t *slot = &map->index->slots[place & mask];
        if (!*slot || strcasecmp(map->events[*slot - 1].name, name) == 0)
            return slot;
    }
}

static void index_build(const struct map *map)
{
    static pthread_mutex_t building = PTHREAD_MUTEX_INITIALIZER;
    assert(map->event_count < MAP_INDEX_SIZE / 2);
    pthread_mutex_lock(&building);
    if (!map->index->built) {
        for (size_t i = 0; i < map->event_count; i++)
            *index_slot(map, map->events[i].name) = (uint16_t)(i + 1);
        map->index->built = true;
    }
    pthread_mutex_unlock(&building);
}

bool map_find_event(const struct map *map, const char *name, size_t *index)
{
    if (!atomic_load_explicit(&map->index->built, memory_order_acquire))
        index_build(map);
    size_t found = *index_slot(map, name);
    for (size_t i = 0; !found && i < map->alias_count; i++)
        if (strcasecmp(map->aliases[i].alias, name) == 0)
            found = *index_slot(map, map->aliases[i].name);
    *index = found - 1;
    return found != 0;
}
