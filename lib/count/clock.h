/* The time, at the rate of the kernel's perf clock, which NTP does not steer. */
#ifndef PMUMAP_COUNT_CLOCK_H
#define PMUMAP_COUNT_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECONDS UINT64_C(1000)
#define MILLISECONDS UINT64_C(1000000)

static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000 * MILLISECONDS + (uint64_t)now.tv_nsec;
}

/*
 * On x86 that call is most of a read in user space. For a few milliseconds after each
 * synchronisation, the time-stamp counter tells the same time at a third of the cost.
 */
struct quick_clock {
    uint64_t ticks, time; /* at the last synchronisation */
    uint64_t scale;       /* nanoseconds in 2^32 ticks; 0 until two measurements of it agree */
    uint64_t last_scale;
    uint64_t first_ticks, first_time; /* where its measurement begins */
};

/* Returns the time. `horizon` is for how long it must then stay within a fraction of a microsecond.
 */
uint64_t quick_clock_synchronise(struct quick_clock *clock, uint64_t horizon);

static inline uint64_t quick_clock_now(const struct quick_clock *clock)
{
#ifdef __x86_64__
    if (clock->scale) {
        const uint64_t ticks = __builtin_ia32_rdtsc() - clock->ticks;
        if (ticks < UINT64_C(1) << 28)
            return clock->time + (ticks * clock->scale >> 32);
    }
#endif
    (void)clock;
    return clock_now();
}

#endif
