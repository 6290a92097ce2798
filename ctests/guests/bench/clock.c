#include "ctests/guests/bench/clock.h"

#include <time.h>

long long instructions_so_far(void)
{
#if defined(__x86_64__) || defined(__i386__)
    /* Bochs's time-stamp counter ticks once an instruction. */
    return (long long)__builtin_ia32_rdtsc();
#else
    /* Under QEMU's -icount shift=0, a nanosecond is one instruction. */
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
#endif
}
