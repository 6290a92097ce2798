/* What the C examples share: error checks, the events, and a kernel to measure. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <err.h>
#include <papi.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Run with PAPI_VERBOSE=1 to see the reason behind an error. */
#define CHECK(call) check(call, #call)
static inline void check(int status, const char *call)
{
    if (status < PAPI_OK)
        errx(EXIT_FAILURE, "%s: %s", call, PAPI_strerror(status));
}

enum {
    NANOSECONDS,
    FAULTS,
    CYCLES,
    INSTRUCTIONS,
    EVENTS
};
static const char *const event_names[EVENTS] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS",
                                                "PAPI_TOT_CYC", "PAPI_TOT_INS"};

/* Returns how many of the events the set holds: only the first two on a host without a PMU. */
static inline int set_create(int *set)
{
    *set = PAPI_NULL;
    CHECK(PAPI_create_eventset(set));
    CHECK(PAPI_add_named_event(*set, event_names[NANOSECONDS]));
    CHECK(PAPI_add_named_event(*set, event_names[FAULTS]));
    int count = CYCLES;
    while (count < EVENTS && PAPI_add_named_event(*set, event_names[count]) == PAPI_OK)
        count++;
    return count;
}

enum {
    LENGTH = 65536,
    PASSES = 500
};

/* Three untouched arrays in small pages, so that the first pass faults once in each page. */
static inline double *arrays_map(size_t length)
{
    const size_t size = 3 * length * sizeof(double);
    void *arrays = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arrays == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    madvise(arrays, size, MADV_NOHUGEPAGE);
    return arrays;
}

/* Two floating-point operations for each element and pass. */
static inline double triad(double *arrays, size_t length, int passes)
{
    double *a = arrays;
    double *b = a + length;
    double *c = b + length;
    for (size_t i = 0; i < length; i++)
        a[i] = 0, b[i] = 1, c[i] = 2;
    for (int pass = 0; pass < passes; pass++)
        for (size_t i = 0; i < length; i++)
            a[i] += b[i] * c[i];
    return a[length - 1];
}

#endif
