#include "utils/commands/stat/job.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "utils/commands/stat/components.h"
#include "utils/input/lists.h"
#include "utils/runs.h"
#include "utils/topology.h"

#define DEFAULT_METRICS "basic,os"

enum {
    MAX_REPEATS = 100000
};

static enum status options_check(const struct invocation *invocation)
{
    static const struct {
        enum option_name one, other;
        const char *complaint;
    } clashes[] = {
        {OPTION_PASSES, OPTION_MULTIPLEX, "give --passes or --multiplex, not both"},
        {OPTION_REGIONS, OPTION_MULTIPLEX,
         "--regions takes passes and not --multiplex, as a short region would miss its turn"},
        {OPTION_REGIONS, OPTION_INTERVAL, "give --regions or -I, not both"},
        {OPTION_REGIONS, OPTION_PID, "--regions must start the program, so it cannot go with -p"},
        {OPTION_REPEAT, OPTION_INTERVAL, "a timeline is of one run; give -r or -I, not both"},
        {OPTION_REPEAT, OPTION_PID, "a running process cannot be repeated; give -r or -p"},
        {OPTION_BIND, OPTION_PID, "--bind pins only a command that stat starts; leave out -p"},
    };
    const char *const *given = invocation->options;
    for (size_t i = 0; i < LENGTH_OF(clashes); i++)
        if (given[clashes[i].one] && given[clashes[i].other])
            return complain(STATUS_BAD_INPUT, "%s", clashes[i].complaint);
    return invocation->operands[0] || given[OPTION_PID]
               ? STATUS_YES
               : complain(STATUS_BAD_INPUT, "give a command, or -p PID: stat -e EVENTS -- COMMAND");
}

/* 0 unless it is a whole number from 1 to `most`. */
static long number_parse(const char *text, long most)
{
    char *end = NULL;
    const long number = strtol(text, &end, 10);
    return !*end && number > 0 && number <= most ? number : 0;
}

/* 0 if it is malformed. A bare number is in milliseconds, as for perf. */
static double duration_parse(const char *text)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"", 1e6}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};
    char *unit = NULL;
    const double number = strtod(text, &unit);
    while (isspace((unsigned char)*unit))
        unit++;
    for (size_t i = 0; i < LENGTH_OF(units); i++)
        if (strcasecmp(unit, units[i].name) == 0)
            return number * units[i].nanoseconds;
    return 0;
}

static enum status numbers_read(struct job *job, const char *const *given)
{
    if (given[OPTION_REPEAT] &&
        !(job->repeats = (unsigned)number_parse(given[OPTION_REPEAT], MAX_REPEATS)))
        return complain(STATUS_BAD_INPUT, "-r: '%s' is no number from 1 to %d",
                        given[OPTION_REPEAT], MAX_REPEATS);
    if (given[OPTION_PID] && !(job->pid = (pid_t)number_parse(given[OPTION_PID], INT_MAX)))
        return complain(STATUS_BAD_INPUT, "-p: '%s' is not one process id", given[OPTION_PID]);
    if (!given[OPTION_INTERVAL])
        return STATUS_YES;
    const double interval = duration_parse(given[OPTION_INTERVAL]);
    if (!(interval >= 1e6 && interval <= 24 * 3600e9))
        return complain(STATUS_BAD_INPUT,
                        "-I: '%s' is no time from 1ms to 24h, such as 100ms or 2s",
                        given[OPTION_INTERVAL]);
    job->interval = (uint64_t)(interval + 0.5);
    return STATUS_YES;
}

static enum status placement_read(struct job *job, const char *locations, const char *level)
{
    struct refusal why;
    if (locations && !(job->binding = hwloc_bitmap_alloc()))
        out_of_memory();
    if (locations && !topology_locate(locations, job->binding, &why))
        return complain(STATUS_BAD_INPUT, "--bind: %s", why.reason);
    job->per_thread = level && strcasecmp(level, "thread") == 0;
    job->scope.cpu_wide = level && !job->per_thread;
    job->scope.inherited = !job->scope.cpu_wide && !job->regions;
    if (job->per_thread && !job->pid && !job->regions)
        return complain(STATUS_BAD_INPUT, "--per thread needs -p PID or --regions; for hardware "
                                          "threads, give --per pu");
    if (!job->scope.cpu_wide)
        return STATUS_YES;
    if (job->pid || job->regions)
        return complain(STATUS_BAD_INPUT, "--per %s counts whole CPUs, so it cannot go with %s",
                        level, job->pid ? "-p" : "--regions");
    if (!topology_type(level, &job->level, &why))
        return complain(STATUS_BAD_INPUT, "--per: %s", why.reason);
    job->cpus = hwloc_topology_get_topology_cpuset(topology_get());
    return STATUS_YES;
}

static enum status metrics_read(struct job *job, const char *names)
{
    struct refusal why;
    job->metric_names = names ? names : DEFAULT_METRICS;
    if (!(job->metrics = metrics_find(&job->scope, job->metric_names, !names, &why)))
        return metrics_complain(&why);
    if (names || job->metrics->count == 0)
        metrics_report_left_out(job->metrics);
    if (job->metrics->count == 0)
        return complain(STATUS_NO, "nothing can be counted here; pmumap doctor says why");
    return metrics_select(&job->scope, job->metrics, &job->selection, &job->metric_items);
}

static enum status selection_read(struct job *job, const struct invocation *invocation)
{
    struct invocation reading = *invocation;
    reading.scope = job->scope;
    reading.find_elsewhere = component_item_find;
    const char *names = invocation->metrics;
    const enum status status = invocation->list_count > 0
                                   ? event_lists_visit(&reading, selection_add, &job->selection)
                                   : STATUS_YES;
    job->named_count = job->selection.count;
    return status == STATUS_YES && (names || invocation->list_count == 0) ? metrics_read(job, names)
                                                                          : status;
}

static enum status item_admit(const struct job *job, struct item *item)
{
    const struct scope *scope = &job->scope;
    struct refusal why;
    for (size_t i = 0; i < item->event_count; i++) {
        if (!catalog_countable(&scope->target, item->events[i], &why))
            return complain(STATUS_NO, "%s%s%s", item->is_preset ? item->name : "",
                            item->is_preset ? ": " : "", why.reason);
        if (scope->cpu_wide && item->events[i]->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET)
            return complain(STATUS_NO, "%s: it is tied to one CPU, so count it without --per",
                            item->name);
    }
    if (job->regions && item->papi_code)
        return complain(STATUS_NO, "%s: --regions counts only the CPU component's events",
                        item->name);
    if (scope->cpu_wide && item->papi_code)
        return complain(STATUS_NO, "%s: it belongs to no CPU, so count it without --per",
                        item->name);
    if (job->pid && job->per_thread && item_is_machine_wide(item))
        return complain(STATUS_NO, "%s: it belongs to no thread, so count it without --per",
                        item->name);
    const char *unavailable = verdict_on_item(scope, item);
    return unavailable ? complain(STATUS_NO, "%s: %s", item->name, unavailable) : STATUS_YES;
}

/* Leaves a plan of one run unless the events need more and may have them. */
static enum status passes_plan(struct job *job, bool passes_asked)
{
    enum status status = STATUS_YES;
    for (size_t i = 0; i < job->selection.count; i++)
        status = status_worse(status, item_admit(job, job->selection.items[i]));
    job->plan.run_count = 1;
    struct verdict verdict;
    if (status != STATUS_YES || job->multiplex ||
        verdict_on_set(&job->scope, &job->selection, &verdict))
        return status;
    const struct map *map = job->scope.target.host_map;
    const char *no_multiplex = map ? map_no_multiplex(map) : NULL;
    job->multiplex = job->metrics && !passes_asked && !job->regions && !no_multiplex;
    if (job->multiplex)
        return STATUS_YES;
    const struct plan_request wishes = {.groups = job->metric_items.groups,
                                        .group_count = job->metric_items.group_count,
                                        .every = job->metric_items.every};
    if (!runs_plan(&job->scope, &job->selection, wishes, &job->plan))
        return STATUS_NO;
    const char *one_run = job->pid ? "-p" : job->interval ? "-I" : NULL;
    if ((passes_asked || job->regions) && !one_run)
        return STATUS_YES;
    complain(STATUS_NO, "%s", verdict.why.reason);
    complain(STATUS_NO, "the events take %zu runs:", job->plan.run_count);
    runs_print(stderr, &job->selection, &job->plan);
    if (one_run)
        return complain(
            STATUS_NO, "%s has only one; give --multiplex for estimates, or fewer events", one_run);
    return complain(STATUS_NO, "give --passes to run the command once for each%s%s",
                    no_multiplex ? "; multiplexing is no way out: "
                                 : ", or --multiplex for estimates from one run",
                    no_multiplex ? no_multiplex : "");
}

enum status job_read(struct job *job, const struct invocation *invocation)
{
    const char *const *given = invocation->options;
    job->scope = invocation->scope;
    job->argv = invocation->operands;
    job->regions = given[OPTION_REGIONS] != NULL;
    job->multiplex = job->multiplex_asked = given[OPTION_MULTIPLEX] != NULL;
    enum status status = options_check(invocation);
    if (status == STATUS_YES)
        status = numbers_read(job, given);
    if (status == STATUS_YES)
        status = placement_read(job, given[OPTION_BIND], given[OPTION_PER]);
    if (status == STATUS_YES)
        status = selection_read(job, invocation);
    return status == STATUS_YES ? passes_plan(job, given[OPTION_PASSES] != NULL) : status;
}

void job_free(struct job *job)
{
    hwloc_bitmap_free(job->binding);
    metrics_free(job->metrics);
}

void job_pass_items(const struct job *job, size_t pass, struct pass_items *items)
{
    items->count = plan_run_items(&job->plan, job->selection.count, pass, items->places);
    for (size_t i = 0; i < items->count; i++)
        items->items[i] = job->selection.items[items->places[i]];
}
