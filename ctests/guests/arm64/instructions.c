#include "ctests/guests/arm64/instructions.h"

#include <stdio.h>

const char *instructions_name(int n)
{
    /* The driver looks only at the low 16 bits, where 8 is INST_RETIRED. */
    static _Thread_local char name[32];
    snprintf(name, sizeof name, "perf_raw::r%x0008", n);
    return name;
}

int instructions_set(int count)
{
    const int set = SET_OF(NULL);
    for (int n = 0; n < count; n++)
        EXPECT_OK(PAPI_add_named_event(set, instructions_name(n)));
    return set;
}

bool loop_expect(int set, uint64_t length)
{
    long long counts[GENERAL_COUNTERS] = {0};
    const int started = PAPI_start(set);
    loop_run(length);
    const int stopped = PAPI_stop(set, counts);
    bool right = EXPECT_OK(started) && EXPECT_OK(stopped);
    for (int i = 0; right && i < PAPI_num_events(set); i++)
        right = EXPECT_NEAR(counts[i] - length, OWN_INSTRUCTIONS / 2, OWN_INSTRUCTIONS / 2);
    return right;
}

void set_poll(int set)
{
    for (int i = 0; i < POLLS && loop_expect(set, 1000); i++)
        continue;
}
