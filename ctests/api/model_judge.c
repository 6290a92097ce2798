/* Bounds each count by the test's own counters, read before and after the calls that made it. */
#include <errno.h>
#include <papi.h>
#include <stdarg.h>
#include <string.h>

#include "ctests/api/model.h"
#include "ctests/support/host.h"

enum {
    CLOCK_SLACK = 300000,
    /* The library does not count its own faults around an overflow handler. A fork renews them. */
    HANDLER_FAULTS = 8
};

_Thread_local struct model *own;
unsigned long round_seed;
bool privileged;
atomic_long counts_checked, handler_reads, samples_taken;

void fail(const struct model *model, const char *format, ...)
{
    for (int i = model && model->step > TRACE ? model->step - TRACE : 0; model && i < model->step;
         i++)
        dprintf(STDOUT_FILENO, "  %s\n", model->trace[i % TRACE]);
    dprintf(STDOUT_FILENO, "FAILED with 'model %lu 1': ", round_seed);
    va_list arguments;
    va_start(arguments, format);
    vdprintf(STDOUT_FILENO, format, arguments);
    va_end(arguments);
    dprintf(STDOUT_FILENO, "\n");
    _exit(EXIT_FAILURE);
}

void raws_open(int *descriptors, bool inherit)
{
    static const uint64_t configs[RAWS] = {
        PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
        PERF_COUNT_SW_TASK_CLOCK,  PERF_COUNT_SW_CONTEXT_SWITCHES,
        PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN};
    for (int i = 0; i < (privileged ? RAWS : SWITCHES); i++) {
        descriptors[i] = raw_counter_open((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                                   .config = configs[i],
                                                                   .inherit = inherit,
                                                                   .exclude_user = i >= SWITCHES,
                                                                   .exclude_kernel = i < SWITCHES});
        if (descriptors[i] < 0)
            fail(own, "perf_event_open: %s", strerror(errno));
    }
}

void raws_close(const int *descriptors)
{
    for (int i = 0; i < (privileged ? RAWS : SWITCHES); i++)
        close(descriptors[i]);
}

struct reading raws_read(const struct model *model, const struct set *set)
{
    struct reading now = {0};
    for (int i = 0; i < (privileged ? RAWS : SWITCHES); i++)
        if (read(model->descriptors[set->inherited][i], &now.of[i], sizeof now.of[i]) < 0)
            fail(model, "read: %s", strerror(errno));
    return now;
}

static long long counted(const struct set *set, const struct choice *choice,
                         const struct reading *from, const struct reading *to)
{
    const int domain = choice->domain ? choice->domain : set->domain;
    const int user = (domain & PAPI_DOM_USER) != 0;
    const int kernel = (domain & PAPI_DOM_KERNEL) != 0;
    const int weights[RAWS] = {choice->faults * user,   choice->minor * user,
                               choice->clock,           choice->switches,
                               choice->faults * kernel, choice->minor * kernel};
    long long sum = 0;
    for (int i = 0; i < RAWS; i++)
        sum += weights[i] * (to->of[i] - from->of[i]);
    return sum;
}

/* The kernel adds another thread's fault to its counters one by one. A joined thread may still be
 * ending, and it leaves its inherited counters one by one too. */
static long long slack_of(const struct set *set, const struct choice *choice, long long count)
{
    if (choice->clock)
        return CLOCK_SLACK + count / (set->inherited ? 4 : 50);
    if (!set->inherited)
        return 0;
    return choice->switches ? 10 + count : choice->faults + choice->minor;
}

static long long least_counted(const struct model *model, const struct set *set,
                               const struct choice *choice, const struct moment *from,
                               const struct moment *to)
{
    if (set->threshold && (choice->clock || choice->switches))
        return 0;
    const long long count = counted(set, choice, &from->after, &to->before);
    const int paused = set->threshold ? HANDLER_FAULTS * (model->forks + 1) : 0;
    const long long least =
        count - slack_of(set, choice, count) - (long long)paused * (choice->faults + choice->minor);
    return least > 0 ? least : 0;
}

long long most_counted(const struct set *set, const struct choice *choice,
                       const struct reading *from, const struct reading *to)
{
    const long long count = counted(set, choice, from, to);
    return count + slack_of(set, choice, count);
}

static void count_check(const struct model *model, const struct column *column, long long count,
                        long long least, long long most, const char *call)
{
    if (count < least || count > most)
        fail(model, "%s gave %lld for %s, outside %lld..%lld", call, count, column->choice->name,
             least, most);
    counts_checked++;
}

void counts_check(const struct model *model, const struct set *set, const long long *counts,
                  const struct moment *now, const char *call)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct column *column = &set->columns[i];
        count_check(model, column, counts[i],
                    column->written + least_counted(model, set, column->choice, &set->origin, now),
                    column->written +
                        most_counted(set, column->choice, &set->origin.before, &now->after),
                    call);
    }
}

void stopped_counts_check(const struct set *set, const long long *counts, const char *call)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct column *column = &set->columns[i];
        if (column->stopped >= 0)
            count_check(own, column, counts[i], column->stopped, column->stopped, call);
    }
}

void running_read(const struct model *model, const struct set *set, const char *call)
{
    long long counts[CHOICES];
    struct moment now = {.before = raws_read(model, set)};
    const int outcome = PAPI_read(set->handle, counts);
    now.after = raws_read(model, set);
    if (outcome != PAPI_OK)
        fail(model, "%s gave %d", call, outcome);
    counts_check(model, set, counts, &now, call);
}

/* Amid a start, reset or stop, the count is the old one or the new one. */
static void changing_read(const struct model *model, const struct set *set)
{
    long long counts[CHOICES];
    if (PAPI_read(set->handle, counts) != PAPI_OK)
        fail(model, "a handler's read amid a change failed");
    const struct reading now = raws_read(model, set);
    for (size_t i = 0; i < set->count; i++) {
        const struct column *column = &set->columns[i];
        count_check(model, column, counts[i], 0,
                    column->ceiling + most_counted(set, column->choice, &model->change_began, &now),
                    "a handler's read amid a change");
    }
}

void handler_read(int signal)
{
    (void)signal;
    const int interrupted_errno = errno;
    const enum phase phase = own ? own->phase : UNREADABLE;
    if (phase == STEADY)
        running_read(own, own->watched, "a handler's read");
    else if (phase == CHANGING)
        changing_read(own, own->watched);
    handler_reads += phase != UNREADABLE;
    errno = interrupted_errno;
}

void sample_take(int handle, void *address, long long vector, void *context)
{
    (void)address, (void)context;
    struct set *set = own->watched;
    int column = -1;
    PAPI_get_overflow_event_index(handle, vector, &column, &(int){1});
    if (!set || handle != set->handle || !set->threshold || column < 0 ||
        set->columns[column].choice != SAMPLED)
        fail(own, "a sample for column %d of set %d", column, handle);
    set->samples++;
    samples_taken++;
    handler_read(0);
}

void samples_check(struct set *set, const struct moment *stop)
{
    const long long most = most_counted(set, SAMPLED, &set->started.before, &stop->after);
    const long long sure = counted(set, SAMPLED, &set->started.after, &stop->before);
    /* A fault inside the start or the stop may end a period, and its signal find no set running. */
    set->least_sampled +=
        least_counted(own, set, SAMPLED, &set->started, stop) - (most - sure) * set->threshold;
    set->most_sampled += most;
    if (set->samples < set->least_sampled / set->threshold - 1 ||
        set->samples > set->most_sampled / set->threshold + 1)
        fail(own, "%lld samples, one each %d of %lld..%lld faults", set->samples, set->threshold,
             set->least_sampled, set->most_sampled);
}
