#include "lib/model/catalog.h"

#include <linux/perf_event.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/definitions.h"
#include "lib/model/uncore.h"

void event_begin(struct event *event, const struct source *source)
{
    memset(event, 0, offsetof(struct event, alternatives));
    event->source = source;
    event->unit = UNIT_CORE;
    event->type = PERF_TYPE_RAW;
    event->name[0] = '\0';
    for (size_t i = 0; i < QUALIFIER_COUNT; i++)
        event->qualifiers[i] = QUALIFIER_UNSET;
}

bool catalog_resolve(const struct target *target, const char *text, struct event *event,
                     struct refusal *why)
{
    struct name name;
    if (!name_parse(text, &name, why))
        return false;
    for (const struct source *const *source = target->registry->sources; *source; source++) {
        event_begin(event, *source);
        if ((*source)->resolve(target, &name, event, why)) {
            target->registry->complete(target, event);
            uncore_require_cpu(event);
            return true;
        }
        if (why->kind != REFUSAL_UNKNOWN)
            return false;
    }
    return refuse_about(why, REFUSAL_UNKNOWN, text, "no such event%s",
                        catalog_is_partial(target) ? " is known here, but " PARTIAL_CATALOG : "") ||
           advise(why, "pmumap list shows those there are, and pmumap explain suggests near names");
}

bool catalog_list(const struct target *target, name_callback *visit, void *context)
{
    for (const struct source *const *source = target->registry->sources; *source; source++)
        if ((*source)->list && !(*source)->list(target, visit, context))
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
    size_t place = n; /* goes back to the first after the event's own */
    while (place > 0 && !event->source->modifier(event, place - 1, modifier))
        place--;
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
    return event->source->portable ? NULL : event->map;
}

bool catalog_countable(const struct target *target, const struct event *event, struct refusal *why)
{
    const struct map *processor = catalog_processor(event);
    /* A host without a PMU is not matched with most maps, so it may be that very processor. */
    if (processor && processor != target->host_map &&
        (map_no_driver(processor) || target_has_pmu(target))) {
        refuse_about(why, REFUSAL_UNSUPPORTED, event->name,
                     "an event of the %s, which this host is not", processor->title);
        advise(why, "count it on such a host");
        if (target_is_host(target))
            successor_advise(target, event, why);
        return false;
    }
    if (event->unit == UNIT_CORE && !target_has_pmu(target))
        return refuse_clause(why, REFUSAL_UNSUPPORTED, event->name,
                             target->host_map
                                 ? map_no_driver(target->host_map)
                                 : "this host has no PMU; if it is a virtual machine, turn "
                                   "on its virtual PMU, or else count software events");
    return event_available(event, why);
}
