/* A polled clock goes on by the wall clock only for a short while. */
#include <time.h>

#include "ctests/support/papi_sets.h"

enum {
    LEAP =
        100000000, /* in nanoseconds, and well above the time for which a clock goes on by itself */
    LEAPS = 50,
    POLLS = 200
};

static long long leapt;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_clock_gettime(clockid_t clock, struct timespec *now);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    const int outcome = __real_clock_gettime(clock, now);
    const long long nanoseconds = now->tv_nsec + leapt;
    now->tv_sec += (time_t)(nanoseconds / 1000000000);
    now->tv_nsec = (long)(nanoseconds % 1000000000);
    return outcome;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static long long clock_of(int descriptor)
{
    long long count = 0;
    EXPECT_EQUAL(read(descriptor, &count, sizeof count), sizeof count);
    return count;
}

static void a_leap_of_the_wall_clock_is_not_counted(void)
{
    SKIP_UNLESS_COUNTING();
    const int judge = raw_counter_open((struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK, .exclude_kernel = 1});
    const int set = SET_OF("perf::TASK-CLOCK");
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    for (int leap = 0; leap < LEAPS; leap++) {
        for (int poll = 0; poll < POLLS; poll++)
            PAPI_read(set, &count);
        leapt += LEAP;
        EXPECT_OK(PAPI_read(set, &count));
        if (!EXPECT(count < clock_of(judge) + LEAP / 2, "the clock leapt to %lld", count))
            break;
    }
    PAPI_shutdown();
    close(judge);
}

SUITE(TEST(a_leap_of_the_wall_clock_is_not_counted))
