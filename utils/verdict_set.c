/* Whether a set fits, and which of its items clash. */
#include "lib/base/text.h"
#include "lib/schedule/conflict.h"
#include "utils/verdict_kernel.h"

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
