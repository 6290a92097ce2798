#include "utils/commands/stat/figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "utils/commands/stat/components.h"

static const struct definition *item_ratio(const struct item *item)
{
    return item->definition && !item->definition->is_sum ? item->definition : NULL;
}

static char *item_unit(const struct item *item)
{
    if (item->papi_code)
        return component_item_unit(item);
    if (item_ratio(item))
        return duplicate("");
    const struct event *event = item->events[0];
    return duplicate(event->unit == UNIT_SOFTWARE && software_is_clock(event->config) ? "ns"
                                                                                      : "events");
}

/* A term that the user has named too has one line. */
static void term_line_add(struct figures *figures, size_t event)
{
    const struct job *job = figures->job;
    const size_t place = job->metrics->events[event].term;
    const struct metric_term *term = &job->metrics->terms[place];
    for (struct line *line = figures->lines; line < figures->lines + figures->count; line++) {
        if (strcasecmp(line->name, term->name) == 0) {
            line->term = place;
            return;
        }
    }
    const size_t selected = job->metric_items.places[event];
    const struct item *item = job->selection.items[selected];
    figures->lines[figures->count++] =
        (struct line){.name = term->name,
                      .unit = *term->unit ? duplicate(term->unit) : item_unit(item),
                      .term = place,
                      .machine_wide = term->machine_wide,
                      .ratio = item_ratio(item),
                      .selected = selected};
}

static void metric_line_add(struct figures *figures, size_t place)
{
    const struct metric_set *set = figures->job->metrics;
    bool *uses = allocate(set->term_count * sizeof *uses);
    for (size_t term = 0; term < set->term_count; term++)
        uses[term] = metric_uses(set, place, term);
    figures->lines[figures->count++] = (struct line){.name = set->metrics[place].name,
                                                     .unit = duplicate(set->metrics[place].unit),
                                                     .term = NO_TERM,
                                                     .metric = &set->metrics[place],
                                                     .uses = uses};
}

void figures_prepare(struct figures *figures, const struct job *job)
{
    static const struct metric_set none;
    static struct pass_items items;
    const struct metric_set *set = job->metrics ? job->metrics : &none;
    const size_t passes = job->plan.run_count;
    *figures = (struct figures){
        .job = job,
        .lines = allocate((job->named_count + set->term_count + set->count) * sizeof(struct line)),
        .runs = allocate(passes * sizeof(struct metric_run)),
        .terms = allocate(passes * set->term_count * sizeof(double)),
        .term_shares = allocate(set->term_count * sizeof(double)),
        .columns = allocate(passes * job->selection.count * sizeof(uint16_t))};
    for (size_t pass = 0; pass < passes; pass++) {
        job_pass_items(job, pass, &items);
        for (size_t i = 0; i < items.count; i++)
            figures->columns[pass * job->selection.count + items.places[i]] = (uint16_t)(i + 1);
    }
    for (size_t i = 0; i < job->named_count; i++) {
        const struct item *item = job->selection.items[i];
        figures->lines[figures->count++] =
            (struct line){.name = item->label ? item->label : item->name,
                          .unit = item_unit(item),
                          .item = item,
                          .term = NO_TERM,
                          .machine_wide = item_is_machine_wide(item),
                          .ratio = item_ratio(item),
                          .selected = i};
    }
    for (size_t i = 0; i < set->event_count; i++)
        term_line_add(figures, i);
    for (size_t i = 0; i < set->count; i++)
        metric_line_add(figures, i);
}

/* NULL unless that pass has counted the selection's item at this place. */
static const struct item_counts *counts_find(const struct figures *figures,
                                             const struct place *place, size_t pass, size_t item)
{
    const size_t column = figures->columns[pass * figures->job->selection.count + item];
    return column && place->runs[pass].counts ? &place->runs[pass].counts[column - 1] : NULL;
}

static void operands_fill(const struct item_counts *counts, unsigned repeats, double *operands)
{
    for (size_t i = 0; i < DEFINITION_MAX_TERMS; i++)
        operands[i] = (double)counts->terms[i] / repeats;
}

void figures_operands(const struct figures *figures, const struct place *place,
                      const struct line *line, size_t pass, double *operands)
{
    operands_fill(counts_find(figures, place, pass, line->selected), place->runs[pass].repeats,
                  operands);
}

/* A formula is applied to the sums, so that a ratio is that of the whole place. */
static long double item_value(const struct item *item, const struct item_counts *counts,
                              unsigned repeats)
{
    const struct definition *definition = item->definition;
    double operands[DEFINITION_MAX_TERMS];
    long long sum = 0;
    if (item_share(item, counts) == 0)
        return NAN;
    if (item->is_real) {
        memcpy(operands, counts->terms, sizeof *operands);
        return operands[0] / repeats;
    }
    if (item_sum(item, counts, &sum))
        return (long double)sum / repeats;
    operands_fill(counts, repeats, operands);
    double constants[CONSTANT_COUNT] = {0};
    if (formula_mentions(definition->formula, FORMULA_CONSTANT, CONSTANT_CLOCK_RATE))
        constants[CONSTANT_CLOCK_RATE] = papi_clock_rate();
    return formula_evaluate(definition->formula, operands, constants);
}

static void terms_work_out(struct figures *figures, const struct place *place, size_t pass)
{
    static double events[METRIC_MAX_EVENTS];
    const struct job *job = figures->job;
    const struct metric_set *set = job->metrics;
    const struct run *run = &place->runs[pass];
    for (size_t i = 0; i < set->event_count; i++) {
        const size_t at = job->metric_items.places[i];
        const struct item *item = job->selection.items[at];
        const struct item_counts *counts = counts_find(figures, place, pass, at);
        double *share = &figures->term_shares[set->events[i].term];
        events[i] = counts ? (double)item_value(item, counts, run->repeats) : NAN;
        if (counts)
            *share = fmin(*share, item_share(item, counts));
    }
    double *terms = figures->terms + pass * set->term_count;
    metric_terms_sum(set, events, terms);
    figures->runs[pass] =
        (struct metric_run){terms, run->counts ? run->seconds / run->repeats : NAN};
}

/* The first pass that has counted all of these events of the metrics. */
static size_t pass_find(const struct figures *figures, const struct place *place,
                        const size_t *events, size_t count)
{
    const struct job *job = figures->job;
    for (size_t pass = 0; pass < job->plan.run_count; pass++) {
        bool has_all = place->runs[pass].counts != NULL;
        for (size_t i = 0; i < count && has_all; i++)
            has_all = counts_find(figures, place, pass, job->metric_items.places[events[i]]);
        if (has_all)
            return pass;
    }
    return NO_PASS;
}

static void term_line_fill(const struct figures *figures, const struct place *place,
                           struct line *line)
{
    const struct metric_set *set = figures->job->metrics;
    size_t events[SET_MAX_EVENTS], count = 0;
    for (size_t i = 0; i < set->event_count && count < SET_MAX_EVENTS; i++)
        if (set->events[i].term == line->term)
            events[count++] = i;
    line->pass = pass_find(figures, place, events, count);
    line->value = line->pass == NO_PASS ? NAN : figures->runs[line->pass].terms[line->term];
    line->share = figures->term_shares[line->term];
}

static void metric_line_fill(const struct figures *figures, const struct place *place,
                             const double *values, struct line *line)
{
    const struct metric_set *set = figures->job->metrics;
    const size_t at = (size_t)(line->metric - set->metrics);
    line->pass = pass_find(figures, place, line->metric->events, line->metric->event_count);
    line->value = values[at];
    line->bar = metric_share(set, values, at);
    line->share = 1;
    for (size_t term = 0; term < set->term_count; term++)
        if (line->uses[term])
            line->share = fmin(line->share, figures->term_shares[term]);
}

/* An item that is in a second pass as another's companion keeps the count of its own. */
static void item_line_fill(const struct figures *figures, const struct place *place,
                           struct line *line)
{
    const size_t at = (size_t)(line - figures->lines), pass = figures->job->plan.run_of[at];
    const struct item_counts *counts = counts_find(figures, place, pass, at);
    line->pass = counts ? pass : NO_PASS;
    line->value = counts ? item_value(line->item, counts, place->runs[pass].repeats) : NAN;
    line->share = counts ? item_share(line->item, counts) : 1;
}

void figures_work_out(struct figures *figures, const struct place *place)
{
    static double values[METRICS_MAX];
    const struct job *job = figures->job;
    if (job->metrics) {
        for (size_t term = 0; term < job->metrics->term_count; term++)
            figures->term_shares[term] = 1;
        for (size_t pass = 0; pass < job->plan.run_count; pass++)
            terms_work_out(figures, place, pass);
        metrics_evaluate(job->metrics, figures->runs, job->plan.run_count, values);
    }
    for (struct line *line = figures->lines; line < figures->lines + figures->count; line++) {
        line->bar = NAN;
        if (line->item)
            item_line_fill(figures, place, line);
        else if (line->metric)
            metric_line_fill(figures, place, values, line);
        else
            term_line_fill(figures, place, line);
    }
}

void figures_free(struct figures *figures)
{
    for (size_t i = 0; i < figures->count; i++) {
        free(figures->lines[i].unit);
        free(figures->lines[i].uses);
    }
    free(figures->lines);
    free(figures->runs);
    free(figures->terms);
    free(figures->term_shares);
    free(figures->columns);
}

void spread_add(struct spread *spread, double value)
{
    if (!isfinite(value))
        return;
    const double step = value - spread->mean;
    spread->mean += step / ++spread->count;
    spread->squares += step * (value - spread->mean);
}

void figures_note_repeat(struct figures *figures, const struct tally *repeat, struct tally *sums)
{
    for (size_t i = 0; i < repeat->count; i++) {
        struct place *sum = tally_place(sums, json_incref(repeat->places[i].labels));
        if (!sum->spreads)
            sum->spreads = allocate(figures->count * sizeof *sum->spreads);
        figures_work_out(figures, &repeat->places[i]);
        for (size_t line = 0; line < figures->count; line++)
            spread_add(&sum->spreads[line], (double)figures->lines[line].value);
    }
}

double spread_deviation(const struct spread *spread)
{
    return spread->count < 2 ? NAN : sqrt(spread->squares / (spread->count - 1));
}
