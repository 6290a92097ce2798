#include "utils/commands/report/readers.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/schedule/plan.h"
#include "utils/output/output.h"
#include "utils/output/status.h"
#include "utils/output/stored.h"

static bool has_type(const struct node *node, enum node_type type)
{
    return node && node->type == type;
}

static double real_at(const struct node *object, const char *key, double if_missing)
{
    const double number = (double)node_number(node_get(object, key));
    return isnan(number) ? if_missing : number;
}

static long index_at(const struct node *object, const char *key, long if_missing)
{
    const double number = real_at(object, key, -1);
    return number >= 0 && number < INT_MAX ? (long)number : if_missing;
}

static const char *text_at(const struct node *object, const char *key)
{
    return node_text(node_get(object, key));
}

static struct entry *entry_add(struct sample *sample, struct entry entry)
{
    sample->entries = array_grow(sample->entries, sample->count, sizeof *sample->entries);
    sample->entries[sample->count] = entry;
    return &sample->entries[sample->count++];
}

static bool texts_match(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

/* stat --json */

struct stat_file {
    struct summary *summary;
    bool has_version;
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
                          .formula = text_at(row, "formula")};
    entry.share = real_at(row, "share", entry.estimate ? NAN : 1);
    if (!entry.name || !count_read(row, &entry))
        return false;
    /* Release 0.1 wrote this for a division by 0, and did not mark another component's count. */
    if (!file->has_version && entry.value == (long double)INT64_MIN)
        entry.value = NAN;
    entry.has_no_sum = !file->has_version && strstr(entry.name, ":::");
    const struct node *operands = node_get(row, "operands"), *again = node_get(row, "again");
    if (operands)
        FOR_EACH_CHILD (operand, operands)
            if (entry.operand_count < DEFINITION_MAX_TERMS)
                entry.operands[entry.operand_count++] = (double)node_number(operand);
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

static bool stat_file_read(const struct node *document, struct summary *summary,
                           struct refusal *why)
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
    return rows_read(&file, counts, why) && (!timeline || rows_read(&file, timeline, why));
}

/* PAPI's high-level API */

/* PAPI has a record of each call of a region. We sum them by name. */
struct papi_thread {
    const struct node *definitions;
    json_t *index;
    size_t count;
    struct papi_region {
        struct sample sample;
        size_t open_calls;
    } * regions;
    size_t depth;
    struct open_call {
        const char *id;
        size_t region;
    } * calls;
};

static struct entry papi_entry(const struct papi_thread *thread, const char *name, bool is_timer)
{
    const struct node *definition = is_timer ? NULL : node_get(thread->definitions, name);
    const char *component = text_at(definition, "component");
    const bool is_level = texts_match(text_at(definition, "type"), "instant");
    return (struct entry){
        .kind = ENTRY_EVENT,
        .name = is_timer && node_get(thread->definitions, name) ? "timer cycles" : name,
        .unit = is_timer   ? "timer cycles"
                : is_level ? "level"
                           : NULL,
        .share = NAN,
        .has_no_sum = is_level || (component && strcmp(component, "perf_event") != 0)};
}

static bool call_add(const struct papi_thread *thread, const struct node *call,
                     struct sample *sample)
{
    size_t place = 0;
    bool has_timer = false, has_time = false;
    FOR_EACH_CHILD (member, call) {
        if (strcmp(member->key, "name") == 0 || strcmp(member->key, "parent_region_id") == 0)
            continue;
        const long double value =
            node_number(member->type == NODE_OBJECT ? node_get(member, "region_value") : member);
        if (isnan(value))
            return false;
        if (strcmp(member->key, "real_time_nsec") == 0) {
            sample->seconds += (double)value / 1e9;
            has_time = true;
            continue;
        }
        /* A user's event may be called "cycles" too, and then comes second. */
        const bool is_timer = !has_timer && strcmp(member->key, "cycles") == 0;
        has_timer |= is_timer;
        if (place == sample->count)
            entry_add(sample, papi_entry(thread, member->key, is_timer));
        else if (!is_timer && strcmp(sample->entries[place].name, member->key) != 0)
            return false;
        sample->entries[place++].value += value;
    }
    return has_time && place == sample->count;
}

static size_t papi_region_find(struct papi_thread *thread, const char *name)
{
    const json_t *known = json_object_get(thread->index, name);
    if (known && thread->count > 0)
        return (size_t)json_integer_value(known);
    json_object_set_new_nocheck(thread->index, name, json_integer((json_int_t)thread->count));
    thread->regions = array_grow(thread->regions, thread->count, sizeof *thread->regions);
    thread->regions[thread->count] = (struct papi_region){.sample = {.region = name, .time = NAN}};
    return thread->count++;
}

/* A call inside one of the same name is part of that one's counts. */
static bool call_read(struct papi_thread *thread, const struct node *call)
{
    const char *name = text_at(call, "name"), *parent = text_at(call, "parent_region_id");
    if (!name)
        return false;
    while (thread->depth > 0 && !texts_match(thread->calls[thread->depth - 1].id, parent))
        thread->regions[thread->calls[--thread->depth].region].open_calls--;
    const size_t place = papi_region_find(thread, name);
    struct papi_region *region = &thread->regions[place];
    thread->calls[thread->depth++] = (struct open_call){call->key, place};
    region->sample.calls++;
    return region->open_calls++ > 0 || call_add(thread, call, &region->sample);
}

static void papi_region_flush(struct sample *sample, struct origin origin, struct summary *summary)
{
    sample->origin = origin;
    for (struct entry *entry = sample->entries; entry < sample->entries + sample->count; entry++) {
        entry->seconds = sample->seconds;
        if (texts_match(entry->unit, "level"))
            entry->value /= sample->calls;
    }
    summary_add(summary, sample);
}

static bool papi_thread_read(const struct node *calls, const struct node *definitions,
                             struct origin origin, struct summary *summary)
{
    if (!has_type(calls, NODE_OBJECT))
        return false;
    struct papi_thread thread = {.definitions = definitions,
                                 .index = json_object(),
                                 .calls = allocate(calls->size * sizeof(struct open_call))};
    bool sound = true;
    FOR_EACH_CHILD (call, calls)
        sound = sound && call_read(&thread, call);
    for (size_t i = 0; i < thread.count; i++) {
        if (sound)
            papi_region_flush(&thread.regions[i].sample, origin, summary);
        free(thread.regions[i].sample.entries);
    }
    json_decref(thread.index);
    free(thread.regions);
    free(thread.calls);
    return sound;
}

/* Only the file's name has the rank. */
static bool papi_file_read(const struct node *document, const char *path, struct summary *summary,
                           struct refusal *why)
{
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
    const bool has_rank = strncmp(base, "rank_", strlen("rank_")) == 0;
    struct origin origin = {.rank = has_rank ? strtol(base + strlen("rank_"), NULL, 10) : -1,
                            .process = -1};
    const struct node *threads = node_get(document, "threads");
    if (!has_type(threads, NODE_OBJECT))
        return refuse(why, REFUSAL_MALFORMED, "it has no threads in the form of PAPI 7");
    FOR_EACH_CHILD (thread, threads) {
        origin.thread = strtol(thread->key, NULL, 10);
        if (!papi_thread_read(node_get(thread, "regions"), node_get(document, "event_definitions"),
                              origin, summary))
            return refuse(why, REFUSAL_MALFORMED,
                          "a region of its thread %.20s lacks its name, time or counts",
                          thread->key);
    }
    summary_note_run(summary,
                     json_pack("{so so}", "papi", value_of_text(text_at(document, "papi_version")),
                               "processor", value_of_text(text_at(document, "cpu_info"))),
                     NAN);
    return true;
}

bool document_read(const struct node *document, const char *path, struct summary *summary,
                   struct refusal *why)
{
    const char *format = text_at(document, "format");
    if (format ? strcmp(format, STORED_FORMAT) == 0
               : node_get(document, "command") && node_get(document, "counts"))
        return stat_file_read(document, summary, why);
    if (node_get(document, "papi_version") || node_get(document, "event_definitions"))
        return papi_file_read(document, path, summary, why);
    return refuse(why, REFUSAL_MALFORMED,
                  "it is JSON, but neither that of pmumap stat nor of PAPI's high-level API");
}
