#include "lib/model/table_source.h"

#include "lib/base/text.h"
#include "native_maps/registry.h"

bool table_resolve(const struct machine *machine, const struct map *map, bool prefixed,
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
           map->encode(machine, &choices, event, why);
}

bool table_modifier(const struct event *event, size_t n, struct modifier *modifier)
{
    return event->map->modifier && event->map->modifier(event->index, n, modifier);
}

static bool processor_list(const struct machine *machine, event_visitor *visit, void *context)
{
    const struct map *map = machine_listed_map(machine);
    for (size_t i = 0; map && i < map->event_count; i++)
        if (!visit(map->events[i].name, context))
            return false;
    return true;
}

static bool processor_resolve(const struct machine *machine, const struct name *name,
                              struct event *event, struct refusal *why)
{
    return machine->map ? table_resolve(machine, machine->map, false, name, event, why)
                        : source_pass(why);
}

const struct source processor_source = {processor_list, processor_resolve, table_modifier};

static bool foreign_resolve(const struct machine *machine, const struct name *name,
                            struct event *event, struct refusal *why)
{
    source_pass(why);
    for (const struct map *const *map = registry_maps; *map && why->kind == REFUSAL_UNKNOWN; map++)
        if (*map != machine->map && table_resolve(machine, *map, true, name, event, why))
            return true;
    return false;
}

const struct source foreign_source = {NULL, foreign_resolve, table_modifier};
