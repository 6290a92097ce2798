/* Counts a kernel with named events, and prints rates derived from the counts. */
#include <stdio.h>

#include "example.h"

int main(void)
{
    CHECK(PAPI_library_init(PAPI_VER_CURRENT));
    int set;
    const int count = set_create(&set);
    double *arrays = arrays_map(LENGTH);

    long long values[EVENTS];
    CHECK(PAPI_start(set));
    const double result = triad(arrays, LENGTH, PASSES);
    CHECK(PAPI_stop(set, values));

    printf("C: a += b * c on %d doubles, %d times, gives %.0f\n", LENGTH, PASSES, result);
    for (int i = 0; i < count; i++)
        printf("  %-18s %12lld\n", event_names[i], values[i]);
    const double nanoseconds = (double)values[NANOSECONDS];
    printf("  %-18s %12.2f\n", "GFLOP/s", 2.0 * LENGTH * PASSES / nanoseconds);
    printf("  %-18s %12.2f\n", "faults/ms", 1e6 * (double)values[FAULTS] / nanoseconds);
    if (count == EVENTS)
        printf("  %-18s %12.2f\n", "instructions/cycle",
               (double)values[INSTRUCTIONS] / (double)values[CYCLES]);
    PAPI_shutdown();
    return EXIT_SUCCESS;
}
