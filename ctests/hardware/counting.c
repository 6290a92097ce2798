/* Plain sets: each column has its own event's count. */
#include <pthread.h>
#include <sched.h>

#include "ctests/hardware/fixture.h"
#include "ctests/support/random.h"

static long long loop_count(int set, long long length)
{
    long long count = 0;
    PAPI_start(set);
    loop_run(length);
    EXPECT_OK(PAPI_stop(set, &count));
    return count;
}

static int count_compare(const void *left, const void *right)
{
    const long long *pair[] = {left, right};
    return (*pair[0] > *pair[1]) - (*pair[0] < *pair[1]);
}

/* The median, since a set does some of its work only now and then. */
static long long usual_loop_count(int set, long long length)
{
    long long counts[11];
    for (int i = 0; i < 11; i++)
        counts[i] = loop_count(set, length);
    qsort(counts, 11, sizeof *counts, count_compare);
    return counts[5];
}

static void a_longer_loop_adds_its_length(void)
{
    BEGIN();
    const int set = SET_OF("PAPI_TOT_INS");
    loop_expect(set, LOOP);
    set_poll(set);
    const long long shorter = usual_loop_count(set, LOOP);
    const long long added = usual_loop_count(set, LOOP + LOOP / 10) - shorter;
    const bool exact = counts_are("exact") || counts_are("steady");
    EXPECT_NEAR(added, LOOP / 10, exact ? 0 : surplus_allowed(LOOP));
    set_discard(set);
}

static long long raw_loop_count(struct perf_event_attr attr, long long length)
{
    const int counter = raw_counter_open(attr);
    loop_run(length);
    const long long count = raw_read(counter).count;
    close(counter);
    return count;
}

/* A real core's cycles vary from run to run, but none retires ten instructions in one. */
static long long fewest_cycles(long long length)
{
    const struct perf_event_attr cycles = raw_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    return counts_are_real() ? length / 10 : raw_loop_count(cycles, length) / 4;
}

/* Only instructions, branches and faults are certain on real hardware. */
static void hardware_and_software_count_together(void)
{
    BEGIN();
    const long long cycles = fewest_cycles(LOOP);
    const bool has_branches =
        raw_loop_count(raw_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS), LOOP) >=
        LOOP / 2;
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::CYCLES", "perf::TASK-CLOCK", "PAPI_TOT_INS",
                           has_branches ? "perf::BRANCHES" : NULL);
    long long counts[5] = {0};
    for (int i = 0; i < POLLS / 2; i++) {
        fault_pages(1);
        const int started = PAPI_start(set);
        loop_run(LOOP);
        fault_pages(3);
        const int stopped = PAPI_stop(set, counts);
        if (!(EXPECT_OK(started) && EXPECT_OK(stopped) && EXPECT_BETWEEN(3, counts[0], i ? 3 : 9) &&
              EXPECT(counts[1] > cycles && counts[2] > 0, "%lld cycles in %lld ns", counts[1],
                     counts[2]) &&
              EXPECT_BETWEEN(LOOP, counts[3], LOOP + 2 * surplus_allowed(LOOP)) &&
              (!has_branches || EXPECT_COUNT(counts[4], LOOP / 2))))
            break;
    }
    set_discard(set);
}

static void every_counter_goes_to_its_own_column(void)
{
    BEGIN();
    SKIP_UNLESS(counts_are("steady"), "events have no fixed rates");
    const int columns = pmu_general_counters();
    long long expected[MOST_COUNTERS];
    const int set = SET_OF(NULL);
    for (int i = 0; i < columns; i++) {
        /* Each mask has another rate. */
        const unsigned code = (i + 1) << 8 | 0xc5;
        char name[32];
        snprintf(name, sizeof name, "perf_raw::r%04x", code);
        expected[i] = raw_loop_count(raw_event(PERF_TYPE_RAW, code), LOOP);
        EXPECT_OK(PAPI_add_named_event(set, name));
    }
    bool right = true;
    for (int interval = 0; right && interval < POLLS / 4; interval++) {
        long long counts[2][MOST_COUNTERS];
        PAPI_start(set);
        for (int i = 0; i < 8; i++)
            PAPI_read(set, counts[0]);
        PAPI_reset(set);
        loop_run(LOOP);
        const int outcome = PAPI_read(set, counts[0]);
        right = EXPECT_OK(PAPI_stop(set, counts[1])) && EXPECT_OK(outcome);
        for (int i = 0; right && i < columns; i++)
            right = EXPECT_NEAR(counts[0][i], expected[i], expected[i] / 50) &&
                    EXPECT_NEAR(counts[1][i], expected[i], expected[i] / 25);
    }
    set_discard(set);
}

static void reset_accum_and_write_move_the_count(void)
{
    BEGIN();
    const int set = SET_OF("PAPI_TOT_INS");
    const long long step = LOOP / 10;
    const long long written = 5LL << 32;
    long long sum = 0;
    long long count = written;
    EXPECT_OK(PAPI_start(set));
    loop_run(LOOP);
    EXPECT_OK(PAPI_reset(set));
    for (int i = 0; i < POLLS; i++) {
        loop_run(step);
        PAPI_accum(set, &sum);
    }
    EXPECT_BETWEEN(POLLS * step, sum, POLLS * (step + surplus_allowed(step)));
    EXPECT_OK(PAPI_write(set, &count));
    loop_run(LOOP);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_COUNT(count - written, LOOP);
    set_discard(set);
}

static void the_kernel_is_counted_apart_or_refused(void)
{
    BEGIN();
    SKIP_UNLESS(!counts_are("polluted"), "the emulator mixes the modes");
    const int set = SET_OF("perf::INSTRUCTIONS");
    const int outcome = PAPI_add_named_event(set, "perf::INSTRUCTIONS:u=0:k=1");
    if (EXPECT_EQUAL(outcome, host_counts_kernel() ? PAPI_OK : PAPI_EPERM) && outcome == PAPI_OK) {
        long long counts[3];
        EXPECT_OK(PAPI_add_named_event(set, "perf::INSTRUCTIONS:u=1:k=1"));
        EXPECT_OK(PAPI_start(set));
        loop_run(LOOP);
        fault_pages(200);
        EXPECT_OK(PAPI_stop(set, counts));
        EXPECT_BETWEEN(LOOP, counts[0], LOOP + 200 * 50);
        EXPECT(counts[1] > 200LL * 500, "%lld instructions for 200 faults", counts[1]);
        /* An interrupt may come between the reads of two counters. */
        EXPECT_NEAR(counts[0] + counts[1], counts[2], counts[2] / (counts_are_real() ? 8 : 50));
    }
    set_discard(set);
}

static void one_event_too_many_is_a_conflict(void)
{
    BEGIN();
    const int set = instructions_set(pmu.counters);
    int outcome = PAPI_OK;
    const char *reason =
        VERBOSE_TEXT(outcome = PAPI_add_named_event(set, instructions_name(pmu.counters)));
    EXPECT_EQUAL(outcome, PAPI_ECNFLCT);
    EXPECT_EQUAL(PAPI_num_events(set), pmu.counters);
    loop_expect(set, LOOP);
    EXPECT_TEXT(reason, "INSTRUCTIONS");
    set_discard(set);
}

static void any_adds_and_removes_fit_as_the_counters_allow(void)
{
    BEGIN();
    const int set = SET_OF(NULL);
    bool held[MOST_EVENTS] = {false};
    uint64_t seed = 1;
    for (int step = 0; step < 60; step++) {
        const int n = (int)random_below(&seed, 2ULL * pmu.counters);
        const bool full = PAPI_num_events(set) == pmu.counters;
        if (held[n])
            EXPECT_OK(PAPI_remove_named_event(set, instructions_name(n)));
        else
            EXPECT_EQUAL(PAPI_add_named_event(set, instructions_name(n)),
                         full ? PAPI_ECNFLCT : PAPI_OK);
        held[n] = !held[n] && !full;
        if (PAPI_num_events(set) > 0 && !loop_expect(set, 10000 + 2 * step))
            break;
    }
    set_discard(set);
}

static int add_on_this_cpu(int set, int n)
{
    char name[PAPI_MAX_STR_LEN];
    snprintf(name, sizeof name, "%s:cpu=%d", instructions_name(n), sched_getcpu());
    return PAPI_add_named_event(set, name);
}

/* The kernel judges each group alone, and an event of one CPU is in a group of its own. */
static void an_event_of_one_cpu_competes_with_those_of_all(void)
{
    BEGIN();
    for (int i = 0; i < pmu.kind_count; i++)
        if (pmu.kinds[i].counters == pmu.counters)
            run_on_cpu(pmu.kinds[i].cpu);
    int set = instructions_set(pmu.counters);
    EXPECT_EQUAL(add_on_this_cpu(set, pmu.counters), PAPI_ECNFLCT);
    loop_expect(set, LOOP);
    set_discard(set);

    set = instructions_set(0);
    EXPECT_OK(add_on_this_cpu(set, pmu.counters));
    instructions_add(set, pmu.counters - 1);
    EXPECT_EQUAL(PAPI_add_named_event(set, instructions_name(pmu.counters - 1)), PAPI_ECNFLCT);
    long long counts[MOST_COUNTERS] = {0};
    EXPECT_OK(PAPI_start(set));
    loop_run(LOOP);
    EXPECT_OK(PAPI_stop(set, counts));
    /* Each group also counts the calls that enable and disable the other. */
    for (int i = 0; i < pmu.counters; i++)
        EXPECT_BETWEEN(LOOP, counts[i], LOOP + 4 * surplus_allowed(LOOP));
    set_discard(set);
}

static void *thread_count(void *unused)
{
    static pthread_mutex_t cunit = PTHREAD_MUTEX_INITIALIZER;
    long long counts[MOST_COUNTERS] = {0};
    pthread_mutex_lock(&cunit);
    const int set = instructions_set(pmu.counters);
    set_poll(set);
    pthread_mutex_unlock(&cunit);
    PAPI_start(set);
    loop_run(6 * pmu.turn);
    const int outcome = PAPI_stop(set, counts);
    pthread_mutex_lock(&cunit);
    EXPECT_OK(outcome);
    EXPECT_COUNT(counts[pmu.counters - 1], 6 * pmu.turn);
    set_discard(set);
    pthread_mutex_unlock(&cunit);
    return unused;
}

static void threads_of_one_cpu_each_have_all_the_counters(void)
{
    BEGIN();
    pthread_t thread;
    pthread_create(&thread, NULL, thread_count, NULL);
    thread_count(NULL);
    pthread_join(thread, NULL);
}

static void a_child_counts_only_with_inherit(void)
{
    BEGIN();
    const long long length = 40LL * LOOP;
    const int set = SET_OF("PAPI_TOT_INS");
    set_poll(set);
    for (int round = 0; round < 4; round++) {
        const bool inherit = round == 1 || round == 2;
        long long count = 0;
        if (round % 2)
            EXPECT_OK(set_inherit(set, inherit ? PAPI_INHERIT_ALL : PAPI_INHERIT_NONE));
        EXPECT_OK(PAPI_start(set));
        child_loop_run(length);
        EXPECT_OK(PAPI_stop(set, &count));
        EXPECT_BETWEEN(inherit * length, count, inherit * length + length / 4);
    }
    set_discard(set);
}

static pthread_barrier_t started;

static void *member_run(void *length)
{
    pthread_barrier_wait(&started);
    loop_run(*(long long *)length);
    return NULL;
}

/* One thread is older than the start, and one is younger. Old kernels need inherit for this. */
static void a_whole_process_has_each_thread_once(void)
{
    BEGIN();
    long long length = 40LL * LOOP;
    const int set = instructions_set(2);
    const bool has_child = !kernel_follows_threads();
    if (has_child)
        EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    pthread_t old, young;
    long long counts[MOST_EVENTS];
    pthread_barrier_init(&started, NULL, 3);
    pthread_create(&old, NULL, member_run, &length);
    EXPECT_OK(set_granularity(set, PAPI_GRN_PROC));
    EXPECT_OK(PAPI_start(set));
    pthread_create(&young, NULL, member_run, &length);
    member_run(&length);
    pthread_join(old, NULL);
    pthread_join(young, NULL);
    child_loop_run(length);
    EXPECT_OK(PAPI_stop(set, counts));
    for (int i = 0; i < PAPI_num_events(set); i++)
        EXPECT_BETWEEN((3 + has_child) * length, counts[i], (3 + has_child) * length + length / 2);
    set_discard(set);
}

SUITE(TEST(a_whole_process_has_each_thread_once), TEST(a_longer_loop_adds_its_length),
      TEST(hardware_and_software_count_together), TEST(every_counter_goes_to_its_own_column),
      TEST(reset_accum_and_write_move_the_count), TEST(the_kernel_is_counted_apart_or_refused),
      TEST(one_event_too_many_is_a_conflict), TEST(any_adds_and_removes_fit_as_the_counters_allow),
      TEST(an_event_of_one_cpu_competes_with_those_of_all),
      TEST(threads_of_one_cpu_each_have_all_the_counters), TEST(a_child_counts_only_with_inherit))
