/* PAPI_overflow and PAPI_profil. */
#include <signal.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

static volatile sig_atomic_t calls;
static volatile sig_atomic_t last_column;

static void overflowed(int set, void *address, long long vector, void *context)
{
    (void)address, (void)context;
    int column = -1;
    PAPI_get_overflow_event_index(set, vector, &column, &(int){1});
    last_column = column;
    calls++;
}

static int calls_during(int set, size_t pages, long long *counts)
{
    calls = 0;
    EXPECT_OK(PAPI_start(set));
    fault_pages(pages);
    EXPECT_OK(PAPI_stop(set, counts));
    return calls;
}

static void each_interval_starts_a_whole_period(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::TASK-CLOCK", "perf::PAGE-FAULTS");
    long long counts[2];
    EXPECT_OK(PAPI_overflow(set, code_of("PAGE-FAULTS"), 100, 0, overflowed));
    EXPECT_EQUAL(calls_during(set, 1070, counts), 10);
    EXPECT_EQUAL(last_column, 1);
    EXPECT_EQUAL(calls_during(set, 70, counts), 0);
    EXPECT_EQUAL(calls_during(set, 270, counts), 2);
    EXPECT_EQUAL(counts[1], 270);
    EXPECT_OK(PAPI_overflow(set, code_of("PAGE-FAULTS"), 0, 0, overflowed));
    EXPECT_EQUAL(calls_during(set, 270, counts), 0);
    set_discard(set);
}

static void overflow_stays_with_its_event_through_changes(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::MAJOR-FAULTS");
    long long counts[3];
    EXPECT_OK(PAPI_overflow(set, code_of("PAGE-FAULTS"), 100, 0, overflowed));
    EXPECT_OK(PAPI_remove_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_OK(PAPI_add_named_event(set, "perf::CPU-CLOCK"));
    calls_during(SET_OF("perf::TASK-CLOCK"), 0, counts);
    EXPECT_EQUAL(calls_during(set, 550, counts), 5);
    EXPECT_EQUAL(last_column, 0);
    EXPECT_OK(PAPI_remove_named_event(set, "perf::PAGE-FAULTS"));
    EXPECT_EQUAL(calls_during(set, 550, counts), 0);
}

static void blocked_signals_lose_no_count(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS");
    EXPECT_OK(PAPI_overflow(set, code_of("PAGE-FAULTS"), 100, 0, overflowed));
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    long long count = 0;
    calls_during(set, 1000, &count);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    EXPECT_NEAR(count, 1000, 2);
}

static void overflow_with_inherit_is_refused_in_either_order(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS");
    const int code = code_of("PAGE-FAULTS");
    long long count = 0;
    EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    EXPECT_EQUAL(PAPI_overflow(set, code, 100, 0, overflowed), PAPI_ENOSUPP);
    EXPECT_EQUAL(calls_during(set, 250, &count), 0);

    EXPECT_OK(set_inherit(set, PAPI_INHERIT_NONE));
    EXPECT_OK(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_OK(PAPI_remove_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_EQUAL(calls_during(set, 250, &count), 0);
    EXPECT_OK(PAPI_overflow(set, code, 100, 0, overflowed));
    EXPECT_EQUAL(set_inherit(set, PAPI_INHERIT_ALL), PAPI_ENOSUPP);
    EXPECT_EQUAL(calls_during(set, 250, &count), 2);
}

static void software_overflow_starts_anew_in_each_interval(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::TASK-CLOCK");
    EXPECT_OK(
        PAPI_overflow(set, code_of("TASK-CLOCK"), 1000000, PAPI_OVERFLOW_FORCE_SW, overflowed));
    for (long microseconds = 200000; microseconds >= 100000; microseconds -= 100000) {
        calls = 0;
        EXPECT_OK(PAPI_start(set));
        spin(microseconds);
        EXPECT_OK(PAPI_stop(set, NULL));
        CU_ASSERT(calls > 0);
    }
}

static void a_profile_points_at_the_faulting_code(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS");
    /* A scale of 65536 gives a bucket to every two bytes. */
    unsigned short buckets[128] = {0};
    long long count = 0;
    EXPECT_OK(PAPI_profil(buckets, sizeof buckets, (vptr_t)fault_pages, 65536, set,
                          code_of("PAGE-FAULTS"), 50, PAPI_PROFIL_POSIX));
    calls_during(set, 1020, &count);
    int samples = 0;
    for (size_t i = 0; i < 128; i++)
        samples += buckets[i];
    EXPECT_EQUAL(samples, 20);
    EXPECT_OK(PAPI_profil(buckets, sizeof buckets, (vptr_t)fault_pages, 65536, set,
                          code_of("PAGE-FAULTS"), 0, PAPI_PROFIL_POSIX));
    int state = 0;
    EXPECT_OK(PAPI_state(set, &state));
    EXPECT_EQUAL(state, PAPI_STOPPED);
    set_discard(set);
}

SUITE(TEST(each_interval_starts_a_whole_period),
      TEST(overflow_stays_with_its_event_through_changes), TEST(blocked_signals_lose_no_count),
      TEST(overflow_with_inherit_is_refused_in_either_order),
      TEST(software_overflow_starts_anew_in_each_interval),
      TEST(a_profile_points_at_the_faulting_code))
