/* Whether one item can be counted by itself. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"
#include "utils/output/status.h"
#include "utils/verdict_kernel.h"

bool verdict_on_processor(const struct machine *machine, const struct item *item,
                          struct refusal *why)
{
    const struct map *processor = item->is_preset ? NULL : catalog_processor(item->events[0]);
    return !processor || processor == machine->map ||
           refuse(why, REFUSAL_UNSUPPORTED, "%s: an event of the %s, not of %s%s; give --cpu %s",
                  item->name, processor->title, machine->map ? "the " : "this host's processor",
                  machine->map ? machine->map->title : "", processor->name);
}

static bool event_usable(const struct machine *machine, const struct event *event,
                         struct refusal *why)
{
    if (catalog_processor(event) || event->unit == UNIT_SOFTWARE)
        return event_available(event, why);
    if (machine_is_host(machine))
        return catalog_countable(machine, event, why);
    return refuse(why, REFUSAL_UNSUPPORTED,
                  "%s: only the kernel of a %s host can place it; use a preset or a native event",
                  event->name, machine->map->title);
}

static bool item_usable(const struct target *target, const struct item *item, struct refusal *why)
{
    if (!verdict_on_processor(&target->machine, item, why))
        return false;
    bool all_mapped = true;
    for (size_t i = 0; i < item->event_count; i++) {
        if (!event_usable(&target->machine, item->events[i], why))
            return false;
        all_mapped &= catalog_processor(item->events[i]) != NULL;
    }
    const struct event *events[SET_MAX_EVENTS];
    struct event_list list = {.events = events, .cpu_wide = target->cpu_wide};
    const struct plan_item own = item_events(item);
    plan_gather(&own, events, &list.count);
    return clash_check(&target->machine, &list, why) &&
           (all_mapped || !machine_is_host(&target->machine) ||
            kernel_accepts(target, &item, 1, why));
}

const char *verdict_on_item(const struct target *target, struct item *item)
{
    if (item->judged)
        return item->obstacle;
    item->judged = true;
    struct refusal why;
    if (item->obstacle)
        text_copy(why.reason, sizeof why.reason, item->obstacle);
    else if (item_usable(target, item, &why))
        return NULL;
    free(item->obstacle);
    char named[EVENT_NAME_SIZE + sizeof why.reason + 2] = "";
    text_append(named, sizeof named, "%s: %s", item->name, refusal_without_name(&why, item->name));
    item->obstacle = duplicate(named);
    return item->obstacle;
}

const char *verdict_clause(const struct target *target, struct item *item)
{
    const char *obstacle = verdict_on_item(target, item);
    return obstacle ? obstacle + strlen(item->name) + strlen(": ") : NULL;
}
