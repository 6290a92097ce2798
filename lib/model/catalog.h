/* Every event name that a machine knows, from whichever source. Safe from several threads. */
#ifndef PMUMAP_MODEL_CATALOG_H
#define PMUMAP_MODEL_CATALOG_H

#include "lib/model/name.h"

/* Receives a listed name. Returning false ends the listing. */
typedef bool name_callback(const char *name, void *context);

/* The callback that adds one to a size_t. */
static inline bool name_count(const char *name, void *count)
{
    (void)name;
    ++*(size_t *)count;
    return true;
}

struct source {
    /* Visits the events that the machine has. Returns false if the callback did. */
    bool (*list)(const struct target *target, name_callback *visit, void *context);
    /* Encodes a name. REFUSAL_UNKNOWN, which needs no reason, passes it to the next source. */
    bool (*resolve)(const struct target *target, const struct name *name, struct event *event,
                    struct refusal *why);
    modifier_getter *modifier; /* of a resolved event */
    bool portable;             /* its events mean the same on every processor */
};

static inline bool source_pass(struct refusal *why)
{
    why->kind = REFUSAL_UNKNOWN;
    return false;
}

static inline bool source_no_modifier(const struct event *event, size_t n,
                                      struct modifier *modifier)
{
    (void)event, (void)n, (void)modifier;
    return false;
}

/* Readies an event for a source's resolve(). */
void event_begin(struct event *event, const struct source *source);

/* For the sources of a map's own names. With `prefixed`, the event's name carries the map's. */
bool table_resolve(const struct target *target, const struct map *map, bool prefixed,
                   const struct name *name, struct event *event, struct refusal *why);
bool table_modifier(const struct event *event, size_t n, struct modifier *modifier);
bool table_list(const struct map *map, name_callback *visit, void *context);

/* Off its host, libpfm4 may not know the processor of a thin map. */
static inline bool catalog_is_partial(const struct target *target)
{
    return target->map && !target_is_host(target) && !map_is_whole(target->map);
}
#define PARTIAL_CATALOG "libpfm4 may have it on that processor's own host"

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
