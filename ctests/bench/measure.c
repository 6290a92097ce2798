#include "ctests/bench/measure.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "ctests/bench/system_calls.h"

static double clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double nanoseconds_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* Unlike statm, this is exact. */
long resident_kilobytes(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "re");
    long kilobytes = -1;
    for (char line[128]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, "Rss:", strlen("Rss:")) == 0)
            kilobytes = strtol(line + strlen("Rss:"), NULL, 10);
    must(file && fclose(file) == 0, "reading smaps_rollup");
    return kilobytes;
}

static double steps_time(void (*step)(void), long steps)
{
    const double start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < steps; i++)
        step();
    return clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
}

double step_time(void (*step)(void), double *calls_per_step)
{
    const long warm_up = 200;
    const double budget = 10e6;
    steps_time(step, warm_up);
    const long steps = (long)(budget / steps_time(step, warm_up) * (double)warm_up) + 1;
    const long calls_before = system_calls;
    const double time = steps_time(step, steps);
    *calls_per_step = (double)(system_calls - calls_before) / (double)steps;
    return time / (double)steps;
}

void step_report(void (*step)(void))
{
    double calls = 0;
    const double time = step_time(step, &calls);
    printf("%.1f %.2f\n", time, calls);
}

static int doubles_compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void phase_report(void (*prepare)(void), void (*phase)(void), long units)
{
    enum {
        PHASES = 5
    };
    double times[PHASES];
    for (int i = 0; i < PHASES; i++) {
        prepare();
        const double start = nanoseconds_now();
        phase();
        times[i] = nanoseconds_now() - start;
    }
    qsort(times, PHASES, sizeof *times, doubles_compare);
    figure_report(times[PHASES / 2] / (double)units);
}

void figure_report(double figure)
{
    printf("%.1f -1\n", figure);
}

pid_t idle_child(void)
{
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    usleep(2000);
    return child;
}

void must(bool succeeded, const char *what)
{
    if (!succeeded)
        errx(EXIT_FAILURE, "%s failed", what);
}
