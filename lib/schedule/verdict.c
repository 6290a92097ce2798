#include "lib/schedule/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"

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

bool verdict_on_processor(const struct target *target, const struct item *item, struct refusal *why)
{
    const struct map *processor = item->is_preset ? NULL : catalog_processor(item->events[0]);
    if (!processor || processor == target->map)
        return true;
    refuse_about(
        why, REFUSAL_UNSUPPORTED, item->name, "an event of the %s, %s %s%s", processor->title,
        catalog_is_partial(target) ? "and none that pmumap knows of" : "not of",
        target->map ? "the " : "this host's processor", target->map ? target->map->title : "");
    advise(why, "give --cpu %s", processor->name);
    successor_advise(target, item->events[0], why);
    return false;
}

static bool event_usable(const struct target *target, const struct event *event,
                         struct refusal *why)
{
    if (target->offline && (catalog_processor(event) || event->unit == UNIT_SOFTWARE))
        return event_available(event, why);
    if (target_is_host(target) || !target->offline)
        return catalog_countable(target, event, why);
    if (event->map == target->map || event->unavailable) /* a generic event that the map knows */
        return event_available(event, why);
    return refuse_about(why, REFUSAL_UNSUPPORTED, event->name,
                        "only the kernel of a %s host can place it", target->map->title) ||
           advise(why, "use a preset or a native event");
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
    return conflict_check(&scope->target, &list, CONFLICT_REMEDY, why) &&
           (all_mapped || !target_is_host(&scope->target) ||
            scope->kernel_accepts(scope, &item, 1, why));
}

const char *verdict_on_item(const struct scope *scope, struct item *item)
{
    struct refusal why;
    if (!item->judged && !item->unavailable && !item_usable(scope, item, &why))
        item_refuse(item, &why);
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
    conflict_find(&scope->target, &list, CONFLICT_REMEDY, &conflict, &verdict->why);
    text_copy(verdict->resource, sizeof verdict->resource, conflict.resource);
    verdict->conflicting_count = 0;
    for (size_t i = 0; i < conflict.count; i++) {
        const struct event *event = list.events[conflict.members[i]];
        const struct item *const *owner = items;
        while (!item_uses(*owner, event))
            owner++;
        if ((*owner)->is_preset)
            advise(&verdict->why, "%s needs %s", (*owner)->name, event->name);
        if (i == 0 || verdict->conflicting[verdict->conflicting_count - 1] != *owner)
            verdict->conflicting[verdict->conflicting_count++] = *owner;
    }
}

struct judging {
    const struct scope *scope;
    const struct selection *selection;
    struct verdict *verdict;
};

static void suspects_take(struct judging *judging, const size_t *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        judging->verdict->conflicting[i] = judging->selection->items[members[i]];
    judging->verdict->conflicting_count = count;
}

static bool scheduler_accepts(const size_t *members, size_t count, void *context)
{
    struct judging *judging = context;
    suspects_take(judging, members, count);
    events_gather(judging->verdict->conflicting, count, judging->verdict);
    return events_fit(judging->scope, judging->verdict);
}

static bool kernel_accepts(const size_t *members, size_t count, void *context)
{
    struct judging *judging = context;
    suspects_take(judging, members, count);
    return judging->scope->kernel_accepts(judging->scope, judging->verdict->conflicting, count,
                                          &judging->verdict->why);
}

static void suspects_shrink(struct judging *judging, size_t budget,
                            bool (*fits)(const size_t *members, size_t count, void *context))
{
    size_t members[SET_MAX_EVENTS];
    const size_t count = judging->selection->count;
    struct shrinking search = {count < SET_MAX_EVENTS ? count : SET_MAX_EVENTS, budget, fits, NULL,
                               judging};
    fits(members, conflict_shrink(&search, members), judging);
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
    if (!needed ||
        scope->kernel_accepts(scope, verdict->conflicting, selection->count, &verdict->why))
        return true;
    suspects_shrink(&(struct judging){scope, selection, verdict}, 0, kernel_accepts);

    const struct refusal cause = verdict->why;
    char names[sizeof cause.reason / 2] = "";
    for (size_t i = 0; i < verdict->conflicting_count; i++)
        text_append(names, sizeof names, "%s%s", i ? ", " : "", verdict->conflicting[i]->name);
    text_copy(verdict->resource, sizeof verdict->resource, "the kernel's event group");
    return refuse(&verdict->why, REFUSAL_CONFLICT, "%s cannot be counted together: %s", names,
                  cause.reason);
}

static bool scheduler_judges(const struct scope *scope, const struct selection *selection,
                             struct verdict *verdict)
{
    const struct item *const *items = (const struct item *const *)selection->items;
    const bool gathered = events_gather(items, selection->count, verdict);
    if (events_fit(scope, verdict))
        return gathered ||
               refuse(&verdict->why, REFUSAL_TOO_MANY, "an event set holds at most %d events",
                      SET_MAX_EVENTS) ||
               advise(&verdict->why, "count them in separate runs (see pmumap plan)");
    /* The fewest events need not come from the fewest items, if a preset brings several. */
    const struct item *fewest[SET_MAX_EVENTS];
    bool has_compound = false;
    for (size_t i = 0; i < selection->count; i++)
        has_compound |= items[i]->event_count > 1;
    if (has_compound) {
        const size_t budget = 100000;
        suspects_shrink(&(struct judging){scope, selection, verdict}, budget, scheduler_accepts);
        items = memcpy(fewest, verdict->conflicting, sizeof fewest);
    }
    conflict_blame(scope, items, verdict);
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
            return refuse_clause(&verdict->why, REFUSAL_UNSUPPORTED, selection->items[i]->name,
                                 unavailable);
        }
    }
    return scheduler_judges(scope, selection, verdict) &&
           companions_judge(scope, selection, verdict) && kernel_judges(scope, selection, verdict);
}

size_t selection_place(struct selection *selection, struct item *item)
{
    size_t place = 0;
    while (place < selection->count && selection->items[place] != item)
        place++;
    if (place == selection->count && place < PLAN_MAX_ITEMS)
        selection->items[selection->count++] = item;
    return place;
}

bool verdict_on_names(const char *const *names, size_t count, void *scope, struct refusal *why)
{
    struct {
        struct selection selection;
        struct verdict verdict;
    } *work = malloc(sizeof *work);
    if (!work)
        return refuse_no_memory(why);
    work->selection.count = 0;
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++) {
        struct item *item = item_find(&((struct scope *)scope)->target, names[i], why);
        if ((fits = item != NULL))
            selection_place(&work->selection, item);
    }
    if (fits && !(fits = verdict_on_set(scope, &work->selection, &work->verdict)))
        *why = work->verdict.why;
    free(work);
    return fits;
}
