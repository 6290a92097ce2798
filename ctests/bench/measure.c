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

double step_time(void (*step)(void))
{
    const long warm_up = 200;
    const double budget = 10e6;
    steps_time(step, warm_up);
    const long steps = (long)(budget / steps_time(step, warm_up) * (double)warm_up) + 1;
    return steps_time(step, steps) / (double)steps;
}

/* A triad over more than the first-level cache holds. */
static void region_work(long microseconds)
{
    enum {
        ROWS = 32,
        ROW = 256
    };
    static volatile double a[ROWS][ROW], b[ROWS][ROW];
    static unsigned row;
    for (const double end = nanoseconds_now() + 1e3 * (double)microseconds; nanoseconds_now() < end;
         row = (row + 1) % ROWS)
        for (int i = 0; i < ROW; i++)
            a[row][i] = 0.5 * a[row][i] + b[row][i];
}

static void line_print(double time, void (*step)(void), long steps, long microseconds)
{
    const bool watched = system_calls_watch();
    for (long i = 0; watched && i < steps; i++) {
        if (microseconds)
            region_work(microseconds);
        step();
    }
    printf("%.1f %.2f\n", time, watched ? (double)system_calls / (double)steps : -1);
}

void step_report(void (*step)(void))
{
    const double time = step_time(step);
    line_print(time, step, (long)(1e6 / time) + 10, 0);
}

__attribute__((noinline)) static double call_time(void (*step)(void))
{
    const double start = nanoseconds_now();
    step();
    return nanoseconds_now() - start;
}

static void nothing(void)
{
}

/* A mean, so that what is done only now and then is paid for, less the time of the clock itself. */
void regions_report(void (*step)(void), long microseconds)
{
    const double preempted = 500e3;
    const long warm_up = microseconds < 1000 ? 300 : 100000 / microseconds;
    const long regions = microseconds < 2500 ? 40000 / microseconds + 16 : 12;
    double sum = 0;
    long counted = 0;
    for (long i = -warm_up; i < regions; i++) {
        region_work(microseconds);
        const double time = call_time(step);
        const double clock = call_time(nothing);
        if (i >= 0 && time < preempted && clock < time) {
            sum += time - clock;
            counted++;
        }
    }
    line_print(sum / (double)counted, step, regions / 4, microseconds);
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
