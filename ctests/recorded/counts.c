/* Replays what real PMUs counted for other people through the maps' presets and metrics. */
#include <math.h>
#include <stdio.h>

#include "ctests/recorded/rows.h"
#include "ctests/support/chosen_map.h"
#include "lib/model/metrics.h"

/* The fields of the three tables, whose first lines explain them. */
enum {
    ID,
    RECORDING_MAP = 1,
    RECORDING_MACHINE,
    RECORDING_WORKLOAD,
    RECORDING_SOURCE,
    RECORDING_FIELDS,
    COUNT_EVENT = 1,
    COUNT_VALUE,
    COUNT_ORIGIN,
    COUNT_FIELDS,
    ANSWER_NAME = 1,
    ANSWER_KIND,
    ANSWER_VALUE,
    ANSWER_TOLERANCE,
    ANSWER_OUTCOME,
    ANSWER_CAUSE,
    ANSWER_FIELDS,
};

enum {
    MOST_COUNTS = 128,
    MOST_TERMS = 256
};

struct figure {
    double value;     /* NAN if there is none */
    double share;     /* of a part in its breakdown, in percent */
    bool assumed;     /* it rests on a count that was not recorded as such */
    bool doubted;     /* there is none because the counts cannot be right */
    bool left_out;    /* there is none because the map does not offer it */
    bool has_note;    /* the preset or metric tells its users of a gap */
    char reason[512]; /* why there is none */
};

static struct table recordings, counts, answers;

/* The recording that is being replayed. */
static struct {
    const char *processor;
    size_t count;
    struct count {
        const char *name;
        double value;
        bool assumed;
        struct event event; /* without a map for a preset, or for the seconds */
    } counts[MOST_COUNTS];
} recording;

static bool is_preset(const char *name)
{
    return strncmp(name, "PAPI_", strlen("PAPI_")) == 0;
}

static void recording_begin(const char *const *row)
{
    recording.processor = row[RECORDING_MAP];
    map_choose(recording.processor);
    text_copy(target.traits, sizeof target.traits, strchrnul(recording.processor, '+'));
    recording.count = 0;
    for (size_t i = 0; i < counts.count; i++) {
        const char *const *fields = counts.rows[i];
        if (strcmp(fields[ID], row[ID]) != 0)
            continue;
        CU_ASSERT_FATAL(recording.count < MOST_COUNTS);
        struct count *count = &recording.counts[recording.count++];
        *count = (struct count){fields[COUNT_EVENT], strtod(fields[COUNT_VALUE], NULL),
                                .assumed = strcmp(fields[COUNT_ORIGIN], "assumed") == 0};
        if (!is_preset(count->name) && strcmp(count->name, "seconds") != 0)
            EXPECT(catalog_resolve(&target, count->name, &count->event, &why), "%s: %s", row[ID],
                   why.reason);
    }
}

/* Counts */

static struct figure figure_lacking(const char *name)
{
    struct figure figure = {.value = NAN};
    text_append(figure.reason, sizeof figure.reason, "%s was not recorded", name);
    return figure;
}

/* Events are matched by code. Masks that were recorded apart are assumed to add up. */
static struct figure event_figure(const char *name)
{
    struct event event;
    if (!catalog_resolve(&target, name, &event, &why) || event.unit != UNIT_CORE)
        return figure_lacking(name);
    const struct family *family = target.map->family;
    const uint64_t unit_mask = family == &intel_family || family == &amd_family ? 0xff00 : 0;
    struct figure sum = {.assumed = true};
    uint64_t covered = 0;
    for (const struct count *count = recording.counts; count < recording.counts + recording.count;
         count++) {
        const uint64_t code = count->event.config, masks = code & unit_mask;
        if (count->event.unit != UNIT_CORE || count->event.config1 != event.config1)
            continue;
        if (code == event.config)
            return (struct figure){count->value, .assumed = count->assumed};
        if (masks && !((code ^ event.config) & ~unit_mask) && !(masks & ~event.config) &&
            !(masks & covered)) {
            covered |= masks;
            sum.value += count->value;
        }
    }
    return covered && covered == (event.config & unit_mask) ? sum : figure_lacking(name);
}

/* An event that is counted only to tag for the others has no weight, and needs no count. */
static struct figure preset_figure(const char *name)
{
    const struct definition *preset = preset_find(&target, name);
    struct figure figure = {.value = NAN};
    if (!preset || preset->missing) {
        text_append(figure.reason, sizeof figure.reason, "%s is not offered", name);
        figure.left_out = true;
        return figure;
    }
    double terms[DEFINITION_MAX_TERMS] = {0};
    for (size_t i = 0; i < preset->term_count; i++) {
        if (preset->is_sum && preset->weights[i] == 0)
            continue;
        const struct figure term = event_figure(preset->terms[i]);
        if (isnan(term.value))
            return term;
        terms[i] = term.value;
        figure.assumed |= term.assumed;
    }
    figure.value = formula_evaluate(preset->formula, terms, NAN);
    figure.has_note = preset->note != NULL;
    return figure;
}

static struct figure term_figure(const char *name)
{
    for (const struct count *count = recording.counts; count < recording.counts + recording.count;
         count++)
        if (strcasecmp(count->name, name) == 0)
            return (struct figure){count->value, .assumed = count->assumed};
    return is_preset(name) ? preset_figure(name) : event_figure(name);
}

/* Metrics */

static bool all_are_recorded(const char *const *names, size_t count, void *lacked,
                             struct refusal *lack)
{
    for (size_t i = 0; i < count; i++) {
        const struct figure term = term_figure(names[i]);
        if (isnan(term.value)) {
            *(bool *)lacked |= !term.left_out;
            return refuse(lack, REFUSAL_UNKNOWN, "%s", term.reason);
        }
    }
    return true;
}

static struct figure metric_evaluate(const struct metric_set *set, size_t metric)
{
    static double terms[MOST_TERMS], values[METRICS_MAX], timeless[METRICS_MAX];
    static const char *doubts[METRICS_MAX];
    struct figure figure = {.has_note = *set->metrics[metric].note};
    for (size_t i = 0; i < set->term_count && i < MOST_TERMS; i++) {
        const struct figure term = term_figure(set->terms[i].name);
        terms[i] = term.value;
        figure.assumed |= term.assumed && metric_uses(set, metric, i);
    }
    const struct figure seconds = term_figure("seconds");
    metrics_evaluate(set, &(struct metric_run){terms, seconds.value}, 1, values, doubts);
    metrics_evaluate(set, &(struct metric_run){terms, NAN}, 1, timeless, NULL);
    figure.value = values[metric];
    figure.share = 100 * metric_share(set, values, metric);
    figure.assumed |= seconds.assumed && isnan(timeless[metric]);
    figure.doubted = doubts[metric] != NULL;
    text_copy(figure.reason, sizeof figure.reason, figure.doubted ? doubts[metric] : "");
    return figure;
}

/* As in a report, it is computed beside all else that the counts allow, which may doubt it. */
static struct figure metric_figure(const char *name)
{
    const char *const choices[] = {NULL, name};
    bool lacked = false;
    for (size_t n = 0; n < LENGTH_OF(choices); n++) {
        lacked = false;
        const struct metric_request request = {.target = &target,
                                               .names = choices[n],
                                               .lenient = !choices[n],
                                               .recorded_on = recording.processor,
                                               .judge = all_are_recorded,
                                               .context = &lacked};
        struct metric_set *set = metrics_resolve(&request, &why);
        for (size_t i = 0; set && i < set->count; i++) {
            if (strcmp(set->metrics[i].name, name) == 0) {
                const struct figure figure = metric_evaluate(set, i);
                metrics_free(set);
                return figure;
            }
        }
        metrics_free(set);
    }
    struct figure figure = {.value = NAN, .left_out = !lacked};
    text_copy(figure.reason, sizeof figure.reason, why.reason);
    return figure;
}

/* Answers */

static bool answer_is_met(const char *const *answer, double value)
{
    char *unit = NULL;
    const char *kind = answer[ANSWER_KIND];
    const double wanted = strtod(answer[ANSWER_VALUE], NULL),
                 number = strtod(answer[ANSWER_TOLERANCE], &unit),
                 tolerance = *unit == '%' ? wanted * number / 100 : number;
    if (strcmp(kind, "at most") == 0)
        return value <= wanted + tolerance;
    if (strcmp(kind, "more than") == 0)
        return value > wanted - tolerance;
    EXPECT(strcmp(kind, "known") == 0 || strcmp(kind, "publisher") == 0, "'%s' is no kind", kind);
    return fabs(value - wanted) <= tolerance;
}

/* In the words of answers.tsv. The processors' pages are made from that column. */
static const char *outcome_of(const char *const *answer, const struct figure *figure)
{
    if (isnan(figure->value))
        return figure->doubted ? "doubted" : figure->left_out ? "left out" : "lacks a count";
    if (answer_is_met(answer, figure->value))
        return figure->assumed ? "agrees if assumed" : "agrees";
    if (strcmp(answer[ANSWER_OUTCOME], "miscounted") == 0)
        return "miscounted";
    return figure->has_note ? "differs" : "differs without a note";
}

static void answer_check(const char *const *answer)
{
    const char *name = answer[ANSWER_NAME];
    struct figure figure = is_preset(name) ? preset_figure(name) : metric_figure(name);
    if (strchr(answer[ANSWER_VALUE], '%') && !isnan(figure.value))
        figure.value = figure.share;
    const char *outcome = outcome_of(answer, &figure);
    EXPECT(strcmp(outcome, answer[ANSWER_OUTCOME]) == 0,
           "%s: %s is %.9g for %s %s: '%s', not '%s'. %s", answer[ID], name, figure.value,
           answer[ANSWER_KIND], answer[ANSWER_VALUE], outcome, answer[ANSWER_OUTCOME],
           figure.reason);
    EXPECT(strncmp(answer[ANSWER_OUTCOME], "agrees", strlen("agrees")) == 0 ||
               *answer[ANSWER_CAUSE],
           "%s: %s needs a cause", answer[ID], name);
}

static void recordings_give_their_answers(void)
{
    table_read(&recordings, "recordings.tsv", RECORDING_FIELDS);
    table_read(&counts, "counts.tsv", COUNT_FIELDS);
    table_read(&answers, "answers.tsv", ANSWER_FIELDS);
    size_t used = 0, checked = 0;
    for (size_t n = 0; n < recordings.count; n++) {
        const char *const *row = recordings.rows[n];
        if (!EXPECT(registry_choose(&registry, row[RECORDING_MAP], &why), "%s: no map %s", row[ID],
                    row[RECORDING_MAP]))
            continue;
        recording_begin(row);
        const size_t before = checked;
        for (size_t i = 0; i < answers.count; i++) {
            if (strcmp(answers.rows[i][ID], row[ID]) == 0) {
                answer_check(answers.rows[i]);
                checked++;
            }
        }
        EXPECT(checked > before && *row[RECORDING_SOURCE], "%s lacks answers or a source", row[ID]);
        used += recording.count;
    }
    EXPECT_EQUAL(used, counts.count);
    EXPECT_EQUAL(checked, answers.count);
    printf("%zu answers of %zu recordings; ", checked, recordings.count);
}

SUITE(TEST(recordings_give_their_answers))
