/* PAPI_overflow and PAPI_profil. */
#include <signal.h>
#include <sys/resource.h>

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

static void progress_carries_over_to_the_next_interval(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::TASK-CLOCK", "perf::PAGE-FAULTS");
    long long counts[2];
    EXPECT_OK(PAPI_overflow(set, code_of("PAGE-FAULTS"), 100, 0, overflowed));
    EXPECT_EQUAL(calls_during(set, 1070, counts), 10);
    EXPECT_EQUAL(last_column, 1);
    EXPECT_EQUAL(calls_during(set, 70, counts), 1);
    EXPECT_EQUAL(calls_during(set, 270, counts), 3);
    EXPECT_EQUAL(counts[1], 270);
    EXPECT_OK(PAPI_overflow(set, code_of("PAGE-FAULTS"), 0, 0, overflowed));
    EXPECT_EQUAL(calls_during(set, 270, counts), 0);
    set_discard(set);
}

/* Faults between the intervals, and what tools do inside them, neither add to a period nor end it.
 */
static void short_intervals_are_sampled_at_the_same_rate(void)
{
    SKIP_UNLESS_COUNTING();
    for (int pattern = 0; pattern < 4; pattern++) {
        const int set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
        const int other = SET_OF("perf::MINOR-FAULTS");
        long long counts[2] = {0};
        EXPECT_OK(PAPI_overflow(set, code_of("PAGE-FAULTS"), 100, 0, overflowed));
        calls = 0;
        for (int interval = 0; interval < 300; interval++) {
            PAPI_start(set);
            fault_pages(7);
            if (pattern == 1)
                PAPI_reset(set);
            if (pattern == 2)
                PAPI_accum(set, counts);
            fault_pages(3);
            EXPECT_OK(PAPI_stop(set, counts));
            if (pattern == 3)
                PAPI_start(other);
            fault_pages(5);
            if (pattern == 3)
                PAPI_stop(other, NULL);
        }
        EXPECT(calls >= 29 && calls <= 31, "pattern %d: %d samples for 30", pattern, (int)calls);
        set_discard(set);
        set_discard(other);
    }
}

static void faulting_handler(int set, void *address, long long vector, void *context)
{
    overflowed(set, address, vector, context);
    fault_pages(20);
}

static void a_handlers_own_work_is_not_counted(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::MINOR-FAULTS");
    long long counts[2];
    EXPECT_OK(PAPI_overflow(set, code_of("PAGE-FAULTS"), 100, 0, faulting_handler));
    EXPECT_EQUAL(calls_during(set, 1050, counts), 10);
    EXPECT_NEAR(counts[0], 1050, 10);
    EXPECT_NEAR(counts[1], 1050, 10);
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

static int variant;

/* Linux sends SIGIO, which kills, once the queue of real-time signals is full. */
static void signals_pile_up(void)
{
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){200, 200});
    papi_restart();
    const int set = SET_OF("perf::PAGE-FAULTS");
    EXPECT_OK(PAPI_overflow(set, code_of("PAGE-FAULTS"), 2, 0, overflowed));
    sigset_t blocked;
    sigset_t usual;
    sigfillset(&blocked);
    if (variant & 1)
        sigdelset(&blocked, SIGIO);
    const int unblocked_after = variant / 2;

    EXPECT_OK(PAPI_start(set));
    sigprocmask(SIG_BLOCK, &blocked, &usual);
    fault_pages(3000);
    if (unblocked_after == 0)
        sigprocmask(SIG_SETMASK, &usual, NULL);
    long long count = 0;
    const int outcome = PAPI_stop(set, &count);
    EXPECT(outcome == PAPI_ECLOST || (outcome == PAPI_OK && count >= 3000 && count < 3100),
           "variant %d gave %d, and %lld for 3000", variant, outcome, count);
    if (unblocked_after >= 2)
        set_discard(set);
    if (unblocked_after >= 3)
        PAPI_shutdown();
    sigprocmask(SIG_SETMASK, &usual, NULL);
}

static void a_long_blocked_signal_does_not_kill(void)
{
    SKIP_UNLESS_COUNTING();
    for (variant = 0; variant < 8; variant++)
        suite_in_child(signals_pile_up);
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
    for (long microseconds = 40000; microseconds >= 10000; microseconds -= 30000) {
        calls = 0;
        EXPECT_OK(PAPI_start(set));
        spin(microseconds);
        raise(SIGPROF); /* on a busy host, no tick of PAPI's timer may find this thread running */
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

/* Each column holds a different multiple of the faults, and the defined events share its terms. */
static void removing_an_event_leaves_the_others_counts_and_overflow(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file("PAPI_USER_EVENTS_FILE",
                           "CPU,perf\nEVENT,TWICE,DERIVED_ADD,PAGE-FAULTS,MINOR-FAULTS\n"
                           "EVENT,THRICE,DERIVED_POSTFIX,N0|3|*|N1|+|,MINOR-FAULTS,MAJOR-FAULTS\n");
    const char *const names[] = {"perf::MAJOR-FAULTS", "perf::PAGE-FAULTS", "TWICE", "THRICE"};
    for (int order = 0; order < 16; order++) {
        const int first = order % 4;
        const int leaving = order / 4;
        if (leaving == 1)
            continue;
        const int set = SET_OF(names[first], names[(first + 1) % 4], names[(first + 2) % 4],
                               names[(first + 3) % 4]);
        long long before[4];
        long long after[4];
        EXPECT_OK(PAPI_overflow(set, code_of(names[1]), 100, 0, overflowed));
        EXPECT_EQUAL(calls_during(set, 310, before), 3);
        EXPECT_OK(PAPI_remove_named_event(set, names[leaving]));
        EXPECT_OK(PAPI_read(set, after));
        for (int column = 0, kept = 0; column < 4; column++)
            if ((first + column) % 4 != leaving)
                EXPECT_EQUAL(after[kept++], before[column]);
        EXPECT_EQUAL(calls_during(set, 310, after), 3);
        EXPECT_NEAR(after[last_column], 310, 5);
        set_discard(set);
    }
}

SUITE(TEST(progress_carries_over_to_the_next_interval),
      TEST(short_intervals_are_sampled_at_the_same_rate), TEST(a_handlers_own_work_is_not_counted),
      TEST(a_long_blocked_signal_does_not_kill),
      TEST(overflow_stays_with_its_event_through_changes), TEST(blocked_signals_lose_no_count),
      TEST(overflow_with_inherit_is_refused_in_either_order),
      TEST(software_overflow_starts_anew_in_each_interval),
      TEST(a_profile_points_at_the_faulting_code),
      TEST(removing_an_event_leaves_the_others_counts_and_overflow))
