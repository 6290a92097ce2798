/* pmumap explain: what an event, a preset or a raw code means. */
#include "utils/commands/explanation.h"
#include "utils/input/event_lists.h"
#include "utils/output/table.h"

struct explaining {
    const struct target *target;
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

static enum status item_explain(struct item *item, const struct words *words, void *context)
{
    const struct explaining *explaining = context;
    json_array_append_new(explaining->explanations, explanation_make(explaining->target, item));
    return stray_report(&explaining->target->machine, item, words) || item->event_count == 0
               ? STATUS_NO
               : STATUS_YES;
}

static int explain_run(const struct invocation *invocation)
{
    json_t *explanations = json_array();
    const enum status status = lists_visit(invocation, item_explain,
                                           &(struct explaining){&invocation->target, explanations});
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

const struct command explain_command = {
    .name = "explain",
    .summary = "describe events, presets and raw codes",
    .help = "Usage: pmumap explain EVENT|PRESET|0xCODE... | --file FILE\n"
            "Gives the meaning, the decoded fields and registers, the alternative codes, a\n"
            "preset's formula and caveat, the presets that use an event, and the argument\n"
            "for perf stat -e. A misspelt name gets the nearest ones.\n"
            "\n" HELP_FILE "\n"
            "Examples:\n"
            "  pmumap explain --cpu power8 PM_LD_MISS_L1 0x600f4\n"
            "  pmumap explain --cpu itanium PAPI_FP_OPS\n",
    .operands = OPERANDS_EVENTS,
    .options = LIST_OPTIONS,
    .run = explain_run,
};
