/* doc/metrics.md gives the format of the lines, which later releases must keep reading. */
#include "lib/model/metric_table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/base/text_file.h"

enum {
    MOST_SITE_ROWS = METRICS_MAX / 2,
    LONGEST_NAME = 63,
    LONGEST_TEXT = 1000,
};

static int letter_fold(char letter)
{
    return letter == '-' ? '_' : tolower((unsigned char)letter);
}

bool metric_names_match(const char *one, const char *other)
{
    for (; letter_fold(*one) == letter_fold(*other); one++, other++)
        if (!*one)
            return true;
    return false;
}

struct metric_entry *metric_table_find(struct metric_table *table, const char *name)
{
    for (size_t i = 0; i < table->entry_count; i++)
        if (metric_names_match(table->entries[i].name, name) && !table->entries[i].is_hidden)
            return &table->entries[i];
    return NULL;
}

const char *metric_table_group(const struct metric_table *table, const char *name)
{
    for (const struct metric_entry *entry = table->entries;
         *name && entry < table->entries + table->entry_count; entry++) {
        if (entry->kind == ENTRY_METRIC && metric_names_match(entry->group, name))
            return entry->group;
        if (entry->second_group && metric_names_match(entry->second_group, name))
            return entry->second_group;
    }
    return NULL;
}

/* Checks of a site's lines. A unit test puts ours through them. */

static bool name_check(const char *name, const char *role, struct refusal *why)
{
    bool plain = isalpha((unsigned char)name[0]) && strlen(name) <= LONGEST_NAME;
    for (const char *letter = name; *letter; letter++)
        plain &= *letter > 0 && (isalnum((unsigned char)*letter) || strchr("_-.", *letter));
    if (!plain)
        return refuse(why, REFUSAL_MALFORMED, "'%.80s' cannot name a %s", name, role) ||
               advise(why, "use a letter, then up to %d letters, digits or _-.", LONGEST_NAME - 1);
    return strcasecmp(name, "seconds") != 0 ||
           refuse(why, REFUSAL_MALFORMED, "'seconds' is the elapsed time") ||
           advise(why, "choose another name");
}

static bool operand_accept(const char *name, void *stack, struct refusal *why)
{
    (void)name;
    return formula_push_term(stack, 0, why);
}

/* What its names mean is found out only when the metric is asked for. */
static bool formula_check(const char *text, struct refusal *why)
{
    struct formula_stack stack;
    stack.length = 0;
    return formula_parse(&stack, text, FORMULA_INFIX,
                         &(struct formula_scope){NULL, operand_accept, &stack}, why) &&
           (!formula_mentions(formula_top(&stack), FORMULA_CLOCK_RATE, 0) ||
            refuse(why, REFUSAL_MALFORMED, "a metric has no nominal clock rate") ||
            advise(why, "use seconds"));
}

/* A site's file may be older than one of our names, and must keep its meaning. So its line takes
 * the place of ours only if it can be meant for that. */
static bool line_is_for(const struct metric_table *table, const struct metric_entry *line,
                        const struct metric_entry *known)
{
    if (known->kind != line->kind)
        return !known->kind && known->is_sites;
    if (line->kind == ENTRY_ABBREVIATION)
        return known->is_sites || known < table->entries + table->generic_count;
    return (!*line->group || metric_names_match(known->group, line->group)) &&
           (!*line->parent || metric_names_match(known->parent, line->parent));
}

/* Checks what a line says of its name against the site's earlier lines. */
static bool place_check(struct metric_table *table, const struct metric_entry *line,
                        struct refusal *why)
{
    const struct metric_entry *parent = metric_table_find(table, line->parent);
    bool is_group = metric_names_match(line->name, line->group);
    for (const struct metric_entry *other = table->entries;
         other < table->entries + table->entry_count; other++) {
        if (!other->is_sites || !other->kind)
            continue;
        is_group |= metric_names_match(other->group, line->name);
        if (metric_names_match(other->name, line->group))
            return refuse(why, REFUSAL_MALFORMED, "%s is a metric", line->group) ||
                   advise(why, "give the group another name");
        if (metric_names_match(other->name, line->name) && !line_is_for(table, line, other))
            return refuse(why, REFUSAL_MALFORMED, "%s is already %s%s", line->name,
                          other->kind == ENTRY_METRIC ? "a metric of the group "
                                                      : "an abbreviation",
                          other->group) ||
                   advise(why, "choose another name");
    }
    if (is_group)
        return refuse(why, REFUSAL_MALFORMED, "%s is a group", line->name) ||
               advise(why, "choose another name");
    return !*line->parent || metric_names_match(line->parent, line->group) ||
           (parent && metric_names_match(parent->group, line->group)) ||
           refuse(why, REFUSAL_MALFORMED,
                  "its parent, '%.80s', is no earlier metric of the group %s", line->parent,
                  line->group);
}

/* Reading a line */

static const char **property_named(struct metric_entry *entry, const char *keyword)
{
    const char *const keywords[] = {"UNIT", "GROUP", "PARENT", "LDESC", "NOTE", "ALSO"};
    const char **properties[] = {&entry->unit, &entry->group, &entry->parent,
                                 &entry->help, &entry->note,  &entry->second_group};
    for (size_t i = 0; i < LENGTH_OF(keywords); i++)
        if (strcasecmp(keyword, keywords[i]) == 0)
            return properties[i];
    return NULL;
}

static bool text_take(struct lines *lines, const char *after, const char **taken,
                      struct refusal *why)
{
    char *text = field_take(lines, FIELD_TEXT);
    if (!*text || strlen(text) > LONGEST_TEXT)
        return refuse(why, REFUSAL_MALFORMED, "%s needs a text of 1 to %d bytes after it", after,
                      LONGEST_TEXT);
    text_replace_controls(text, ' ');
    *taken = text;
    return true;
}

/* A line that goes on with UNIT or NOTE, in place of a formula, only describes its metric. */
static bool definition_parse(struct lines *lines, struct metric_entry *line, struct metric_row *row,
                             struct refusal *why)
{
    const char *keyword = field_take(lines, FIELD_FORMULA);
    if (strcmp(keyword, "UNIT") != 0 && strcmp(keyword, "NOTE") != 0) {
        row->formula = keyword;
        if (lines->path && !formula_check(row->formula, why))
            return false;
        keyword = field_take(lines, FIELD_TEXT);
    }
    for (; *keyword; keyword = field_take(lines, FIELD_TEXT)) {
        const char **property = property_named(line, keyword);
        if (!property)
            return refuse(why, REFUSAL_MALFORMED,
                          "'%.80s' is not UNIT, GROUP, ALSO, PARENT, LDESC or NOTE", keyword) ||
                   advise(why, "put text that holds the separator in quotes");
        if (!text_take(lines, keyword, property, why))
            return false;
    }
    return !*line->group || name_check(line->group, "group", why);
}

static bool range_parse(struct lines *lines, struct metric_range *range, struct refusal *why)
{
    char *ends[2];
    range->least = text_to_number(field_take(lines, FIELD_TEXT), &ends[0]);
    range->most = text_to_number(field_take(lines, FIELD_TEXT), &ends[1]);
    return !*ends[0] && !*ends[1] && range->least < range->most
               ? text_take(lines, "a range", &range->cause, why)
               : refuse(why, REFUSAL_MALFORMED, "a range needs its least and its largest value");
}

/* An empty field leaves what an earlier line has said. */
static void entry_merge(struct metric_table *table, struct metric_entry *entry,
                        const struct metric_entry *line, struct metric_row row)
{
    entry->kind = line->kind ? line->kind : entry->kind;
    entry->parent = *line->parent ? line->parent : entry->parent;
    entry->unit = *line->unit ? line->unit : entry->unit;
    entry->help = *line->help ? line->help : entry->help;
    entry->group = *line->group ? line->group : entry->group;
    /* A site's formula must not fall back on one of ours, which may mean something else. */
    if (row.line && row.formula && !entry->is_sites && !(entry->rows && entry->rows->line)) {
        entry->rows = NULL;
        entry->note = "";
        entry->range.cause = NULL;
    }
    entry->note = *line->note ? line->note : entry->note;
    entry->second_group = line->second_group ? line->second_group : entry->second_group;
    entry->range = line->range.cause ? line->range : entry->range;
    row.next = entry->rows;
    if (row.formula || row.reason)
        entry->rows = arena_copy(&table->arena, &row, sizeof row);
}

static bool line_add(struct metric_table *table, struct metric_entry *line, struct metric_row row,
                     struct refusal *why)
{
    struct metric_entry *entry = metric_table_find(table, line->name), *hidden = NULL;
    if (entry && !entry->is_sites && row.line && line->kind && !line_is_for(table, line, entry)) {
        hidden = entry;
        entry = NULL;
    }
    if (line->kind == ENTRY_METRIC && !*line->group) {
        if (entry && !entry->is_sites && row.line && !*line->parent && !line->second_group)
            line->second_group = "site";
        const struct metric_entry *like =
            entry && entry->kind ? entry : metric_table_find(table, line->parent);
        line->group = like ? like->group : row.line ? "site" : "";
    }
    if (row.line && line->kind && !(entry && !entry->is_sites) && !place_check(table, line, why))
        return false;
    table->lines.ended = row.line && table->site_rows++ == MOST_SITE_ROWS;
    if (table->lines.ended)
        return refuse_about(why, REFUSAL_INVALID, table->lines.path,
                            "more than %d of its lines apply to one processor", MOST_SITE_ROWS);
    if (!entry) {
        entry = &table->entries[table->entry_count++];
        *entry = (struct metric_entry){line->name,     "", "", "", "", "", .is_sites = row.line,
                                       .hides = hidden};
    }
    if (hidden)
        hidden->is_hidden = true;
    entry_merge(table, entry, line, row);
    return true;
}

static bool statement_load(struct lines *lines, const char *keyword, struct refusal *why)
{
    struct metric_table *table = (struct metric_table *)lines;
    struct metric_entry line = {field_take(lines, FIELD_TEXT), "", "", "", "", "", .begun = false};
    struct metric_row row = {.line = lines->path ? lines->number : 0};
    line.range.of_counts = strcasecmp(keyword, "COUNT_RANGE") == 0;
    bool parsed = false;
    if (strcasecmp(keyword, "METRIC") == 0 || strcasecmp(keyword, "LET") == 0) {
        line.kind = strcasecmp(keyword, "LET") == 0 ? ENTRY_ABBREVIATION : ENTRY_METRIC;
        parsed = name_check(line.name, "metric", why) && definition_parse(lines, &line, &row, why);
    } else if (strcasecmp(keyword, "LEFT_OUT") == 0) {
        parsed =
            name_check(line.name, "metric", why) && text_take(lines, keyword, &row.reason, why);
    } else if (line.range.of_counts || strcasecmp(keyword, "RANGE") == 0) {
        parsed = range_parse(lines, &line.range, why);
    } else {
        refuse(why, REFUSAL_MALFORMED,
               "it begins with '%.80s', not METRIC, LET, LEFT_OUT, RANGE, COUNT_RANGE, CPU or #",
               keyword);
    }
    if (parsed && lines->applies && strcmp(line.name, "%") == 0) {
        table->shares = line.range;
        return true;
    }
    return parsed && (!lines->applies || line_add(table, &line, row, why));
}

/* The top of a text is for every processor. */
static bool text_load(struct metric_table *table, const char *text, const char *path,
                      struct refusal *why)
{
    table->lines.path = path;
    table->lines.applies = true;
    return lines_load(&table->lines, text, why);
}

bool metric_table_load(struct metric_table *table, const char *processor, struct refusal *why)
{
    const struct metric_request *request = table->request;
    const struct registry *registry = request->target->registry;
    struct lines *lines = &table->lines;
    const struct map *map = *processor ? registry_choose(registry, processor, why) : NULL;
    *lines = (struct lines){.arena = &table->arena,
                            .known = registry,
                            .statement = statement_load,
                            .warn = request->warn};
    lines_name_processor(lines, map, strchrnul(processor, '+'));
    text_append(lines->names, sizeof lines->names, ",%s", map ? map->model->aliases : "");
    if (!text_load(table, registry->generic->metrics, NULL, why))
        return false;
    table->generic_count = table->entry_count;
    if (map && !text_load(table, map->family->metrics, NULL, why))
        return false;
    if (request->site_text)
        return text_load(table, request->site_text, "the stored metrics", why);

    const char *path = getenv("PMUMAP_METRICS");
    if (!path || !*path)
        return true;
    char *text = text_file_read(path, why);
    if (!text) {
        why->kind = REFUSAL_INVALID;
        return refusal_prefix(why, "PMUMAP_METRICS");
    }
    const bool loaded = text_load(table, text, path, why);
    free(text);
    return loaded;
}
