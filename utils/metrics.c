#include "utils/metrics.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/results/output.h"

static void warning_print(const struct refusal *why)
{
    complain(STATUS_YES, "%s", why->reason);
}

struct metric_set *metrics_find(const struct scope *scope, const char *names, bool lenient,
                                struct refusal *why)
{
    static bool warned;
    struct scope own = *scope;
    const struct metric_request request = {.target = &scope->target,
                                           .names = names,
                                           .lenient = lenient,
                                           .has_rusage = scope->rusage,
                                           .judge = verdict_on_names,
                                           .warn = warned ? NULL : warning_print,
                                           .context = &own};
    warned = true;
    return metrics_resolve(&request, why);
}

enum status metrics_complain(const struct refusal *why)
{
    const bool bad_input =
        why->kind == REFUSAL_UNKNOWN || why->kind == REFUSAL_INVALID || why->kind == REFUSAL_SYSTEM;
    return complain(bad_input ? STATUS_BAD_INPUT : STATUS_NO, "%s", why->reason);
}

bool metrics_have_name(const struct scope *scope, const char *name)
{
    struct refusal why;
    struct metric_set *set = metrics_find(scope, name, true, &why);
    const bool known = set != NULL;
    if (!known && why.kind != REFUSAL_UNKNOWN)
        exit((int)metrics_complain(&why));
    metrics_free(set);
    return known;
}

void metrics_report_left_out(const struct metric_set *set)
{
    for (size_t i = 0; i < set->left_out_count; i++) {
        const char *reason = set->left_out[i].missing;
        size_t first = 0;
        while (strcmp(set->left_out[first].missing, reason) != 0)
            first++;
        char names[CELL_SIZE] = "";
        for (size_t n = i; first == i && n < set->left_out_count; n++)
            if (strcmp(set->left_out[n].missing, reason) == 0)
                text_join(names, sizeof names, ", ", set->left_out[n].name);
        if (*names && !set->left_out[i].needs_rusage)
            complain(STATUS_YES, "left out %s: %s", names, reason);
    }
}

static bool mention_add(struct metric_items *items, struct plan_group *group, size_t event)
{
    if (items->mention_count == PLAN_MAX_MENTIONS)
        return false;
    if (group->count++ == 0)
        group->items = &items->mentions[items->mention_count];
    items->mentions[items->mention_count++] = items->places[event];
    return true;
}

static bool groups_make(const struct metric_set *set, struct metric_items *items)
{
    items->every.count = items->group_count = items->mention_count = 0;
    for (size_t i = 0; i < set->event_count; i++)
        if (set->events[i].in_every_run)
            mention_add(items, &items->every, i);
    for (const struct metric *metric = set->metrics; metric < set->metrics + set->needed_count;
         metric++) {
        struct plan_group group = {0};
        for (size_t i = 0; i < metric->event_count; i++)
            if (!mention_add(items, &group, metric->events[i]))
                return false;
        if (group.count > 0)
            items->groups[items->group_count++] = group;
    }
    return true;
}

enum status metrics_select(const struct scope *scope, const struct metric_set *set,
                           struct selection *selection, struct metric_items *items)
{
    bool fits = true;
    for (size_t i = 0; fits && i < set->event_count; i++) {
        struct refusal why;
        struct item *item = item_find(&scope->target, set->events[i].name, &why);
        if (!item)
            return complain(STATUS_NO, "%s", why.reason);
        items->places[i] = selection_place(selection, item);
        fits = items->places[i] < PLAN_MAX_ITEMS;
    }
    return fits && groups_make(set, items)
               ? STATUS_YES
               : complain(STATUS_BAD_INPUT, "the metrics need more events than a list holds");
}

static json_t *value_unless_empty(const char *text)
{
    return value_of_text(text && *text ? text : NULL);
}

/* Its own note, and those of the presets that it uses. */
static json_t *metric_note(const struct scope *scope, const struct metric_set *set,
                           const struct metric *metric)
{
    char text[CELL_SIZE] = "";
    text_copy(text, sizeof text, metric->missing ? "" : metric->note);
    for (size_t term = 0; !metric->missing && term < set->term_count; term++) {
        const char *name = set->terms[term].name;
        const struct item *item = metric_uses(set, (size_t)(metric - set->metrics), term)
                                      ? item_find(&scope->target, name, &(struct refusal){0})
                                      : NULL;
        if (item && item->is_preset && item->note)
            text_append(text, sizeof text, "%s%s: %s",
                        !*text                          ? ""
                        : text[strlen(text) - 1] == '.' ? " "
                                                        : ". ",
                        name, item->note);
    }
    return value_unless_empty(text);
}

json_t *metric_facts(const struct scope *scope, const struct metric_set *set,
                     const struct metric *metric)
{
    const char *parent =
        metric->parent == METRIC_NO_PARENT ? NULL : set->metrics[metric->parent].name;
    return json_pack("{so so so so so so sb so so}", "name", value_of_text(metric->name), "group",
                     value_unless_empty(metric->group), "unit", value_unless_empty(metric->unit),
                     "description", value_unless_empty(metric->help), "parent",
                     value_of_text(parent), "formula", value_of_text(metric->formula), "available",
                     !metric->missing, "reason", value_of_text(metric->missing), "note",
                     metric_note(scope, set, metric));
}
