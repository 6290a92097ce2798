/* PAPI's public API as the POWER8 tests use it. */
#ifndef PMUMAP_TEST_POWER8_FIXTURE_H
#define PMUMAP_TEST_POWER8_FIXTURE_H

#include <papi.h>
#include <stddef.h>

enum scope {
    PER_TASK,
    CPU_WIDE,     /* PAPI_GRN_SYS */
    CPU_ATTACHED, /* the same, and attached to CPU 0 */
};

/* An empty set. The first call starts PAPI, verbose, and diverts what it says. */
int fixture_set(enum scope scope);
void fixture_set_free(int set);

/* Adds names up to a NULL, and expects each to be accepted. */
void fixture_add_all(int set, const char *const *names);

/* Counts a loop of that many instructions. */
void fixture_count(int set, long long instructions, long long *values);

/* What PAPI has said since the last call. */
const char *fixture_reason(void);

#endif
