/* Judges a metric by its value on the kernels where that is known, and otherwise by its events. */
#include <math.h>
#include <papi.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/commands/validate/judge.h"
#include "utils/runs.h"

/* One metric, or topdown, with an event set for each run that `stat --passes` would make. */
struct metric_subject {
    struct runs runs;
    int event_sets[PLAN_MAX_ITEMS];
    bool moved[PLAN_MAX_ITEMS]; /* by place in the selection: on any kernel */
};

/* Like the next two, it returns PAPI's error code. */
static int run_open(struct metric_subject *metric, size_t run)
{
    const char *names[SET_MAX_EVENTS];
    const size_t count = run_names(&metric->runs, run, names);
    int error = event_set_create(&metric->event_sets[run]);
    if (error == PAPI_OK) /* the CPU's, which also takes uncore events */
        error = PAPI_assign_eventset_component(metric->event_sets[run], 0);
    for (size_t i = 0; error == PAPI_OK && i < count; i++)
        error = PAPI_add_named_event(metric->event_sets[run], names[i]);
    return error;
}

static int run_count(struct metric_subject *metric, size_t run, struct kernel *kernel,
                     double *terms)
{
    long long counts[SET_MAX_EVENTS] = {0};
    const int error = kernel_count(metric->event_sets[run], kernel, 2 * kernel->turns, counts);
    size_t places[PLAN_MAX_ITEMS];
    const size_t count =
        plan_run_items(&metric->runs.plan, metric->runs.selection.count, run, places);
    double event_counts[METRIC_MAX_EVENTS];
    for (size_t event = 0; event < metric->runs.metrics->event_count; event++) {
        size_t column = 0;
        while (column < count && places[column] != metric->runs.metric_places[event])
            column++;
        event_counts[event] = column < count ? (double)counts[column] : NAN;
        metric->moved[metric->runs.metric_places[event]] |= column < count && counts[column] != 0;
    }
    metric_terms_sum(metric->runs.metrics, event_counts, terms);
    return error;
}

/* Each run gets the seconds that the expected rate was computed from, so time adds no noise. */
static int metric_round(void *subject, struct check *check)
{
    struct metric_subject *metric = subject;
    const struct metric_set *set = metric->runs.metrics;
    const size_t run_total = metric->runs.plan.run_count;
    struct kernel *kernel = check->expectation->kernel;
    const double seconds = 2 * (double)kernel->turns * kernel->turn_nanoseconds / 1e9;
    struct metric_run *runs = allocate((run_total + 1) * sizeof *runs);
    double *values = allocate((set->count + run_total * set->term_count) * sizeof *values);
    int error = PAPI_OK;
    for (int repeat = 0; error == PAPI_OK && repeat <= REPEATS; repeat++) { /* the first warms up */
        for (size_t run = 0; error == PAPI_OK && run < run_total; run++) {
            double *terms = values + set->count + run * set->term_count;
            runs[run] = (struct metric_run){.terms = terms, .seconds = seconds};
            error = run_count(metric, run, kernel, terms);
        }
        if (error == PAPI_OK)
            metrics_evaluate(set, runs, run_total, values, NULL);
        const char *leaders = check->expectation->leaders;
        check->values[repeat % REPEATS] =
            leaders ? topdown_margin(set, values, leaders, &check->largest) : values[0];
    }
    for (size_t term = 0; term < set->term_count; term++)
        check->machine_wide |= set->terms[term].machine_wide;
    free(values);
    free(runs);
    return error;
}

static void metric_check(struct judge *judge, struct metric_subject *metric,
                         const struct expectations *expectations, json_t *row)
{
    int error = PAPI_OK;
    size_t opened = 0;
    while (error == PAPI_OK && opened < metric->runs.plan.run_count)
        error = run_open(metric, opened++);
    checks_run(expectations, metric_round, metric, error, row);
    while (opened > 0)
        event_set_destroy(metric->event_sets[--opened]);
    row_blame_zeros(judge, row, metric->runs.selection.items, metric->moved,
                    metric->runs.selection.count, 1);
}

/* The judge keeps the row. NULL if no kernel here has a known value of that metric or group. */
static json_t *metric_judge_by_value(struct judge *judge, const char *name)
{
    struct expectations expectations;
    if (!judge->bound || expectations_find(name, NULL, &judge->kernels, &expectations) ||
        expectations.all[0].measure == MEASURE_COUNT)
        return NULL;
    json_t *row = json_object_get(judge->rows, name);
    if (row)
        return row;
    row = row_create(judge, name);
    json_object_set_new(judge->rows, name, row);

    struct refusal why;
    struct metric_subject *metric = allocate(sizeof *metric);
    metric->runs.scope = judge->scope;
    if (!(metric->runs.metrics = metrics_find(judge->scope, name, false, &why)))
        row_conclude(row, OUTCOME_UNTESTED, "%s", why.reason);
    else if (runs_select_metrics(&metric->runs) != STATUS_YES || !runs_plan(&metric->runs))
        row_conclude(row, OUTCOME_UNTESTED, "its events cannot be divided into runs");
    else
        metric_check(judge, metric, &expectations, row);
    metrics_free(metric->runs.metrics);
    free(metric);
    return row;
}

/* A metric is as good as the worst event that it is computed from, and takes that one's row. */
static json_t *metric_judge_by_events(struct judge *judge, const struct metric_set *set,
                                      size_t metric)
{
    json_t *row = row_create(judge, set->metrics[metric].name);
    char names[CELL_SIZE / 8] = "";
    for (const struct metric_event *event = set->events; event < set->events + set->event_count;
         event++) {
        if (!metric_uses(set, metric, event->term))
            continue;
        text_join(names, sizeof names, ", ", event->name);
        struct refusal why;
        struct item *item = item_find(&judge->scope->target, event->name, &why);
        json_t *own = item ? judge_event(judge, item) : NULL;
        const enum outcome outcome = own ? row_outcome(own) : OUTCOME_UNTESTED;
        if (outcome <= row_outcome(row))
            continue;
        json_object_update(row, own);
        json_object_set_new(row, "name", value_of_text(set->metrics[metric].name));
        row_conclude(row, outcome, "%s is %s: %s", event->name, outcome_name(outcome),
                     own ? json_string_value(json_object_get(own, "reason")) : why.reason);
    }
    return *names ? row_conclude(row, OUTCOME_RIGHT, "judged by %s", names)
                  : row_conclude(row, OUTCOME_UNTESTED, "it is computed from no event");
}

/* Only the whole group's set tells its parts. */
static bool topdown_has_part(const struct scope *scope, const char *name)
{
    struct refusal why;
    struct metric_set *set = metrics_find(scope, "topdown", false, &why);
    bool has = false;
    for (size_t i = 0; set && i < set->count; i++)
        has |= metric_is_top_part(&set->metrics[i]) && strcmp(set->metrics[i].name, name) == 0;
    metrics_free(set);
    return has;
}

/* The parts of topdown are shares of one whole, so they get one verdict. */
static json_t *metric_row(struct judge *judge, const struct metric_set *set, size_t metric)
{
    const char *name = set->metrics[metric].name;
    json_t *row = metric_judge_by_value(judge, name);
    if (!row && topdown_has_part(judge->scope, name))
        row = metric_judge_by_value(judge, "topdown");
    if (!row)
        return metric_judge_by_events(judge, set, metric);
    row = json_copy(row);
    json_object_set_new(row, "name", value_of_text(name));
    return row;
}

bool metrics_can_count(const struct scope *scope, const char *name)
{
    struct refusal why;
    struct metric_set *set = metrics_find(scope, name, false, &why);
    const bool found = set != NULL;
    metrics_free(set);
    return found;
}

void judge_metrics(struct judge *judge, const char *name, json_t *rows)
{
    struct refusal why;
    struct metric_set *set = metrics_find(judge->scope, name, true, &why);
    if (!set)
        exit((int)metrics_complain(&why));
    for (size_t i = 0; i < set->count; i++)
        json_array_append_new(rows, metric_row(judge, set, i));
    for (size_t i = 0; i < set->left_out_count; i++)
        json_array_append_new(rows, row_conclude(row_create(judge, set->left_out[i].name),
                                                 OUTCOME_UNTESTED, "%s", set->left_out[i].missing));
    metrics_free(set);
}
