#include "utils/verdict.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "native_maps/catalog.h"
#include "native_maps/clash.h"
#include "native_maps/text.h"
#include "utils/library.h"
#include "utils/status.h"

static bool kernel_accepts(const struct target *target, const struct item *const *items,
                           size_t count, struct refusal *why)
{
    const char *names[PLAN_RUN_SIZE];
    for (size_t i = 0; i < count; i++)
        names[i] = items[i]->name;
    const struct scope scope = {.cpu_wide = target->cpu_wide, .cpu = (unsigned)sched_getcpu()};
    return library_count(names, count, scope, NULL, NULL, why);
}

/* Whether the item may clash in a way that the scheduler does not see. */
static bool needs_kernel(const struct target *target, const struct item *item)
{
    for (size_t i = 0; machine_is_host(&target->machine) && i < item->event_count; i++) {
        const struct event *event = item->events[i];
        if ((event->way_count == 0 && event->unit != UNIT_SOFTWARE) ||
            event->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET)
            return true;
    }
    return false;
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
    const struct event *events[PLAN_RUN_SIZE];
    struct event_list list = {.events = events, .cpu_wide = target->cpu_wide};
    const struct plan_item own = item_events(item);
    plan_gather(&own, events, &list.count);
    return clash_check(&target->machine, &list, why) &&
           (all_mapped || !machine_is_host(&target->machine) ||
            kernel_accepts(target, &item, 1, why));
}

static bool begins_with_name(const char *reason, const struct item *item)
{
    const size_t length = strlen(item->name);
    return strncmp(reason, item->name, length) == 0 && strncmp(reason + length, ": ", 2) == 0;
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
    if (!begins_with_name(why.reason, item))
        text_append(named, sizeof named, "%s: ", item->name);
    text_append(named, sizeof named, "%s", why.reason);
    item->obstacle = duplicate(named);
    return item->obstacle;
}

const char *verdict_clause(const struct target *target, struct item *item)
{
    const char *obstacle = verdict_on_item(target, item);
    return obstacle ? obstacle + strlen(item->name) + strlen(": ") : NULL;
}

/* The first item that brings this event, named in the reason if it is a preset. */
static void owner_blame(const struct selection *selection, const struct event *event,
                        struct verdict *verdict)
{
    size_t owner = 0;
    while (!item_uses(selection->items[owner], event))
        owner++;
    const struct item *item = selection->items[owner];
    if (item->is_preset)
        text_append(verdict->why.reason, sizeof verdict->why.reason, "; %s needs %s", item->name,
                    event->name);
    if (verdict->culprit_count == 0 || verdict->culprits[verdict->culprit_count - 1] != item)
        verdict->culprits[verdict->culprit_count++] = item;
}

static bool scheduler_judges(const struct target *target, const struct selection *selection,
                             struct verdict *verdict)
{
    /* Of a list that is too long, the start may still show a real clash. */
    bool gathered = true;
    for (size_t i = 0; gathered && i < selection->count; i++) {
        const struct plan_item item = item_events(selection->items[i]);
        gathered = i < PLAN_RUN_SIZE && plan_gather(&item, verdict->events, &verdict->event_count);
    }
    const struct event_list list = {verdict->events, verdict->event_count, target->cpu_wide};
    if (schedule_fit(&target->machine, &list, verdict->placements))
        return gathered || refuse(&verdict->why, REFUSAL_TOO_MANY,
                                  "an event set holds at most %d events; count them in separate "
                                  "runs (see pmumap plan)",
                                  PLAN_RUN_SIZE);
    struct clash clash;
    clash_find(&target->machine, &list, &clash, &verdict->why);
    text_copy(verdict->resource, sizeof verdict->resource, clash.resource);
    for (size_t i = 0; i < clash.count; i++)
        owner_blame(selection, list.events[clash.members[i]], verdict);
    return false;
}

/* Drops each culprit that the kernel refuses the others without. */
static void culprits_narrow(const struct target *target, struct verdict *verdict)
{
    for (size_t i = verdict->culprit_count; i-- > 0;) {
        const struct item *others[PLAN_RUN_SIZE];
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

static bool kernel_judges(const struct target *target, const struct selection *selection,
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

bool verdict_on_set(const struct target *target, const struct selection *selection,
                    struct verdict *verdict)
{
    verdict->event_count = 0;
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

struct planning {
    const struct target *target;
    const struct selection *selection;
};

static bool run_confirm(const size_t *places, size_t count, void *context)
{
    const struct planning *planning = context;
    const struct item *items[PLAN_RUN_SIZE];
    bool needed = false;
    for (size_t i = 0; i < count; i++) {
        items[i] = planning->selection->items[places[i]];
        needed |= needs_kernel(planning->target, items[i]);
    }
    struct refusal why;
    return !needed || count == 1 || kernel_accepts(planning->target, items, count, &why);
}

void verdict_plan(const struct target *target, const struct selection *selection, struct plan *plan)
{
    struct plan_item *items = allocate(selection->count * sizeof *items);
    struct plan_request request = {.machine = &target->machine,
                                   .items = items,
                                   .item_count = selection->count,
                                   .cpu_wide = target->cpu_wide,
                                   .context = &(struct planning){target, selection}};
    for (size_t i = 0; i < selection->count; i++) {
        items[i] = item_events(selection->items[i]);
        if (needs_kernel(target, selection->items[i]))
            request.confirm = run_confirm;
    }
    if (!plan_make(&request, plan))
        out_of_memory();
    free(items);
}
