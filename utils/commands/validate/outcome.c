#include "utils/commands/validate/outcome.h"

#include <stdlib.h>

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[OUTCOME_COUNT] = {"right", "untested", "noisy", "wrong"};
    return names[outcome];
}

static int count_compare(const void *one, const void *other)
{
    const long long left = *(const long long *)one, right = *(const long long *)other;
    return (left > right) - (left < right);
}

enum outcome outcome_of_counts(long long counts[REPEATS], long long least, long long most)
{
    qsort(counts, REPEATS, sizeof *counts, count_compare);
    int below = 0, above = 0;
    for (int i = 0; i < REPEATS; i++) {
        below += counts[i] < least;
        above += counts[i] > most;
    }
    if (below + above <= 1)
        return OUTCOME_RIGHT;
    if (below < REPEATS && above < REPEATS)
        return OUTCOME_NOISY;
    /* They must be farther from the range than from each other. */
    const long long middle = counts[REPEATS / 2];
    const double median = (double)middle;
    const double distance = above ? median - (double)most : (double)least - median;
    return distance > (double)counts[REPEATS - 2] - (double)counts[1] ? OUTCOME_WRONG
                                                                      : OUTCOME_NOISY;
}
