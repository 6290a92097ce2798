#include "utils/verdict.h"

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"
#include "utils/measurement.h"
#include "utils/results/output.h"

void scope_prepare(struct scope *scope)
{
    static struct definitions definitions;
    scope->target.definitions = &definitions;
}

bool kernel_accepts(const struct scope *scope, const struct item *const *items, size_t count,
                    struct refusal *why)
{
    if (scope->inherited)
        return measurement_try_inherited(&scope->target, items, count, why);
    return measurement_try(&scope->target, items, count, scope->cpu_wide, NULL, NULL, why);
}

/* A thin map's rules say nothing of privileges, nor of the values in further registers. */
static bool kernel_has_last_word(const struct scope *scope)
{
    const struct map *map = scope->target.map;
    return map && !map_is_whole(map) && target_is_host(&scope->target) && !scope->assumed;
}

bool needs_kernel(const struct scope *scope, const struct item *item)
{
    for (size_t i = 0; target_is_host(&scope->target) && i < item->event_count; i++) {
        const struct event *event = item->events[i];
        if ((event->alternative_count == 0 && event->unit != UNIT_SOFTWARE) ||
            event->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET)
            return true;
    }
    return false;
}

/* Drops each item without which the kernel still refuses the rest. */
static void conflict_narrow(const struct scope *scope, struct verdict *verdict)
{
    for (size_t i = verdict->conflicting_count; i-- > 0;) {
        const struct item *others[SET_MAX_EVENTS];
        size_t count = 0;
        for (size_t n = 0; n < verdict->conflicting_count; n++)
            if (n != i)
                others[count++] = verdict->conflicting[n];
        if (count == 0 || kernel_accepts(scope, others, count, &verdict->why))
            continue;
        for (verdict->conflicting_count = 0; verdict->conflicting_count < count;
             verdict->conflicting_count++)
            verdict->conflicting[verdict->conflicting_count] = others[verdict->conflicting_count];
    }
}

/* For a set that the scheduler accepts. */
static bool kernel_judges(const struct scope *scope, const struct selection *selection,
                          struct verdict *verdict)
{
    bool needed = kernel_has_last_word(scope);
    for (size_t i = 0; i < selection->count; i++) {
        needed |= needs_kernel(scope, selection->items[i]);
        verdict->conflicting[i] = selection->items[i];
    }
    if (!needed || kernel_accepts(scope, verdict->conflicting, selection->count, &verdict->why))
        return true;
    verdict->conflicting_count = selection->count;
    conflict_narrow(scope, verdict);

    const struct refusal cause = verdict->why;
    char names[sizeof cause.reason / 2] = "";
    for (size_t i = 0; i < verdict->conflicting_count; i++)
        text_append(names, sizeof names, "%s%s", i ? ", " : "", verdict->conflicting[i]->name);
    text_copy(verdict->resource, sizeof verdict->resource, "the kernel's event group");
    return refuse(&verdict->why, REFUSAL_CONFLICT, "%s cannot be counted together: %s", names,
                  cause.reason);
}

bool verdict_on_processor(const struct target *target, const struct item *item, struct refusal *why)
{
    const struct map *processor = item->is_preset ? NULL : catalog_processor(item->events[0]);
    return !processor || processor == target->map ||
           refuse(why, REFUSAL_UNSUPPORTED, "%s: an event of the %s, not of %s%s; give --cpu %s",
                  item->name, processor->title, target->map ? "the " : "this host's processor",
                  target->map ? target->map->title : "", processor->name);
}

static bool event_usable(const struct target *target, const struct event *event,
                         struct refusal *why)
{
    if (catalog_processor(event) || event->unit == UNIT_SOFTWARE)
        return event_available(event, why);
    if (target_is_host(target))
        return catalog_countable(target, event, why);
    if (event->map == target->map || event->unavailable) /* a generic event that the map knows */
        return event_available(event, why);
    return refuse(why, REFUSAL_UNSUPPORTED,
                  "%s: only the kernel of a %s host can place it; use a preset or a native event",
                  event->name, target->map->title);
}

static bool item_usable(const struct scope *scope, const struct item *item, struct refusal *why)
{
    if (item->papi_code)
        return true;
    if (!verdict_on_processor(&scope->target, item, why))
        return false;
    bool all_mapped = !kernel_has_last_word(scope);
    for (size_t i = 0; i < item->event_count; i++) {
        if (!event_usable(&scope->target, item->events[i], why))
            return false;
        all_mapped &= catalog_processor(item->events[i]) != NULL;
    }
    const struct event *events[SET_MAX_EVENTS];
    struct event_list list = {.events = events, .cpu_wide = scope->cpu_wide};
    const struct plan_item own = item_events(item);
    plan_gather(&own, events, &list.count);
    return conflict_check(&scope->target, &list, why) &&
           (all_mapped || !target_is_host(&scope->target) || kernel_accepts(scope, &item, 1, why));
}

const char *verdict_on_item(const struct scope *scope, struct item *item)
{
    struct refusal why;
    if (!item->judged && !item->unavailable && !item_usable(scope, item, &why))
        item->unavailable = duplicate(refusal_clause(&why, item->name));
    item->judged = true;
    return item->unavailable;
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

static bool events_fit(const struct scope *scope, struct verdict *verdict)
{
    const struct event_list list = {verdict->events, verdict->event_count, scope->cpu_wide};
    return schedule_fit(&scope->target, &list, verdict->placements);
}

/* For the gathered events of these items. Blames the first item that brings each conflicting one.
 */
static void conflict_blame(const struct scope *scope, const struct item *const *items,
                           struct verdict *verdict)
{
    const struct event_list list = {verdict->events, verdict->event_count, scope->cpu_wide};
    struct conflict conflict;
    conflict_find(&scope->target, &list, &conflict, &verdict->why);
    text_copy(verdict->resource, sizeof verdict->resource, conflict.resource);
    verdict->conflicting_count = 0;
    for (size_t i = 0; i < conflict.count; i++) {
        const struct event *event = list.events[conflict.members[i]];
        const struct item *const *owner = items;
        while (!item_uses(*owner, event))
            owner++;
        if ((*owner)->is_preset)
            text_append(verdict->why.reason, sizeof verdict->why.reason, "; %s needs %s",
                        (*owner)->name, event->name);
        if (i == 0 || verdict->conflicting[verdict->conflicting_count - 1] != *owner)
            verdict->conflicting[verdict->conflicting_count++] = *owner;
    }
}

struct narrowing {
    const struct scope *scope;
    const struct selection *selection;
    struct verdict *verdict;
    size_t size, tries_left;
    const struct item *chosen[MAP_MAX_COUNTERS];
};

/* Extends the chosen items to a conflict of the wanted size that has a preset of several events. */
static bool fewer_find(struct narrowing *search, size_t count, size_t next, bool has_compound)
{
    if (count == search->size) {
        search->tries_left--;
        return has_compound && events_gather(search->chosen, count, search->verdict) &&
               !events_fit(search->scope, search->verdict);
    }
    for (size_t i = next; search->tries_left > 0 && i < search->selection->count; i++) {
        const struct item *item = search->chosen[count] = search->selection->items[i];
        if (fewer_find(search, count + 1, i + 1, has_compound || item->event_count > 1))
            return true;
    }
    return false;
}

/* The fewest events need not come from the fewest items, if a preset brings several. */
static void conflict_lessen(const struct scope *scope, const struct selection *selection,
                            struct verdict *verdict)
{
    bool has_compound = false;
    for (size_t i = 0; i < selection->count; i++)
        has_compound |= selection->items[i]->event_count > 1;
    struct narrowing search = {scope, selection, verdict, .size = 2, .tries_left = 100000};
    for (; has_compound && search.size < verdict->conflicting_count; search.size++)
        if (fewer_find(&search, 0, 0, false))
            conflict_blame(scope, search.chosen, verdict);
}

static bool scheduler_judges(const struct scope *scope, const struct selection *selection,
                             struct verdict *verdict)
{
    const struct item *const *items = (const struct item *const *)selection->items;
    const bool gathered = events_gather(items, selection->count, verdict);
    if (events_fit(scope, verdict))
        return gathered || refuse(&verdict->why, REFUSAL_TOO_MANY,
                                  "an event set holds at most %d events; count them in separate "
                                  "runs (see pmumap plan)",
                                  SET_MAX_EVENTS);
    conflict_blame(scope, items, verdict);
    conflict_lessen(scope, selection, verdict);
    return false;
}

/* For the gathered events. Blames the items that lack a companion. */
static bool companions_judge(const struct scope *scope, const struct selection *selection,
                             struct verdict *verdict)
{
    const struct event_list list = {verdict->events, verdict->event_count, scope->cpu_wide};
    if (companions_check(&list, &verdict->why))
        return true;
    for (size_t i = 0; i < selection->count; i++) {
        bool lacks = false;
        for (size_t n = 0; n < selection->items[i]->event_count; n++)
            lacks |= schedule_lacks_companion(&list, selection->items[i]->events[n]);
        if (lacks)
            verdict->conflicting[verdict->conflicting_count++] = selection->items[i];
    }
    return false;
}

bool verdict_on_set(const struct scope *scope, const struct selection *selection,
                    struct verdict *verdict)
{
    verdict->conflicting_count = 0;
    verdict->resource[0] = '\0';
    for (size_t i = 0; i < selection->count; i++) {
        const char *unavailable = verdict_on_item(scope, selection->items[i]);
        if (unavailable) {
            verdict->conflicting[verdict->conflicting_count++] = selection->items[i];
            return refuse(&verdict->why, REFUSAL_UNSUPPORTED, "%s: %s", selection->items[i]->name,
                          unavailable);
        }
    }
    return scheduler_judges(scope, selection, verdict) &&
           companions_judge(scope, selection, verdict) && kernel_judges(scope, selection, verdict);
}
