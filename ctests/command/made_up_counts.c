/*
 * Linked into a copy of the command with --wrap, this stands for a PMU that counts just what
 * validate's kernels claim. perf::MAJOR-FAULTS:period=N gives the N-th of `claims` below, from 1.
 */
#include <papi.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/commands/validate/kernels.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
void __real_kernel_prepare(struct kernel *kernel, unsigned long turns);
void __wrap_kernel_prepare(struct kernel *kernel, unsigned long turns);
int __real_PAPI_stop(int set, long long *counts);
int __wrap_PAPI_stop(int set, long long *counts);

static const struct kernel *last_kernel;
static unsigned long last_turns;

void __wrap_kernel_prepare(struct kernel *kernel, unsigned long turns)
{
    last_kernel = kernel;
    last_turns = turns;
    __real_kernel_prepare(kernel, turns);
}

int __wrap_PAPI_stop(int set, long long *counts)
{
    static const enum quantity claims[] = {SINGLE_OPERATIONS, DOUBLE_OPERATIONS, LOADS_FROM_L2,
                                           LOADS_FROM_L3,     LOADS_FROM_MEMORY, MISPREDICTED,
                                           INSTRUCTIONS};
    static const char prefix[] = "perf::MAJOR-FAULTS:period=";
    int codes[16], count = LENGTH_OF(codes);
    const int error = __real_PAPI_stop(set, counts);
    if (error != PAPI_OK || PAPI_list_events(set, codes, &count) != PAPI_OK)
        return error;
    for (int i = 0; i < count; i++) {
        char name[PAPI_MAX_STR_LEN] = "";
        PAPI_event_code_to_name(codes[i], name);
        if (strncmp(name, prefix, strlen(prefix)) == 0)
            counts[i] =
                (long long)(last_kernel
                                ->per_turn[claims[strtol(name + strlen(prefix), NULL, 10) - 1]] *
                            (double)last_turns);
    }
    return error;
}
/* NOLINTEND(bugprone-reserved-identifier) */
