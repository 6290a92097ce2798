/* Reads what `stat --json` writes, and what it wrote in earlier releases. */
#include <string.h>

#include "lib/schedule/plan.h"
#include "utils/input/files.h"
#include "utils/results/print.h"

static struct stored_metrics metrics_read(const struct node *document)
{
    const struct node *metrics = node_get(document, "metrics");
    const char *processor = text_at(metrics, "processor");
    if (!text_at(metrics, "names"))
        return (struct stored_metrics){0};
    return (struct stored_metrics){text_keep(text_at(metrics, "names")),
                                   text_keep(processor ? processor : ""),
                                   text_keep(text_at(metrics, "definitions"))};
}

static bool head_read(struct file_reader *reader, const struct node *document, struct refusal *why)
{
    const long version = index_of(node_get(document, "version"), 1);
    if (version > STORED_VERSION)
        return refuse(why, REFUSAL_UNSUPPORTED,
                      "its format has version %ld, and this release reads up to %d", version,
                      STORED_VERSION);
    struct defaults *defaults = &reader->defaults;
    *defaults = (struct defaults){.is_first_version = version < 2,
                                  .seconds = number_at(document, "seconds", NAN),
                                  .interval = number_at(document, "interval", 0),
                                  .rank = index_of(node_get(document, "rank"), -1)};
    defaults->pass_seconds =
        index_of(node_get(document, "passes"), 1) == 1 ? defaults->seconds : NAN;
    reader->metrics = metrics_read(document);
    reader_head_read(reader, document);
    return true;
}

static void operands_read(struct collected *collected, size_t at, const struct node *count,
                          double clock_rate)
{
    struct quantity operand = collected->quantities[at];
    struct value value = collected->values[at];
    operand.kind = KIND_OPERAND;
    operand.formula = NULL;
    FOR_EACH_CHILD (number, node_get(count, "operands")) {
        if (collected->quantities[at].operand_count == DEFINITION_MAX_TERMS)
            break;
        value.number = node_number(number);
        *collected_add(collected, operand) = value;
        collected->quantities[at].operand_count++;
    }
    operand.kind = KIND_CLOCK_RATE;
    value.number = clock_rate;
    *collected_add(collected, operand) = value;
}

/* `count` is the row, or one of its counts in further passes. */
static bool count_read(struct file_reader *reader, const struct node *row, const struct node *count,
                       struct quantity quantity, struct value value)
{
    const struct node *number = node_get(count, "count");
    const long pass = index_of(node_get(count, "pass"), 1);
    value.number = node_number(number);
    if (pass < 1 || pass > PLAN_MAX_ITEMS ||
        !(node_is(number, NODE_NULL) || (node_is(number, NODE_NUMBER) && !isnan(value.number))))
        return false;
    /* Release 0.1 wrote this for a division by 0. */
    if (reader->defaults.is_first_version && value.number == (long double)INT64_MIN)
        value.number = NAN;
    quantity.pass = (unsigned)pass - 1;
    quantity.again = count != row;
    value.seconds =
        number_at(count, "seconds", quantity.again ? NAN : reader->defaults.pass_seconds);
    *collected_add(&reader->collected, quantity) = value;
    if (quantity.formula)
        operands_read(&reader->collected, reader->collected.count - 1, count,
                      number_at(row, "clock_rate", NAN));
    return true;
}

static bool figure_read(struct file_reader *reader, const struct node *row)
{
    const char *kind = text_at(row, "kind");
    const bool is_metric = kind && strcmp(kind, "metric") == 0;
    struct quantity quantity = {.kind = is_metric ? KIND_METRIC : KIND_EVENT,
                                .name = text_keep(text_at(row, "event")),
                                .unit = text_keep(text_at(row, "unit"))};
    if (!quantity.name)
        return false;
    if (is_metric) {
        quantity.group = text_keep(text_at(row, "group"));
        quantity.parent = text_keep(text_at(row, "parent"));
    } else {
        quantity.formula = text_keep(text_at(row, "formula"));
        quantity.machine_wide = node_is(node_get(row, "machine_wide"), NODE_TRUE);
        /* Release 0.1 did not mark another component's count. */
        quantity.has_no_sum = reader->defaults.is_first_version && strstr(quantity.name, ":::");
    }
    struct value value = {.present = true,
                          .estimate = node_is(node_get(row, "estimate"), NODE_TRUE),
                          .calls = NAN,
                          .stddev = number_at(row, "stddev", NAN),
                          .reason = text_keep(text_at(row, "reason"))};
    value.share = number_at(row, "share", value.estimate ? NAN : 1);
    bool sound = count_read(reader, row, row, quantity, value);
    FOR_EACH_CHILD (count, node_get(row, "again"))
        sound = sound && count_read(reader, row, count, quantity, value);
    return sound;
}

/* Spares a row the look-up of a text that the row before had too. */
static const char *text_kept(const char *text, const char *before)
{
    return text && before && strcmp(text, before) == 0 ? before : text_keep(text);
}

static struct place place_read(const struct file_reader *reader, const struct node *row)
{
    const struct place *before = &reader->place;
    const char *host = text_kept(text_at(row, "host"), before->host);
    return (struct place){.region = text_kept(text_at(row, "region"), before->region),
                          .host = host ? host : reader->document.host,
                          .rank = index_of(node_get(row, "rank"), reader->defaults.rank),
                          .process = index_of(node_get(row, "process"), -1),
                          .thread = index_of(node_get(row, "thread"), -1),
                          .scope = text_kept(text_at(row, "scope"), before->scope),
                          .is_team = node_is(node_get(row, "team"), NODE_TRUE),
                          .time = number_at(row, "time", NAN)};
}

static bool places_match(const struct place *one, const struct place *other)
{
    return one->region == other->region && one->host == other->host && one->rank == other->rank &&
           one->process == other->process && one->thread == other->thread &&
           one->scope == other->scope && one->is_team == other->is_team &&
           (one->time == other->time || (isnan(one->time) && isnan(other->time)));
}

static void sample_end(struct file_reader *reader)
{
    struct place *place = &reader->place;
    const double interval = reader->defaults.interval;
    if (reader->collected.count == TIME_COUNT)
        return;
    /* The ranks' intervals end a little apart, and the last ones early. */
    const double seconds = (double)reader->collected.values[AT_SECONDS].number;
    place->time = (round((place->time - seconds) / interval) + 1) * interval;
    reader_sample_add(reader);
}

static void sample_begin(struct file_reader *reader, const struct node *row, struct place place)
{
    struct job *job = &reader->summary->job;
    if (job->rank_count == reader->document.first_rank ||
        job->ranks[job->rank_count - 1].rank != place.rank)
        job_note_rank(job, place.rank, 0);
    reader->place = place;
    reader->place.cpus = text_keep(text_at(row, "cpus"));
    reader->place.thread_name = text_keep(text_at(row, "thread_name"));
    struct value *times = reader->collected.values;
    times[AT_SECONDS] = value_of_time(number_at(row, "seconds", reader->defaults.seconds));
    times[AT_SECONDS].stddev = number_at(row, "seconds_stddev", NAN);
    times[AT_CALLS] = value_of_time(number_at(row, "calls", NAN));
    times[AT_SELF] = value_of_time(number_at(row, "self_seconds", NAN));
    times[AT_SELF].stddev = number_at(row, "self_stddev", NAN);
    reader->place.parent_region = text_keep(text_at(row, "parent_region"));
    summary_enclose(reader->summary, place.thread, place.region, reader->place.parent_region);
}

/* The rows of one sample follow each other. */
static bool row_read(struct file_reader *reader, const struct node *row, struct refusal *why)
{
    const struct place place = place_read(reader, row);
    if (reader->row_count++ == 0 || !places_match(&reader->place, &place)) {
        sample_end(reader);
        sample_begin(reader, row, place);
    }
    if (reader->collected.count > MOST_QUANTITIES)
        return refuse(why, REFUSAL_TOO_MANY, "it has more than %d counts of one thread or region",
                      MOST_QUANTITIES);
    return figure_read(reader, row) ||
           refuse(why, REFUSAL_MALFORMED, "row %zu lacks an event, count or pass",
                  reader->row_count);
}

/* The job's size is that of stat's own. If stat started another, it has noted that one's gaps. */
static void ranks_read(struct file_reader *reader, const struct node *document)
{
    struct job *job = &reader->summary->job;
    const size_t first = reader->document.first_rank;
    if (job->rank_count == first)
        job_note_rank(job, reader->defaults.rank, 0);
    if (job->rank_count == first + 1 && job->ranks[first].rank == reader->defaults.rank)
        job->ranks[first].size = index_of(node_get(document, "ranks"), 0);
    FOR_EACH_CHILD (gap, node_get(document, "missing_ranks"))
        if (gap->first)
            job_note_gap(job, index_of(gap->first, -1), index_of(gap->first->next, -1));
}

static void run_read(struct job *job, const struct node *document)
{
    json_t *command = json_array();
    FOR_EACH_CHILD (word, node_get(document, "command"))
        json_array_append_new(command, value_of_text(word->text));
    job_note_run(job,
                 json_pack("{so so so so}", "command", command, "status",
                           value_of_real(number_at(document, "status", NAN)), "passes",
                           value_of_real(number_at(document, "passes", NAN)), "repeats",
                           value_of_real(number_at(document, "repeats", 1))),
                 number_at(document, "seconds", NAN));
    FOR_EACH_CHILD (fault, node_get(document, "faults"))
        if (fault->text)
            job_note_fault(job, fault->text);
}

static bool document_read(struct file_reader *reader, const struct node *document,
                          struct refusal *why)
{
    const struct node *counts = node_get(document, "counts"),
                      *timeline = node_get(document, "timeline");
    if (reader->row_count > 0 && reader->metrics.names != metrics_read(document).names)
        return refuse(why, REFUSAL_MALFORMED, "its metrics must come before its counts");
    if (!head_read(reader, document, why))
        return false;
    if (!node_is(counts, NODE_ARRAY) || !node_is(node_get(document, "command"), NODE_ARRAY) ||
        isnan(reader->defaults.seconds) || (timeline && reader->defaults.interval <= 0))
        return refuse(why, REFUSAL_MALFORMED, "it lacks its command, seconds, counts or interval");
    bool sound = true;
    FOR_EACH_CHILD (row, counts)
        sound = sound && row_read(reader, row, why);
    FOR_EACH_CHILD (row, timeline)
        sound = sound && row_read(reader, row, why);
    if (!sound)
        return false;
    sample_end(reader);
    const struct node *program = node_get(document, "command")->first;
    reader->document.program = text_keep(program ? program->text : NULL);
    run_read(&reader->summary->job, document);
    ranks_read(reader, document);
    return true;
}

enum taken stat_file_take(struct file_reader *reader, const struct node *document,
                          const struct node *object, struct refusal *why)
{
    if (object == document)
        return document_read(reader, document, why) ? TAKEN : TAKEN_REFUSED;
    const struct node *rows = object->parent;
    if (rows->parent != document ||
        (strcmp(rows->key, "counts") != 0 && strcmp(rows->key, "timeline") != 0))
        return TAKEN_NOT;
    if (reader->row_count == 0) {
        const bool has_head = strcmp(document->first->key, "format") == 0 &&
                              node_get(document, "rank") &&
                              node_get(document, rows->key[0] == 'c' ? "passes" : "interval");
        if (!has_head)
            return TAKEN_NOT;
        if (!head_read(reader, document, why))
            return TAKEN_REFUSED;
    }
    return row_read(reader, object, why) ? TAKEN : TAKEN_REFUSED;
}
