/* pmumap explain: what an event, a preset or a raw code means. */
#include <inttypes.h>
#include <string.h>

#include "lib/base/text.h"
#include "native_maps/linux/linux.h"
#include "utils/input/lists.h"

/* Collects the items that stand in some relation to an event. */
struct relatives {
    const struct event *event;
    json_t *found;
};

static bool codes_equal(const struct event *one, const struct event *other)
{
    return one->type == other->type && one->config == other->config &&
           one->config1 == other->config1 && one->config2 == other->config2;
}

/* The same event of a table, whatever the term's masks, or else the same code. */
static bool event_covers(const struct event *event, const struct event *term)
{
    const bool listed =
        event->source != &raw_source && event->source != &sysfs_source &&
        !(event->source == &map_source && !map_is_whole(event->map) && !event->unavailable);
    return (listed && event->source == term->source && event->index == term->index) ||
           codes_equal(event, term);
}

static void user_collect(struct item *preset, void *context)
{
    const struct relatives *users = context;
    bool uses = false;
    for (size_t i = 0; i < preset->event_count; i++)
        uses |= event_covers(users->event, preset->events[i]);
    if (uses)
        json_array_append_new(users->found, json_string(preset->name));
}

static void namesake_collect(struct item *item, void *context)
{
    const struct relatives *namesakes = context;
    const struct event *event = item->events[0];
    bool same = codes_equal(namesakes->event, event);
    for (unsigned w = 0; w < event->alternative_count; w++)
        same |= event->alternatives[w].code == namesakes->event->config;
    if (same)
        json_array_append_new(namesakes->found,
                              json_pack("{ss so so}", "name", item->name, "config",
                                        value_of_code(event->config), "description",
                                        value_of_text(event->description)));
}

static json_t *fields_decode(const struct target *target, const struct event *event)
{
    struct field fields[MAP_MAX_FIELDS];
    const size_t count = event->map && event->map->family->fields
                             ? event->map->family->fields(target, event, fields)
                             : 0;
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(rows, json_pack("{ss so ss?}", "name", fields[i].name, "value",
                                              value_of_code(fields[i].value), "meaning",
                                              fields[i].meaning));
    return rows;
}

static json_t *alternative_conditions(const struct map *map, const struct alternative *alternative)
{
    json_t *conditions = json_array();
    if (map_pmu_name(map, alternative->pmu))
        json_array_append_new(conditions,
                              json_sprintf("on %s", map_pmu_name(map, alternative->pmu)));
    for (unsigned n = 0; n < alternative->setting_count; n++) {
        const struct shared_register *shared =
            &map->family->registers[alternative->settings[n].shared_register];
        json_array_append_new(conditions, shared->exclusive
                                              ? json_sprintf("takes %s", shared->name)
                                              : json_sprintf("%s = 0x%" PRIx64, shared->name,
                                                             alternative->settings[n].value));
    }
    if (alternative->per_task_only)
        json_array_append_new(conditions, json_string("not CPU-wide"));
    return conditions;
}

static json_t *alternatives_list(const struct event *event)
{
    json_t *rows = json_array();
    for (const struct alternative *alternative = event->alternatives;
         alternative < event->alternatives + event->alternative_count; alternative++)
        json_array_append_new(
            rows, json_pack("{so so so}", "code", value_of_code(alternative->code), "counters",
                            value_of_counters(event->map, alternative->counters), "conditions",
                            alternative_conditions(event->map, alternative)));
    return rows;
}

static json_t *modifiers_list(const struct event *event)
{
    json_t *rows = json_array();
    struct modifier modifier;
    for (size_t n = 0; event->source->modifier(event, n, &modifier); n++)
        json_array_append_new(
            rows, json_pack("{so so}", "name",
                            json_sprintf(":%s%s", modifier.name, modifier.max > 1 ? "=N" : ""),
                            "description", value_of_text(modifier.description)));
    return rows;
}

static json_t *event_facts(const struct target *target, const struct event *event)
{
    struct relatives users = {event, json_array()}, namesakes = {event, json_array()};
    const struct map *processor = catalog_processor(event);
    if (!processor || processor == target->map)
        items_visit_presets(target, user_collect, &users);
    if (event->source == &raw_source)
        items_visit_events(target, namesake_collect, &namesakes);
    const bool has_more = event->config1 || event->config2;
    return json_pack(
        "{so so* so* so so so so so so}", "config", value_of_code(event->config), "config1",
        has_more ? value_of_code(event->config1) : NULL, "config2",
        has_more ? value_of_code(event->config2) : NULL, "counters",
        value_of_counters(event->map, schedule_counters(event, event->encodings[0].pmu, false)),
        "presets", users.found, "events_with_this_code", namesakes.found, "fields",
        fields_decode(target, event), "alternatives", alternatives_list(event), "modifiers",
        modifiers_list(event));
}

static json_t *preset_facts(const struct item *preset)
{
    json_t *terms = json_array();
    for (size_t i = 0; i < preset->event_count; i++) {
        const struct event *event = preset->events[i];
        json_array_append_new(
            terms,
            json_pack("{ss so so so}", "name", event->name, "config", value_of_code(event->config),
                      "counters",
                      value_of_counters(event->map,
                                        schedule_counters(event, event->encodings[0].pmu, false)),
                      "description", value_of_text(event->description)));
    }
    char text[FORMULA_TEXT_SIZE];
    return json_pack("{so so}", "formula", value_of_text(item_formula(preset, text)),
                     "native_events", terms);
}

static json_t *explanation_make(const struct scope *scope, struct item *item)
{
    const struct target *target = &scope->target;
    const struct map *processor =
        item->is_preset ? target->map : catalog_processor(item->events[0]);
    const char *unavailable = verdict_on_item(scope, item);
    json_t *explanation = json_pack(
        "{ss ss ss? so so sb so so so}", "name", item->name, "kind",
        item->is_preset ? "preset" : "native event", "processor",
        processor ? processor->title : NULL, "description", value_of_text(item->description),
        "note", value_of_text(item->note), "available", !unavailable, "reason",
        value_of_text(unavailable), "perf", perf_stat_line(target, item), "perf_record",
        perf_record_line(target, (const struct item *[]){item}, 1));
    json_t *facts = item->is_preset ? preset_facts(item) : event_facts(target, item->events[0]);
    json_object_update_new(explanation, facts);
    return explanation;
}

struct explaining {
    const struct scope *scope;
    json_t *explanations;
};

static bool is_table(const json_t *value)
{
    return json_is_object(json_array_get(value, 0));
}

static void text_print(json_t *explanation)
{
    paragraph_print(stdout, "%s", json_string_value(json_object_get(explanation, "name")));
    json_object_del(explanation, "name");
    json_t *facts = json_array(), *value;
    const char *key;
    json_object_foreach(explanation, key, value)
    {
        char cell[CELL_SIZE];
        cell_write(value, cell);
        if (*cell && !is_table(value))
            json_array_append_new(facts,
                                  json_pack("{so sO}", "key", table_heading(key), "value", value));
    }
    table_print(stdout, facts, (struct table_style){.indent = 2});
    json_decref(facts);
    json_object_foreach(explanation, key, value)
    {
        if (!is_table(value))
            continue;
        json_t *heading = table_heading(key);
        printf("  %s\n", json_string_value(heading));
        json_decref(heading);
        table_print(stdout, value, (struct table_style){.indent = 4});
    }
}

/* A member of one of its tables has a property such as "fields.2.value". */
static void csv_rows_add(json_t *rows, json_t *name, const char *property, json_t *value)
{
    if (!is_table(value)) {
        json_array_append_new(
            rows, json_pack("{sO ss sO}", "name", name, "property", property, "value", value));
        return;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *key;
        json_t *member;
        json_object_foreach(json_array_get(value, i), key, member)
        {
            char path[128];
            snprintf(path, sizeof path, "%s.%zu.%s", property, i + 1, key);
            csv_rows_add(rows, name, path, member);
        }
    }
}

static json_t *csv_rows(json_t *explanations)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(explanations); i++) {
        json_t *explanation = json_array_get(explanations, i), *value;
        const char *key;
        json_object_foreach(explanation, key, value)
            csv_rows_add(rows, json_object_get(explanation, "name"), key, value);
    }
    return rows;
}

static enum status metrics_explain(const struct explaining *explaining, const char *names)
{
    struct refusal why;
    struct metric_set *set = metrics_find(explaining->scope, names, true, &why);
    if (!set)
        return metrics_complain(&why);
    for (size_t i = 0; i < set->count + set->left_out_count; i++) {
        const struct metric *metric =
            i < set->count ? &set->metrics[i] : &set->left_out[i - set->count];
        json_t *explanation = json_pack("{ss ss}", "name", metric->name, "kind", "metric");
        json_object_update_new(explanation, metric_facts(explaining->scope, set, metric));
        json_t *counted = json_array();
        const struct item *items[METRIC_MAX_EVENTS];
        size_t count = 0;
        for (size_t term = 0; i < set->count && term < set->term_count; term++) {
            if (!metric_uses(set, i, term))
                continue;
            json_array_append_new(counted, value_of_text(set->terms[term].name));
            items[count] = item_find(&explaining->scope->target, set->terms[term].name, &why);
            count += items[count] != NULL;
        }
        json_object_set_new(explanation, "events", counted);
        json_object_set_new(explanation, "perf_record",
                            perf_record_line(&explaining->scope->target, items, count));
        json_array_append_new(explaining->explanations, explanation);
    }
    const enum status status = set->count > 0 ? STATUS_YES : STATUS_NO;
    metrics_free(set);
    return status;
}

static enum status item_explain(struct item *item, const struct tokens *words, void *context)
{
    const struct explaining *explaining = context;
    /* Intel's TOPDOWN is no event without a mask, so there the group is meant. */
    if (item_is_metric(item) || (item->event_count == 1 && item->events[0]->unavailable &&
                                 metric_item_find(explaining->scope, words->word)))
        return metrics_explain(explaining, words->word);
    json_array_append_new(explaining->explanations, explanation_make(explaining->scope, item));
    return stray_report(&explaining->scope->target, item, words) || item->event_count == 0
               ? STATUS_NO
               : STATUS_YES;
}

int explain_main(struct invocation *invocation)
{
    json_t *explanations = json_array();
    struct explaining explaining = {&invocation->scope, explanations};
    invocation->scope.rusage = true;
    invocation->find_elsewhere = metric_item_find;
    enum status status = STATUS_YES;
    if (invocation->events.count > 0 || !invocation->metrics)
        status = event_lists_visit(invocation, invocation->events, item_explain, &explaining);
    if (invocation->metrics)
        status = status_worse(status, metrics_explain(&explaining, invocation->metrics));
    if (invocation->format == FORMAT_JSON)
        json_print(stdout, explanations);
    if (invocation->format == FORMAT_CSV)
        rows_print(stdout, FORMAT_CSV, csv_rows(explanations));
    for (size_t i = 0; invocation->format == FORMAT_TEXT && i < json_array_size(explanations);
         i++) {
        if (i > 0)
            putchar('\n');
        text_print(json_array_get(explanations, i));
    }
    json_decref(explanations);
    return status;
}
