/* Work of a known number of instructions. */
#ifndef PMUMAP_TEST_LOOP_H
#define PMUMAP_TEST_LOOP_H

#include <stdbool.h>

/* False on an architecture for which nobody has written the loop. */
extern const bool loop_is_written;

/* Runs that many instructions (2 or more, rounded down to even), and a few to enter and leave.
 * Every second one is a branch. */
void loop_run(long long instructions);

#endif
