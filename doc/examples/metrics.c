/* Prints why a kernel takes its time: its top-down breakdown, or the metrics that are named. */
#include <pmumap/pmumap.h>

#include "example.h"

int main(int argc, char **argv)
{
    CHECK(PAPI_library_init(PAPI_VER_CURRENT));
    int set = PAPI_NULL;
    CHECK(PAPI_create_eventset(&set));
    double *arrays = arrays_map(LENGTH);

    pmumap_metrics *metrics;
    if (pmumap_metrics_add(set, argc > 1 ? argv[1] : "topdown", &metrics) != PAPI_OK) {
        warnx("%s", pmumap_last_refusal());
        CHECK(pmumap_metrics_add(set, "os", &metrics)); /* which needs no PMU */
    }
    CHECK(pmumap_metrics_start(metrics));
    const double result = triad(arrays, LENGTH, PASSES);
    CHECK(pmumap_metrics_stop(metrics));

    printf("C: a += b * c on %d doubles, %d times, gives %.0f\n", LENGTH, PASSES, result);
    CHECK(pmumap_metrics_print(metrics, stdout));
    pmumap_metrics_free(metrics);
    PAPI_shutdown();
    return EXIT_SUCCESS;
}
