/* PAPI_overflow on a hardware counter. A period is longer than a timer tick, since QEMU notices an
 * overflow only when the processor enters the kernel. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "ctests/hardware/fixture.h"

static long long period_length(void)
{
    return pmu.turn * 3 / 2;
}

static int sampled_set(long long period)
{
    const int set = SET_OF("PAPI_TOT_INS");
    EXPECT_OK(overflows_request(set, PAPI_TOT_INS, period));
    return set;
}

static void sampled_set_discard(int set)
{
    EXPECT_OK(overflows_request(set, PAPI_TOT_INS, 0));
    loop_expect(set, LOOP);
    set_discard(set);
}

/* Runs the intervals, and expects a signal for each period in the sum of their counts. */
static void signals_expect(int intervals, long long length)
{
    const int set = sampled_set(period_length());
    long long sum = 0;
    for (int i = 0; i < intervals; i++) {
        long long count = 0;
        PAPI_start(set);
        loop_run(length);
        if (!EXPECT_OK(PAPI_stop(set, &count)))
            break;
        sum += count;
    }
    const long long total = intervals * length;
    EXPECT_BETWEEN(total, sum, total + intervals * surplus_allowed(length) + total / 50);
    EXPECT_EQUAL(overflows, sum / period_length());
    sampled_set_discard(set);
}

static void a_signal_comes_once_a_period(void)
{
    BEGIN();
    SKIP_UNLESS_INTERRUPTS();
    signals_expect(1, period_length() * 35 / 4);
}

static void progress_carries_over_short_intervals(void)
{
    BEGIN();
    SKIP_UNLESS_INTERRUPTS();
    signals_expect(45, period_length() / 7);
}

static void progress_carries_over_a_reset(void)
{
    BEGIN();
    SKIP_UNLESS_INTERRUPTS();
    const int set = sampled_set(period_length());
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    for (int i = 0; i < 45; i++) {
        loop_run(period_length() / 7);
        PAPI_read(set, &count);
        PAPI_reset(set);
    }
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_BETWEEN(6, overflows, counts_are("polluted") ? 8 : 6);
    sampled_set_discard(set);
}

/* The kernel throttles an event that overflows this often, and a throttled one does not count. A
 * real processor may run on before the signal, and the library may then refuse the count. */
static void frequent_overflows_expect(void)
{
    const long long length = 10LL * LOOP;
    const int set = sampled_set(2000);
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    loop_run(length);
    const int outcome = PAPI_stop(set, &count);
    EXPECT(overflows > 0, "no signal came");
    if ((outcome != PAPI_ECLOST || !counts_are_real()) && EXPECT_OK(outcome))
        EXPECT_BETWEEN(length, count, length + (overflows + 1) * surplus_allowed(length));
    sampled_set_discard(set);
}

static void frequent_overflows_lose_no_count(void)
{
    BEGIN();
    SKIP_UNLESS_INTERRUPTS();
    frequent_overflows_expect();
}

/* A throttling ends only when the thread has its CPU again, but the wait has cost no count. */
static void a_preempted_overflow_loses_no_count(void)
{
    BEGIN();
    SKIP_UNLESS_INTERRUPTS();
    const pid_t parent = getpid();
    const pid_t rival = fork();
    if (rival == 0) {
        while (getppid() == parent) {
            usleep(2300);
            spin(500);
        }
        _exit(0);
    }
    if (!EXPECT(rival > 0, "cannot fork"))
        return;
    frequent_overflows_expect();
    kill(rival, SIGKILL);
    waitpid(rival, NULL, 0);
}

/* With no handler to lift it, throttling lasts until the next tick. */
static void blocked_overflows_give_the_count_or_an_error(void)
{
    BEGIN();
    SKIP_UNLESS_INTERRUPTS();
    const long long length = 3 * pmu.turn;
    const int set = instructions_set(1);
    EXPECT_OK(PAPI_add_event(set, PAPI_TOT_INS));
    EXPECT_OK(overflows_request(set, PAPI_TOT_INS, pmu.turn / 20));
    long long counts[2] = {0};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    EXPECT_OK(PAPI_start(set));
    sigprocmask(SIG_BLOCK, &all, &before);
    loop_run(length);
    sigprocmask(SIG_SETMASK, &before, NULL);
    long long later[2] = {0};
    PAPI_read(set, counts); /* only this one may fail */
    EXPECT_OK(PAPI_read(set, later));
    const int outcome = PAPI_stop(set, counts);
    for (int i = 0; i < 2 && outcome != PAPI_ECLOST && EXPECT_OK(outcome); i++)
        EXPECT_BETWEEN(length, counts[i], length + (overflows + 1) * surplus_allowed(length));
    sampled_set_discard(set);
}

/* Each round has one overflow, so no second sample shows that the handler came late. */
static void one_blocked_overflow_gives_the_count_or_an_error(void)
{
    BEGIN();
    SKIP_UNLESS_INTERRUPTS();
    const long long length = pmu.turn / 2;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    for (int round = 0; round < 12; round++) {
        const bool stops_blocked = round % 2;
        const int set = sampled_set(length * 11 / 20);
        long long count = 0;
        EXPECT_OK(PAPI_start(set));
        sigprocmask(SIG_BLOCK, &all, &before);
        loop_run(length);
        sigprocmask(SIG_SETMASK, stops_blocked ? &all : &before, NULL);
        const int outcome = PAPI_stop(set, &count);
        sigprocmask(SIG_SETMASK, &before, NULL);
        /* A throttling of up to 250 us passes, which is at most a sixteenth of a turn. */
        if (outcome != PAPI_ECLOST && EXPECT_OK(outcome))
            EXPECT_BETWEEN(length - pmu.turn / 12, count, length + 2 * surplus_allowed(length));
        sampled_set_discard(set);
    }
}

/* When the queue of real-time signals is full, the kernel sends SIGIO, which kills by default. */
static void outlives_blocking(const sigset_t *blocked)
{
    const long long length = 8 * period_length();
    papi_restart();
    const int set = sampled_set(period_length());
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){3, 3});
    long long count = 0;
    sigset_t before;
    EXPECT_OK(PAPI_start(set));
    sigprocmask(SIG_BLOCK, blocked, &before);
    loop_run(length);
    sigprocmask(SIG_SETMASK, &before, NULL);
    const int outcome = PAPI_stop(set, &count);
    if (outcome != PAPI_ECLOST && EXPECT_OK(outcome))
        EXPECT_BETWEEN(length, count, length + length / 8);
}

static void outlives_blocking_all(void)
{
    sigset_t all;
    sigfillset(&all);
    outlives_blocking(&all);
}

static void outlives_blocking_the_real_time_ones(void)
{
    sigset_t real_time;
    sigemptyset(&real_time);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
        sigaddset(&real_time, signal);
    outlives_blocking(&real_time);
}

static void a_blocked_signal_does_not_kill(void)
{
    BEGIN();
    SKIP_UNLESS_INTERRUPTS();
    suite_in_child(outlives_blocking_all);
    suite_in_child(outlives_blocking_the_real_time_ones);
}

SUITE(TEST(a_signal_comes_once_a_period), TEST(progress_carries_over_short_intervals),
      TEST(progress_carries_over_a_reset), TEST(frequent_overflows_lose_no_count),
      TEST(a_preempted_overflow_loses_no_count), TEST(blocked_overflows_give_the_count_or_an_error),
      TEST(one_blocked_overflow_gives_the_count_or_an_error), TEST(a_blocked_signal_does_not_kill))
