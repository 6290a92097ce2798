/* Reads in user space against the kernel's own read of the very same counters. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/random.h"
#include "ctests/support/workload.h"

enum {
    FAULTS,
    MINOR,
    MAJOR,
    CLOCK,
    EVENTS
};

struct kernel_reading {
    uint64_t members, enabled, running;
    long long totals[EVENTS];
};

static atomic_bool load_ends;

static void *load_run(void *unused)
{
    while (!load_ends) {
        fault_pages(4);
        spin(200);
        usleep(100);
    }
    return unused;
}

static void disturb(uint64_t *seed)
{
    const size_t choice = random_below(seed, 2000);
    if (choice == 0)
        sleep_times(1);
    else if (choice == 1)
        run_on_cpu(cpu_allowed((int)random_below(seed, 4)));
    else if (choice == 2)
        spin((long)random_below(seed, 1500));
    else if (choice < 12)
        fault_pages(random_below(seed, choice == 3 ? 100 : 3));
}

static int polled_set(void)
{
    return SET_OF("perf::PAGE-FAULTS", "perf::MINOR-FAULTS", "perf::MAJOR-FAULTS",
                  "perf::TASK-CLOCK");
}

/* A set's first start has a base of 0, so its counts are the kernel's totals. */
static void fast_reads_lie_between_the_kernels(void)
{
    SKIP_UNLESS_COUNTING();
    pthread_t loads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&loads[i], NULL, load_run, NULL);
    const int set = polled_set();
    const int leader = perf_descriptor(0);
    struct kernel_reading before = {0};
    struct kernel_reading after = {0};
    long long counts[EVENTS] = {0};
    long long last_clock = 0;
    uint64_t seed = 2;

    EXPECT_OK(PAPI_start(set));
    for (int round = 0; round < 300000 && CU_get_number_of_failures() == 0; round++) {
        disturb(&seed);
        CU_ASSERT(read(leader, &before, sizeof before) == sizeof before);
        const int outcome = PAPI_read(set, counts);
        CU_ASSERT(read(leader, &after, sizeof after) == sizeof after);
        EXPECT_OK(outcome);
        for (int i = 0; i < EVENTS; i++) {
            const long long slack = i == CLOCK ? 1000 : 0;
            EXPECT(counts[i] >= before.totals[i] - slack && counts[i] <= after.totals[i] + slack,
                   "event %d: %lld is outside %lld..%lld", i, counts[i], before.totals[i],
                   after.totals[i]);
        }
        CU_ASSERT(counts[CLOCK] >= last_clock);
        last_clock = counts[CLOCK];
    }
    CU_ASSERT(perf_mapping_count() > 0);
    load_ends = true;
    for (int i = 0; i < 3; i++)
        pthread_join(loads[i], NULL);
    run_anywhere();
}

/* A clock that ran on by the wall clock alone would drift. It may do so for 1 ms at most. */
static void a_polled_clock_asks_the_kernel_now_and_then(void)
{
    SKIP_UNLESS_COUNTING();
    SKIP_UNLESS(kernel_reads_made() >= 0, "the kernel does not count system calls");
    const int set = SET_OF("perf::TASK-CLOCK");
    long long count = 0;
    long polls = 0;
    set_poll(set);
    CU_ASSERT_FATAL(PAPI_start(set) == PAPI_OK);
    const long before = kernel_reads_made();
    while (count < 200000000 && EXPECT_OK(PAPI_read(set, &count)))
        polls++;
    const long reads = kernel_reads_made() - before;
    EXPECT(reads >= 190 && reads < polls / 10, "%ld of %ld reads went to the kernel", reads, polls);
}

static void prctl_pauses_a_polled_clock(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::TASK-CLOCK");
    long long before = 0, paused = 0, after = 0;
    EXPECT_OK(PAPI_start(set));
    while (before < 5000000 && EXPECT_OK(PAPI_read(set, &before)))
        continue;
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    const long long pause_began = PAPI_get_virt_usec();
    spin(1100);
    PAPI_read(set, &paused);
    while (PAPI_get_virt_usec() - pause_began < 10000)
        PAPI_read(set, &after);
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    EXPECT_EQUAL(after, paused);
    EXPECT_OK(PAPI_stop(set, NULL));
}

static int times_compare(const void *one, const void *other)
{
    return (*(const long long *)one > *(const long long *)other) -
           (*(const long long *)one < *(const long long *)other);
}

/* Each division waits for the one before, and a core that runs out of order gets far ahead. */
static double slow_region(double value)
{
#pragma GCC unroll 32
    for (int i = 0; i < 32; i++)
        value = 3.0 / value + 1;
    return value;
}

static void a_read_waits_for_its_region(void)
{
    enum {
        TRIES = 1001
    };
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::TASK-CLOCK");
    static long long by_us[TRIES], by_clock[TRIES];
    volatile double value = 1.5;
    EXPECT_OK(PAPI_start(set));
    for (int i = 0; i < TRIES; i++) {
        long long before = 0, after = 0;
        struct timespec begin, end;
        PAPI_read(set, &before);
        value = slow_region(value);
        PAPI_read(set, &after);
        by_us[i] = after - before;
        clock_gettime(CLOCK_MONOTONIC, &begin);
        value = slow_region(value);
        clock_gettime(CLOCK_MONOTONIC, &end);
        by_clock[i] = (end.tv_sec - begin.tv_sec) * 1000000000LL + end.tv_nsec - begin.tv_nsec;
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    qsort(by_us, TRIES, sizeof *by_us, times_compare);
    qsort(by_clock, TRIES, sizeof *by_clock, times_compare);
    EXPECT(by_us[TRIES / 2] > by_clock[TRIES / 2] / 2, "%lld ns read as %lld", by_clock[TRIES / 2],
           by_us[TRIES / 2]);
}

/* Without PAGE-FAULTS, each kind of fault must be watched by itself. */
static void any_counter_of_faults_sees_each_one(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::CPU-CLOCK", "perf::MAJOR-FAULTS", "perf::MINOR-FAULTS");
    long long before[3], after[3];
    EXPECT_OK(PAPI_start(set));
    fault_pages(1);
    for (int round = 0; round < 200; round++) {
        for (int poll = 0; poll < 100; poll++)
            PAPI_read(set, before);
        fault_pages(1);
        PAPI_read(set, after);
        if (!EXPECT_EQUAL(after[2] - before[2], 1))
            break;
    }
    EXPECT_OK(PAPI_stop(set, NULL));
}

/* A set's descriptor reads as a group, which is longer than what any other gives. */
static int sets_enabled(int descriptors)
{
    int enabled = 0;
    for (int i = 0; i < descriptors; i++) {
        struct kernel_reading before = {0};
        struct kernel_reading after = {0};
        const int descriptor = perf_descriptor(i);
        const ssize_t size = read(descriptor, &before, sizeof before);
        fault_pages(1);
        enabled += size > (ssize_t)offsetof(struct kernel_reading, totals) &&
                   read(descriptor, &after, sizeof after) == size &&
                   after.totals[FAULTS] > before.totals[FAULTS];
    }
    return enabled;
}

/* Each adds to the cost of every fault and switch of the thread. */
static void a_thread_keeps_few_stopped_sets_enabled(void)
{
    SKIP_UNLESS_COUNTING();
    for (int i = 0; i < 12; i++)
        set_poll(SET_OF("perf::PAGE-FAULTS"));
    const int enabled = sets_enabled(perf_descriptor_count());
    EXPECT(enabled >= 1 && enabled <= 4, "%d of 12 stopped sets still count", enabled);
}

static int shared_set;
static volatile sig_atomic_t handler_reads;
static volatile sig_atomic_t handler_faults;

static void read_in_handler(int signal)
{
    (void)signal;
    static long long last_clock;
    long long counts[EVENTS];
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): sampling tools do this */
    const int outcome = PAPI_read(shared_set, counts);
    handler_faults += outcome != PAPI_OK || counts[CLOCK] < last_clock || counts[MAJOR] != 0;
    last_clock = counts[CLOCK];
    handler_reads++;
}

static void a_signal_handler_may_read_during_a_read(void)
{
    SKIP_UNLESS_COUNTING();
    shared_set = polled_set();
    CU_ASSERT_FATAL(PAPI_start(shared_set) == PAPI_OK);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = read_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    long long counts[EVENTS];
    long long last_clock = 0;
    int backwards = 0;
    while (handler_reads < 2000) {
        PAPI_read(shared_set, counts);
        backwards += counts[CLOCK] < last_clock;
        last_clock = counts[CLOCK];
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    EXPECT_EQUAL(handler_faults, 0);
    EXPECT_EQUAL(backwards, 0);
}

static volatile sig_atomic_t in_interval;

static void read_amid_a_change(int signal)
{
    (void)signal;
    long long counts[EVENTS];
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): sampling tools do this */
    if (!in_interval || PAPI_read(shared_set, counts) != PAPI_OK)
        return;
    handler_faults += counts[FAULTS] < 0 || counts[FAULTS] >= 10 || counts[CLOCK] < 0;
    handler_reads++;
}

/* The intervals have next to no fault, and the times between them have many. */
static void a_handler_never_reads_what_happened_while_stopped(void)
{
    SKIP_UNLESS_COUNTING();
    shared_set = polled_set();
    set_poll(shared_set);
    handler_reads = handler_faults = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = read_amid_a_change}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 53}, {0, 53}}, NULL);
    for (int round = 0; round < 10000; round++) {
        long long counts[EVENTS] = {0};
        in_interval = true;
        PAPI_start(shared_set);
        if (round % 3 == 1)
            PAPI_reset(shared_set);
        if (round % 3 == 2)
            PAPI_accum(shared_set, counts);
        PAPI_stop(shared_set, counts);
        in_interval = false;
        fault_pages(10);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    CU_ASSERT(handler_reads > 0);
    EXPECT_EQUAL(handler_faults, 0);
}

static void *read_from_afar(void *counts)
{
    PAPI_register_thread();
    fault_pages(500);
    spin(20000);
    for (int round = 0; round < 100; round++)
        PAPI_read(shared_set, counts);
    PAPI_unregister_thread();
    return NULL;
}

static void another_thread_reads_the_owners_counts(void)
{
    SKIP_UNLESS_COUNTING();
    shared_set = polled_set();
    long long own[EVENTS];
    long long afar[EVENTS];
    EXPECT_OK(PAPI_start(shared_set));
    for (int round = 0; round < 300; round++)
        PAPI_read(shared_set, own);
    pthread_t reader;
    pthread_create(&reader, NULL, read_from_afar, afar);
    pthread_join(reader, NULL);
    EXPECT_OK(PAPI_stop(shared_set, own));
    CU_ASSERT(afar[FAULTS] <= own[FAULTS] && afar[FAULTS] < 100);
    CU_ASSERT(afar[CLOCK] > 0 && afar[CLOCK] <= own[CLOCK] + 1000);
}

SUITE(TEST(fast_reads_lie_between_the_kernels), TEST(a_polled_clock_asks_the_kernel_now_and_then),
      TEST(prctl_pauses_a_polled_clock), TEST(a_read_waits_for_its_region),
      TEST(any_counter_of_faults_sees_each_one), TEST(a_thread_keeps_few_stopped_sets_enabled),
      TEST(a_signal_handler_may_read_during_a_read),
      TEST(a_handler_never_reads_what_happened_while_stopped),
      TEST(another_thread_reads_the_owners_counts))
