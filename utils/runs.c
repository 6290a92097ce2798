#include "utils/runs.h"

#include <stdlib.h>

bool runs_tie(struct runs *runs, size_t place, enum tie tie)
{
    if (tie == TIE_EVERY_RUN) {
        if (runs->every_count == PLAN_MAX_MENTIONS)
            return false;
        runs->every[runs->every_count++] = place;
        return true;
    }
    if (runs->mention_count == PLAN_MAX_MENTIONS ||
        (tie == TIE_NEW_GROUP && runs->group_count == PLAN_MAX_ITEMS))
        return false;
    size_t *mention = &runs->mentions[runs->mention_count++];
    *mention = place;
    if (tie == TIE_NEW_GROUP)
        runs->groups[runs->group_count++] = (struct plan_group){mention, 0};
    runs->groups[runs->group_count - 1].count++;
    return true;
}

enum status runs_select_metrics(struct runs *runs)
{
    const struct metric_set *set = runs->metrics;
    /* The user's --every takes the place of the denominators, which might not fit beside it. */
    const bool has_every = runs->every_count > 0;
    bool fits = true;
    for (size_t i = 0; fits && i < set->event_count; i++) {
        struct refusal why;
        struct item *item = item_find(&runs->scope->target, set->events[i].name, &why);
        if (!item)
            return complain(STATUS_NO, "%s", why.reason);
        const size_t place = runs->metric_places[i] = selection_place(&runs->selection, item);
        fits = place < PLAN_MAX_ITEMS &&
               (has_every || !set->events[i].in_every_run || runs_tie(runs, place, TIE_EVERY_RUN));
    }
    for (const struct metric *metric = set->metrics; metric < set->metrics + set->needed_count;
         metric++)
        for (size_t i = 0; fits && i < metric->event_count; i++)
            fits = runs_tie(runs, runs->metric_places[metric->events[i]],
                            i == 0 ? TIE_NEW_GROUP : TIE_LAST_GROUP);
    if (!fits && runs->group_count == PLAN_MAX_ITEMS)
        return complain(STATUS_BAD_INPUT, "a plan takes at most %d groups", PLAN_MAX_ITEMS);
    return fits ? STATUS_YES
                : complain(STATUS_BAD_INPUT, "the metrics need more events than a list holds");
}

enum status runs_add_metrics(struct runs *runs, const char *names, bool lenient)
{
    struct refusal why;
    if (!(runs->metrics = metrics_find(runs->scope, names, lenient, &why)))
        return metrics_complain(&why);
    if (!lenient || runs->metrics->count == 0)
        metrics_report_left_out(runs->metrics);
    return runs_select_metrics(runs);
}

void runs_leave_out(struct runs *runs, const char *name, const char *reason)
{
    json_array_append_new(runs->left_out,
                          json_pack("{ss so}", "name", name, "reason", value_of_text(reason)));
}

static void item_leave_out(size_t place, const struct refusal *why, void *runs)
{
    const char *name = ((struct runs *)runs)->selection.items[place]->name;
    runs_leave_out(runs, name, refusal_clause(why, name));
    complain(STATUS_NO, "left out %s: %s", name, refusal_clause(why, name));
}

static bool run_confirm(const size_t *places, size_t count, void *context, struct refusal *why)
{
    const struct runs *runs = context;
    const struct item *items[SET_MAX_EVENTS];
    bool needed = false;
    for (size_t i = 0; i < count; i++) {
        items[i] = runs->selection.items[places[i]];
        needed |= needs_kernel(runs->scope, items[i]);
    }
    return !needed || runs->scope->kernel_accepts(runs->scope, items, count, why);
}

bool runs_plan(struct runs *runs)
{
    struct plan_item *items = allocate(runs->selection.count * sizeof *items);
    struct plan_request request = {.target = &runs->scope->target,
                                   .items = items,
                                   .item_count = runs->selection.count,
                                   .cpu_wide = runs->scope->cpu_wide,
                                   .groups = runs->groups,
                                   .group_count = runs->group_count,
                                   .every = {runs->every, runs->every_count},
                                   .leave_out = runs->left_out ? item_leave_out : NULL,
                                   .context = runs};
    for (size_t i = 0; i < runs->selection.count; i++) {
        items[i] = item_events(runs->selection.items[i]);
        if (needs_kernel(runs->scope, runs->selection.items[i]))
            request.confirm = run_confirm;
    }
    struct refusal why;
    const bool made = plan_make(&request, &runs->plan, &why);
    if (!made)
        complain(STATUS_NO, "%s", why.reason);
    free(items);
    return made;
}

size_t run_names(const struct runs *runs, size_t run, const char **names)
{
    size_t places[PLAN_MAX_ITEMS];
    const size_t count = plan_run_items(&runs->plan, runs->selection.count, run, places);
    for (size_t i = 0; i < count; i++)
        names[i] = runs->selection.items[places[i]]->name;
    return count;
}

void run_print(FILE *out, const struct runs *runs, size_t run)
{
    const char *names[PLAN_MAX_ITEMS];
    const size_t count = run_names(runs, run, names);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%c", names[i], i + 1 < count ? ',' : '\n');
}

void runs_print(FILE *out, const struct runs *runs)
{
    for (size_t run = 0; run < runs->plan.run_count; run++)
        run_print(out, runs, run);
}
