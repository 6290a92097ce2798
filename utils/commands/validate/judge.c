#include "utils/commands/validate/judge.h"

#include <papi.h>
#include <stdarg.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/metrics.h"
#include "utils/output/output.h"
#include "utils/topology.h"

enum {
    ROUNDS = 3
};

/* The core */

static struct cache_sizes caches_above(hwloc_obj_t cpu)
{
    struct cache_sizes caches = {0};
    for (hwloc_obj_t above = cpu; above; above = above->parent) {
        size_t *size = above->type == HWLOC_OBJ_L1CACHE    ? &caches.l1_data
                       : above->type == HWLOC_OBJ_L1ICACHE ? &caches.l1_code
                       : above->type == HWLOC_OBJ_L2CACHE  ? &caches.l2
                       : above->type == HWLOC_OBJ_L3CACHE  ? &caches.l3
                                                           : NULL;
        if (size)
            *size = (size_t)above->attr->cache.size;
    }
    return caches;
}

/* Prefers the present CPU, since the scheduler found it free. `pmu` may be NULL. */
static hwloc_obj_t cpu_choose(hwloc_const_cpuset_t allowed, const struct pmu *pmu)
{
    hwloc_obj_t chosen = NULL;
    const int present = sched_getcpu();
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_inside_cpuset_by_type(
                                      topology_get(), allowed, HWLOC_OBJ_PU, cpu));)
        if ((!pmu || CPU_ISSET(cpu->os_index, &pmu->cpus)) &&
            (!chosen || (int)cpu->os_index == present))
            chosen = cpu;
    return chosen;
}

/* The kinds are the PMUs'. hwloc's own also divide equal cores by their highest clock rate. */
void judge_open(struct judge *judge, const struct scope *scope, size_t pmu)
{
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc_full();
    if (!allowed)
        out_of_memory();
    hwloc_get_cpubind(topology_get(), allowed, HWLOC_CPUBIND_THREAD);
    const struct pmu *kind = target_is_hybrid(&scope->target) ? &scope->target.pmus[pmu] : NULL;
    hwloc_obj_t cpu = cpu_choose(allowed, kind);
    *judge = (struct judge){
        .scope = scope,
        .core = kind ? kind->name : NULL,
        .bound = cpu && hwloc_set_cpubind(topology_get(), cpu->cpuset, HWLOC_CPUBIND_THREAD) == 0,
        .binding_before = allowed,
        .caches = caches_above(cpu),
        .rows = json_object()};
    kernels_make(&judge->kernels, &judge->caches);
}

void judge_close(struct judge *judge)
{
    hwloc_set_cpubind(topology_get(), judge->binding_before, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(judge->binding_before);
    json_decref(judge->rows);
}

/* Rows */

static const char *const outcome_names[OUTCOME_COUNT] = {"right", "untested", "noisy", "wrong"};

enum outcome row_outcome(const json_t *row)
{
    enum outcome outcome = OUTCOME_RIGHT;
    const char *name = json_string_value(json_object_get(row, "verdict"));
    while (outcome < OUTCOME_WRONG && strcmp(outcome_names[outcome], name) != 0)
        outcome++;
    return outcome;
}

static json_t *row_create(const struct judge *judge, const char *name)
{
    return json_pack("{so ss so sn sn sn sn sn sn s[]}", "name", value_of_text(name), "verdict",
                     "right", "core", value_of_text(judge->core), "kernel", "expected", "measured",
                     "least", "most", "reason", "checks");
}

/* A better outcome than the row has changes nothing. */
__attribute__((format(printf, 3, 4))) static json_t *row_conclude(json_t *row, enum outcome outcome,
                                                                  const char *format, ...)
{
    char reason[CELL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (outcome >= row_outcome(row))
        json_object_update_new(row, json_pack("{ss so}", "verdict", outcome_names[outcome],
                                              "reason", value_of_text(reason)));
    return row;
}

/* Events. A function that takes an event set returns PAPI's error code. */

/* One expectation, for all the kernel's turns, and what was counted. */
struct check {
    const struct expectation *expectation;
    enum outcome outcome;
    long long least, most;
    long long counts[REPEATS]; /* sorted */
};

static int run_count(int set, struct kernel *kernel, unsigned long turns, long long *count)
{
    kernel_prepare(kernel, turns);
    const int error = PAPI_start(set);
    if (error != PAPI_OK)
        return error;
    kernel->run(kernel, turns);
    return PAPI_stop(set, count);
}

/* A repeat is a run of 2n turns less one of n, so that PAPI's calls and the set-up cancel. */
static int round_count(int set, struct kernel *kernel, long long counts[REPEATS])
{
    long long shorter = 0, longer = 0;
    int error = run_count(set, kernel, kernel->turns, &shorter); /* to warm up */
    for (int i = 0; error == PAPI_OK && i < REPEATS; i++) {
        error = run_count(set, kernel, kernel->turns, &shorter);
        if (error == PAPI_OK)
            error = run_count(set, kernel, 2 * kernel->turns, &longer);
        __builtin_sub_overflow(longer, shorter, &counts[i]);
    }
    return error;
}

/* Other programs can keep a region out of the shared L3 for good, though not every line of it. */
static bool neighbours_may_explain(const struct check *check)
{
    return check->expectation->kernel->kind == K_CHASE_L3 &&
           (check->counts[0] || check->counts[REPEATS - 1]);
}

/* A disturbance passes, so it takes two rounds of repeats to be wrong, and one to be right. */
static int check_run(int set, struct check *check)
{
    struct kernel *kernel = check->expectation->kernel;
    check->least = (long long)(check->expectation->least * (double)kernel->turns);
    check->most = (long long)(check->expectation->most * (double)kernel->turns);
    for (int round = 0, wrong = 0; round < ROUNDS; round++) {
        const int error = round_count(set, kernel, check->counts);
        if (error != PAPI_OK)
            return error;
        check->outcome = outcome_of_counts(check->counts, check->least, check->most);
        wrong += check->outcome == OUTCOME_WRONG;
        if (check->outcome == OUTCOME_RIGHT || (wrong == 2 && !neighbours_may_explain(check)))
            return PAPI_OK;
        kernel_ready(kernel); /* its region may have left the cache */
    }
    check->outcome = OUTCOME_NOISY;
    return PAPI_OK;
}

/* The row shows the first of its worst checks; if all are right, the first that moved the count. */
static void check_record(const struct check *check, json_t *row)
{
    const struct expectation *expectation = check->expectation;
    const struct kernel *kernel = expectation->kernel;
    const long long *counts = check->counts;
    json_t *repeats = json_array();
    for (size_t i = 0; i < REPEATS; i++)
        json_array_append_new(repeats, json_integer(counts[i]));
    json_t *facts = json_pack(
        "{ss sI sI sI sI ss sb sI so}", "kernel", kernel->name, "expected",
        (json_int_t)(expectation->count * (double)kernel->turns), "measured", counts[REPEATS / 2],
        "least", check->least, "most", check->most, "verdict", outcome_names[check->outcome],
        "should_move", expectation->moves, "turns", (json_int_t)kernel->turns, "repeats", repeats);
    json_array_append_new(json_object_get(row, "checks"), facts);

    const bool is_first = expectation->moves && json_is_null(json_object_get(row, "kernel"));
    if (check->outcome > row_outcome(row) || (check->outcome == row_outcome(row) && is_first))
        json_object_update_existing(row, facts);
    else
        return;
    if (check->outcome == OUTCOME_WRONG)
        row_conclude(row, OUTCOME_WRONG, "it counts too %s",
                     counts[0] > check->most ? "many" : "few");
    else if (check->outcome == OUTCOME_NOISY && neighbours_may_explain(check))
        row_conclude(row, OUTCOME_NOISY, "other programs may be using the L3");
    else if (check->outcome == OUTCOME_NOISY)
        row_conclude(row, OUTCOME_NOISY, "the repeats range from %lld to %lld", counts[0],
                     counts[REPEATS - 1]);
}

static void checks_run(const char *name, const struct expectations *expectations, json_t *row)
{
    if (PAPI_is_initialized() == PAPI_NOT_INITED)
        PAPI_library_init(PAPI_VER_CURRENT); /* if it fails, so does the next call */
    int set = PAPI_NULL;
    int error = PAPI_create_eventset(&set);
    if (error == PAPI_OK)
        error = PAPI_add_named_event(set, name);
    for (size_t i = 0; error == PAPI_OK && i < expectations->count; i++) {
        struct check check = {.expectation = &expectations->all[i]};
        if (!kernel_ready(check.expectation->kernel))
            row_conclude(row, OUTCOME_UNTESTED, "the memory for %s cannot be mapped",
                         check.expectation->kernel->name);
        else if ((error = check_run(set, &check)) == PAPI_OK)
            check_record(&check, row);
    }
    if (error != PAPI_OK)
        row_conclude(row, OUTCOME_UNTESTED, "PAPI cannot count it: %s", PAPI_strerror(error));
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
}

json_t *judge_event(struct judge *judge, struct item *item)
{
    json_t *row = json_object_get(judge->rows, item->name);
    if (row)
        return row;
    row = row_create(judge, item->name);
    json_object_set_new_nocheck(judge->rows, item->name, row);
    struct expectations expectations;
    const char *obstacle = judge->bound ? verdict_on_item(judge->scope, item)
                                        : "this process may not bind to such a core";
    if (!obstacle)
        obstacle = expectations_find(item->name, item->note, &judge->kernels, &expectations);
    if (obstacle)
        return row_conclude(row, OUTCOME_UNTESTED, "%s", obstacle);
    checks_run(item->name, &expectations, row);
    return row;
}

/* Metrics */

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
        text_append(names, sizeof names, "%s%s", *names ? ", " : "", event->name);
        struct refusal why;
        struct item *item = item_find(&judge->scope->target, event->name, &why);
        json_t *own = item ? judge_event(judge, item) : NULL;
        const enum outcome outcome = own ? row_outcome(own) : OUTCOME_UNTESTED;
        if (outcome <= row_outcome(row))
            continue;
        json_object_update(row, own);
        json_object_set_new(row, "name", value_of_text(set->metrics[metric].name));
        row_conclude(row, outcome, "%s is %s: %s", event->name, outcome_names[outcome],
                     own ? json_string_value(json_object_get(own, "reason")) : why.reason);
    }
    return *names ? row_conclude(row, OUTCOME_RIGHT, "judged by %s", names)
                  : row_conclude(row, OUTCOME_UNTESTED, "it is computed from no event");
}

void judge_metrics(struct judge *judge, const char *name, json_t *rows)
{
    struct refusal why;
    struct metric_set *set = metrics_find(judge->scope, name, true, &why);
    if (!set)
        exit((int)metrics_complain(&why));
    for (size_t i = 0; i < set->count; i++)
        json_array_append_new(rows, metric_judge_by_events(judge, set, i));
    for (size_t i = 0; i < set->left_out_count; i++)
        json_array_append_new(rows, row_conclude(row_create(judge, set->left_out[i].name),
                                                 OUTCOME_UNTESTED, "%s", set->left_out[i].missing));
    metrics_free(set);
}
