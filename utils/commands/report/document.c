#include "utils/commands/report/document.h"

#include <math.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/results/output.h"

const char *row_text(const json_t *row, const char *key)
{
    const char *text = json_string_value(json_object_get(row, key));
    return text ? text : "";
}

double row_number(const json_t *row, const char *key)
{
    const json_t *value = json_object_get(row, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool rows_agree(const json_t *one, const json_t *other, const char *key)
{
    return json_equal(json_object_get(one, key), json_object_get(other, key));
}

size_t section_end(const json_t *rows, size_t first)
{
    const json_t *head = json_array_get(rows, first), *row = NULL;
    size_t end = first + 1;
    while ((row = json_array_get(rows, end)) && rows_agree(head, row, "region") &&
           rows_agree(head, row, "scope") && rows_agree(head, row, "cpus"))
        end++;
    return end;
}

bool rows_mix_processors(const json_t *rows, size_t first, size_t end)
{
    const json_t *metric = NULL;
    for (size_t i = first; i < end; i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(row_text(row, "kind"), "metric") != 0)
            continue;
        if (metric && !rows_agree(metric, row, "processor"))
            return true;
        metric = row;
    }
    return false;
}

void section_title(const json_t *row, char *cell)
{
    cell[0] = '\0';
    if (*row_text(row, "scope"))
        text_append(cell, CELL_SIZE, "%s (CPUs %s)", row_text(row, "scope"), row_text(row, "cpus"));
    else if (json_is_string(json_object_get(row, "region")))
        text_append(cell, CELL_SIZE, "%s", row_text(row, "region"));
    else
        text_append(cell, CELL_SIZE, "Whole run");
}

void run_describe(const json_t *run, char *cell)
{
    const json_t *command = json_object_get(run, "command");
    const double files = row_number(run, "files");
    snprintf(cell, CELL_SIZE, "%.0f file%s of", files, files > 1 ? "s" : "");
    if (!command)
        text_append(cell, CELL_SIZE, " PAPI %s, on %s", row_text(run, "papi"),
                    row_text(run, "processor"));
    else if (json_array_size(command) == 0)
        text_append(cell, CELL_SIZE, " a running process");
    for (size_t i = 0; i < json_array_size(command); i++) {
        const char *word = json_string_value(json_array_get(command, i));
        text_append(cell, CELL_SIZE, " %s", word ? word : "");
    }
    if (row_number(run, "passes") > 1)
        text_append(cell, CELL_SIZE, ", in %.0f passes", row_number(run, "passes"));
    if (row_number(run, "repeats") > 1)
        text_append(cell, CELL_SIZE, ", the mean of %.0f runs", row_number(run, "repeats"));
    if (row_number(run, "status") > 0)
        text_append(cell, CELL_SIZE, ", which ended with status %.0f", row_number(run, "status"));
}

void row_figure(const json_t *row, const char *key, char *cell)
{
    json_t *value = json_object_get(row, key);
    const bool is_metric = strcmp(row_text(row, "kind"), "metric") == 0;
    json_t *shown = json_is_integer(value) && !is_metric ? json_incref(value)
                                                         : value_rounded(row_number(row, key));
    cell_write(shown, cell);
    json_decref(shown);
    if (json_is_null(value) && !isnan(row_number(row, "max")))
        text_copy(cell, CELL_SIZE, "-"); /* the samples have values, which cannot be summed */
}

void row_note(const json_t *row, char *cell)
{
    const double share = row_number(row, "share");
    text_copy(cell, CELL_SIZE, json_is_true(json_object_get(row, "estimate")) ? "estimate" : "");
    if (*cell && share < 1)
        text_append(cell, CELL_SIZE, " (%.0f%% of the time)", floor(100 * share));
}

unsigned row_depth(const json_t *rows, size_t first, size_t place)
{
    unsigned depth = 0;
    const char *parent = row_text(json_array_get(rows, place), "parent");
    while (*parent && place-- > first) {
        const json_t *row = json_array_get(rows, place);
        if (*row_text(row, "parent") && strcmp(row_text(row, "name"), parent) == 0) {
            parent = row_text(row, "parent");
            depth++;
        }
    }
    return depth;
}

double row_share(const json_t *rows, size_t first, size_t end, size_t place)
{
    const json_t *part = json_array_get(rows, place);
    double whole = 0;
    for (size_t i = first; *row_text(part, "parent") && i < end; i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(row_text(row, "parent"), row_text(part, "group")) == 0 &&
            rows_agree(row, part, "processor"))
            whole += row_number(row, "mean");
    }
    const double share = whole > 0 ? row_number(part, "mean") / whole : NAN;
    return share < 0 ? 0 : share > 1 ? 1 : share;
}
