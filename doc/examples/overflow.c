/* Samples a program by counter overflow, to find which of two phases takes the time. */
#include <signal.h>
#include <stdio.h>

#include "example.h"

enum {
    PERIOD = 1000000 /* cycles, or nanoseconds on a host without a PMU */
};

static volatile sig_atomic_t phase;
static volatile sig_atomic_t samples[2];

/* Runs in a signal handler. `address` is where the program stood. */
static void on_overflow(int set, void *address, long long which, void *context)
{
    (void)set, (void)address, (void)which, (void)context;
    samples[phase]++;
}

int main(void)
{
    CHECK(PAPI_library_init(PAPI_VER_CURRENT));
    int set;
    const int sampled = set_create(&set) > CYCLES ? CYCLES : NANOSECONDS;
    int code;
    CHECK(PAPI_event_name_to_code(event_names[sampled], &code));
    CHECK(PAPI_overflow(set, code, PERIOD, 0, on_overflow));
    double *arrays = arrays_map(LENGTH);

    long long values[EVENTS];
    CHECK(PAPI_start(set));
    triad(arrays, LENGTH, 2 * PASSES);
    phase = 1;
    triad(arrays, LENGTH, 6 * PASSES);
    CHECK(PAPI_stop(set, values));

    printf("one sample in each %d of %s\n", PERIOD, event_names[sampled]);
    printf("  %-12s %6lld\n", "periods", values[sampled] / PERIOD);
    printf("  %-12s %6d\n", "short-phase", (int)samples[0]);
    printf("  %-12s %6d\n", "long-phase", (int)samples[1]);
    PAPI_shutdown();
    return EXIT_SUCCESS;
}
