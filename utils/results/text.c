/* Results for people: the cells that text and the page share, and the tables of a terminal. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/results/print.h"

enum {
    DEEPEST_INDENT = 12,
    REASONS_SHOWN = 10,
};

static const struct table_style style = {.header = true, .figures = true, .one_line = true};

/* Cells */

void section_name(const struct section *section, char *name)
{
    const int indent = 2 * (int)(section->depth < DEEPEST_INDENT ? section->depth : DEEPEST_INDENT);
    if (section->cpus)
        snprintf(name, CELL_SIZE, "%*s%s (CPUs %s)", indent, "", section->part, section->cpus);
    else if (section->part)
        snprintf(name, CELL_SIZE, "%*s%s%s", indent, "", section->region ? "@ " : "",
                 section->part);
    else
        snprintf(name, CELL_SIZE, "%*s%s", indent, "",
                 section->region ? section->region : "Whole run");
}

void section_title(const struct section *section, char *title)
{
    char name[CELL_SIZE];
    section_name(section, name);
    title[0] = '\0';
    if (section->part && section->region)
        text_append(title, CELL_SIZE, "%s ", section->region);
    text_append(title, CELL_SIZE, "%s", name + strspn(name, " "));
}

void row_rate_unit(const struct row *row, char *unit)
{
    const struct quantity *quantity = row->quantity;
    snprintf(unit, CELL_SIZE, "%s%s", quantity->unit ? quantity->unit : "",
             quantity->kind == KIND_EVENT && !quantity->formula ? "/s" : "");
}

/* A whole count has all its digits. */
static json_t *figure_show(const struct quantity *quantity, long double number)
{
    const bool is_count =
        quantity->kind != KIND_METRIC && number == roundl(number) && fabsl(number) < 0x1p64L;
    return is_count ? json_sprintf("%.0Lf", number) : value_rounded(number);
}

/* A dash says that the samples have values, which cannot be summed. */
static json_t *total_show(const struct row *row, long double number)
{
    if (row->range.present == 0)
        return json_string("");
    return isnan(number) && row->range.defined > 0 && !row->total.reason
               ? json_string("-")
               : figure_show(row->quantity, number);
}

static json_t *unit_show(const struct quantity *quantity)
{
    return value_of_text(quantity->unit && strcmp(quantity->unit, "events") != 0 ? quantity->unit
                                                                                 : "");
}

static json_t *note_show(const struct value *value)
{
    if (value->share == 0)
        return json_string("had no turn on the counters");
    if (value->estimate && value->share < 1)
        return json_sprintf("estimate (%.0f%% of the time)", fmax(1, floor(100 * value->share)));
    return json_string(value->estimate ? "estimate" : "");
}

static json_t *spread_show(const struct value *value)
{
    const double spread = 100 * value->stddev / fabs((double)value->number);
    return isfinite(spread) ? json_sprintf("%.2f%%", spread) : json_string("");
}

/* With `marks`, a change that exceeds the spread has a star. */
static json_t *change_show(const struct row *row, bool marks)
{
    if (!row->was_present || row->range.present == 0)
        return json_string(row->was_present ? "gone" : "new");
    if (!isfinite(row->change))
        return json_string(isnan(row->change) ? "undefined" : "from 0");
    return json_sprintf("%+.1f%%%s", row->change,
                        marks && fabs(row->change) > row->spread ? "*" : "");
}

static json_t *change_judge(const struct row *row)
{
    if (!isfinite(row->spread) || isnan(row->change))
        return json_null();
    return json_sprintf("%s %.1f%%", fabs(row->change) > row->spread ? "exceeds" : "within",
                        row->spread);
}

static json_t *name_show(const struct row *row, unsigned depth)
{
    char name[CELL_SIZE];
    snprintf(name, sizeof name, "%*s%s", (int)(2 * depth), "", row->quantity->name);
    if (row->is_ambiguous && row->processor)
        text_append(name, sizeof name, " (%s)", row->processor);
    return value_of_text(name);
}

json_t *cells_of_row(const struct summary *summary, const struct row *row)
{
    const struct quantity *quantity = row->quantity;
    const struct range *range = &row->range;
    json_t *cells = json_pack("{so}", "Name", name_show(row, quantity->depth));
    if (summary->baseline) {
        json_object_update_new(
            cells,
            json_pack("{so so so so so ss}", "Before",
                      row->was_present ? figure_show(quantity, row->before) : json_string(""),
                      "After", total_show(row, row->total.number), "Change",
                      change_show(row, false), "Spread", change_judge(row), "Unit",
                      unit_show(quantity), "Note", row->total.estimate ? "estimate" : ""));
        return cells;
    }
    const bool varies = range->present > 1;
    json_object_update_new(
        cells,
        json_pack("{so so so so so so so so so so}", "Total", total_show(row, row->total.number),
                  "Min", varies ? figure_show(quantity, range->least) : json_null(), "Mean",
                  varies ? total_show(row, row->mean) : json_null(), "Max",
                  varies ? figure_show(quantity, range->most) : json_null(), "Imbalance",
                  varies && row_imbalance(row) >= 0 ? json_sprintf("%.1f%%", row_imbalance(row))
                                                    : json_null(),
                  "Unit", unit_show(quantity), "Spread", spread_show(&row->total), "Breakdown",
                  value_of_bar(row->bar), "Max at",
                  value_of_text(range->most > range->least ? range->most_at : NULL), "Note",
                  note_show(&row->total)));
    return cells;
}

/* All times of a table have the same decimals, which give the whole run four digits or more. */
static json_t *seconds_show(const struct summary *summary, long double seconds)
{
    const int decimals = (int)fmin(fmax(3 - floor(log10(summary->seconds)), 3), 9);
    return isnan(seconds) ? json_string("") : json_sprintf("%.*Lf", decimals, seconds);
}

json_t *cells_of_time(const struct summary *summary, const struct section *section,
                      const struct row *rows)
{
    static const struct row none = {.mean = NAN, .total = {.number = NAN, .stddev = NAN}};
    const struct row *seconds = row_find(rows, KIND_TIME, "seconds");
    const struct row *self = row_find(rows, KIND_TIME, "self_seconds");
    const struct row *calls = row_find(rows, KIND_TIME, "calls");
    if (summary->baseline)
        return seconds ? json_pack("{so so so so}", "Before (s)",
                                   seconds_show(summary, seconds->before), "After (s)",
                                   seconds_show(summary, seconds->total.number), "Change",
                                   change_show(seconds, true), "Self",
                                   self ? change_show(self, true) : json_null())
                       : json_object();
    seconds = seconds ? seconds : &none;
    self = self ? self : &none;
    const double share = (double)(100 * self->mean / summary->self_seconds);
    return json_pack(
        "{so so so so so so}", "Seconds", seconds_show(summary, seconds->mean), "Spread",
        spread_show(&seconds->total), "Self", seconds_show(summary, self->mean), "Self %",
        section->part || isnan(share) ? json_null() : json_sprintf("%.1f", share), "Imbalance",
        seconds_show(summary, seconds->range.present > 1
                                  ? fmaxl(seconds->range.most - seconds->mean, 0)
                                  : NAN),
        "Calls", calls ? figure_show(calls->quantity, roundl(calls->mean)) : json_null());
}

void cells_add_asked(const struct summary *summary, const struct row *rows, json_t *cells,
                     json_t *units)
{
    for (const struct row *row = rows; row->quantity; row++) {
        if (!row->quantity->asked)
            continue;
        char heading[CELL_SIZE];
        json_t *name = name_show(row, 0);
        json_t *figure =
            summary->baseline ? change_show(row, true) : total_show(row, row->total.number);
        cell_write(name, heading);
        /* A name that the row has already gets a space after it. */
        while (json_object_get(cells, heading) && text_append(heading, sizeof heading, " "))
            continue;
        json_object_set_new(
            cells, heading,
            json_sprintf("%s%s", row->total.estimate && !isnan(row->total.number) ? "~" : "",
                         json_string_value(figure)));
        json_object_set_new(units, heading,
                            summary->baseline ? json_string("change") : unit_show(row->quantity));
        json_decref(name);
        json_decref(figure);
    }
}

/* `names` has for each reason the names of the figures that it leaves undefined. */
static void reason_note(json_t *names, const struct row *row)
{
    json_t *reason = value_of_text(row->total.reason), *name = value_of_text(row->quantity->name);
    if (!json_object_get(names, json_string_value(reason)))
        json_object_set_new(names, json_string_value(reason), json_object());
    json_object_set_new(json_object_get(names, json_string_value(reason)), json_string_value(name),
                        name);
    json_decref(reason);
}

json_t *summary_reasons(const struct summary *summary)
{
    json_t *names = json_object(), *lines = json_array();
    for (struct section *const *at = summary->tree; *at; at++) {
        struct row *rows = section_rows(*at);
        for (const struct row *row = rows; row->quantity; row++)
            if (row->total.reason)
                reason_note(names, row);
        free(rows);
    }
    for (void *at = json_object_iter(names); at && json_array_size(lines) < REASONS_SHOWN;
         at = json_object_iter_next(names, at)) {
        char list[CELL_SIZE];
        json_t *figures = object_values(json_object_iter_value(at));
        cell_write(figures, list);
        json_decref(figures);
        json_t *shown = value_of_text(list);
        json_array_append_new(lines, json_sprintf("Undefined: %s: %s.", json_string_value(shown),
                                                  json_object_iter_key(at)));
        json_decref(shown);
    }
    json_decref(names);
    return lines;
}

json_t *summary_describe(const struct summary *summary)
{
    json_t *lines = job_describe(&summary->job, summary->baseline ? "After: " : "");
    if (!summary->baseline)
        return lines;
    json_t *before = job_describe(&summary->baseline->job, "Before: ");
    json_array_extend(before, lines);
    json_decref(lines);
    return before;
}

const char *summary_legend(const struct summary *summary)
{
    if (summary->baseline)
        return "Times are the longest of any rank or thread. A change with * exceeds the spread of "
               "repeated runs.";
    return summary->has_spread
               ? "Times and calls are means over ranks and threads, and the other figures totals. "
                 "Imbalance is the seconds by which the slowest exceeds the mean."
               : "";
}

/* Tables */

static void lines_print(FILE *out, json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        paragraph_print(out, "%s", json_string_value(json_array_get(lines, i)));
    json_decref(lines);
}

struct tree {
    const struct summary *summary;
    bool has_regions, has_times, has_estimates;
    json_t *units;
};

static json_t *tree_row(size_t place, void *context)
{
    struct tree *tree = context;
    const struct section *section = tree->summary->tree[place];
    char name[CELL_SIZE];
    section_name(section, name);
    struct row *rows = section_rows(section);
    json_t *cells = json_pack("{so}", tree->has_regions ? "Region" : "Scope", value_of_text(name));
    if (tree->has_times)
        json_object_update_new(cells, cells_of_time(tree->summary, section, rows));
    cells_add_asked(tree->summary, rows, cells, tree->units);
    for (const struct row *row = rows; row->quantity; row++)
        tree->has_estimates |= row->total.estimate;
    free(rows);
    return cells;
}

/* A row for each section, and a column for each figure that was asked for. */
static void tree_print(FILE *out, const struct summary *summary)
{
    struct tree tree = {.summary = summary, .has_times = summary->baseline, .units = json_object()};
    size_t count = 0;
    for (; summary->tree[count]; count++)
        tree.has_regions |= summary->tree[count]->region != NULL;
    /* The cores or threads of one run all have its time. */
    struct row *first = section_rows(summary->tree[0]);
    tree.has_times |= tree.has_regions || first->range.most > first->range.least;
    free(first);
    table_print_rows(out, (struct table_rows){count, tree_row, &tree, tree.units}, style);
    json_decref(tree.units);
    if (tree.has_times && *summary_legend(summary))
        paragraph_print(out, "%s", summary_legend(summary));
    if (tree.has_estimates)
        paragraph_print(out, "A figure with ~ is an estimate, from multiplexed counts.");
}

static void details_print(FILE *out, const struct summary *summary, const struct section *section)
{
    char title[CELL_SIZE];
    section_title(section, title);
    fputc('\n', out);
    paragraph_print(out, "%s%s: %zu sample%s", section->region ? "Region " : "", title,
                    section->sample_count, section->sample_count == 1 ? "" : "s");
    json_t *table = json_array();
    struct row *rows = section_rows(section);
    for (const struct row *row = rows; row->quantity; row++)
        json_array_append_new(table, cells_of_row(summary, row));
    table_print(out, table, style);
    json_decref(table);
    free(rows);
}

void summary_print(FILE *out, const struct summary *summary, bool details)
{
    const bool has_several = summary->tree[0] && summary->tree[1];
    lines_print(out, summary_describe(summary));
    lines_print(out, job_warnings(&summary->job));
    if (has_several) {
        fputc('\n', out);
        tree_print(out, summary);
    }
    details |= !has_several || summary->baseline;
    for (struct section *const *at = summary->tree; details && *at; at++)
        details_print(out, summary, *at);
    lines_print(out, summary_reasons(summary));
    if (!details)
        paragraph_print(out, "--details gives every figure of each, with its least and greatest.");
}

/* Of a single sample. Returns whether it has any of that kind. */
static bool asked_print(FILE *out, const struct row *rows, enum kind kind, bool after_another)
{
    const bool is_event = kind == KIND_EVENT;
    json_t *table = json_array();
    for (const struct row *row = rows; row->quantity; row++) {
        const struct quantity *quantity = row->quantity;
        if (quantity->kind != kind || !quantity->asked)
            continue;
        json_array_append_new(
            table, json_pack("{so so so so so so so}", is_event ? "Event" : "Metric",
                             name_show(row, quantity->depth), is_event ? "Count" : "Value",
                             figure_show(quantity, row->total.number), "Unit", unit_show(quantity),
                             "Spread", spread_show(&row->total), "Breakdown",
                             value_of_bar(row->bar), "Pass",
                             is_event && row->schema->pass_count > 1
                                 ? json_sprintf("%u", quantity->pass + 1)
                                 : json_null(),
                             "Note", note_show(&row->total)));
    }
    const bool has_any = json_array_size(table) > 0;
    fputs(has_any && after_another ? "\n" : "", out);
    table_print(out, table, style);
    json_decref(table);
    return has_any;
}

void summary_print_asked(FILE *out, const struct summary *summary)
{
    const struct section *first = summary->tree[0];
    if (first && (first->region || summary->tree[1])) {
        tree_print(out, summary);
    } else if (first) {
        struct row *rows = section_rows(first);
        asked_print(out, rows, KIND_METRIC, asked_print(out, rows, KIND_EVENT, false));
        free(rows);
    }
    lines_print(out, summary_reasons(summary));
    lines_print(out, job_warnings(&summary->job));
}

/* A timeline cannot wait to see how wide its columns will be. */
void sample_print(struct writer *writer, const struct result_sample *sample)
{
    const struct schema *schema = sample->schema;
    const struct place *place = &sample->place;
    int width = (int)strlen("Name");
    for (size_t i = 0; i < schema->count; i++)
        if (schema->quantities[i].asked && (int)strlen(schema->quantities[i].name) > width)
            width = (int)strlen(schema->quantities[i].name);
    char part[64] = "";
    if (place->scope)
        text_append(part, sizeof part, "%-12s", place->scope);
    else if (place->process >= 0)
        text_append(part, sizeof part, "%4ld.%-7ld", place->process, place->thread);
    else if (place->thread >= 0)
        text_append(part, sizeof part, "%-12ld", place->thread);
    if (writer->row_count++ == 0)
        fprintf(writer->out, "%9s  %-*s%-*s %15s  Unit\n", "Time", (int)strlen(part),
                place->scope ? "Scope"
                : *part      ? "Thread"
                             : "",
                width, "Name", "Value");
    for (size_t i = 0; i < schema->count; i++) {
        const struct quantity *quantity = &schema->quantities[i];
        const struct value *value = &sample->values[i];
        if (!quantity->asked || !value->present)
            continue;
        json_t *figure = figure_show(quantity, value->number);
        json_t *note = value->reason ? value_of_text(value->reason) : note_show(value);
        fprintf(writer->out, "%9.3f  %s%-*s %15s  %s%s%s\n", place->time, part, width,
                quantity->name, json_string_value(figure), quantity->unit,
                json_string_length(note) ? ", " : "", json_string_value(note));
        json_decref(figure);
        json_decref(note);
    }
}
