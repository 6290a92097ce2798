/* Each OpenMP thread counts its own work with its own event set. Thread n does n + 1 shares. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>

#include "example.h"

/* Not omp_get_thread_num, which can name different threads in different regions. */
static unsigned long thread_id(void)
{
    return (unsigned long)pthread_self();
}

static void thread_measure(int thread)
{
    CHECK(PAPI_register_thread());
    int set;
    const int count = set_create(&set);
    const size_t length = LENGTH * (size_t)(thread + 1);
    double *arrays = arrays_map(length);

    long long values[EVENTS];
    CHECK(PAPI_start(set));
    triad(arrays, length, PASSES / 10);
    CHECK(PAPI_stop(set, values));

#pragma omp critical
    for (int i = 0; i < count; i++)
        printf("thread %-3d %-18s %12lld\n", thread, event_names[i], values[i]);

    CHECK(PAPI_cleanup_eventset(set));
    CHECK(PAPI_destroy_eventset(&set));
    CHECK(PAPI_unregister_thread());
}

int main(void)
{
    CHECK(PAPI_library_init(PAPI_VER_CURRENT));
    CHECK(PAPI_thread_init(thread_id));
#pragma omp parallel num_threads(4)
    thread_measure(omp_get_thread_num());
    PAPI_shutdown();
    return EXIT_SUCCESS;
}
