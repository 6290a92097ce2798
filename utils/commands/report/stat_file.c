/* Reads what `stat --json` writes, and what it wrote in earlier releases. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "lib/schedule/plan.h"
#include "utils/commands/report/readers.h"
#include "utils/output/stored.h"
#include "utils/results/output.h"

static double real_at(const struct node *object, const char *key, double if_missing)
{
    const double number = (double)node_number(node_get(object, key));
    return isnan(number) ? if_missing : number;
}

static long index_of(const struct node *node, long if_missing)
{
    const long double number = node_number(node);
    return number >= 0 && number < INT_MAX ? (long)number : if_missing;
}

static long index_at(const struct node *object, const char *key, long if_missing)
{
    return index_of(node_get(object, key), if_missing);
}

struct stat_file {
    struct summary *summary;
    bool has_version;
    bool started_job; /* its rows are of other ranks than stat's own */
    double seconds, pass_seconds, interval;
    struct origin origin;
    struct sample sample;
};

static bool count_read(const struct node *row, struct entry *entry)
{
    const struct node *count = node_get(row, "count");
    const long pass = index_at(row, "pass", 1);
    entry->value = node_number(count);
    entry->pass = (size_t)pass - 1;
    entry->operand_count = 0;
    const struct node *operands = node_get(row, "operands");
    if (operands)
        FOR_EACH_CHILD (operand, operands)
            if (entry->operand_count < DEFINITION_MAX_TERMS)
                entry->operands[entry->operand_count++] = (double)node_number(operand);
    return pass >= 1 && pass <= PLAN_MAX_ITEMS &&
           (has_type(count, NODE_NULL) || (has_type(count, NODE_NUMBER) && !isnan(entry->value)));
}

static bool row_read(struct stat_file *file, const struct node *row)
{
    struct entry entry = {.kind = texts_match(text_at(row, "kind"), "metric") ? ENTRY_METRIC
                                                                              : ENTRY_EVENT,
                          .name = text_at(row, "event"),
                          .unit = text_at(row, "unit"),
                          .group = text_at(row, "group"),
                          .parent = text_at(row, "parent"),
                          .seconds = real_at(row, "seconds", file->pass_seconds),
                          .estimate = has_type(node_get(row, "estimate"), NODE_TRUE),
                          .machine_wide = has_type(node_get(row, "machine_wide"), NODE_TRUE),
                          .formula = summary_keep(file->summary, text_at(row, "formula"))};
    entry.share = real_at(row, "share", entry.estimate ? NAN : 1);
    entry.clock_rate = entry.formula ? real_at(row, "clock_rate", NAN) : NAN;
    if (!entry.name || !count_read(row, &entry))
        return false;
    /* Release 0.1 wrote this for a division by 0, and did not mark another component's count. */
    if (!file->has_version && entry.value == (long double)INT64_MIN)
        entry.value = NAN;
    entry.has_no_sum = !file->has_version && strstr(entry.name, ":::");
    const struct node *again = node_get(row, "again");
    entry_add(&file->sample, entry);
    entry.kind = ENTRY_AGAIN;
    if (again) {
        FOR_EACH_CHILD (count, again) {
            entry.seconds = real_at(count, "seconds", NAN);
            if (!count_read(count, entry_add(&file->sample, entry)))
                return false;
        }
    }
    return true;
}

static struct sample sample_of_row(const struct stat_file *file, const struct node *row)
{
    const char *host = text_at(row, "host");
    return (struct sample){.region = text_at(row, "region"),
                           .cpus = text_at(row, "cpus"),
                           .origin = {.host = host ? host : file->origin.host,
                                      .scope = text_at(row, "scope"),
                                      .rank = index_at(row, "rank", file->origin.rank),
                                      .process = index_at(row, "process", -1),
                                      .thread = index_at(row, "thread", -1)},
                           .time = real_at(row, "time", NAN),
                           .metrics = file->sample.metrics};
}

static bool samples_match(const struct sample *one, const struct sample *other)
{
    return one->origin.thread == other->origin.thread && one->origin.rank == other->origin.rank &&
           one->origin.process == other->origin.process && !islessgreater(one->time, other->time) &&
           texts_match(one->region, other->region) &&
           texts_match(one->origin.scope, other->origin.scope) &&
           texts_match(one->origin.host, other->origin.host);
}

static void sample_flush(struct stat_file *file)
{
    struct sample *sample = &file->sample;
    /* The ranks' intervals end a little apart, and the last ones early. */
    if (!isnan(sample->time))
        sample->time =
            (round((sample->time - sample->seconds) / file->interval) + 1) * file->interval;
    if (sample->count > 0)
        summary_add(file->summary, sample);
    free(sample->entries);
    sample->entries = NULL;
    sample->count = 0;
}

/* The rows of one sample follow each other. */
static bool rows_read(struct stat_file *file, const struct node *rows, struct refusal *why)
{
    size_t number = 0;
    bool sound = true;
    FOR_EACH_CHILD (row, rows) {
        const struct sample next = sample_of_row(file, row);
        if (number++ == 0 || !samples_match(&file->sample, &next)) {
            sample_flush(file);
            file->started_job |= next.origin.rank != file->origin.rank;
            file->sample = next;
            file->sample.seconds = real_at(row, "seconds", file->seconds);
            file->sample.calls = real_at(row, "calls", NAN);
        }
        if (!(sound = row_read(file, row)))
            break;
    }
    sample_flush(file);
    return sound || refuse(why, REFUSAL_MALFORMED,
                           "row %zu of its %s lacks an event, count or pass", number, rows->key);
}

static void run_note(struct summary *summary, const struct node *document)
{
    json_t *command = json_array();
    FOR_EACH_CHILD (word, node_get(document, "command"))
        json_array_append_new(command, value_of_text(node_text(word)));
    summary_note_run(summary,
                     json_pack("{so so so so}", "command", command, "status",
                               value_of_real(real_at(document, "status", NAN)), "passes",
                               value_of_real(real_at(document, "passes", NAN)), "repeats",
                               value_of_real(real_at(document, "repeats", 1))),
                     real_at(document, "seconds", NAN));
}

static void ranks_read(const struct stat_file *file, const struct node *document)
{
    struct ranks *ranks = &file->summary->ranks;
    if (!file->started_job)
        ranks_note(ranks, file->origin.rank, index_at(document, "ranks", 0));
    const struct node *missing = node_get(document, "missing_ranks");
    if (missing)
        FOR_EACH_CHILD (gap, missing)
            if (gap->size == 3) /* with its two numbers */
                ranks_note_gap(ranks, index_of(gap + 1, -1), index_of(gap + 2, -1));
}

bool stat_file_read(const struct node *document, struct summary *summary, struct refusal *why)
{
    const struct node *counts = node_get(document, "counts"),
                      *metrics = node_get(document, "metrics");
    const struct node *timeline = node_get(document, "timeline");
    const long version = index_at(document, "version", 1);
    if (version > STORED_VERSION)
        return refuse(why, REFUSAL_UNSUPPORTED,
                      "its format has version %ld, and this release reads up to %d", version,
                      STORED_VERSION);
    struct stat_file file = {
        .summary = summary,
        .has_version = version > 1,
        .seconds = real_at(document, "seconds", NAN),
        .interval = real_at(document, "interval", 0),
        .origin = {.host = text_at(document, "host"), .rank = index_at(document, "rank", -1)},
        .sample = {.time = NAN}};
    if (!has_type(counts, NODE_ARRAY) || !has_type(node_get(document, "command"), NODE_ARRAY) ||
        isnan(file.seconds) || (timeline && file.interval <= 0))
        return refuse(why, REFUSAL_MALFORMED, "it lacks its command, seconds, counts or interval");
    file.pass_seconds = index_at(document, "passes", 1) == 1 ? file.seconds : NAN;
    if (text_at(metrics, "names")) {
        const char *processor = text_at(metrics, "processor"),
                   *site = text_at(metrics, "definitions");
        file.sample.metrics =
            (struct stored_metrics){summary_keep(summary, text_at(metrics, "names")),
                                    summary_keep(summary, processor ? processor : ""),
                                    summary_keep(summary, site ? site : "")};
    }
    run_note(summary, document);
    if (!rows_read(&file, counts, why) || (timeline && !rows_read(&file, timeline, why)))
        return false;
    ranks_read(&file, document);
    return true;
}
