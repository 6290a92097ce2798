/* pmumap validate: whether the presets count what they should on this host. */
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "utils/commands/validate/results.h"
#include "utils/input/event_lists.h"
#include "utils/metrics.h"

/* The work on one kind of core. */
struct bench {
    const struct scope *scope;
    const struct core *core;
    bool bound;
    struct kernels kernels;
    struct selection tried; /* each once, however many metrics use it */
    struct trial *trials[PLAN_MAX_ITEMS];
    struct results *results;
};

static const struct scope *scope_of_names;

/* A metric or a group stands in the selection as an item without events. */
static struct item *metric_item_find(const char *name)
{
    if (!metrics_have_name(scope_of_names, name))
        return NULL;
    char copy[EVENT_NAME_SIZE];
    text_copy(copy, sizeof copy, name);
    return item_alias(&(struct item){.name = copy}, "", "");
}

static bool item_is_metric(const struct item *item)
{
    return !item->is_preset && item->event_count == 0;
}

static void offered_select(struct item *item, void *selection)
{
    if (!item->unavailable)
        selection_add(item, NULL, selection);
}

static enum status names_select(const struct invocation *invocation, struct selection *selection)
{
    if (invocation->list_count > 0) {
        struct invocation with_metrics = *invocation;
        scope_of_names = &invocation->scope;
        with_metrics.find_elsewhere = metric_item_find;
        return event_lists_visit(&with_metrics, selection_add, selection);
    }
    static const char *const software[] = {"perf::PAGE-FAULTS", "perf::MINOR-FAULTS",
                                           "perf::TASK-CLOCK", "perf::CPU-CLOCK",
                                           "perf::CONTEXT-SWITCHES"};
    items_visit_presets(&invocation->scope.target, offered_select, selection);
    for (size_t i = 0; i < LENGTH_OF(software); i++) {
        struct refusal why;
        struct item *item = item_find(&invocation->scope.target, software[i], &why);
        if (!item)
            return complain(STATUS_NO, "%s", why.reason);
        selection_add(item, NULL, selection);
    }
    return STATUS_YES;
}

static const struct trial *item_try(struct bench *bench, struct item *item)
{
    for (size_t i = 0; i < bench->tried.count; i++)
        if (bench->tried.items[i] == item)
            return bench->trials[i];
    if (bench->tried.count == PLAN_MAX_ITEMS)
        exit(complain(STATUS_BAD_INPUT, "the metrics need more events than a list holds"));
    struct trial *trial = allocate(sizeof *trial);
    if (bench->bound)
        trial_run(bench->scope, item, &bench->kernels, trial);
    else
        trial_conclude(trial, OUTCOME_UNTESTED, "this process may not bind to such a core");
    bench->trials[bench->tried.count] = trial;
    bench->tried.items[bench->tried.count++] = item;
    return trial;
}

/* A metric is as good as the worst event that it is computed from. */
static void metric_judge_by_events(struct bench *bench, const struct metric_set *set, size_t metric)
{
    struct trial verdict = {.outcome = OUTCOME_RIGHT};
    char names[sizeof verdict.reason / 2] = "";
    for (const struct metric_event *event = set->events; event < set->events + set->event_count;
         event++) {
        if (!metric_uses(set, metric, event->term))
            continue;
        struct refusal why;
        struct item *item = item_find(&bench->scope->target, event->name, &why);
        const struct trial *trial = item ? item_try(bench, item) : NULL;
        const enum outcome outcome = trial ? trial->outcome : OUTCOME_UNTESTED;
        text_append(names, sizeof names, "%s%s", *names ? ", " : "", event->name);
        if (outcome <= verdict.outcome)
            continue;
        if (trial)
            verdict = *trial;
        trial_conclude(&verdict, outcome, "%s is %s: %s", event->name, outcome_name(outcome),
                       trial ? trial->reason : why.reason);
    }
    if (!*names)
        trial_conclude(&verdict, OUTCOME_UNTESTED, "it is computed from no event");
    else if (verdict.outcome == OUTCOME_RIGHT)
        trial_conclude(&verdict, OUTCOME_RIGHT, "judged by %s", names);
    results_add(bench->results, set->metrics[metric].name, bench->core, &verdict);
}

static void metrics_try(struct bench *bench, const char *name)
{
    struct refusal why;
    struct metric_set *set = metrics_find(bench->scope, name, true, &why);
    if (!set)
        exit((int)metrics_complain(&why));
    for (size_t i = 0; i < set->count; i++)
        metric_judge_by_events(bench, set, i);
    for (size_t i = 0; i < set->left_out_count; i++) {
        struct trial verdict = {0};
        trial_conclude(&verdict, OUTCOME_UNTESTED, "%s", set->left_out[i].missing);
        results_add(bench->results, set->left_out[i].name, bench->core, &verdict);
    }
    metrics_free(set);
}

static void core_validate(const struct scope *scope, const struct selection *selection,
                          const struct core *core, struct results *results)
{
    struct bench *bench = allocate(sizeof *bench);
    bench->scope = scope;
    bench->core = core;
    bench->results = results;
    bench->bound = core_bind(core);
    kernels_make(&bench->kernels, &core->caches);
    const bool shows_progress = isatty(STDERR_FILENO);
    for (size_t i = 0; i < selection->count; i++) {
        struct item *item = selection->items[i];
        if (shows_progress)
            fprintf(stderr, "\r\033[K%s%s%zu of %zu: %.40s", core->kind ? core->kind : "",
                    core->kind ? ", " : "", i + 1, selection->count, item->name);
        if (item_is_metric(item))
            metrics_try(bench, item->name);
        else
            results_add(results, item->name, core, item_try(bench, item));
    }
    if (shows_progress)
        fputs("\r\033[K", stderr);
    for (size_t i = 0; i < bench->tried.count; i++)
        free(bench->trials[i]);
    free(bench);
}

static int validate_run(const struct invocation *invocation)
{
    const struct target *target = &invocation->scope.target;
    if (!target_is_host(target))
        return complain(STATUS_BAD_INPUT,
                        "validate counts on this host, which is no %s; leave out --cpu, and unset "
                        "PMUMAP_CPU",
                        target->map->title);
    static struct selection selection;
    const enum status status = names_select(invocation, &selection);
    if (status != STATUS_YES)
        return (int)status;

    unsetenv("PMUMAP_CPU"); /* --cpu may have overruled it, which PAPI would not know */
    struct results results = {.rows = json_array()};
    results.core_count = cores_choose(target, results.cores);
    for (size_t i = 0; i < results.core_count; i++)
        core_validate(&invocation->scope, &selection, &results.cores[i], &results);
    const size_t rows = json_array_size(results.rows);
    results_print(&results, target, invocation->format);
    fflush(stdout);
    if (results.totals[OUTCOME_UNTESTED] == rows)
        complain(STATUS_YES, "nothing was tested");
    if (!target_has_pmu(target))
        complain(STATUS_YES, "this host has no PMU, so software events are all that can be "
                             "checked; see pmumap doctor");
    return results.totals[OUTCOME_WRONG] > 0 ? STATUS_NO : STATUS_YES;
}

const struct command validate_command = {
    .name = "validate",
    .summary = "check the presets on this host, with kernels whose counts are known",
    .help = "Usage: pmumap validate [PRESET|METRIC...]\n"
            "Counts small kernels through PAPI, on each kind of core, and calls each preset\n"
            "right, wrong, noisy or untested. Without names, it takes every preset of this\n"
            "host and the software events. A metric is judged by its events.\n"
            "The exit status is 1 if any is wrong.\n"
            "\n" HELP_FILE "\n"
            "Examples:\n"
            "  pmumap validate\n"
            "  pmumap validate PAPI_DP_OPS 'PAPI_L2_*' ipc\n"
            "  srun pmumap validate --json >report.json\n",
    .operands = OPERANDS_EVENTS,
    .options = LIST_OPTIONS,
    .counts = true,
    .run = validate_run,
};
