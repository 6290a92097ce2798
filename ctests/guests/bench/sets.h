/* Event sets for a benchmark, which ends at the first error. */
#ifndef PMUMAP_GUEST_BENCH_SETS_H
#define PMUMAP_GUEST_BENCH_SETS_H

#include <err.h>
#include <papi.h>
#include <stdlib.h>

#define MUST(call) must(call, #call)

static inline void must(int outcome, const char *call)
{
    if (outcome != PAPI_OK)
        errx(EXIT_FAILURE, "%s: %s", call, PAPI_strerror(outcome));
}

static inline int set_new(void)
{
    int set = PAPI_NULL;
    MUST(PAPI_create_eventset(&set));
    MUST(PAPI_assign_eventset_component(set, 0));
    return set;
}

static inline void set_destroy(int set)
{
    MUST(PAPI_cleanup_eventset(set));
    MUST(PAPI_destroy_eventset(&set));
}

#endif
