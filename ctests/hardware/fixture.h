/* What the hardware tests share: sets of events that all count instructions, the one event whose
 * count is certain on every processor and in every emulator, and how far a count may be off. */
#ifndef PMUMAP_TEST_HARDWARE_FIXTURE_H
#define PMUMAP_TEST_HARDWARE_FIXTURE_H

#include "ctests/hardware/loop.h"
#include "ctests/hardware/pmu.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

enum {
    LOOP = 100000,
    OWN_INSTRUCTIONS = 2500, /* at most this many of PAPI's fall inside an interval */
    POLLS = 100,             /* enough calls for a set to take its fastest path */
    MOST_EVENTS = 2 * MOST_COUNTERS,
};

/* Begins a test: skips it without a PMU, binds the thread to the home CPU, and starts PAPI with
 * PMUMAP_HOLD unset or as given. */
#define BEGIN() BEGIN_HOLDING(NULL)
#define BEGIN_HOLDING(hold)                                                                        \
    SKIP_UNLESS(fixture_begin(hold), "perf_event counts no instructions here")
bool fixture_begin(const char *hold);

#define SKIP_UNLESS_INTERRUPTS() SKIP_UNLESS(pmu_interrupts(), "the PMU raises no interrupt")
#define SKIP_UNLESS_USER_READS()                                                                   \
    SKIP_UNLESS(pmu_allows_user_reads(), "the kernel allows no user-space read")

/* Whether a guest's setting "counts" has this value. With none of them, the counts are real.
 *   exact       nothing but the thread's own instructions is counted
 *   steady      the same, and every other event has a fixed rate per instruction
 *   polluted    the emulator also counts the kernel's instructions, or another CPU's */
bool counts_are(const char *how);
bool counts_are_real(void);

/* How many instructions more than its length an interval's count may have. */
long long surplus_allowed(long long length);

/* The range of a multiplexed estimate of this count. */
long long least_estimate(long long count);
long long most_estimate(long long count);

#define EXPECT_BETWEEN(low, count, high)                                                           \
    fixture_expect_between(low, count, high, #count, __FILE__, __LINE__)
#define EXPECT_COUNT(count, length)                                                                \
    EXPECT_BETWEEN(length, count, (length) + surplus_allowed(length))
/* A multiplexed sum over so many intervals of this length. */
#define EXPECT_ESTIMATE(count, intervals, length)                                                  \
    EXPECT_BETWEEN(least_estimate((intervals) * (length)), count,                                  \
                   most_estimate((intervals) * ((length) + surplus_allowed(length))))
bool fixture_expect_between(long long low, long long count, long long high, const char *what,
                            const char *file, int line);

/* The n-th of any number of names for instructions. Valid until the thread's next call. */
const char *instructions_name(int n);
/* Adds the first `count` of them, and returns the set. */
int instructions_add(int set, int count);
int instructions_set(int count);

/* Empty sets with an option. */
int multiplexed_set(void);
int inherited_set(void);
int attached_set(void);

/* Half as many again as can count at once. */
int too_many_events(void);

/* Counts a loop from start to stop, and expects its length in each of the set's columns. */
bool loop_expect(int set, long long length);

/* Spends this long in the kernel, and so runs few instructions of its own. */
void stay_in_kernel(long long microseconds);

/* Runs the loop in a child process, and waits for it. */
void child_loop_run(long long length);

/* Signals of PAPI_overflow. */
extern volatile int overflows;
int overflows_request(int set, int code, long long period);

#endif
