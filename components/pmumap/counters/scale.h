#ifndef PMUMAP_COUNTERS_SCALE_H
#define PMUMAP_COUNTERS_SCALE_H

#include <stdint.h>

/* The estimate for a count that was taken during `running` out of `enabled`. */
static inline uint64_t scale_count(uint64_t count, uint64_t enabled, uint64_t running)
{
#ifdef __SIZEOF_INT128__
    __extension__ typedef unsigned __int128 wide;
#else
    typedef long double wide;
#endif
    const wide estimate = (wide)count * enabled / running;
    return estimate < (wide)INT64_MAX ? (uint64_t)estimate : INT64_MAX;
}

#endif
