/* Computes the metrics of a set from counts. */
#include <math.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/metric_table.h"

void metric_terms_sum(const struct metric_set *set, const double *event_counts, double *terms)
{
    for (size_t i = 0; i < set->term_count; i++)
        terms[i] = 0;
    for (size_t i = 0; i < set->event_count; i++)
        terms[set->events[i].term] += event_counts[i] * set->events[i].scale;
}

/* False if the run lacks a term. */
static bool operands_fill(const struct metric_set *set, const struct metric_entry *entry,
                          const struct metric_run *run, const double *values, double *operands)
{
    for (size_t i = 0; i < entry->operand_count; i++) {
        const struct metric_operand *operand = &entry->operands[i];
        if (operand->metric)
            operands[i] = values[operand->metric->metric - set->metrics];
        else
            operands[i] = operand->term ? run->terms[operand->place] : run->seconds;
        if (isnan(operands[i]))
            return false;
    }
    return true;
}

/* Each has an entry for each needed metric. */
struct evaluation {
    double values[METRICS_MAX];
    const char *doubts[METRICS_MAX];
};

static bool share_a_term(const struct metric_entry *one, const struct metric_entry *other)
{
    for (size_t i = 0; i < one->operand_count; i++)
        for (size_t n = 0; one->operands[i].term && n < other->operand_count; n++)
            if (other->operands[n].term && other->operands[n].place == one->operands[i].place)
                return true;
    return false;
}

/* An impossible value takes with it what is computed from it, and the rest of its breakdown. */
static void doubt_spread(const struct metric_set *set, size_t place, const char *cause,
                         struct evaluation *all)
{
    const struct metric_entry *entry = set->metrics[place].entry;
    if (all->doubts[place])
        return;
    all->doubts[place] = cause;
    all->values[place] = NAN;
    for (size_t i = 0; i < set->needed_count; i++) {
        const struct metric_entry *other = set->metrics[i].entry;
        bool follows =
            metric_names_match(other->parent, entry->name) ||
            (*entry->parent && metric_names_match(other->parent, entry->parent)) ||
            (cause == entry->range.cause && entry->range.of_counts && share_a_term(entry, other));
        for (size_t n = 0; n < other->operand_count; n++)
            follows |= other->operands[n].metric == entry;
        if (follows)
            doubt_spread(set, i, cause, all);
    }
}

static void range_check(const struct metric_set *set, size_t place, struct evaluation *all)
{
    const struct metric_entry *entry = set->metrics[place].entry;
    const double value = all->values[place];
    if (value < entry->range.least || value > entry->range.most)
        doubt_spread(set, place, entry->range.cause, all);
    else if (entry_is_share(entry) && !isnan(value))
        all->values[place] = MIN(MAX(value, 0), 100);
}

void metrics_evaluate(const struct metric_set *set, const struct metric_run *runs, size_t run_count,
                      double *values, const char **doubts)
{
    struct evaluation all;
    for (size_t i = 0; i < set->needed_count; i++) {
        const size_t place = set->order[i];
        const struct metric_entry *entry = set->metrics[place].entry;
        double operands[METRIC_MAX_OPERANDS];
        size_t run = 0;
        while (run < run_count && !operands_fill(set, entry, &runs[run], all.values, operands))
            run++;
        all.values[place] = run < run_count ? formula_evaluate(entry->root, operands, NAN) : NAN;
        all.doubts[place] = NULL;
    }
    /* Wrong counts are the likelier cause of any other impossible value. */
    for (int of_counts = 1; of_counts >= 0; of_counts--)
        for (size_t i = 0; i < set->needed_count; i++) {
            const struct metric_range *range = &set->metrics[set->order[i]].entry->range;
            if (range->cause && range->of_counts == of_counts)
                range_check(set, set->order[i], &all);
        }
    memcpy(values, all.values, set->count * sizeof *values);
    if (doubts)
        memcpy((void *)doubts, (void *)all.doubts, set->count * sizeof *doubts);
}

bool metric_uses(const struct metric_set *set, size_t metric, size_t term)
{
    bool uses[METRICS_MAX] = {false};
    for (size_t i = 0; i < set->needed_count && !uses[metric]; i++) {
        const struct metric_entry *entry = set->metrics[set->order[i]].entry;
        for (size_t n = 0; n < entry->operand_count; n++) {
            const struct metric_operand *operand = &entry->operands[n];
            uses[set->order[i]] |= operand->metric ? uses[operand->metric->metric - set->metrics]
                                                   : operand->term && operand->place == term;
        }
    }
    return uses[metric];
}

double metric_share(const struct metric_set *set, const double *values, size_t metric)
{
    const struct metric *part = &set->metrics[metric];
    double whole = 0;
    for (size_t i = 0; part->is_part && i < set->count; i++)
        if (set->metrics[i].is_part && set->metrics[i].depth == 0 &&
            metric_names_match(set->metrics[i].group, part->group))
            whole += values[i];
    const double share = whole > 0 ? values[metric] / whole : NAN;
    return share < 0 ? 0 : share > 1 ? 1 : share;
}
