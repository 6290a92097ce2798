#include "lib/model/catalog.h"

#include <linux/perf_event.h>
#include <string.h>

#include "lib/base/text.h"
#include "native_maps/registry.h"

bool table_resolve(const struct target *target, const struct map *map, bool prefixed,
                   const struct name *name, struct event *event, struct refusal *why)
{
    if (name->perf_style || (name->pmu && !map_has_prefix(map, name->pmu)) ||
        !map_find_event(map, name->event, &event->index))
        return source_pass(why);

    const struct map_event *row = &map->events[event->index];
    event->map = map;
    event->description = row->description;
    if (prefixed)
        text_append(event->name, sizeof event->name, "%s::%s", map->name, row->name);
    else
        text_copy(event->name, sizeof event->name, row->name);

    struct choices choices;
    return name_apply_parts(name, event, &choices, why) &&
           map->encode(target, &choices, event, why);
}

bool table_modifier(const struct event *event, size_t n, struct modifier *modifier)
{
    return event->map->modifier && event->map->modifier(event->index, n, modifier);
}

static bool processor_list(const struct target *target, name_callback *visit, void *context)
{
    const struct map *map = target_listed_map(target);
    for (size_t i = 0; map && i < map->event_count; i++)
        if (!visit(map->events[i].name, context))
            return false;
    return true;
}

static bool processor_resolve(const struct target *target, const struct name *name,
                              struct event *event, struct refusal *why)
{
    return target->map ? table_resolve(target, target->map, false, name, event, why)
                       : source_pass(why);
}

const struct source processor_source = {processor_list, processor_resolve, table_modifier};

static bool foreign_resolve(const struct target *target, const struct name *name,
                            struct event *event, struct refusal *why)
{
    source_pass(why);
    for (const struct map *const *map = registry_maps; *map && why->kind == REFUSAL_UNKNOWN; map++)
        if (*map != target->map && table_resolve(target, *map, true, name, event, why))
            return true;
    return false;
}

const struct source foreign_source = {NULL, foreign_resolve, table_modifier};

static const struct source *const sources[] = {
    &processor_source, &generic_source, &raw_source, &sysfs_source, &libpfm_source, &foreign_source,
};

static void event_begin(struct event *event, const struct source *source)
{
    memset(event, 0, offsetof(struct event, alternatives));
    event->source = source;
    event->unit = UNIT_CORE;
    event->type = PERF_TYPE_RAW;
    event->name[0] = '\0';
    for (size_t i = 0; i < QUALIFIER_COUNT; i++)
        event->qualifiers[i] = QUALIFIER_UNSET;
}

static void generic_translate(const struct target *target, struct event *event)
{
    const struct map *host = target->host_map;
    if (event->source != &generic_source || event->unit != UNIT_CORE || !host ||
        !host->translate_generic)
        return;
    if (!host->translate_generic(target, event)) {
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "this processor has no such event; pmumap list shows its own");
        return;
    }
    event->type = PERF_TYPE_RAW;
    event->map = NULL;
}

/* A raw code obeys the processor's rules, however it was spelt. */
static void event_adopt(const struct target *target, struct event *event)
{
    const struct map *owner = event->source == &raw_source ? target->map : target->host_map;
    if (event->map || event->unit != UNIT_CORE || event->type != PERF_TYPE_RAW || !owner)
        return;
    event->map = owner;
    owner->constrain(target, event);
}

bool catalog_resolve(const struct target *target, const char *text, struct event *event,
                     struct refusal *why)
{
    struct name name;
    if (!name_parse(text, &name, why))
        return false;
    for (size_t i = 0; i < LENGTH_OF(sources); i++) {
        event_begin(event, sources[i]);
        if (sources[i]->resolve(target, &name, event, why)) {
            generic_translate(target, event);
            event_adopt(target, event);
            if (event->unit == UNIT_UNCORE && event->qualifiers[QUALIFIER_CPU] == QUALIFIER_UNSET)
                event_mark_unavailable(
                    event, REFUSAL_INVALID,
                    "an uncore event needs :cpu=N, a CPU of the package to count on");
            return true;
        }
        if (why->kind != REFUSAL_UNKNOWN)
            return false;
    }
    return refuse(why, REFUSAL_UNKNOWN,
                  "%s: no such event; pmumap list shows those there are, and pmumap explain "
                  "suggests near names",
                  text);
}

bool catalog_list(const struct target *target, name_callback *visit, void *context)
{
    for (size_t i = 0; i < LENGTH_OF(sources); i++)
        if (sources[i]->list && !sources[i]->list(target, visit, context))
            return false;
    return true;
}

static bool qualifier_applies(const struct event *event, enum qualifier qualifier)
{
    if (qualifier == QUALIFIER_CPU)
        return true;
    if (event->unit == UNIT_SOFTWARE)
        return qualifier <= QUALIFIER_KERNEL;
    return event->unit == UNIT_CORE && qualifier < QUALIFIER_PRECISE;
}

bool catalog_modifier(const struct event *event, size_t n, struct modifier *modifier)
{
    if (event->source->modifier(event, n, modifier))
        return true;
    size_t place = 0;
    while (event->source->modifier(event, place, modifier))
        place++;
    for (enum qualifier qualifier = 0; qualifier < QUALIFIER_COUNT; qualifier++) {
        if (qualifier_applies(event, qualifier) && place++ == n) {
            *modifier = *name_qualifier(qualifier);
            return true;
        }
    }
    return false;
}

const struct map *catalog_processor(const struct event *event)
{
    return event->source == &generic_source ? NULL : event->map;
}

bool catalog_countable(const struct target *target, const struct event *event, struct refusal *why)
{
    const struct map *processor = catalog_processor(event);
    if (processor && processor != target->host_map)
        return refuse(why, REFUSAL_UNSUPPORTED,
                      "%s: an event of the %s, which this host is not; count it on such a host",
                      event->name, processor->title);
    if (event->unit == UNIT_CORE && !target->has_pmu)
        return refuse(why, REFUSAL_UNSUPPORTED, "%s: %s", event->name,
                      target->host_map ? target->host_map->no_driver
                                       : "this host has no PMU; if it is a virtual machine, turn "
                                         "on its virtual PMU, or else count software events");
    return event_available(event, why);
}
