/* Seeded numbers that are the same on every architecture and C library. */
#ifndef PMUMAP_TEST_RANDOM_H
#define PMUMAP_TEST_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* A number below `limit`, from a linear congruential generator's high bits. */
static inline size_t random_below(uint64_t *state, size_t limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(*state >> 33) % limit;
}

#endif
