#include "utils/commands/validate/judge.h"

#include <math.h>
#include <papi.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/commands/doctor/doctor.h"
#include "utils/results/output.h"
#include "utils/topology.h"

enum {
    ROUNDS = 3,
    MOST_COUNTERS = 32,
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
        .pmu = pmu,
        .core = kind ? kind->name : NULL,
        .bound = cpu && hwloc_set_cpubind(topology_get(), cpu->cpuset, HWLOC_CPUBIND_THREAD) == 0,
        .binding_before = allowed,
        .caches = caches_above(cpu),
        .rows = json_object()};
    kernels_make(&judge->kernels, &judge->caches);
    unsetenv("PMUMAP_CPU"); /* PAPI is to count on this host, whichever processor was chosen */
}

void judge_close(struct judge *judge)
{
    hwloc_set_cpubind(topology_get(), judge->binding_before, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(judge->binding_before);
    json_decref(judge->rows);
}

/* Rows */

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[OUTCOME_COUNT] = {"right", "untested", "noisy", "wrong"};
    return names[outcome];
}

enum outcome row_outcome(const json_t *row)
{
    enum outcome outcome = OUTCOME_RIGHT;
    const char *name = json_string_value(json_object_get(row, "verdict"));
    while (outcome < OUTCOME_WRONG && strcmp(outcome_name(outcome), name) != 0)
        outcome++;
    return outcome;
}

json_t *row_create(const struct judge *judge, const char *name)
{
    return json_pack("{so ss so sn sn sn sn sn sn s[]}", "name", value_of_text(name), "verdict",
                     "right", "core", value_of_text(judge->core), "kernel", "expected", "measured",
                     "least", "most", "reason", "checks");
}

json_t *row_conclude(json_t *row, enum outcome outcome, const char *format, ...)
{
    char reason[CELL_SIZE];
    WITH_ARGUMENTS(format, vsnprintf(reason, sizeof reason, format, arguments));
    if (outcome >= row_outcome(row))
        json_object_update_new(row, json_pack("{ss so}", "verdict", outcome_name(outcome), "reason",
                                              value_of_text(reason)));
    return row;
}

/* On a hybrid, an event may be for the other kind of core. */
static bool core_counts(const struct judge *judge, const struct item *item)
{
    for (const struct event *const *event = item->events; event < item->events + item->event_count;
         event++)
        for (size_t i = 0; (*event)->unit == UNIT_CORE && i < (*event)->encoding_count; i++)
            if ((*event)->encodings[i].pmu == judge->pmu)
                return true;
    return false;
}

/* A 0 alone is no fault: a right flop_rate may have an event for vectors that no kernel uses. */
void row_blame_zeros(struct judge *judge, json_t *row, struct item *const *items, const bool *moved,
                     size_t count, size_t enough)
{
    char names[CELL_SIZE / 2] = "";
    size_t zeros = 0;
    for (size_t i = 0; row_outcome(row) == OUTCOME_WRONG && i < count; i++)
        if (!moved[i] && core_counts(judge, items[i]))
            text_append(names, sizeof names, "%s%s", zeros++ ? ", " : "", items[i]->name);
    if (zeros == 0)
        return;
    row_conclude(row, OUTCOME_WRONG, "%s, and %s stayed at 0; %s",
                 json_string_value(json_object_get(row, "reason")), names, wrong_count_remedy());
    if (zeros >= enough)
        text_join(judge->at_zero, sizeof judge->at_zero, ", ",
                  json_string_value(json_object_get(row, "name")));
}

/* Checks */

int event_set_create(int *set)
{
    if (PAPI_is_initialized() == PAPI_NOT_INITED)
        PAPI_library_init(PAPI_VER_CURRENT); /* if it fails, so does the next call */
    *set = PAPI_NULL;
    return PAPI_create_eventset(set);
}

void event_set_destroy(int set)
{
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
}

int kernel_count(int set, struct kernel *kernel, unsigned long turns, long long *counts)
{
    kernel_prepare(kernel, turns);
    const int error = PAPI_start(set);
    if (error != PAPI_OK)
        return error;
    kernel->run(kernel, turns);
    return PAPI_stop(set, counts);
}

/* Other programs can keep a region out of the shared L3 for good, though not every line of it. */
static bool neighbours_may_explain(const struct check *check)
{
    const double largest = check->values[REPEATS - 1];
    if (check->machine_wide && largest > check->most)
        return true;
    return check->expectation->kernel->kind & (K_CHASE_L3 | K_STREAM_L3) && isfinite(largest) &&
           (check->values[0] != 0 || largest != 0);
}

/* From an expectation's number for one turn to the unit of the check. */
static double expectation_scale(const struct expectation *expectation, double number)
{
    const struct kernel *kernel = expectation->kernel;
    if (expectation->measure == MEASURE_COUNT)
        return trunc(number * (double)kernel->turns);
    return expectation->measure == MEASURE_RATE ? number / kernel->turn_nanoseconds : number;
}

/* A disturbance passes, so it takes two rounds of repeats to be wrong, and one to be right. */
static int check_run(struct check *check, check_round *round, void *subject)
{
    const struct expectation *expectation = check->expectation;
    check->expected = expectation_scale(expectation, expectation->count);
    check->least = expectation_scale(expectation, expectation->least);
    check->most = expectation_scale(expectation, expectation->most);
    for (int rounds = 0, wrong = 0; rounds < ROUNDS; rounds++) {
        const int error = round(subject, check);
        if (error != PAPI_OK)
            return error;
        check->outcome = outcome_of_repeats(check->values, check->least, check->most);
        wrong += check->outcome == OUTCOME_WRONG;
        if (check->outcome == OUTCOME_RIGHT || (wrong == 2 && !neighbours_may_explain(check)))
            return PAPI_OK;
        kernel_ready(expectation->kernel); /* its region may have left the cache */
    }
    check->outcome = OUTCOME_NOISY;
    return PAPI_OK;
}

/* A count stays whole, and a metric keeps about four digits. */
static json_t *check_value(const struct check *check, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.4g", value);
    return value_of_real(check->expectation->measure == MEASURE_COUNT ? value : strtod(text, NULL));
}

static void check_explain(const struct check *check, json_t *row)
{
    const double median = check->values[REPEATS / 2];
    const bool above = median > check->most,
               is_count = check->expectation->measure == MEASURE_COUNT;
    if (check->outcome == OUTCOME_NOISY && neighbours_may_explain(check))
        row_conclude(row, OUTCOME_NOISY, "other programs may be using the %s",
                     check->machine_wide ? "memory" : "L3");
    else if (check->outcome == OUTCOME_NOISY)
        row_conclude(row, OUTCOME_NOISY, "the repeats range from %.*g to %.*g", is_count ? 16 : 4,
                     check->values[0], is_count ? 16 : 4, check->values[REPEATS - 1]);
    else if (isinf(median))
        row_conclude(row, OUTCOME_WRONG, "it is undefined");
    else if (check->largest && !above)
        row_conclude(row, OUTCOME_WRONG, "%s leads topdown", check->largest);
    else if (is_count)
        row_conclude(row, OUTCOME_WRONG, "it counts too %s", above ? "many" : "few");
    else
        row_conclude(row, OUTCOME_WRONG, "it is too %s", above ? "high" : "low");
}

/* The row shows the first of its worst checks; if all are right, the first that moved the count. */
static void check_record(const struct check *check, json_t *row)
{
    const struct expectation *expectation = check->expectation;
    json_t *repeats = json_array();
    for (size_t i = 0; i < REPEATS; i++)
        json_array_append_new(repeats, check_value(check, check->values[i]));
    json_t *facts = json_pack(
        "{ss so sO so so ss sb sI so}", "kernel", expectation->kernel->name, "expected",
        expectation->leaders ? json_null() : check_value(check, check->expected), "measured",
        json_array_get(repeats, REPEATS / 2), "least", check_value(check, check->least), "most",
        check_value(check, check->most), "verdict", outcome_name(check->outcome), "should_move",
        expectation->moves, "turns", (json_int_t)expectation->kernel->turns, "repeats", repeats);
    json_array_append_new(json_object_get(row, "checks"), facts);

    const bool is_first = expectation->moves && json_is_null(json_object_get(row, "kernel"));
    if (check->outcome > row_outcome(row) || (check->outcome == row_outcome(row) && is_first)) {
        json_object_update_existing(row, facts);
        if (check->outcome != OUTCOME_RIGHT)
            check_explain(check, row);
    }
}

void checks_run(const struct expectations *expectations, check_round *round, void *subject,
                int error, json_t *row)
{
    for (size_t i = 0; error == PAPI_OK && i < expectations->count; i++) {
        struct check check = {.expectation = &expectations->all[i]};
        if (!kernel_ready(check.expectation->kernel))
            row_conclude(row, OUTCOME_UNTESTED, "the memory for %s cannot be mapped",
                         check.expectation->kernel->name);
        else if ((error = check_run(&check, round, subject)) == PAPI_OK)
            check_record(&check, row);
    }
    if (error != PAPI_OK)
        row_conclude(row, OUTCOME_UNTESTED, "PAPI cannot count it: %s", PAPI_strerror(error));
}

/* Events */

/* The set has the event, and after a preset the native events that it is made of. */
struct event_subject {
    int set;
    size_t term_count;
    struct item *terms[DEFINITION_MAX_TERMS];
    bool moved[DEFINITION_MAX_TERMS]; /* on any kernel */
};

/* A repeat is a run of 2n turns less one of n, so that PAPI's calls and the set-up cancel. */
static int event_round(void *subject, struct check *check)
{
    struct event_subject *event = subject;
    struct kernel *kernel = check->expectation->kernel;
    long long shorter[1 + DEFINITION_MAX_TERMS] = {0}, longer[1 + DEFINITION_MAX_TERMS] = {0};
    int error = kernel_count(event->set, kernel, kernel->turns, shorter); /* to warm up */
    for (int i = 0; error == PAPI_OK && i < REPEATS; i++) {
        error = kernel_count(event->set, kernel, kernel->turns, shorter);
        if (error == PAPI_OK)
            error = kernel_count(event->set, kernel, 2 * kernel->turns, longer);
        check->values[i] = (double)longer[0] - (double)shorter[0];
        for (size_t term = 0; term < event->term_count; term++)
            event->moved[term] |= longer[1 + term] != 0;
    }
    return error;
}

static void event_check(struct judge *judge, struct item *item,
                        const struct expectations *expectations, json_t *row)
{
    struct event_subject event = {0};
    int error = event_set_create(&event.set);
    if (error == PAPI_OK)
        error = PAPI_add_named_event(event.set, item->name);
    for (size_t i = 0; error == PAPI_OK && item->is_preset && i < item->event_count; i++) {
        struct refusal why;
        struct item *term = item_find(&judge->scope->target, item->events[i]->name, &why);
        if (term && core_counts(judge, term) &&
            PAPI_add_named_event(event.set, term->name) == PAPI_OK)
            event.terms[event.term_count++] = term;
    }
    checks_run(expectations, event_round, &event, error, row);
    event_set_destroy(event.set);
    row_blame_zeros(judge, row, event.terms, event.moved, event.term_count, event.term_count);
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
    for (size_t i = 0; judge->quick && i < expectations.count; i++)
        if (expectations.all[i].moves) {
            expectations.all[0] = expectations.all[i];
            expectations.count = 1;
        }
    event_check(judge, item, &expectations, row);
    return row;
}

/*
 * An event alone always gets the same counter, so this fills a set with copies of one. A period
 * gives each another name, and changes no count.
 */
json_t *judge_counters(struct judge *judge)
{
    int set = PAPI_NULL, filled = 0, counting = 0;
    for (int error = event_set_create(&set); error == PAPI_OK && filled < MOST_COUNTERS;) {
        char name[64];
        snprintf(name, sizeof name, "perf::INSTRUCTIONS:period=%d", filled + 1);
        filled += (error = PAPI_add_named_event(set, name)) == PAPI_OK;
    }
    long long counts[MOST_COUNTERS] = {0};
    struct kernel *kernel = judge->kernels.all;
    const bool ran = judge->bound && kernel_ready(kernel) &&
                     kernel_count(set, kernel, kernel->turns, counts) == PAPI_OK;
    event_set_destroy(set);
    for (int i = 0; i < filled; i++)
        counting += counts[i] != 0;

    json_t *row = row_create(judge, "counters");
    if (!ran)
        return row_conclude(row, OUTCOME_UNTESTED, "instructions cannot be counted on this core");
    json_object_update_new(row,
                           json_pack("{ss si si si si}", "kernel", kernel->name, "expected", filled,
                                     "measured", counting, "least", filled, "most", filled));
    return counting == filled
               ? row
               : row_conclude(row, OUTCOME_WRONG, "%d of %d counters ran and stayed at 0; %s",
                              filled - counting, filled, dead_counter_remedy());
}
