#include "lib/model/metric_table.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/detection.h"
#include "lib/model/map.h"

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

void metric_processor_describe(const struct target *target, char *text, size_t size)
{
    const bool is_host = target->map == target->host_map;
    text_copy(text, size, target->map ? target->map->name : "");
    if (is_host ? host_file_number(0, "/sys/devices/system/cpu/smt/active") > 0
                : !target->machine.smt_off)
        text_append(text, size, "+smt");
    const long variant = is_host ? target_number(target, "CPU variant", -1) : -1;
    if (variant >= 0)
        text_append(text, size, "+r%ldp%ld", variant, target_number(target, "CPU revision", 0));
}

bool metric_table_is_for(const struct metric_table *table, const char *word, size_t length)
{
    char name[96] = "";
    char traits[sizeof name + 1] = "";
    char wanted[sizeof traits] = "";
    text_append(name, sizeof name, "%.*s", (int)length, word);
    char *plus = strchrnul(name, '+');
    text_append(wanted, sizeof wanted, "%s+", plus);
    text_append(traits, sizeof traits, "%s+", table->processor);
    *plus = '\0';
    /* A hybrid's map answers to the names of its kinds of core too. */
    return table->map && map_has_prefix(table->map, name) &&
           registry_find(table->registry, name) == table->map && strcasestr(traits, wanted);
}

const struct metric_entry *metric_table_find(const struct metric_table *table, const char *name)
{
    for (size_t i = 0; i < table->entry_count; i++)
        if (metric_names_match(table->entries[i].name, name))
            return &table->entries[i];
    return NULL;
}

const char *metric_table_group(const struct metric_table *table, const char *name)
{
    for (size_t i = 0; *name && i < table->entry_count; i++)
        if (!table->entries[i].is_abbreviation && metric_names_match(table->entries[i].group, name))
            return table->entries[i].group;
    return NULL;
}

static void field_merge(const char **field, const char *given)
{
    if (*given)
        *field = given;
}

static void row_link(struct metric_entry *entry, struct metric_row *row)
{
    /* A site's formula must not fall back on one of ours, which may mean something else. */
    if (row->origin == ORIGIN_SITE && entry->rows && entry->rows->origin != ORIGIN_SITE)
        entry->rows = NULL;
    struct metric_row **place = &entry->rows;
    /* As in a file of definitions, a site's later line comes before its earlier one. */
    while (*place && (*place)->origin >= row->origin && row->origin != ORIGIN_SITE)
        place = &(*place)->next;
    row->next = *place;
    *place = row;
}

void metric_table_add(struct metric_table *table, struct metric_row row)
{
    assert(table->row_count < METRICS_MAX);
    const struct metric_entry *known = metric_table_find(table, row.name);
    struct metric_entry *entry =
        &table->entries[known ? (size_t)(known - table->entries) : table->entry_count++];
    if (!known)
        *entry =
            (struct metric_entry){row.name, "", "", "", "", .is_sites = row.origin == ORIGIN_SITE};
    table->rows[table->row_count++] = row;
    if (row.kind == RECORD_REFUSAL || *row.formula)
        row_link(entry, &table->rows[table->row_count - 1]);
    field_merge(&entry->group, row.group);
    if (row.kind == RECORD_REFUSAL)
        return;
    entry->is_abbreviation = row.kind == RECORD_ABBREVIATION;
    field_merge(&entry->parent, row.parent);
    field_merge(&entry->unit, row.unit);
    field_merge(&entry->help, row.help);
}

static const char *field_take(const char **rest)
{
    const char *field = *rest;
    *rest += strlen(field) + 1;
    return field;
}

static bool any_word_applies(const struct metric_table *table, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        if (metric_table_is_for(table, words, length))
            return true;
    return false;
}

const struct map *metric_processor_map(const struct registry *registry, const char *processor)
{
    char name[64] = "";
    text_append(name, sizeof name, "%.*s", (int)strcspn(processor, "+"), processor);
    return *name ? registry_find(registry, name) : NULL;
}

void metric_table_load(struct metric_table *table, const struct registry *registry,
                       const char *processor)
{
    table->processor = processor;
    table->registry = registry;
    table->map = metric_processor_map(registry, processor);
    bool applies = true;
    struct metric_row row = {.group = ""};
    for (const char *rest = registry->metrics; *rest;) {
        row.kind = (enum metric_row_kind)rest[0];
        row.name = field_take(&rest) + 1;
        if (row.kind == RECORD_PROCESSORS) {
            row.origin = *row.name ? ORIGIN_PROCESSOR : ORIGIN_ANY_PROCESSOR;
            row.group = "";
            applies = !*row.name || any_word_applies(table, row.name);
        } else if (row.kind == RECORD_GROUP) {
            row.group = row.name;
        } else {
            row.parent = field_take(&rest);
            row.unit = field_take(&rest);
            row.formula = field_take(&rest);
            row.help = field_take(&rest);
            if (applies)
                metric_table_add(table, row);
        }
    }
}
