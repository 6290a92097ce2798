#include "lib/count/clock.h"

#include <stdbool.h>

#include "lib/count/process.h"

#ifdef __x86_64__
#include <cpuid.h>

#define LONGEST_MEASUREMENT (100 * MILLISECONDS)

enum {
    AGREEMENT = 32768,   /* scales agree if they differ by under one part in this many */
    SLOWEST_LOOK = 1000, /* ticks that a look at the clock takes, unless it is interrupted */
};

static bool counter_is_invariant(void)
{
    /* In a virtual machine, asking takes tens of microseconds. */
    if (!process_state->clock_invariance) {
        unsigned unused = 0;
        unsigned power_management = 0;
        __get_cpuid(0x80000007, &unused, &unused, &unused, &power_management);
        process_state->clock_invariance = power_management >> 8 & 1 ? 1 : -1;
    }
    return process_state->clock_invariance > 0;
}

uint64_t quick_clock_synchronise(struct quick_clock *clock, uint64_t horizon)
{
    const uint64_t ticks_before = __builtin_ia32_rdtsc();
    clock->time = clock_now();
    clock->ticks = __builtin_ia32_rdtsc();
    if (clock->ticks - ticks_before > SLOWEST_LOOK) {
        clock->scale = 0;
        return clock->time;
    }
    const uint64_t span = clock->time - clock->first_time;
    if (span < horizon / 2)
        return clock->time;
    const uint64_t ticks = clock->ticks - clock->first_ticks;
    const bool measurable = span >> 32 == 0 && ticks > span / 16 && counter_is_invariant();
    const uint64_t scale = measurable ? (span << 32) / ticks : 0;
    /* A suspend spoils a measurement, and a short one is rough. */
    const bool agrees = scale - clock->last_scale + scale / AGREEMENT <= 2 * (scale / AGREEMENT);
    clock->scale = agrees ? scale : 0;
    clock->last_scale = scale;
    if (span > LONGEST_MEASUREMENT) {
        clock->first_ticks = clock->ticks;
        clock->first_time = clock->time;
    }
    return clock->time;
}

#else

uint64_t quick_clock_synchronise(struct quick_clock *clock, uint64_t horizon)
{
    (void)clock, (void)horizon;
    return clock_now();
}

#endif
