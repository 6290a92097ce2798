/* What the tests that go through public PAPI share. */
#ifndef PMUMAP_TEST_PAPI_SETS_H
#define PMUMAP_TEST_PAPI_SETS_H

#include <papi.h>
#include <sys/types.h>

#include "ctests/support/host.h"
#include "ctests/support/suite.h"

#define EXPECT_OK(call) EXPECT_EQUAL(call, PAPI_OK)

/* Makes the environment variable name a file of this text. Returns the file's descriptor. */
int variable_file_set(const char *variable, const char *text);

/* Shuts PAPI down if it is up, and starts it with threads. */
void papi_restart(void);

/* The same, with the variable naming a file of this text meanwhile. */
void papi_restart_with_file(const char *variable, const char *text);

/* The same, and whether the kernel lets this user count at all. */
bool papi_restart_to_count(void);
#define SKIP_UNLESS_COUNTING()                                                                     \
    SKIP_UNLESS(papi_restart_to_count(), "perf_event_open is not permitted here")

/* A new set of component 0, with these events. */
#define SET_OF(...) set_of((const char *const[]){__VA_ARGS__, NULL})
int set_of(const char *const *names);
void set_discard(int set);
/* Starts, reads and stops it often enough for it to take every fast path. */
void set_poll(int set);

int code_of(const char *name);
int set_domain(int set, int domain);
int set_inherit(int set, int inherit);
int set_granularity(int set, int granularity);
int set_cpu(int set, int cpu);

/* Runs the call under PAPI_VERBOSE, and returns what it printed. */
#define VERBOSE_TEXT(call) (verbose_begin(), (void)(call), verbose_end())
void verbose_begin(void);
const char *verbose_end(void);

#endif
