#include "utils/commands/stat/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/launcher.h"
#include "lib/base/text_file.h"
#include "utils/commands/stat/components.h"
#include "utils/output/stored.h"
#include "utils/results/output.h"

#define NO_TIME NAN

bool results_open(struct results *results, const struct job *job, const char *path,
                  enum format format, struct refusal *why)
{
    *results = (struct results){.format = format};
    if (!output_file_open(&results->file, path, why))
        return false;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    results->host = value_of_text(host);
    results->rank = value_of_rank(launcher_read().rank);
    figures_prepare(&results->figures, job);
    return true;
}

bool results_close(struct results *results, bool keep, struct refusal *why)
{
    figures_free(&results->figures);
    json_decref(results->host);
    json_decref(results->rank);
    ranks_free(&results->ranks);
    return output_file_close(&results->file, keep, why);
}

static bool line_is_estimate(const struct results *results, const struct line *line)
{
    return results->figures.job->multiplex_asked || line->share < 1;
}

static json_t *value_of_seconds(double seconds)
{
    return value_of_real(round(seconds * 1e9) / 1e9);
}

static json_t *value_of_mean(long double value, enum format format)
{
    if (!isfinite(value) && format != FORMAT_JSON)
        return json_string("undefined");
    if (format == FORMAT_TEXT && value != roundl(value))
        return value_rounded(value);
    /* Ten digits are shown, and a large count should not turn into a power of ten. */
    return value_of_real(format != FORMAT_JSON && fabsl(value) >= 1e9 ? roundl(value) : value);
}

static double line_deviation(const struct results *results, const struct place *place,
                             const struct line *line)
{
    return place->spreads ? spread_deviation(&place->spreads[line - results->figures.lines]) : NAN;
}

/* Rows for scripts */

/* What `report` needs to compute a ratio from sums. */
static void row_add_operands(const struct figures *figures, const struct place *place,
                             const struct line *line, size_t pass, json_t *row)
{
    if (!line->ratio)
        return;
    double counts[DEFINITION_MAX_TERMS];
    figures_operands(figures, place, line, pass, counts);
    json_t *operands = json_array();
    for (size_t i = 0; i < line->ratio->term_count; i++)
        json_array_append_new(operands, value_of_real(counts[i]));
    json_object_set_new(row, "operands", operands);
}

static void row_add_formula(const struct formula *formula, json_t *row)
{
    static const char *const names[DEFINITION_MAX_TERMS] = {"N0", "N1", "N2", "N3", "N4",  "N5",
                                                            "N6", "N7", "N8", "N9", "N10", "N11"};
    char text[FORMULA_TEXT_SIZE];
    formula_print(formula, names, text);
    json_object_set_new(row, "formula", json_string(text));
    if (formula_mentions(formula, FORMULA_CONSTANT, CONSTANT_CLOCK_RATE))
        json_object_set_new(row, "clock_rate", value_of_real(papi_clock_rate()));
}

/* The members that the CSV lacks. */
static void row_add_for_report(const struct figures *figures, const struct place *place,
                               const struct line *line, json_t *row)
{
    if (line->ratio)
        row_add_formula(line->ratio->formula, row);
    row_add_operands(figures, place, line, line->pass, row);
    if (line->machine_wide)
        json_object_set_new(row, "machine_wide", json_true());
    json_t *again = json_array();
    for (size_t pass = 0; line->term != NO_TERM && pass < figures->job->plan.run_count; pass++) {
        const struct metric_run *run = &figures->runs[pass];
        if (pass == line->pass || isnan(run->terms[line->term]))
            continue;
        json_t *count = json_pack("{sI so so}", "pass", (json_int_t)pass + 1, "count",
                                  value_of_real(run->terms[line->term]), "seconds",
                                  value_of_seconds(run->seconds));
        row_add_operands(figures, place, line, pass, count);
        json_array_append_new(again, count);
    }
    if (json_array_size(again) > 0)
        json_object_set(row, "again", again);
    json_decref(again);
}

static json_t *metric_columns(const struct metric_set *set, const struct metric *metric)
{
    return json_pack("{ss so so}", "kind", metric ? "metric" : "event", "group",
                     value_of_text(metric && *metric->group ? metric->group : NULL), "parent",
                     value_of_text(metric ? metric_parent_name(set, metric) : NULL));
}

/* The columns of release 0.1 come first, and in its order. */
static json_t *row_make(const struct results *results, const struct place *place,
                        const struct line *line, double time)
{
    const struct job *job = results->figures.job;
    const struct run *run = &place->runs[line->pass];
    json_t *row = job->cpus ? json_copy(place->labels) : json_object();
    json_object_update_new(
        row, json_pack("{so so sI sb so so so sO sO}", "event", value_of_text(line->name), "count",
                       value_of_mean(line->value, results->format), "pass",
                       (json_int_t)line->pass + 1, "estimate", line_is_estimate(results, line),
                       "unit", value_of_text(line->unit), "share", value_of_real(line->share),
                       "seconds", value_of_seconds(run->seconds / run->repeats), "host",
                       results->host, "rank", results->rank));
    if (job->metrics && (line->metric || results->format == FORMAT_CSV))
        json_object_update_new(row, metric_columns(job->metrics, line->metric));
    json_object_update(row, place->labels);
    if (job->regions)
        json_object_set_new(row, "calls", value_of_real((long double)run->calls / run->repeats));
    if (job->repeats)
        json_object_update_new(row, json_pack("{so si}", "stddev",
                                              value_of_real(line_deviation(results, place, line)),
                                              "repeats", (int)run->repeats));
    if (!isnan(time))
        json_object_set_new(row, "time", value_of_seconds(time));
    if (results->format == FORMAT_JSON)
        row_add_for_report(&results->figures, place, line, row);
    return row;
}

static void row_write(struct results *results, json_t *row)
{
    FILE *out = results->file.stream;
    if (results->format == FORMAT_JSON) {
        fputs(results->row_count ? ",\n    " : "\n    ", out);
        json_dumpf(row, out, JSON_REAL_PRECISION(15));
    } else {
        if (results->row_count == 0)
            csv_print_header(out, row);
        csv_print_row(out, row);
    }
    results->row_count++;
    json_decref(row);
}

static void members_write(FILE *out, json_t *members)
{
    for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at)) {
        fprintf(out, "  \"%s\": ", json_object_iter_key(at));
        json_dumpf(json_object_iter_value(at), out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        fputs(",\n", out);
    }
    json_decref(members);
}

/* With the site's own definitions, so that the file can be read anywhere. */
static json_t *metrics_describe(const struct job *job)
{
    const char *path = getenv("PMUMAP_METRICS");
    struct refusal unheard;
    char *site = path && *path ? text_file_read(path, &unheard) : NULL;
    json_t *facts = json_pack("{so ss so}", "names", value_of_text(job->metric_names), "processor",
                              job->metrics->processor, "definitions", value_of_text(site));
    free(site);
    return facts;
}

static void document_begin(const struct results *results)
{
    const struct job *job = results->figures.job;
    json_t *command = json_array();
    for (char *const *word = job->argv; *word; word++)
        json_array_append_new(command, value_of_text(*word));
    json_t *members =
        json_pack("{ss si so sO sO}", "format", STORED_FORMAT, "version", STORED_VERSION, "command",
                  command, "host", results->host, "rank", results->rank);
    const long job_size = launcher_read().size;
    if (job_size > 0)
        json_object_set_new(members, "ranks", json_integer(job_size));
    if (job->pid)
        json_object_set_new(members, "pid", json_integer(job->pid));
    if (job->interval)
        json_object_set_new(members, "interval", json_real((double)job->interval / 1e9));
    if (job->metrics)
        json_object_set_new(members, "metrics", metrics_describe(job));
    fputs("{\n", results->file.stream);
    members_write(results->file.stream, members);
}

/* Rows for people */

static json_t *note_make(const struct results *results, const struct line *line)
{
    if (line->share == 0)
        return json_string("had no turn on the counters");
    if (line->share < 1)
        return json_sprintf("estimate (%.0f%% of the time)", fmax(1, floor(100 * line->share)));
    return json_string(line_is_estimate(results, line) ? "estimate" : "");
}

static json_t *text_row_make(const struct results *results, const struct place *place,
                             const struct line *line)
{
    const struct job *job = results->figures.job;
    const struct run *run = &place->runs[line->pass];
    json_t *row = json_copy(place->labels);
    if (job->regions) {
        json_object_del(row, "host");
        json_object_update_new(
            row, json_pack("{so so}", "calls",
                           value_of_mean((long double)run->calls / run->repeats, FORMAT_TEXT),
                           "seconds", value_rounded(run->seconds / run->repeats)));
    }
    if (line->metric)
        json_object_update_new(
            row, json_pack("{so so so}", "metric", value_indented(line->name, line->metric->depth),
                           "value", value_rounded(line->value), "unit", value_of_text(line->unit)));
    else
        json_object_update_new(row, json_pack("{so so}", "event", value_of_text(line->name),
                                              "count", value_of_mean(line->value, FORMAT_TEXT)));
    const double spread = 100 * line_deviation(results, place, line) / fabs((double)line->value);
    json_object_set_new(row, "spread",
                        isfinite(spread) ? json_sprintf("%.2f%%", spread) : json_null());
    if (line->metric)
        json_object_set_new(row, "breakdown", value_of_bar(line->bar));
    else if (job->plan.run_count > 1)
        json_object_set_new(row, "pass", json_integer((json_int_t)line->pass + 1));
    json_object_set_new(row, "note", note_make(results, line));
    return row;
}

/* A timeline cannot wait to see how wide its columns will be. */
static void text_interval_write(struct results *results, const struct place *place,
                                const struct line *line, double time)
{
    const struct figures *figures = &results->figures;
    FILE *out = results->file.stream;
    int width = (int)strlen("Name");
    for (const struct line *other = figures->lines; other < figures->lines + figures->count;
         other++)
        if ((other->item || other->metric) && (int)strlen(other->name) > width)
            width = (int)strlen(other->name);
    const char *label = figures->job->cpus ? "scope" : figures->job->per_thread ? "thread" : "";
    const int label_width = *label ? 12 : 0;
    if (results->row_count++ == 0)
        fprintf(out, "%9s  %-*s%-*s %15s  Unit\n", "Time", label_width,
                figures->job->cpus ? "Scope"
                : *label           ? "Thread"
                                   : "",
                width, "Name", "Value");
    json_t *value =
        line->metric ? value_rounded(line->value) : value_of_mean(line->value, FORMAT_TEXT);
    json_t *note = note_make(results, line);
    char cell[CELL_SIZE];
    cell_write(json_object_get(place->labels, label), cell);
    fprintf(out, "%9.3f  %-*s%-*s ", time, label_width, cell, width, line->name);
    cell_write(value, cell);
    fprintf(out, "%15s  %s%s%s\n", cell, line->unit, json_string_length(note) ? ", " : "",
            json_string_value(note));
    json_decref(value);
    json_decref(note);
}

/* A column that would say "0" in every row tells nothing. */
static void lone_process_hide(json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (json_integer_value(json_object_get(json_array_get(rows, i), "process")) > 0)
            return;
    json_object_del(json_array_get(rows, 0), "process");
}

static void tables_write(FILE *out, json_t *events, json_t *metrics, const struct ending *ending)
{
    lone_process_hide(events);
    lone_process_hide(metrics);
    table_print(out, events, (struct table_style){.header = true, .figures = true});
    if (json_array_size(events) > 0 && json_array_size(metrics) > 0)
        fputc('\n', out);
    table_print(out, metrics, (struct table_style){.header = true, .figures = true});
    if (ending->seconds.count < 2)
        paragraph_print(out, "%.3f seconds elapsed", ending->seconds.mean);
    else
        paragraph_print(
            out, "%.3f seconds elapsed, with a spread of %.2f%%, in the mean of %u runs",
            ending->seconds.mean, 100 * spread_deviation(&ending->seconds) / ending->seconds.mean,
            ending->seconds.count);
    missing_ranks_print(out, ending->missing_ranks);
}

/* Both */

/* The totals of FORMAT_TEXT are not printed, but added to the two tables. */
static void tally_write(struct results *results, const struct tally *tally, double time,
                        json_t *events, json_t *metrics)
{
    struct figures *figures = &results->figures;
    for (size_t i = 0; i < tally->count; i++) {
        const struct place *place = &tally->places[i];
        figures_work_out(figures, place);
        for (const struct line *line = figures->lines; line < figures->lines + figures->count;
             line++) {
            if (line->pass == NO_PASS)
                continue;
            if (line->share == 0 && isnan(time) && !results->unserved)
                results->unserved = line->name;
            if (results->format != FORMAT_TEXT)
                row_write(results, row_make(results, place, line, time));
            else if (!line->item && !line->metric)
                continue;
            else if (isnan(time))
                json_array_append_new(line->metric ? metrics : events,
                                      text_row_make(results, place, line));
            else
                text_interval_write(results, place, line, time);
        }
    }
}

void results_stream(struct results *results, const struct tally *interval, double time)
{
    if (results->format == FORMAT_JSON && results->row_count == 0) {
        document_begin(results);
        fputs("  \"timeline\": [", results->file.stream);
    }
    tally_write(results, interval, time, NULL, NULL);
    struct refusal heard_at_close;
    output_file_publish(&results->file, &heard_at_close);
}

static void document_write(struct results *results, const struct tally *tally,
                           const struct ending *ending)
{
    FILE *out = results->file.stream;
    if (results->row_count > 0)
        fputs("\n  ],\n", out);
    else
        document_begin(results);
    members_write(out,
                  json_pack("{si so sI si}", "status", ending->status, "seconds",
                            value_of_seconds(ending->seconds.mean), "passes",
                            (json_int_t)ending->passes, "repeats", (int)ending->seconds.count));
    if (json_array_size(ending->missing_ranks) > 0)
        members_write(out, json_pack("{sO}", "missing_ranks", ending->missing_ranks));
    fputs("  \"counts\": [", out);
    results->row_count = 0;
    tally_write(results, tally, NO_TIME, NULL, NULL);
    fputs("\n  ]\n}\n", out);
}

void results_write(struct results *results, const struct tally *tally, const struct ending *ending)
{
    if (results->format == FORMAT_JSON) {
        document_write(results, tally, ending);
    } else if (results->format == FORMAT_CSV) {
        if (results->row_count == 0) /* totals among a timeline's rows would be summed with them */
            tally_write(results, tally, NO_TIME, NULL, NULL);
    } else {
        json_t *events = json_array(), *metrics = json_array();
        if (results->row_count > 0)
            fputc('\n', results->file.stream);
        tally_write(results, tally, NO_TIME, events, metrics);
        tables_write(results->file.stream, events, metrics, ending);
        json_decref(events);
        json_decref(metrics);
    }
}
