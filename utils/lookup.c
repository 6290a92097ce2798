#include "utils/lookup.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "native_maps/libpfm/library.h"
#include "native_maps/registry.h"
#include "utils/measurement.h"

/* Items */

static void warning_print(const struct refusal *why)
{
    const enum status status = complain(STATUS_BAD_INPUT, "%s", why->reason);
    if (why->kind == REFUSAL_INVALID)
        exit((int)status);
}

static bool kernel_ask(const struct scope *scope, const struct item *const *items, size_t count,
                       struct refusal *why)
{
    if (scope->inherited)
        return measurement_try_inherited(&scope->target, items, count, why);
    return measurement_try(&scope->target, items, count, scope->cpu_wide, NULL, NULL, why);
}

void scope_prepare(struct scope *scope)
{
    static struct definitions definitions;
    definitions.sources = presets_sources();
    definitions.sources.warn = warning_print;
    scope->target.definitions = &definitions;
    scope->kernel_accepts = kernel_ask;
}

const char *item_formula(const struct item *item, char *text)
{
    if (!item->definition || !item->definition->formula)
        return NULL;
    formula_print(item->definition->formula, item->definition->terms, text);
    return text;
}

struct item_walk {
    const struct target *target;
    item_callback *visit;
    void *context;
};

static bool name_visit(const char *name, void *context)
{
    const struct item_walk *listing = context;
    struct refusal why;
    struct item *item = item_of_event(listing->target, name, &why);
    if (item)
        listing->visit(item, listing->context);
    return true;
}

void items_visit_events(const struct target *target, item_callback *visit, void *context)
{
    struct item_walk listing = {target, visit, context};
    if (!target->chosen) {
        catalog_list(target, name_visit, &listing);
        return;
    }
    map_source.list(target, name_visit, &listing);
    libpfm_source.list(target, name_visit, &listing);
}

void items_visit_presets(const struct target *target, item_callback *visit, void *context)
{
    const struct definitions *definitions = definitions_of(target);
    for (size_t i = 0; i < definitions->count; i++) {
        struct refusal why;
        struct item *item =
            definitions->entries[i] ? item_find(target, definitions->names[i], &why) : NULL;
        if (item)
            visit(item, context);
    }
}

/* Metrics */

static void metric_warning_print(const struct refusal *why)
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
                                           .warn = warned ? NULL : metric_warning_print,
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

struct item *metric_item_find(const struct scope *scope, const char *name)
{
    struct refusal why;
    struct metric_set *set = metrics_find(scope, name, true, &why);
    if (!set && why.kind != REFUSAL_UNKNOWN)
        exit((int)metrics_complain(&why));
    const bool known = set != NULL;
    metrics_free(set);
    return known ? item_alias(&(struct item){.name = formatted("%s", name)}, "", "") : NULL;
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
