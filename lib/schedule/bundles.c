#include "lib/schedule/bundles.h"

#include <string.h>

#include "lib/base/text.h"
#include "lib/schedule/conflict.h"

/* A run in the making. The items of every run stand first. */
struct draft {
    const struct plan_request *request;
    size_t item_count;
    size_t items[SET_MAX_EVENTS];
    const struct event *events[SET_MAX_EVENTS];
    struct event_list list;
};

static bool draft_add(struct draft *draft, size_t item, struct refusal *why)
{
    for (size_t i = 0; i < draft->item_count; i++)
        if (draft->items[i] == item)
            return true;
    if (draft->item_count == SET_MAX_EVENTS ||
        !plan_gather(&draft->request->items[item], draft->events, &draft->list.count))
        return refuse(why, REFUSAL_TOO_MANY, "a run holds at most %d events", SET_MAX_EVENTS);
    draft->items[draft->item_count++] = item;
    return true;
}

static bool item_accompanies(const struct plan_item *item, const struct event *event)
{
    for (size_t i = 0; i < item->count; i++)
        if (event_accompanies(item->events[i], event))
            return true;
    return false;
}

static bool companion_try(struct draft *draft, const struct event *event, size_t item)
{
    const size_t item_count = draft->item_count, event_count = draft->list.count;
    if (item >= draft->request->item_count ||
        !item_accompanies(&draft->request->items[item], event))
        return false;
    struct refusal unheard;
    if (draft_add(draft, item, &unheard) &&
        schedule_fit(draft->request->target, &draft->list, NULL))
        return true;
    draft->item_count = item_count;
    draft->list.count = event_count;
    return false;
}

/* Adds the nearest companion that fits, if there is one. Of two as near, one still unused wins. */
static void companion_add(const struct bundles *bundles, struct draft *draft,
                          const struct event *event, size_t place)
{
    for (size_t distance = 1; distance < draft->request->item_count; distance++) {
        const size_t before = place - distance, after = place + distance;
        const bool before_first = distance <= place && !bundles->bundled[before];
        if (companion_try(draft, event, before_first ? before : after) ||
            companion_try(draft, event, before_first ? after : before))
            return;
    }
}

/* The draft grows meanwhile, so a companion gets its own companion too. */
static void companions_add(const struct bundles *bundles, struct draft *draft, size_t first)
{
    for (size_t i = first; i < draft->item_count; i++) {
        const struct plan_item *item = &draft->request->items[draft->items[i]];
        for (size_t n = 0; n < item->count; n++)
            if (schedule_lacks_companion(&draft->list, item->events[n]))
                companion_add(bundles, draft, item->events[n], draft->items[i]);
    }
}

static bool draft_extend(const struct bundles *bundles, struct draft *draft,
                         struct plan_group group, struct refusal *why)
{
    const struct plan_request *request = draft->request;
    const size_t first = draft->item_count;
    for (size_t i = 0; i < group.count; i++)
        if (!draft_add(draft, group.items[i], why))
            return false;
    if (!conflict_check(request->target, &draft->list, why))
        return false;
    companions_add(bundles, draft, first);
    return companions_check(&draft->list, why) &&
           (!request->confirm || draft->item_count < 2 ||
            request->confirm(draft->items, draft->item_count, request->context, why));
}

/* Keeps the draft's items past those of every run. */
static bool bundle_keep(struct bundles *bundles, const struct draft *draft,
                        struct plan_group *bundle, struct refusal *why)
{
    const size_t count = draft->item_count - bundles->every.count;
    if (bundles->count == PLAN_MAX_ITEMS || bundles->mention_count + count > PLAN_MAX_MENTIONS)
        return refuse(why, REFUSAL_TOO_MANY,
                      "a plan takes at most %d events and groups, with %d members in all",
                      PLAN_MAX_ITEMS, PLAN_MAX_MENTIONS);
    size_t *items = &bundles->mentions[bundles->mention_count];
    memcpy(items, &draft->items[bundles->every.count], count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        bundles->bundled[items[i]] = true;
    bundles->mention_count += count;
    *bundle = (struct plan_group){items, count};
    return true;
}

/* Says which wish cannot be met. A conflict's usual remedy, to ask for a plan, is no help here. */
static bool wish_refuse(const char *wish, struct refusal *why)
{
    struct refusal cause = *why;
    char *remedy = strstr(cause.reason, "; " CONFLICT_REMEDY);
    if (remedy)
        *remedy = '\0';
    return refuse(why, cause.kind, "%s: %s", wish, cause.reason);
}

static bool bundle_add(struct bundles *bundles, struct draft *draft, struct plan_group group,
                       struct refusal *why)
{
    const size_t event_count = draft->list.count;
    bool added = draft_extend(bundles, draft, group, why);
    if (added && draft->item_count > bundles->every.count) {
        added = bundle_keep(bundles, draft, &bundles->groups[bundles->count], why);
        bundles->count += added;
    }
    draft->item_count = bundles->every.count;
    draft->list.count = event_count;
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
static bool single_items_add(struct bundles *bundles, struct draft *draft, bool dependent,
                             struct refusal *why)
{
    const struct plan_request *request = draft->request;
    for (size_t i = 0; i < request->item_count; i++) {
        if (bundles->bundled[i] || has_companion_rule(&request->items[i]) != dependent ||
            bundle_add(bundles, draft, (struct plan_group){&i, 1}, why))
            continue;
        const bool lacks_companion = dependent && why->kind == REFUSAL_INVALID;
        if (lacks_companion && request->leave_out)
            request->leave_out(i, why, request->context);
        else if (lacks_companion || bundles->every.count == 0)
            return false;
        else
            return wish_refuse("an event does not fit beside those of every run", why);
    }
    return true;
}

bool bundles_make(const struct plan_request *request, struct bundles *bundles, struct refusal *why)
{
    struct draft draft = {.request = request};
    draft.list = (struct event_list){draft.events, 0, request->cpu_wide};
    if (!draft_extend(bundles, &draft, request->every, why) ||
        !bundle_keep(bundles, &draft, &bundles->every, why))
        return wish_refuse("the events of every run cannot be counted together", why);
    for (size_t i = 0; i < request->group_count; i++) {
        if (bundle_add(bundles, &draft, request->groups[i], why))
            continue;
        char wish[80] = "";
        text_append(wish, sizeof wish, "group %zu cannot be counted in one run%s", i + 1,
                    bundles->every.count ? " beside the events of every run" : "");
        return wish_refuse(wish, why);
    }
    return single_items_add(bundles, &draft, true, why) &&
           single_items_add(bundles, &draft, false, why);
}
