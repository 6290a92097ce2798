/* pmumap list: events or presets, searched by name and description. */
#include <fnmatch.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "utils/command.h"

struct listing {
    const struct invocation *invocation;
    json_t *rows;
    size_t matches;
};

static bool text_matches(const char *text, const char *pattern)
{
    return text && (strcasestr(text, pattern) || fnmatch(pattern, text, FNM_CASEFOLD) == 0);
}

static bool item_matches(const struct item *item, char *const *patterns)
{
    for (; *patterns; patterns++)
        if (!text_matches(item->name, *patterns) && !text_matches(item->description, *patterns))
            return false;
    return true;
}

static json_t *item_counters(const struct item *item)
{
    uint32_t counters = 0;
    for (size_t i = 0; i < item->event_count; i++)
        counters |= schedule_counters(item->events[i], item->events[i]->encodings[0].pmu, false);
    return value_of_counters(counters ? item->events[0]->map : NULL, counters);
}

static void sentence_add(char *text, const char *label, const char *sentence)
{
    if (sentence)
        text_append(text, CELL_SIZE, "%s %s: %s", *text && text[strlen(text) - 1] != '.' ? "." : "",
                    label, sentence);
}

static json_t *item_row(const struct invocation *invocation, struct item *item, const char *about)
{
    const char *unavailable = verdict_on_item(&invocation->scope, item);
    const char *note = item->note;
    json_t *row = json_pack("{ss so}", "name", item->name, "counters", item_counters(item));
    char description[CELL_SIZE] = "", text[FORMULA_TEXT_SIZE];
    const char *formula = item_formula(item, text);
    text_append(description, sizeof description, "%s", about);
    if (invocation->format == FORMAT_TEXT) {
        sentence_add(description, "Formula", formula);
        sentence_add(description, "Note", note);
        sentence_add(description, "Unavailable", unavailable);
    }
    json_object_set_new(row, "description", value_of_text(description));
    if (invocation->format == FORMAT_TEXT)
        return row;
    if (item->is_preset)
        json_object_set_new(row, "formula", value_of_text(formula));
    json_object_set_new(row, "note", value_of_text(note));
    json_object_set_new(row, "available", json_boolean(!unavailable));
    json_object_set_new(row, "reason", value_of_text(unavailable));
    return row;
}

static void item_show(struct listing *listing, struct item *item, const char *description)
{
    const struct invocation *invocation = listing->invocation;
    listing->matches++;
    if (!invocation->options[OPTION_NAMES])
        json_array_append_new(listing->rows, item_row(invocation, item, description));
    else if (invocation->format != FORMAT_TEXT)
        json_array_append_new(listing->rows, json_pack("{ss}", "name", item->name));
    else
        puts(item->name);
}

/* A group's name matches only that group, though other groups' descriptions mention it. */
static bool metric_matches(const struct metric_set *set, const struct metric *metric,
                           const char *pattern)
{
    for (size_t i = 0; i < set->count + set->left_out_count; i++)
        if (metric_names_match(
                (i < set->count ? &set->metrics[i] : &set->left_out[i - set->count])->group,
                pattern))
            return metric_names_match(metric->group, pattern) ||
                   (metric->second_group && metric_names_match(metric->second_group, pattern));
    return text_matches(metric->name, pattern) || text_matches(metric->help, pattern);
}

static void metric_list(struct listing *listing, const struct metric_set *set,
                        const struct metric *metric)
{
    const struct invocation *invocation = listing->invocation;
    for (char *const *pattern = invocation->operands; *pattern; pattern++)
        if (!metric_matches(set, metric, *pattern))
            return;
    listing->matches++;
    char name[CELL_SIZE] = "", description[CELL_SIZE] = "";
    text_append(name, sizeof name, "%*s%s", (int)metric->depth, "", metric->name);
    text_copy(description, sizeof description, metric->help);
    sentence_add(description, "Unavailable", metric->missing);
    if (invocation->options[OPTION_NAMES] && invocation->format == FORMAT_TEXT)
        puts(metric->name);
    else if (invocation->options[OPTION_NAMES])
        json_array_append_new(listing->rows, json_pack("{ss}", "name", metric->name));
    else if (invocation->format != FORMAT_TEXT)
        json_array_append_new(listing->rows, metric_facts(&invocation->scope, set, metric));
    else
        json_array_append_new(listing->rows,
                              json_pack("{ss ss so so}", "group", metric->group, "name", name,
                                        "unit", value_of_text(metric->unit), "description",
                                        value_of_text(text_trim(description))));
}

static enum status metrics_list(const struct invocation *invocation)
{
    if (invocation->options[OPTION_PRESETS])
        return complain(STATUS_BAD_INPUT, "give --presets or --metrics, not both");
    struct refusal why;
    struct scope as_for_stat = invocation->scope;
    as_for_stat.rusage = true;
    struct metric_set *set = metrics_find(&as_for_stat, invocation->metrics, true, &why);
    if (!set)
        return metrics_complain(&why);
    struct listing listing = {invocation, json_array(), 0};
    for (size_t i = 0; i < set->count; i++)
        metric_list(&listing, set, &set->metrics[i]);
    for (size_t i = 0; !invocation->options[OPTION_NAMES] && i < set->left_out_count; i++)
        metric_list(&listing, set, &set->left_out[i]);
    rows_print(stdout, invocation->format, listing.rows);
    metrics_free(set);
    return listing.matches > 0 ? STATUS_YES : complain(STATUS_NO, "no metric matches");
}

/* A mask is shown if it adds to the match, not merely because its event matches. */
static bool mask_matches(const struct item *event, const char *name, const struct modifier *mask,
                         char *const *patterns)
{
    bool adds = false;
    for (; *patterns; patterns++) {
        const bool of_event =
            text_matches(event->name, *patterns) || text_matches(event->description, *patterns);
        const bool of_mask = text_matches(mask->name, *patterns) ||
                             text_matches(mask->description, *patterns) ||
                             (!of_event && text_matches(name, *patterns));
        if (!of_event && !of_mask)
            return false;
        adds |= of_mask;
    }
    return adds;
}

static void item_list(struct item *item, void *context)
{
    struct listing *listing = context;
    char *const *patterns = listing->invocation->operands;
    if (item_matches(item, patterns))
        item_show(listing, item, item->description);
    if (!*patterns || item->is_preset)
        return;
    const struct event *event = item->events[0];
    struct modifier mask;
    for (size_t n = 0; event->source->modifier(event, n, &mask); n++) {
        char name[EVENT_NAME_SIZE] = "", description[CELL_SIZE] = "";
        struct refusal why;
        text_append(name, sizeof name, "%s:%s", item->name, mask.name);
        struct item *masked = mask.max == 0 && mask_matches(item, name, &mask, patterns)
                                  ? item_find(&listing->invocation->scope.target, name, &why)
                                  : NULL;
        if (!masked)
            continue;
        text_copy(description, sizeof description, item->description);
        sentence_add(description, "Mask", mask.description);
        item_show(listing, masked, description);
    }
}

static int processors_list(const struct invocation *invocation)
{
    json_t *rows = json_array();
    const struct map *map = NULL;
    for (size_t n = 0; (map = registry_map(invocation->scope.target.registry, n)); n++) {
        json_t *aliases = json_array();
        char copy[sizeof map->model->aliases];
        text_copy(copy, sizeof copy, map->model->aliases);
        for (char *rest = copy; rest && *rest;) {
            const char *alias = strsep(&rest, ",");
            if (strcmp(alias, map->name) != 0)
                json_array_append_new(aliases, json_string(alias));
        }
        json_array_append_new(rows, json_pack("{ss ss so}", "name", map->name, "processor",
                                              map->title, "aliases", aliases));
    }
    rows_print(stdout, invocation->format, rows);
    return STATUS_YES;
}

int list_main(struct invocation *invocation)
{
    if (invocation->options[OPTION_METRICS])
        return metrics_list(invocation);
    if (invocation->options[OPTION_PROCESSORS])
        return processors_list(invocation);
    const struct target *target = &invocation->scope.target;
    const bool presets = invocation->options[OPTION_PRESETS];
    struct listing listing = {invocation, json_array(), 0};
    (presets ? items_visit_presets : items_visit_events)(target, item_list, &listing);
    rows_print(stdout, invocation->format, listing.rows);
    if (listing.matches > 0)
        return STATUS_YES;
    return complain(STATUS_NO, "no %s matches%s", presets ? "preset" : "event",
                    target->chosen || target_has_pmu(target)
                        ? ""
                        : "; this host has no PMU, but --cpu lists a processor on any host");
}
