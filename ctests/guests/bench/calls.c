/* Prints a line for each measure: its name, how many times cheaper than stock it should be, and
 * the instructions it took. With the argument "user", reads are expected to need no system call. */
#include <err.h>
#include <papi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/guests/bench/clock.h"

enum {
    WARM_UP_CALLS = 1000,
    TIMED_CALLS = 2000
};

static long long values[3];

#define MUST(call) must(call, #call)

static void must(int outcome, const char *call)
{
    if (outcome != PAPI_OK)
        errx(EXIT_FAILURE, "%s: %s", call, PAPI_strerror(outcome));
}

static int set_make(bool with_clock)
{
    int set = PAPI_NULL;
    MUST(PAPI_create_eventset(&set));
    MUST(PAPI_add_event(set, PAPI_TOT_INS));
    MUST(PAPI_add_event(set, PAPI_TOT_CYC));
    if (with_clock)
        MUST(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    return set;
}

static void set_destroy(int set)
{
    MUST(PAPI_cleanup_eventset(set));
    MUST(PAPI_destroy_eventset(&set));
}

static void start_and_stop(int set)
{
    MUST(PAPI_start(set));
    MUST(PAPI_stop(set, values));
}

static void read_once(int set)
{
    MUST(PAPI_read(set, values));
}

/* A mean, so that work done only now and then is paid for. */
static long long cost_of(void (*call)(int), int set)
{
    for (int i = 0; i < WARM_UP_CALLS; i++)
        call(set);
    const long long before = instructions_so_far();
    for (int i = 0; i < TIMED_CALLS; i++)
        call(set);
    return (instructions_so_far() - before) / TIMED_CALLS;
}

static void start_and_stop_measure(void)
{
    const int set = set_make(false);
    start_and_stop(set);
    printf("counted in an empty region, first use\t1\t%lld\n", values[0]);
    start_and_stop(set);
    printf("counted in an empty region, second use\t1\t%lld\n", values[0]);
    printf("start + stop\t2\t%lld\n", cost_of(start_and_stop, set));
    long long counted = 0;
    for (int i = 0; i < TIMED_CALLS; i++) {
        start_and_stop(set);
        counted += values[0];
    }
    printf("counted in an empty region, polled\t1\t%lld\n", counted / TIMED_CALLS);
    set_destroy(set);
}

static void read_measure(const char *name, int target, bool with_clock)
{
    const int set = set_make(with_clock);
    MUST(PAPI_start(set));
    printf("%s\t%d\t%lld\n", name, target, cost_of(read_once, set));
    MUST(PAPI_stop(set, values));
    set_destroy(set);
}

int main(int argc, char **argv)
{
    const bool in_user_space = argc > 1 && strcmp(argv[1], "user") == 0;
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        errx(EXIT_FAILURE, "PAPI_library_init failed");
    start_and_stop_measure();
    read_measure("read", 1, false);
    read_measure("read, with the task clock", in_user_space ? 5 : 1, true);
    return 0;
}
