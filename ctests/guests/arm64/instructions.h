/* Sets of instruction counters, the one event whose count QEMU makes certain. */
#ifndef PMUMAP_TEST_ARM64_INSTRUCTIONS_H
#define PMUMAP_TEST_ARM64_INSTRUCTIONS_H

#include "ctests/guests/support/guest.h"
#include "ctests/support/papi_sets.h"

enum {
    GENERAL_COUNTERS = 6, /* cycles have a seventh */
    LOOP = 1000000,
    OWN_INSTRUCTIONS = 1200, /* at most this many of PAPI's fall inside an interval */
    POLLS = 100,             /* enough calls for a set to take its fastest path */
};

/* The n-th of any number of events that all count instructions. Valid until the next call. */
const char *instructions_name(int n);
int instructions_set(int count);

/* Counts a loop from start to stop, and expects its length in each of the set's columns. */
bool loop_expect(int set, uint64_t length);

/* Starts and stops the set until it stays on its counters. */
void set_poll(int set);

#endif
