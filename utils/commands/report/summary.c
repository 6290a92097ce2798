#include "utils/commands/report/summary.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/results/output.h"

enum {
    PROFILE_BINS = 48
};

struct extreme {
    long double value;
    struct origin origin;
};

struct point {
    float value;
    int rank;
    unsigned order;
};

/* One name in one section. `sums` is the first entry, with the others added to it. */
struct series {
    struct entry sums;
    size_t pool; /* of a metric */
    size_t count, undefined_count, last_sample;
    struct extreme least, most;
    json_t *hosts;
    struct point *points;
};

/* A region or the whole run; one core or package by itself; or an interval of the timeline. */
struct section {
    const char *region, *scope, *cpus;
    double time;
    size_t sample_count, count, pool_count;
    struct series *series;
    struct pool *pools;
    json_t *index;
};

const char *summary_keep(struct summary *summary, const char *text)
{
    if (!text)
        return NULL;
    if (!summary->texts)
        summary->texts = json_object();
    if (!json_object_get(summary->texts, text))
        json_object_set_new_nocheck(summary->texts, text, json_null());
    return json_object_iter_key(json_object_iter_at(summary->texts, text));
}

void summary_note_run(struct summary *summary, json_t *facts, double seconds)
{
    if (!summary->runs)
        summary->runs = json_object();
    char *key = json_dumps(facts, JSON_COMPACT);
    if (!json_object_get(summary->runs, key))
        json_object_set(summary->runs, key, facts);
    json_t *run = json_object_get(summary->runs, key);
    json_object_set_new(run, "files",
                        json_integer(json_integer_value(json_object_get(run, "files")) + 1));
    if (seconds >= json_number_value(json_object_get(run, "seconds")))
        json_object_set_new(run, "seconds", json_real(seconds));
    json_decref(facts);
    free(key);
}

/* Gives the number that the key has, or else `next`, which it then gets. */
static size_t index_find(json_t **index, const char *key, size_t next)
{
    if (!*index)
        *index = json_object();
    const json_t *known = json_object_get(*index, key);
    if (known)
        return (size_t)json_integer_value(known);
    json_object_set_new_nocheck(*index, key, json_integer((json_int_t)next));
    return next;
}

static struct section *section_find(struct summary *summary, struct section wanted)
{
    char key[128];
    snprintf(key, sizeof key, "%p %p %p %.6f", (const void *)wanted.region,
             (const void *)wanted.scope, (const void *)wanted.cpus, wanted.time);
    const size_t place = index_find(&summary->index, key, summary->count);
    if (place == summary->count) {
        summary->sections = array_grow(summary->sections, summary->count, sizeof wanted);
        summary->sections[summary->count++] = wanted;
    }
    return &summary->sections[place];
}

static size_t pool_find(struct section *section, const struct recipe *recipe)
{
    size_t place = 0;
    while (place < section->pool_count && section->pools[place].recipe != recipe)
        place++;
    if (place == section->pool_count) {
        section->pools = array_grow(section->pools, place, sizeof *section->pools);
        section->pools[section->pool_count++] = (struct pool){.recipe = recipe};
    }
    return place;
}

/* Metrics of different formulas stay apart, as do two events to which a sample gives one name. */
static struct series *series_find(struct summary *summary, struct section *section,
                                  const struct entry *entry, size_t pool)
{
    const char *name = summary_keep(summary, entry->name);
    size_t place = 0;
    for (unsigned twin = 0;; twin++) {
        char key[96];
        snprintf(key, sizeof key, "%p %p %d %zu %u", (const void *)name,
                 (const void *)entry->formula, entry->kind, entry->kind == ENTRY_METRIC ? pool : 0,
                 twin);
        place = index_find(&section->index, key, section->count);
        if (place == section->count || section->series[place].last_sample != section->sample_count)
            break;
    }
    if (place == section->count) {
        section->series = array_grow(section->series, place, sizeof *section->series);
        section->series[section->count++] =
            (struct series){.pool = pool,
                            .sums = {.kind = entry->kind,
                                     .name = name,
                                     .group = summary_keep(summary, entry->group),
                                     .parent = summary_keep(summary, entry->parent),
                                     .pass = entry->pass,
                                     .share = 1,
                                     .formula = entry->formula,
                                     .operand_count = entry->operand_count,
                                     .clock_rate = entry->clock_rate}};
    }
    return &section->series[place];
}

static bool is_rate_in_timeline(const struct entry *entry)
{
    return entry->kind == ENTRY_EVENT && !entry->formula;
}

static void entry_file(struct summary *summary, struct section *section,
                       const struct sample *sample, const struct entry *entry, size_t pool)
{
    struct series *series = series_find(summary, section, entry, pool);
    series->last_sample = section->sample_count;
    entry_sum(&series->sums, entry);
    if (!series->sums.unit)
        series->sums.unit = summary_keep(summary, entry->unit);
    if (entry->machine_wide)
        hosts_add(&series->hosts, sample);
    const bool in_timeline = !isnan(section->time);
    const long double value =
        entry->value / (in_timeline && is_rate_in_timeline(entry) ? entry->seconds : 1);
    if (!isfinite(value)) {
        series->undefined_count++;
        return;
    }
    series->sums.value += value;
    if (series->count == 0 || value < series->least.value)
        series->least = (struct extreme){value, sample->origin};
    if (series->count == 0 || value > series->most.value)
        series->most = (struct extreme){value, sample->origin};
    if (summary->profiles && !in_timeline) {
        series->points = array_grow(series->points, series->count, sizeof *series->points);
        series->points[series->count] =
            (struct point){(float)value, (int)sample->origin.rank, (unsigned)series->count};
    }
    series->count++;
}

static void section_add(struct summary *summary, struct section *section,
                        const struct sample *sample, const struct recipe *recipe)
{
    static struct entry derived[METRICS_MAX];
    const size_t pool = pool_find(section, recipe);
    section->sample_count++;
    if (recipe->set)
        pool_add(&section->pools[pool], sample);
    const struct entry times[] = {
        {.kind = ENTRY_TIME, .name = "seconds", .unit = "s", .value = sample->seconds, .share = 1},
        {.kind = ENTRY_TIME, .name = "calls", .unit = "calls", .value = sample->calls, .share = 1}};
    for (size_t i = 0; isnan(section->time) && i < LENGTH_OF(times); i++)
        if (!isnan(times[i].value))
            entry_file(summary, section, sample, &times[i], pool);
    for (const struct entry *entry = sample->entries; entry < sample->entries + sample->count;
         entry++)
        if (entry->kind == ENTRY_EVENT || (entry->kind == ENTRY_METRIC && recipe->is_stored))
            entry_file(summary, section, sample, entry, pool);
    const size_t count =
        recipe->set && !recipe->is_stored ? recipe_apply(recipe, sample, derived) : 0;
    for (size_t i = 0; i < count; i++)
        entry_file(summary, section, sample, &derived[i], pool);
}

void summary_add(struct summary *summary, const struct sample *sample)
{
    struct sample kept = *sample;
    kept.origin.host = summary_keep(summary, sample->origin.host);
    kept.origin.scope = summary_keep(summary, sample->origin.scope);
    const struct recipe *recipe = recipe_find(&summary->recipes, sample);
    struct section wanted = {.region = summary_keep(summary, sample->region), .time = sample->time};
    section_add(summary, section_find(summary, wanted), &kept, recipe);
    wanted.scope = kept.origin.scope;
    wanted.cpus = summary_keep(summary, sample->cpus);
    if (wanted.scope && isnan(wanted.time))
        section_add(summary, section_find(summary, wanted), &kept, recipe);
}

/* The document */

static double metric_value(const struct pool *pool, const char *name, bool mean)
{
    const struct metric_set *set = pool->recipe->set;
    double values[METRICS_MAX];
    for (size_t i = 0; set && i < set->count; i++) {
        if (strcmp(set->metrics[i].name, name) == 0) {
            pool_evaluate(pool, mean, values);
            return values[i];
        }
    }
    return NAN;
}

/* The value for all the samples together, or for the mean one. No ratio is ever averaged. */
static long double series_value(const struct section *section, const struct series *series,
                                bool mean)
{
    const struct entry *sums = &series->sums;
    const size_t samples = series->count + series->undefined_count;
    if (samples == 1)
        return series->count ? sums->value : NAN;
    /* Rates add up over samples that run side by side, but shares of their time do not. */
    const bool is_share = sums->parent || (sums->unit && strcmp(sums->unit, "%") == 0);
    if (sums->kind == ENTRY_METRIC)
        return metric_value(&section->pools[series->pool], sums->name, mean || is_share);
    const double divisor = mean ? (double)samples
                           : sums->machine_wide
                               ? (double)samples / (double)json_object_size(series->hosts)
                               : 1;
    if (sums->formula)
        return entry_evaluate(sums, divisor);
    if (mean)
        return series->count ? sums->value / series->count : NAN;
    if (sums->kind == ENTRY_TIME && strcmp(sums->name, "seconds") == 0)
        return series->most.value;
    return sums->has_no_sum || series->undefined_count > 0 ? NAN : sums->value / divisor;
}

static json_t *origin_describe(const struct origin *origin)
{
    char text[CELL_SIZE] = "";
    if (origin->rank >= 0)
        text_append(text, sizeof text, " rank %ld", origin->rank);
    if (origin->process > 0)
        text_append(text, sizeof text, " process %ld", origin->process);
    if (origin->thread >= 0)
        text_append(text, sizeof text, " thread %ld", origin->thread);
    if (origin->scope)
        text_append(text, sizeof text, " %s", origin->scope);
    if (origin->host)
        text_append(text, sizeof text, " %s%s", *text ? "on " : "", origin->host);
    return value_of_text(*text ? text + 1 : NULL);
}

static int points_compare(const void *first, const void *second)
{
    const struct point *one = first, *other = second;
    if (one->rank != other->rank)
        return one->rank < other->rank ? -1 : 1;
    return (one->order > other->order) - (one->order < other->order);
}

static json_t *profile_make(const struct series *series)
{
    json_t *profile = json_array();
    const size_t bins = series->count < PROFILE_BINS ? series->count : PROFILE_BINS;
    qsort(series->points, series->count, sizeof *series->points, points_compare);
    for (size_t bin = 0; bin < bins; bin++) {
        float least = INFINITY, most = -INFINITY;
        for (size_t i = bin * series->count / bins; i < (bin + 1) * series->count / bins; i++) {
            least = fminf(least, series->points[i].value);
            most = fmaxf(most, series->points[i].value);
        }
        json_array_append_new(profile,
                              json_pack("[o o]", value_of_real(least), value_of_real(most)));
    }
    return profile;
}

static json_t *extreme_value(const struct series *series, const struct extreme *extreme)
{
    return value_of_real(series->count ? extreme->value : NAN);
}

static json_t *row_make(const struct section *section, const struct series *series)
{
    static const char *const kinds[] = {"time", "event", "metric", "event"};
    const struct entry *sums = &series->sums;
    const long double mean = series_value(section, series, true);
    const bool varies = series->count > 0 && series->most.value > series->least.value;
    const long double imbalance = !varies    ? 0
                                  : mean > 0 ? 100 * (series->most.value / mean - 1)
                                             : NAN;
    const struct metric_set *set = section->pools[series->pool].recipe->set;
    json_t *row = json_pack(
        "{so so so so so so so so sI so so sb so so so so ss so so so}", "region",
        value_of_text(section->region), "name", value_of_text(sums->name), "total",
        value_of_real(series_value(section, series, false)), "min",
        extreme_value(series, &series->least), "mean", value_of_real(mean), "max",
        extreme_value(series, &series->most), "imbalance",
        value_of_real(series->count ? imbalance : NAN), "unit", value_of_text(sums->unit),
        "samples", (json_int_t)series->count + (json_int_t)series->undefined_count, "min_at",
        varies ? origin_describe(&series->least.origin) : json_null(), "max_at",
        varies ? origin_describe(&series->most.origin) : json_null(), "estimate", sums->estimate,
        "share", value_of_real(sums->share), "pass", value_of_real((long double)sums->pass + 1),
        "scope", value_of_text(section->scope), "cpus", value_of_text(section->cpus), "kind",
        kinds[sums->kind], "group", value_of_text(sums->group), "parent",
        value_of_text(sums->parent), "processor",
        value_of_text(sums->kind == ENTRY_METRIC && set && isalnum((unsigned char)*set->processor)
                          ? set->processor
                          : NULL));
    if (series->points)
        json_object_set_new(row, "profile", profile_make(series));
    return row;
}

static json_t *interval_row_make(const struct section *section, const struct series *series)
{
    char unit[CELL_SIZE] = "";
    text_append(unit, sizeof unit, "%s%s", series->sums.unit ? series->sums.unit : "",
                is_rate_in_timeline(&series->sums) ? "/s" : "");
    return json_pack("{so so so so so so ss}", "time",
                     value_of_real(round(section->time * 1e6) / 1e6), "name",
                     value_of_text(series->sums.name), "min", extreme_value(series, &series->least),
                     "mean", value_of_real(series_value(section, series, true)), "max",
                     extreme_value(series, &series->most), "unit", value_of_text(unit), "kind",
                     series->sums.kind == ENTRY_METRIC ? "metric" : "event");
}

static int times_compare(const void *first, const void *second)
{
    const double one = ((const struct section *)first)->time;
    const double other = ((const struct section *)second)->time;
    return (one > other) - (one < other);
}

/*
 * Without a launcher, PAPI takes a random number below a million for the rank. So the numbers are
 * ranks only if there is a rank 0, or if more of them are present than missing.
 */
static json_t *missing_ranks_find(struct summary *summary)
{
    const struct ranks *papi = &summary->papi_ranks;
    long lowest = LONG_MAX, highest = 0;
    for (size_t i = 0; i < papi->seen_count; i++) {
        lowest = papi->seen[i].rank < lowest ? papi->seen[i].rank : lowest;
        highest = papi->seen[i].rank > highest ? papi->seen[i].rank : highest;
    }
    const bool are_ranks = lowest == 0 || (size_t)highest < 2 * papi->seen_count;
    for (size_t i = 0; are_ranks && i < papi->seen_count; i++)
        ranks_note(&summary->ranks, papi->seen[i].rank, 0);
    return ranks_missing(&summary->ranks);
}

json_t *summary_document(struct summary *summary)
{
    json_t *runs = json_array(), *rows = json_array(), *timeline = json_array();
    for (void *at = json_object_iter(summary->runs); at;
         at = json_object_iter_next(summary->runs, at))
        json_array_append(runs, json_object_iter_value(at));
    struct section *intervals = allocate(summary->count * sizeof *intervals);
    size_t interval_count = 0;
    for (size_t i = 0; i < summary->count; i++) {
        const struct section *section = &summary->sections[i];
        if (!isnan(section->time))
            intervals[interval_count++] = *section;
        for (size_t n = 0; isnan(section->time) && n < section->count; n++)
            json_array_append_new(rows, row_make(section, &section->series[n]));
    }
    qsort(intervals, interval_count, sizeof *intervals, times_compare);
    for (const struct section *section = intervals; section < intervals + interval_count; section++)
        for (size_t n = 0; n < section->count; n++)
            json_array_append_new(timeline, interval_row_make(section, &section->series[n]));
    free(intervals);
    return json_pack("{so so so so}", "runs", runs, "missing_ranks", missing_ranks_find(summary),
                     "rows", rows, "timeline", timeline);
}

void summary_free(struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        struct section *section = &summary->sections[i];
        for (size_t n = 0; n < section->count; n++) {
            json_decref(section->series[n].hosts);
            free(section->series[n].points);
        }
        for (size_t n = 0; n < section->pool_count; n++)
            pool_free(&section->pools[n]);
        free(section->series);
        free(section->pools);
        json_decref(section->index);
    }
    free(summary->sections);
    json_decref(summary->index);
    json_decref(summary->texts);
    json_decref(summary->runs);
    ranks_free(&summary->ranks);
    ranks_free(&summary->papi_ranks);
    recipes_free(&summary->recipes);
}
