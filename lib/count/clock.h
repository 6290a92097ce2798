/* The time, at the rate of the kernel's perf clock, which NTP does not steer. */
#ifndef PMUMAP_COUNT_CLOCK_H
#define PMUMAP_COUNT_CLOCK_H

#include <stdint.h>
#include <time.h>

#define PERF_CLOCK CLOCK_MONOTONIC_RAW
#define MICROSECONDS UINT64_C(1000)
#define MILLISECONDS UINT64_C(1000000)

/* Unlike a bare read of the time-stamp counter, this waits for the instructions before it. */
static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(PERF_CLOCK, &now);
    return (uint64_t)now.tv_sec * 1000 * MILLISECONDS + (uint64_t)now.tv_nsec;
}

#endif
