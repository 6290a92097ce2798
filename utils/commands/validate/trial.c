#include "utils/commands/validate/trial.h"

#include <papi.h>
#include <stdarg.h>
#include <stdio.h>

#include "utils/commands/validate/expectations.h"

enum {
    ROUNDS = 3
};

void trial_conclude(struct trial *trial, enum outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trial->reason, sizeof trial->reason, format, arguments);
    va_end(arguments);
    trial->outcome = outcome;
}

/* Those that take a set return PAPI's error code. */
static int run_count(int set, struct kernel *kernel, unsigned long turns, long long *count)
{
    kernel_prepare(kernel, turns);
    const int error = PAPI_start(set);
    if (error != PAPI_OK)
        return error;
    kernel->run(kernel, turns);
    return PAPI_stop(set, count);
}

/* The difference of two lengths, in which the calls of PAPI and the kernel's set-up cancel. */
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
    return check->kernel->kind == K_CHASE_L3 && (check->counts[0] || check->counts[REPEATS - 1]);
}

/* A disturbance passes, so it takes two rounds to be wrong, and one to be right. */
static int check_run(int set, const struct expectation *expectation, struct check *check)
{
    struct kernel *kernel = expectation->kernel;
    const double turns = (double)kernel->turns;
    *check = (struct check){.kernel = kernel,
                            .moves = expectation->moves,
                            .expected = (long long)(expectation->count * turns),
                            .least = (long long)(expectation->least * turns),
                            .most = (long long)(expectation->most * turns)};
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

static int checks_run(int set, const struct expectations *expectations, struct trial *trial)
{
    int error = PAPI_OK;
    for (size_t i = 0; error == PAPI_OK && i < expectations->count; i++) {
        struct kernel *kernel = expectations->all[i].kernel;
        if (!kernel_ready(kernel)) {
            trial_conclude(trial, OUTCOME_UNTESTED, "the memory for %s cannot be mapped",
                           kernel->name);
            continue;
        }
        error = check_run(set, &expectations->all[i], &trial->checks[trial->check_count]);
        trial->check_count += error == PAPI_OK;
    }
    return error;
}

static void preset_count(const char *name, const struct expectations *expectations,
                         struct trial *trial)
{
    if (PAPI_is_initialized() == PAPI_NOT_INITED)
        PAPI_library_init(PAPI_VER_CURRENT); /* else the next call fails */
    int set = PAPI_NULL;
    int error = PAPI_create_eventset(&set);
    if (error == PAPI_OK)
        error = PAPI_add_named_event(set, name);
    if (error == PAPI_OK)
        error = checks_run(set, expectations, trial);
    if (error != PAPI_OK)
        trial_conclude(trial, OUTCOME_UNTESTED, "PAPI cannot count it: %s", PAPI_strerror(error));
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
}

static void checks_weigh(struct trial *trial)
{
    for (const struct check *check = trial->checks; check < trial->checks + trial->check_count;
         check++) {
        if (check->outcome <= trial->outcome)
            continue;
        if (check->outcome == OUTCOME_WRONG)
            trial_conclude(trial, OUTCOME_WRONG, "it counts too %s",
                           check->counts[0] > check->most ? "many" : "few");
        else if (neighbours_may_explain(check))
            trial_conclude(trial, OUTCOME_NOISY, "other programs may be using the L3");
        else
            trial_conclude(trial, OUTCOME_NOISY, "the repeats range from %lld to %lld",
                           check->counts[0], check->counts[REPEATS - 1]);
    }
}

void trial_run(const struct scope *scope, struct item *item, struct kernels *kernels,
               struct trial *trial)
{
    *trial = (struct trial){.outcome = OUTCOME_RIGHT};
    struct expectations expectations;
    const char *obstacle = verdict_on_item(scope, item);
    if (!obstacle)
        obstacle = expectations_find(item->name, item->note, kernels, &expectations);
    if (obstacle) {
        trial_conclude(trial, OUTCOME_UNTESTED, "%s", obstacle);
        return;
    }
    preset_count(item->name, &expectations, trial);
    checks_weigh(trial);
}

const struct check *trial_witness(const struct trial *trial)
{
    for (const struct check *check = trial->checks; check < trial->checks + trial->check_count;
         check++)
        if (check->outcome == trial->outcome && (check->moves || check->outcome != OUTCOME_RIGHT))
            return check;
    return NULL;
}
