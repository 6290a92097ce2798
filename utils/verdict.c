#include "utils/verdict.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"
#include "utils/library.h"
#include "utils/output/status.h"

bool kernel_accepts(const struct target *target, const struct item *const *items, size_t count,
                    struct refusal *why)
{
    const char *names[SET_MAX_EVENTS];
    for (size_t i = 0; i < count; i++)
        names[i] = items[i]->name;
    const struct scope scope = {.cpu_wide = target->cpu_wide, .cpu = (unsigned)sched_getcpu()};
    return library_count(names, count, scope, NULL, NULL, why);
}

bool needs_kernel(const struct target *target, const struct item *item)
{
    for (size_t i = 0; machine_is_host(&target->machine) && i < item->event_count; i++) {
        const struct event *event = item->events[i];
        if ((event->way_count == 0 && event->unit != UNIT_SOFTWARE) ||
            event->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET)
            return true;
    }
    return false;
}

/* Drops each culprit that the kernel refuses the others without. */
static void culprits_narrow(const struct target *target, struct verdict *verdict)
{
    for (size_t i = verdict->culprit_count; i-- > 0;) {
        const struct item *others[SET_MAX_EVENTS];
        size_t count = 0;
        for (size_t n = 0; n < verdict->culprit_count; n++)
            if (n != i)
                others[count++] = verdict->culprits[n];
        if (count == 0 || kernel_accepts(target, others, count, &verdict->why))
            continue;
        for (verdict->culprit_count = 0; verdict->culprit_count < count; verdict->culprit_count++)
            verdict->culprits[verdict->culprit_count] = others[verdict->culprit_count];
    }
}

bool kernel_judges(const struct target *target, const struct selection *selection,
                   struct verdict *verdict)
{
    bool needed = false;
    for (size_t i = 0; i < selection->count; i++) {
        needed |= needs_kernel(target, selection->items[i]);
        verdict->culprits[i] = selection->items[i];
    }
    if (!needed || kernel_accepts(target, verdict->culprits, selection->count, &verdict->why))
        return true;
    verdict->culprit_count = selection->count;
    culprits_narrow(target, verdict);

    const struct refusal cause = verdict->why;
    char names[sizeof cause.reason / 2] = "";
    for (size_t i = 0; i < verdict->culprit_count; i++)
        text_append(names, sizeof names, "%s%s", i ? ", " : "", verdict->culprits[i]->name);
    text_copy(verdict->resource, sizeof verdict->resource, "the kernel's event group");
    return refuse(&verdict->why, REFUSAL_CONFLICT, "%s cannot be counted together: %s", names,
                  cause.reason);
}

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

/* Fails for more events than a set holds, having gathered the first of them. */
static bool events_gather(const struct item *const *items, size_t count, struct verdict *verdict)
{
    verdict->event_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct plan_item item = item_events(items[i]);
        if (i == SET_MAX_EVENTS || !plan_gather(&item, verdict->events, &verdict->event_count))
            return false;
    }
    return true;
}

static bool events_fit(const struct target *target, struct verdict *verdict)
{
    const struct event_list list = {verdict->events, verdict->event_count, target->cpu_wide};
    return schedule_fit(&target->machine, &list, verdict->placements);
}

/* For the gathered events of these items. Blames the first item that brings each clashing one. */
static void clash_blame(const struct target *target, const struct item *const *items,
                        struct verdict *verdict)
{
    const struct event_list list = {verdict->events, verdict->event_count, target->cpu_wide};
    struct clash clash;
    clash_find(&target->machine, &list, &clash, &verdict->why);
    text_copy(verdict->resource, sizeof verdict->resource, clash.resource);
    verdict->culprit_count = 0;
    for (size_t i = 0; i < clash.count; i++) {
        const struct event *event = list.events[clash.members[i]];
        const struct item *const *owner = items;
        while (!item_uses(*owner, event))
            owner++;
        if ((*owner)->is_preset)
            text_append(verdict->why.reason, sizeof verdict->why.reason, "; %s needs %s",
                        (*owner)->name, event->name);
        if (i == 0 || verdict->culprits[verdict->culprit_count - 1] != *owner)
            verdict->culprits[verdict->culprit_count++] = *owner;
    }
}

struct narrowing {
    const struct target *target;
    const struct selection *selection;
    struct verdict *verdict;
    size_t size, tries_left;
    const struct item *chosen[MAP_MAX_COUNTERS];
};

/* Extends the chosen items to a clash of the wanted size that has a preset of several events. */
static bool fewer_find(struct narrowing *search, size_t count, size_t next, bool has_compound)
{
    if (count == search->size) {
        search->tries_left--;
        return has_compound && events_gather(search->chosen, count, search->verdict) &&
               !events_fit(search->target, search->verdict);
    }
    for (size_t i = next; search->tries_left > 0 && i < search->selection->count; i++) {
        const struct item *item = search->chosen[count] = search->selection->items[i];
        if (fewer_find(search, count + 1, i + 1, has_compound || item->event_count > 1))
            return true;
    }
    return false;
}

/* The fewest events need not come from the fewest items, if a preset brings several. */
static void culprits_lessen(const struct target *target, const struct selection *selection,
                            struct verdict *verdict)
{
    bool has_compound = false;
    for (size_t i = 0; i < selection->count; i++)
        has_compound |= selection->items[i]->event_count > 1;
    struct narrowing search = {target, selection, verdict, .size = 2, .tries_left = 100000};
    for (; has_compound && search.size < verdict->culprit_count; search.size++)
        if (fewer_find(&search, 0, 0, false))
            clash_blame(target, search.chosen, verdict);
}

static bool scheduler_judges(const struct target *target, const struct selection *selection,
                             struct verdict *verdict)
{
    const struct item *const *items = (const struct item *const *)selection->items;
    const bool gathered = events_gather(items, selection->count, verdict);
    if (events_fit(target, verdict))
        return gathered || refuse(&verdict->why, REFUSAL_TOO_MANY,
                                  "an event set holds at most %d events; count them in separate "
                                  "runs (see pmumap plan)",
                                  SET_MAX_EVENTS);
    clash_blame(target, items, verdict);
    culprits_lessen(target, selection, verdict);
    return false;
}

bool verdict_on_set(const struct target *target, const struct selection *selection,
                    struct verdict *verdict)
{
    verdict->culprit_count = 0;
    verdict->resource[0] = '\0';
    for (size_t i = 0; i < selection->count; i++) {
        const char *obstacle = verdict_on_item(target, selection->items[i]);
        if (obstacle) {
            verdict->culprits[verdict->culprit_count++] = selection->items[i];
            return refuse(&verdict->why, REFUSAL_UNSUPPORTED, "%s", obstacle);
        }
    }
    return scheduler_judges(target, selection, verdict) &&
           kernel_judges(target, selection, verdict);
}
