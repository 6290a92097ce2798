/* Ties the items of a plan into bundles. */
#include <string.h>

#include "lib/base/text.h"
#include "lib/schedule/conflict.h"
#include "lib/schedule/planner.h"

/* A run in the making. The items of every run stand first. */
struct open_run {
    const struct plan_request *request;
    size_t item_count;
    size_t items[SET_MAX_EVENTS];
    const struct event *events[SET_MAX_EVENTS];
    struct event_list list;
};

static bool run_add(struct open_run *run, size_t item, struct refusal *why)
{
    for (size_t i = 0; i < run->item_count; i++)
        if (run->items[i] == item)
            return true;
    if (run->item_count == SET_MAX_EVENTS ||
        !plan_gather(&run->request->items[item], run->events, &run->list.count))
        return refuse(why, REFUSAL_TOO_MANY, "a run holds at most %d events", SET_MAX_EVENTS);
    run->items[run->item_count++] = item;
    return true;
}

static bool item_accompanies(const struct plan_item *item, const struct event *event)
{
    for (size_t i = 0; i < item->count; i++)
        if (event_accompanies(item->events[i], event))
            return true;
    return false;
}

static bool companion_try(struct open_run *run, const struct event *event, size_t item)
{
    const size_t item_count = run->item_count, event_count = run->list.count;
    if (item >= run->request->item_count || !item_accompanies(&run->request->items[item], event))
        return false;
    struct refusal unheard;
    if (run_add(run, item, &unheard) && schedule_fit(run->request->target, &run->list, NULL))
        return true;
    run->item_count = item_count;
    run->list.count = event_count;
    return false;
}

/* Adds the nearest companion that fits, if there is one. Of two as near, one still unused wins. */
static void companion_add(const struct bundles *bundles, struct open_run *run,
                          const struct event *event, size_t place)
{
    for (size_t distance = 1; distance < run->request->item_count; distance++) {
        const size_t before = place - distance, after = place + distance;
        const bool before_first = distance <= place && !bundles->bundled[before];
        if (companion_try(run, event, before_first ? before : after) ||
            companion_try(run, event, before_first ? after : before))
            return;
    }
}

/* The run grows meanwhile, so a companion gets its own companion too. */
static void companions_add(const struct bundles *bundles, struct open_run *run, size_t first)
{
    for (size_t i = first; i < run->item_count; i++) {
        const struct plan_item *item = &run->request->items[run->items[i]];
        for (size_t n = 0; n < item->count; n++)
            if (schedule_lacks_companion(&run->list, item->events[n]))
                companion_add(bundles, run, item->events[n], run->items[i]);
    }
}

static bool run_extend(const struct bundles *bundles, struct open_run *run, struct plan_group group,
                       struct refusal *why)
{
    const struct plan_request *request = run->request;
    const size_t first = run->item_count;
    for (size_t i = 0; i < group.count; i++)
        if (!run_add(run, group.items[i], why))
            return false;
    if (!conflict_check(request->target, &run->list, NULL, why))
        return false;
    companions_add(bundles, run, first);
    return companions_check(&run->list, why) &&
           (!request->confirm || run->item_count < 2 ||
            request->confirm(run->items, run->item_count, request->context, why));
}

/* Keeps the run's items past those of every run. */
static bool bundle_keep(struct bundles *bundles, const struct open_run *run,
                        struct plan_group *bundle, struct refusal *why)
{
    const size_t count = run->item_count - bundles->every.count;
    if (bundles->count == PLAN_MAX_ITEMS || bundles->mention_count + count > PLAN_MAX_MENTIONS)
        return refuse(why, REFUSAL_TOO_MANY,
                      "a plan takes at most %d events and groups, with %d members in all",
                      PLAN_MAX_ITEMS, PLAN_MAX_MENTIONS);
    size_t *items = &bundles->mentions[bundles->mention_count];
    memcpy(items, &run->items[bundles->every.count], count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        bundles->bundled[items[i]] = true;
    bundles->mention_count += count;
    *bundle = (struct plan_group){items, count};
    return true;
}

static bool bundle_add(struct bundles *bundles, struct open_run *run, struct plan_group group,
                       struct refusal *why)
{
    const size_t event_count = run->list.count;
    bool added = run_extend(bundles, run, group, why);
    if (added && run->item_count > bundles->every.count) {
        added = bundle_keep(bundles, run, &bundles->groups[bundles->count], why);
        bundles->count += added;
    }
    run->item_count = bundles->every.count;
    run->list.count = event_count;
    return added;
}

static bool has_companion_rule(const struct plan_item *item)
{
    for (size_t i = 0; i < item->count; i++)
        if (item->events[i]->companion)
            return true;
    return false;
}

/* With `dependent`, those that need a companion, and otherwise all that are left. */
static bool single_items_add(struct bundles *bundles, struct open_run *run, bool dependent,
                             struct refusal *why)
{
    const struct plan_request *request = run->request;
    for (size_t i = 0; i < request->item_count; i++) {
        if (bundles->bundled[i] || has_companion_rule(&request->items[i]) != dependent ||
            bundle_add(bundles, run, (struct plan_group){&i, 1}, why))
            continue;
        const bool lacks_companion = dependent && why->kind == REFUSAL_INVALID;
        if (lacks_companion && request->leave_out)
            request->leave_out(i, why, request->context);
        else if (lacks_companion || bundles->every.count == 0)
            return false;
        else
            return refusal_prefix(why, "an event does not fit beside those of every run");
    }
    return true;
}

bool bundles_make(const struct plan_request *request, struct bundles *bundles, struct refusal *why)
{
    struct open_run run = {.request = request};
    run.list = (struct event_list){run.events, 0, request->cpu_wide};
    if (!run_extend(bundles, &run, request->every, why) ||
        !bundle_keep(bundles, &run, &bundles->every, why))
        return refusal_prefix(why, "the events of every run cannot be counted together");
    for (size_t i = 0; i < request->group_count; i++)
        if (!bundle_add(bundles, &run, request->groups[i], why))
            return refusal_prefix(why, "group %zu cannot be counted in one run%s", i + 1,
                                  bundles->every.count ? " beside the events of every run" : "");
    return single_items_add(bundles, &run, true, why) &&
           single_items_add(bundles, &run, false, why);
}
