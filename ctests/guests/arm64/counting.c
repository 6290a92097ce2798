/* The API on hardware counters, through the kernel's driver. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/guests/arm64/instructions.h"
#include "ctests/support/random.h"
#include "ctests/support/workload.h"

static long long loop_count(int set, uint64_t length)
{
    long long count = 0;
    PAPI_start(set);
    loop_run(length);
    EXPECT_OK(PAPI_stop(set, &count));
    return count;
}

static void a_longer_loop_adds_exactly_its_length(void)
{
    papi_restart();
    const int set = SET_OF("PAPI_TOT_INS");
    loop_expect(set, LOOP);
    const long long shorter = loop_count(set, LOOP);
    EXPECT_EQUAL(loop_count(set, 21 * LOOP) - shorter, 20 * LOOP);
    set_poll(set);
    set_discard(set);
}

static void hardware_and_software_count_together(void)
{
    papi_restart();
    const int set = SET_OF("perf::PAGE-FAULTS", "PAPI_TOT_CYC", "perf::TASK-CLOCK", "PAPI_TOT_INS");
    for (int i = 0; i < POLLS; i++) {
        long long counts[4];
        fault_pages(1);
        EXPECT_OK(PAPI_start(set));
        loop_run(LOOP);
        fault_pages(3);
        EXPECT_OK(PAPI_stop(set, counts));
        /* The guest runs one instruction a cycle, and one cycle a nanosecond. */
        if (!(EXPECT_EQUAL(counts[0], 3) && EXPECT_NEAR(counts[1], LOOP, LOOP / 100) &&
              EXPECT_NEAR(counts[2], LOOP, LOOP / 4) && EXPECT_NEAR(counts[3], LOOP, LOOP / 100)))
            break;
    }
    set_discard(set);
}

static void reset_accum_and_write_move_the_count(void)
{
    papi_restart();
    const int set = SET_OF("PAPI_TOT_INS");
    long long sum = 0;
    long long count = 5LL << 32;
    EXPECT_OK(PAPI_start(set));
    loop_run(LOOP);
    EXPECT_OK(PAPI_reset(set));
    for (int i = 0; i < POLLS; i++) {
        loop_run(LOOP);
        PAPI_accum(set, &sum);
    }
    EXPECT_NEAR(sum, POLLS * LOOP, POLLS * OWN_INSTRUCTIONS);
    EXPECT_OK(PAPI_write(set, &count));
    loop_run(LOOP);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_NEAR(count, (5LL << 32) + LOOP, OWN_INSTRUCTIONS);
    set_discard(set);
}

static void user_and_kernel_counts_add_up(void)
{
    papi_restart();
    const int set = SET_OF("perf::INSTRUCTIONS");
    const int outcome = PAPI_add_named_event(set, "perf::INSTRUCTIONS:u=0:k");
    if (EXPECT_EQUAL(outcome, getuid() == 0 ? PAPI_OK : PAPI_EPERM) && outcome == PAPI_OK) {
        long long counts[3];
        EXPECT_OK(PAPI_add_named_event(set, "perf::INSTRUCTIONS:u:k"));
        EXPECT_OK(PAPI_start(set));
        loop_run(LOOP);
        fault_pages(1000);
        EXPECT_OK(PAPI_stop(set, counts));
        EXPECT(counts[1] > 1000 * 500, "%lld instructions for 1000 faults", counts[1]);
        EXPECT_NEAR(counts[0] + counts[1], counts[2], 2000);
    }
    set_discard(set);
}

static void one_event_too_many_is_a_conflict(void)
{
    papi_restart();
    const int set = instructions_set(GENERAL_COUNTERS);
    int outcome = PAPI_OK;
    EXPECT_TEXT(
        VERBOSE_TEXT(outcome = PAPI_add_named_event(set, instructions_name(GENERAL_COUNTERS))),
        "no counter left");
    EXPECT_EQUAL(outcome, PAPI_ECNFLCT);
    loop_expect(set, LOOP);
    EXPECT_OK(PAPI_add_named_event(set, "PAPI_TOT_CYC"));
    set_discard(set);
}

static void any_adds_and_removes_fit_as_the_counters_allow(void)
{
    papi_restart();
    const int set = SET_OF(NULL);
    bool held[2 * GENERAL_COUNTERS] = {false};
    uint64_t seed = 1;
    for (int step = 0; step < 300; step++) {
        const int n = (int)random_below(&seed, 2 * GENERAL_COUNTERS);
        const bool full = PAPI_num_events(set) == GENERAL_COUNTERS;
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

static void two_full_sets_take_turns(void)
{
    papi_restart();
    const int sets[] = {instructions_set(GENERAL_COUNTERS), instructions_set(GENERAL_COUNTERS)};
    for (int i = 0; i < 2 * POLLS && loop_expect(sets[i % 2], 1000 + 2 * i); i++)
        continue;
    for (int i = 0; i < 4; i++)
        set_poll(sets[i % 2]);
    set_discard(sets[0]);
    set_discard(sets[1]);
}

static void multiplexed_counts_are_sound_in_each_interval(void)
{
    enum {
        EVENTS = 3 * GENERAL_COUNTERS + 1
    };
    papi_restart();
    const int polled = instructions_set(GENERAL_COUNTERS);
    set_poll(polled);
    EXPECT_OK(PAPI_multiplex_init());
    const int set = SET_OF(NULL);
    EXPECT_OK(PAPI_set_multiplex(set));
    for (int n = 0; n < EVENTS; n++)
        EXPECT_OK(PAPI_add_named_event(set, instructions_name(n)));
    for (long long length = 200 * LOOP; length >= 100 * LOOP; length /= 2) {
        long long counts[EVENTS];
        EXPECT_OK(PAPI_start(set));
        loop_run(length);
        EXPECT_OK(PAPI_stop(set, counts));
        for (int n = 0; n < EVENTS; n++)
            EXPECT_NEAR(counts[n], length, length / 100);
    }
    set_discard(set);
    set_discard(polled);
}

static volatile sig_atomic_t overflows;

static void overflow_note(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
    overflows++;
}

static void overflows_come_once_a_period(void)
{
    papi_restart();
    const int set = SET_OF("PAPI_TOT_INS");
    EXPECT_OK(PAPI_overflow(set, PAPI_TOT_INS, 10 * LOOP, 0, overflow_note));
    /* The half period left over must not count toward the next interval. */
    for (int interval = 0; interval < 3; interval++) {
        overflows = 0;
        EXPECT_NEAR(loop_count(set, 107 * LOOP), 107 * LOOP, LOOP / 50);
        EXPECT_EQUAL(overflows, 10);
    }
    EXPECT_OK(PAPI_overflow(set, PAPI_TOT_INS, 0, 0, overflow_note));
    loop_expect(set, 20 * LOOP);
    set_discard(set);
}

/* The kernel throttles an event that overflows this often, and a throttled one does not count. */
static void frequent_overflows_lose_no_count(void)
{
    papi_restart();
    const int set = SET_OF("PAPI_TOT_INS");
    EXPECT_OK(PAPI_overflow(set, PAPI_TOT_INS, 2000, 0, overflow_note));
    const long long count = loop_count(set, 2 * LOOP);
    EXPECT(count >= 2 * LOOP && count < 3 * LOOP, "%lld instructions", count);
    set_discard(set);
}

static void *thread_count(void *unused)
{
    const int set = instructions_set(GENERAL_COUNTERS);
    set_poll(set);
    loop_expect(set, 30 * LOOP);
    set_discard(set);
    PAPI_unregister_thread();
    return unused;
}

static void each_thread_has_all_the_counters(void)
{
    papi_restart();
    pthread_t thread;
    pthread_create(&thread, NULL, thread_count, NULL);
    thread_count(NULL);
    pthread_join(thread, NULL);
}

static void child_loop(void)
{
    if (fork() == 0) {
        loop_run(10 * LOOP);
        _exit(0);
    }
    wait(NULL);
}

static void a_child_counts_only_with_inherit(void)
{
    papi_restart();
    const int set = SET_OF("PAPI_TOT_INS");
    set_poll(set);
    for (int round = 0; round < 4; round++) {
        const bool inherit = round == 1 || round == 2;
        long long count = 0;
        if (round % 2)
            EXPECT_OK(set_inherit(set, inherit ? PAPI_INHERIT_ALL : PAPI_INHERIT_NONE));
        EXPECT_OK(PAPI_start(set));
        child_loop();
        EXPECT_OK(PAPI_stop(set, &count));
        EXPECT_NEAR(count, inherit ? 10 * LOOP : 0, LOOP / 50);
    }
    set_discard(set);
}

static void a_whole_cpu_counts_every_task(void)
{
    SKIP_UNLESS(getuid() == 0, "needs root");
    papi_restart();
    const int polled = instructions_set(GENERAL_COUNTERS);
    const int set = instructions_set(GENERAL_COUNTERS);
    long long counts[GENERAL_COUNTERS];
    EXPECT_OK(set_cpu(set, 0));
    EXPECT_OK(set_granularity(set, PAPI_GRN_SYS));
    set_poll(polled);
    EXPECT_OK(PAPI_start(set));
    child_loop();
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_NEAR(counts[GENERAL_COUNTERS - 1], 10 * LOOP, LOOP / 50);
    loop_expect(polled, LOOP);
    set_discard(set);
    set_discard(polled);
}

SUITE(TEST(a_longer_loop_adds_exactly_its_length), TEST(hardware_and_software_count_together),
      TEST(reset_accum_and_write_move_the_count), TEST(user_and_kernel_counts_add_up),
      TEST(one_event_too_many_is_a_conflict), TEST(any_adds_and_removes_fit_as_the_counters_allow),
      TEST(two_full_sets_take_turns), TEST(multiplexed_counts_are_sound_in_each_interval),
      TEST(overflows_come_once_a_period), TEST(frequent_overflows_lose_no_count),
      TEST(each_thread_has_all_the_counters), TEST(a_child_counts_only_with_inherit),
      TEST(a_whole_cpu_counts_every_task))
