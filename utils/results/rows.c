/* Samples and summaries as CSV and JSON. */
#include <stdlib.h>

#include "utils/results/print.h"

#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static const char *const kind_names[] = {
    [KIND_TIME] = "time", [KIND_EVENT] = "event", [KIND_METRIC] = "metric"};

static void member_begin(struct writer *writer, const char *name)
{
    fprintf(writer->out, "%s%s\n  \"%s\": ", writer->in_array ? "\n  ]" : "",
            writer->begun ? "," : "{", name);
    writer->begun = true;
    writer->in_array = false;
}

void writer_members(struct writer *writer, json_t *members)
{
    for (void *at = json_object_iter(members); at && writer->format == FORMAT_JSON;
         at = json_object_iter_next(members, at)) {
        member_begin(writer, json_object_iter_key(at));
        json_dumpf(json_object_iter_value(at), writer->out, DUMP_FLAGS);
    }
    json_decref(members);
}

void writer_array(struct writer *writer, const char *name)
{
    if (writer->format != FORMAT_JSON)
        return;
    member_begin(writer, name);
    fputc('[', writer->out);
    writer->in_array = true;
    writer->row_count = 0;
}

void writer_end(struct writer *writer)
{
    if (writer->format == FORMAT_JSON)
        fputs(writer->in_array ? "\n  ]\n}\n" : "\n}\n", writer->out);
}

static void row_write(struct writer *writer, json_t *row)
{
    if (writer->format == FORMAT_JSON) {
        fputs(writer->row_count ? ",\n    " : "\n    ", writer->out);
        json_dumpf(row, writer->out, DUMP_FLAGS);
    } else {
        if (writer->row_count == 0)
            csv_print_header(writer->out, row);
        csv_print_row(writer->out, row);
    }
    writer->row_count++;
    json_decref(row);
}

json_t *value_of_rank(long rank)
{
    return rank < 0 ? json_null() : json_integer(rank);
}

json_t *value_of_seconds(double seconds)
{
    return value_of_real(round(seconds * 1e9) / 1e9);
}

/* Samples */

static json_t *value_of_count(long double count, enum format format)
{
    if (format == FORMAT_JSON)
        return value_of_real(count);
    /* Ten digits are shown, and a large mean should not turn into a power of ten. */
    return isfinite(count) ? value_of_real(fabsl(count) >= 1e9 ? roundl(count) : count)
                           : json_string("undefined");
}

static void set_if_known(json_t *row, const char *key, json_t *value)
{
    if (!json_is_null(value) && !json_is_false(value))
        json_object_set_new(row, key, value);
}

/* An event's operands follow its value. */
static void operands_set(json_t *row, const struct quantity *event, const struct value *value)
{
    json_t *operands = event->formula ? json_array() : json_null();
    for (size_t i = 0; i < event->operand_count; i++)
        json_array_append_new(operands, value_of_real(value[1 + i].number));
    set_if_known(row, "operands", operands);
}

/* What `report` needs, and the CSV lacks. An event's counts in further passes follow its own. */
static void row_complete(json_t *row, const struct result_sample *sample, size_t at)
{
    const struct quantity *quantities = sample->schema->quantities, *quantity = &quantities[at];
    const struct value *values = sample->values;
    set_if_known(row, "formula", value_of_text(quantity->formula));
    if (quantity->formula)
        set_if_known(row, "clock_rate",
                     value_of_real(values[at + 1 + quantity->operand_count].number));
    operands_set(row, quantity, &values[at]);
    set_if_known(row, "machine_wide", json_boolean(quantity->machine_wide));
    set_if_known(row, "parent_region", value_of_text(sample->place.parent_region));
    set_if_known(row, "team", json_boolean(sample->place.is_team));
    set_if_known(row, "self_seconds", value_of_seconds((double)values[AT_SELF].number));
    set_if_known(row, "seconds_stddev", value_of_seconds(values[AT_SECONDS].stddev));
    set_if_known(row, "self_stddev", value_of_seconds(values[AT_SELF].stddev));
    for (size_t i = at + 1;
         i < sample->schema->count && (quantities[i].again || quantities[i].kind > KIND_METRIC);
         i++) {
        if (quantities[i].kind != KIND_EVENT || !values[i].present)
            continue;
        json_t *again = json_pack("{si so so}", "pass", (int)quantities[i].pass + 1, "count",
                                  value_of_real(values[i].number), "seconds",
                                  value_of_seconds(values[i].seconds));
        operands_set(again, &quantities[i], &values[i]);
        if (!json_object_get(row, "again"))
            json_object_set_new(row, "again", json_array());
        json_array_append_new(json_object_get(row, "again"), again);
    }
}

/* The columns of each release follow those of the one before. */
static json_t *sample_row(const struct result_sample *sample, size_t at, const struct sum *repeats,
                          enum format format)
{
    const struct place *place = &sample->place;
    const struct quantity *quantity = &sample->schema->quantities[at];
    const struct value *value = &sample->values[at];
    const bool has_metrics = sample->schema->metrics && format == FORMAT_CSV;
    json_t *row = place->scope ? json_pack("{ss ss}", "scope", place->scope, "cpus", place->cpus)
                               : json_object();
    json_object_update_new(
        row,
        json_pack("{so so si sb so so so so so}", "event", value_of_text(quantity->name), "count",
                  value_of_count(value->number, format), "pass", (int)quantity->pass + 1,
                  "estimate", value->estimate, "unit", value_of_text(quantity->unit), "share",
                  value_of_real(value->share), "seconds", value_of_seconds(value->seconds), "host",
                  value_of_text(place->host), "rank", value_of_rank(place->rank)));
    if (has_metrics || quantity->kind == KIND_METRIC)
        json_object_update_new(row, json_pack("{ss so so}", "kind", kind_names[quantity->kind],
                                              "group", value_of_text(quantity->group), "parent",
                                              value_of_text(quantity->parent)));
    set_if_known(row, "region", value_of_text(place->region));
    set_if_known(row, "process", value_of_rank(place->process));
    set_if_known(row, "thread", value_of_rank(place->thread));
    set_if_known(row, "thread_name", value_of_text(place->thread_name));
    if (place->region)
        json_object_set_new(row, "calls", value_of_real(value->calls));
    if (repeats)
        json_object_update_new(row, json_pack("{so si}", "stddev", value_of_real(value->stddev),
                                              "repeats", (int)sum_range(repeats, at).present));
    set_if_known(row, "time", value_of_seconds(place->time));
    if (has_metrics || (value->reason && format == FORMAT_JSON))
        json_object_set_new(row, "reason", value_of_text(value->reason));
    if (format == FORMAT_JSON)
        row_complete(row, sample, at);
    return row;
}

void sample_write(struct writer *writer, const struct result_sample *sample,
                  const struct sum *repeats)
{
    for (size_t i = TIME_COUNT; i < sample->schema->count; i++) {
        const struct quantity *quantity = &sample->schema->quantities[i];
        if (sample->values[i].present && quantity->kind <= KIND_METRIC && !quantity->again)
            row_write(writer, sample_row(sample, i, repeats, writer->format));
    }
}

/* Summaries */

static json_t *summary_row(const struct summary *summary, const struct section *section,
                           const struct row *row, enum format format)
{
    const struct quantity *quantity = row->quantity;
    const struct range *range = &row->range;
    const bool varies = range->most > range->least;
    const struct section *parent = section->part ? section->parent->parent : section->parent;
    json_t *members = json_pack(
        "{so so so so so so so so si so so sb so si so so ss so so so so so so}", "region",
        value_of_text(section->region), "name", value_of_text(quantity->name), "total",
        row->total.impossible ? value_of_count(NAN, format) : value_of_real(row->total.number),
        "min", value_of_real(range->least), "mean", value_of_real(row->mean), "max",
        value_of_real(range->most), "imbalance", value_of_real(row_imbalance(row)), "unit",
        value_of_text(quantity->unit), "samples", (int)range->present, "min_at",
        value_of_text(varies ? range->least_at : NULL), "max_at",
        value_of_text(varies ? range->most_at : NULL), "estimate", row->total.estimate, "share",
        value_of_real(row->total.share), "pass", (int)quantity->pass + 1, "scope",
        value_of_text(section->part), "cpus", value_of_text(section->cpus), "kind",
        kind_names[quantity->kind], "group", value_of_text(quantity->group), "parent",
        value_of_text(quantity->parent), "processor", value_of_text(row->processor),
        "parent_region", value_of_text(parent ? parent->region : NULL), "stddev",
        value_of_real(row->total.stddev), "reason", value_of_text(row->total.reason));
    if (summary->baseline)
        json_object_update_new(members,
                               json_pack("{so so so so so}", "before", value_of_real(row->before),
                                         "after", value_of_real(row->total.number), "change",
                                         value_of_real(row->change), "spread",
                                         value_of_real(row->spread), "exceeds_spread",
                                         isnan(row->spread) || isnan(row->change)
                                             ? json_null()
                                             : json_boolean(fabs(row->change) > row->spread)));
    return members;
}

static json_t *interval_row(const struct section *section, const struct row *row)
{
    const struct quantity *quantity = row->quantity;
    char unit[CELL_SIZE];
    row_rate_unit(row, unit);
    return json_pack("{so so so so so so ss}", "time",
                     value_of_real(round(section->time * 1e6) / 1e6), "name",
                     value_of_text(quantity->name), "min", value_of_real(row->range.least), "mean",
                     value_of_real(row->mean), "max", value_of_real(row->range.most), "unit",
                     value_of_text(unit), "kind", kind_names[quantity->kind]);
}

json_t *object_values(json_t *object)
{
    json_t *values = json_array();
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        json_array_append(values, json_object_iter_value(at));
    return values;
}

void summary_write(struct writer *writer, const struct summary *summary)
{
    const struct job *job = &summary->job;
    writer_members(writer,
                   json_pack("{so so so}", "runs", object_values(job->runs), "missing_ranks",
                             job_missing_ranks(job), "faults", object_values(job->faults)));
    writer_array(writer, "rows");
    for (size_t i = 0; i < summary->count; i++) {
        const struct section *section = summary->sections[i];
        struct row *rows = isnan(section->time) ? section_rows(section) : NULL;
        for (const struct row *row = rows; row && row->quantity; row++)
            row_write(writer, summary_row(summary, section, row, writer->format));
        free(rows);
    }
    writer_array(writer, "timeline");
    for (struct section *const *at = summary->intervals; *at && writer->format == FORMAT_JSON;
         at++) {
        struct row *rows = section_rows(*at);
        for (const struct row *row = rows; row->quantity; row++)
            if (row->quantity->kind != KIND_TIME)
                row_write(writer, interval_row(*at, row));
        free(rows);
    }
    writer_end(writer);
}
