#include "lib/model/metric_file.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/model/formula.h"

enum {
    MOST_ROWS = METRICS_MAX / 2,
    MOST_WARNINGS = 20,
    LONGEST_NAME = 63,
    LONGEST_TEXT = 1000,
};

struct loader {
    struct metric_table *table;
    struct fields fields;
    size_t line, rows, skipped;
    bool applies;     /* the block's CPU lines name this processor, or there are none */
    bool heads_block; /* the last statement was a CPU line */
};

static bool name_check(const char *name, const char *role, struct refusal *why)
{
    bool plain = isalpha((unsigned char)name[0]) && strlen(name) <= LONGEST_NAME;
    for (const char *letter = name; *letter; letter++)
        plain &= *letter > 0 && (isalnum((unsigned char)*letter) || strchr("_-.", *letter));
    if (!plain)
        return refuse(
            why, REFUSAL_MALFORMED,
            "'%.80s' cannot name a %s; use a letter, then up to %d letters, digits or _-.", name,
            role, LONGEST_NAME - 1);
    return strcasecmp(name, "seconds") != 0 ||
           refuse(why, REFUSAL_MALFORMED, "'seconds' is the elapsed time; choose another name");
}

static bool operand_accept(const char *name, void *stack, struct refusal *why)
{
    (void)name;
    return formula_push(stack, (struct formula){.kind = FORMULA_TERM}, why);
}

/* What its names mean is found out only when the metric is asked for. */
static bool formula_check(const char *text, struct refusal *why)
{
    struct formula_stack stack;
    stack.length = 0;
    return formula_parse(&stack, text, FORMULA_INFIX,
                         &(struct formula_scope){NULL, operand_accept, &stack}, why) &&
           (!formula_mentions(formula_top(&stack), FORMULA_CONSTANT, CONSTANT_CLOCK_RATE) ||
            refuse(why, REFUSAL_MALFORMED, "a metric has no nominal clock rate; use seconds"));
}

static const char **property_named(struct metric_row *row, const char *keyword)
{
    if (strcasecmp(keyword, "UNIT") == 0)
        return &row->unit;
    if (strcasecmp(keyword, "GROUP") == 0)
        return &row->group;
    if (strcasecmp(keyword, "PARENT") == 0)
        return &row->parent;
    return strcasecmp(keyword, "LDESC") == 0 ? &row->help : NULL;
}

static bool properties_parse(struct loader *loader, struct metric_row *row, struct refusal *why)
{
    for (const char *keyword; *(keyword = fields_take(&loader->fields, FIELD_TEXT));) {
        const char **property = property_named(row, keyword);
        if (!property)
            return refuse(why, REFUSAL_MALFORMED,
                          "'%.80s' is not UNIT, GROUP, PARENT or LDESC; put text that holds the "
                          "separator in quotes",
                          keyword);
        char *text = fields_take(&loader->fields, FIELD_TEXT);
        if (!*text || strlen(text) > LONGEST_TEXT)
            return refuse(why, REFUSAL_MALFORMED, "%s needs a text of 1 to %d bytes after it",
                          keyword, LONGEST_TEXT);
        *property = text;
        for (; *text; text++) /* it is printed, and must not drive the terminal */
            if ((unsigned char)*text < ' ' || *text == '\x7f')
                *text = ' ';
    }
    return !*row->group || name_check(row->group, "group", why);
}

/* Settles the row's group, and checks the row against those that the table has. */
static bool row_place(const struct metric_table *table, struct metric_row *row, struct refusal *why)
{
    const struct metric_entry *known = metric_table_find(table, row->name);
    const struct metric_entry *parent = metric_table_find(table, row->parent);
    const bool abbreviates = row->kind == RECORD_ABBREVIATION;
    if (!*row->group && !abbreviates)
        row->group = known ? known->group : parent ? parent->group : "site";
    if (metric_table_group(table, row->name) || metric_names_match(row->name, row->group))
        return refuse(why, REFUSAL_MALFORMED, "%s is a group; choose another name", row->name);
    if (known && known->is_abbreviation != abbreviates)
        return refuse(why, REFUSAL_MALFORMED, "%s is already %s; choose another name", row->name,
                      abbreviates ? "a metric" : "an abbreviation");
    if (!metric_table_group(table, row->group) && metric_table_find(table, row->group))
        return refuse(why, REFUSAL_MALFORMED, "%s is a metric; give the group another name",
                      row->group);
    if (known && !abbreviates &&
        (!metric_names_match(known->group, row->group) ||
         (*row->parent && !metric_names_match(known->parent, row->parent))))
        return refuse(why, REFUSAL_MALFORMED,
                      "%s already has its place in the group %s; choose another name", row->name,
                      known->group);
    return !*row->parent || metric_names_match(row->parent, row->group) ||
           (parent && metric_names_match(parent->group, row->group)) ||
           refuse(why, REFUSAL_MALFORMED,
                  "its parent, '%.80s', is no earlier metric of the group %s", row->parent,
                  row->group);
}

static bool row_load(struct loader *loader, enum metric_row_kind kind, struct refusal *why)
{
    struct metric_row row = {kind, "", "", "", "", "", "", ORIGIN_SITE, loader->line, NULL};
    row.name = fields_take(&loader->fields, FIELD_TEXT);
    row.formula = fields_take(&loader->fields, FIELD_FORMULA);
    if (!name_check(row.name, "metric", why) || !formula_check(row.formula, why) ||
        !properties_parse(loader, &row, why))
        return false;
    if (!loader->applies)
        return true;
    if (!row_place(loader->table, &row, why))
        return false;
    if (loader->rows++ == MOST_ROWS)
        return refuse(why, REFUSAL_INVALID, "%s: more than %d of its lines apply to one processor",
                      loader->table->path, MOST_ROWS);
    metric_table_add(loader->table, row);
    return true;
}

static bool line_load(struct loader *loader, char *line, struct refusal *why)
{
    const char *keyword = fields_begin(&loader->fields, line);
    if (*keyword == '#' || (!*keyword && !*fields_take(&loader->fields, FIELD_TEXT)))
        return true;
    const bool follows_processor = loader->heads_block;
    loader->heads_block = strcasecmp(keyword, "CPU") == 0;
    if (loader->heads_block) {
        const char *name = fields_take(&loader->fields, FIELD_TEXT);
        loader->applies = (follows_processor && loader->applies) || strcasecmp(name, "perf") == 0 ||
                          metric_table_is_for(loader->table, name, strlen(name));
        return loader->applies || metric_processor_map(loader->table->registry, name) ||
               refuse(why, REFUSAL_MALFORMED,
                      "no map is called '%.80s', so its block is skipped too; CPU,perf heads a "
                      "block for any processor",
                      name);
    }
    if (strcasecmp(keyword, "METRIC") == 0)
        return row_load(loader, RECORD_METRIC, why);
    return strcasecmp(keyword, "LET") == 0
               ? row_load(loader, RECORD_ABBREVIATION, why)
               : refuse(why, REFUSAL_MALFORMED, "it begins with '%.80s', not METRIC, LET, CPU or #",
                        keyword);
}

bool metric_file_load(struct metric_table *table, const char *path,
                      void (*warn)(const struct refusal *why), struct refusal *why)
{
    struct refusal cause, warning;
    table->path = path;
    if (!table->text)
        table->text = text_file_read(path, &cause);
    if (!table->text)
        return refuse(why, REFUSAL_INVALID, "PMUMAP_METRICS: %s", cause.reason);
    struct loader loader = {.table = table, .applies = true};
    for (char *rest = table->text; rest;) {
        loader.line++;
        if (line_load(&loader, strsep(&rest, "\n"), &cause))
            continue;
        if (loader.rows > MOST_ROWS) {
            *why = cause;
            return false;
        }
        if (++loader.skipped > MOST_WARNINGS)
            continue;
        refuse(&warning, REFUSAL_MALFORMED, "line %zu of %s is skipped: %s", loader.line, path,
               cause.reason);
        if (loader.skipped == 1)
            table->first_skipped = warning;
        if (warn)
            warn(&warning);
    }
    if (warn && loader.skipped > MOST_WARNINGS) {
        refuse(&warning, REFUSAL_MALFORMED, "%s: %zu more lines are skipped", path,
               loader.skipped - MOST_WARNINGS);
        warn(&warning);
    }
    return true;
}
