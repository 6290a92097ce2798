#include "native_maps/registry.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/count/probe.h"
#include "native_maps/libpfm/library.h"
#include "native_maps/linux/linux.h"

static const struct family *const families[] = {
    &p4_family,    &itanium_family, &power8_family, &amd_family,
    &intel_family, &arm_family,     &power9_family, NULL,
};

static bool map_has_modifier(const struct event *event, const char *name)
{
    struct modifier modifier;
    for (size_t n = 0; table_modifier(event, n, &modifier); n++)
        if (strcasecmp(modifier.name, name) == 0)
            return true;
    return false;
}

/* Our masks, then what only libpfm4 has, then our settings. */
static bool map_modifier(const struct event *event, size_t n, struct modifier *modifier)
{
    size_t mask_count = 0;
    while (table_modifier(event, mask_count, modifier) && modifier->max == 0)
        if (mask_count++ == n)
            return true;
    const struct modifier *theirs = NULL;
    const size_t their_count = libpfm_namesake_modifiers(event, &theirs);
    for (size_t i = 0; i < their_count; i++) {
        *modifier = theirs[i];
        if (!map_has_modifier(event, modifier->name) && n-- == mask_count)
            return true;
    }
    return table_modifier(event, n, modifier);
}

/* libpfm4 may have the mask that a thin map lacks, or a default one. */
static bool map_resolve(const struct target *target, const struct name *name, struct event *event,
                        struct refusal *why)
{
    if (!target->map)
        return source_pass(why);
    const bool encoded = table_resolve(target, target->map, false, name, event, why);
    if (map_is_whole(target->map) || (encoded ? !event->unavailable : why->kind == REFUSAL_UNKNOWN))
        return encoded;

    struct event theirs;
    struct refusal their_why;
    event_begin(&theirs, &libpfm_source);
    if (!libpfm_source.resolve(target, name, &theirs, &their_why)) {
        if (!encoded && their_why.kind != REFUSAL_UNKNOWN)
            *why = their_why;
        else if (!encoded && catalog_is_partial(target) && event->lacks_part)
            text_append(why->reason, sizeof why->reason, " here, and " PARTIAL_CATALOG);
        return encoded;
    }
    if (!encoded) {
        *event = theirs;
    } else if (!theirs.unavailable) {
        event->unavailable = NULL;
        event->type = theirs.type;
        event->of_one_pmu = theirs.of_one_pmu;
        event->config = theirs.config;
        event->config1 = theirs.config1;
    }
    return true;
}

static bool map_list(const struct target *target, name_callback *visit, void *context)
{
    const struct map *map = target_listed_map(target);
    return !map || table_list(map, visit, context);
}

const struct source map_source = {
    .list = map_list, .resolve = map_resolve, .modifier = map_modifier};

/* Thin maps share many names, so without a prefix only a whole map's is taken. */
static bool foreign_resolve(const struct target *target, const struct name *name,
                            struct event *event, struct refusal *why)
{
    const struct map *named = name->pmu ? registry_find(&registry, name->pmu) : NULL;
    if (named)
        return table_resolve(target, named, true, name, event, why);
    source_pass(why);
    for (const struct family *const *family = families;
         *family && !name->pmu && why->kind == REFUSAL_UNKNOWN; family++)
        if ((*family)->whole &&
            table_resolve(target, family_map(*family, 0), true, name, event, why))
            return true;
    return false;
}

const struct source foreign_source = {.resolve = foreign_resolve, .modifier = table_modifier};

/* Other processors' maps come last, so that their events are refused by name. */
static const struct source *const sources[] = {
    &map_source, &generic_source, &raw_source, &sysfs_source, &libpfm_source, &foreign_source, NULL,
};

const struct registry registry = {.families = families,
                                  .generic = &generic_family,
                                  .sources = sources,
                                  .complete = encodings_complete,
                                  .probe_core_pmu = probe_core_pmu};
