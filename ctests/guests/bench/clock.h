/* Under QEMU's -icount shift=0, a nanosecond is one instruction, the kernel's included. */
#ifndef PMUMAP_GUEST_BENCH_CLOCK_H
#define PMUMAP_GUEST_BENCH_CLOCK_H

#include <time.h>

/* Time asleep is no work, so it is left out. */
static inline long long instructions_so_far(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#endif
