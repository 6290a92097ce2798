/* Multiplexed sets. Lengths are in turns of the kernel's rotation, so they suit any machine. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "ctests/hardware/fixture.h"

/* Long enough for every event to have a turn, even if each is a group of its own. */
static long long round_length(void)
{
    return too_many_events() * pmu.turn;
}

static int crowded_set(void)
{
    return instructions_add(multiplexed_set(), too_many_events());
}

static void estimates_expect(int set, const long long *counts, long long length)
{
    for (int i = 0; i < PAPI_num_events(set) && EXPECT_ESTIMATE(counts[i], 1, length); i++)
        continue;
}

static void interval_expect(int set, long long length)
{
    long long counts[MOST_EVENTS] = {0};
    EXPECT_OK(PAPI_start(set));
    loop_run(length);
    if (EXPECT_OK(PAPI_stop(set, counts)))
        estimates_expect(set, counts, length);
}

static void each_long_interval_is_estimated(void)
{
    BEGIN();
    const int set = crowded_set();
    interval_expect(set, 2 * round_length());
    interval_expect(set, round_length() * 3 / 2);
    set_discard(set);
}

/* A third of the events wait at any time, and their counts must not suffer for it. */
static void a_waiting_event_is_polled_without_the_kernel(void)
{
    BEGIN();
    SKIP_UNLESS(kernel_reads_made() >= 0, "the kernel does not count system calls");
    const int set = crowded_set();
    const int judge = pinned_counter_open();
    const long long length = pmu.turn / 16;
    const long long polls = 6 * round_length() / length;
    long long counts[MOST_EVENTS] = {0};
    int outcome = PAPI_start(set);
    long reads = -kernel_reads_made();
    for (long long poll = 0; poll < polls && outcome == PAPI_OK; poll++) {
        loop_run(length);
        outcome = PAPI_read(set, counts);
    }
    reads += kernel_reads_made();
    EXPECT_OK(outcome);
    const long long all = raw_read(judge).count;
    for (int i = 0; i < too_many_events(); i++)
        EXPECT_BETWEEN(least_estimate(polls * length), counts[i], most_estimate(all));
    EXPECT_BETWEEN(0, reads, polls * too_many_events() * 9 / 10);
    close(judge);
    EXPECT_OK(PAPI_stop(set, NULL));
    set_discard(set);
}

static void an_event_that_has_had_no_turn_is_no_error(void)
{
    BEGIN();
    const int set = crowded_set();
    long long counts[MOST_EVENTS] = {0};
    EXPECT_OK(PAPI_start(set));
    EXPECT_OK(PAPI_accum(set, counts));
    EXPECT_OK(PAPI_stop(set, counts));
    for (int i = 0; i < too_many_events(); i++)
        EXPECT_BETWEEN(0, counts[i], pmu.turn * too_many_events());
    set_discard(set);
}

static void a_long_interval_owes_nothing_to_an_earlier_phase(void)
{
    BEGIN();
    SKIP_UNLESS(!counts_are("polluted"), "the emulator mixes the modes");
    const int set = crowded_set();
    const long long length = 2 * round_length();
    long long counts[MOST_EVENTS] = {0};
    long long microseconds = -PAPI_get_virt_usec();
    EXPECT_OK(PAPI_start(set));
    loop_run(length);
    microseconds += PAPI_get_virt_usec();

    EXPECT_OK(PAPI_reset(set));
    stay_in_kernel(microseconds);
    EXPECT_OK(PAPI_read(set, counts));
    for (int i = 0; i < too_many_events() && EXPECT_BETWEEN(0, counts[i], length / 50); i++)
        continue;

    EXPECT_OK(PAPI_reset(set));
    loop_run(length);
    EXPECT_OK(PAPI_stop(set, counts));
    estimates_expect(set, counts, length);
    set_discard(set);
}

/* Newer kernels drop the time that an event has been waiting when a child ends. */
static void short_children_are_estimated(void)
{
    BEGIN();
    const int children = 2 * too_many_events();
    const long long length = pmu.turn * 3 / 2;
    const int set = crowded_set();
    EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    long long counts[MOST_EVENTS] = {0};
    EXPECT_OK(PAPI_start(set));
    for (int child = 0; child < children; child++) {
        child_loop_run(length);
        loop_run(length); /* the parent's turns decide with which events a child begins */
    }
    EXPECT_OK(PAPI_stop(set, counts));
    estimates_expect(set, counts, 2 * children * length);
    set_discard(set);
}

static void a_pinned_member_starves_nobody(void)
{
    BEGIN();
    const int set = multiplexed_set();
    EXPECT_OK(PAPI_add_named_event(set, "perf::INSTRUCTIONS:pinned=1"));
    interval_expect(instructions_add(set, too_many_events()), 2 * round_length());
    set_discard(set);
}

static void pinned_members_that_leave_no_counter_are_refused(void)
{
    BEGIN();
    SKIP_UNLESS(pmu.kind_count == 1, "a hybrid's set has a pinned counter of its own");
    const int set = instructions_add(multiplexed_set(), 1);
    for (int n = 1; n <= pmu.counters; n++) {
        char name[PAPI_MAX_STR_LEN];
        snprintf(name, sizeof name, "%s:pinned=1", instructions_name(n));
        EXPECT_EQUAL(PAPI_add_named_event(set, name), n < pmu.counters ? PAPI_OK : PAPI_ECNFLCT);
    }
    interval_expect(set, 2 * round_length());
    set_discard(set);
}

/* They come after the set is made, and leave it only two counters. */
static void the_programs_pinned_counters_starve_nobody(void)
{
    BEGIN();
    const int set = crowded_set();
    struct raw_group rivals = {0};
    while (rivals.size < pmu.home->counters - 2)
        rivals.descriptors[rivals.size++] = pinned_counter_open();
    interval_expect(set, 2 * round_length());
    EXPECT(raw_read(rivals.descriptors[0]).count >= 2 * round_length(), "the rival was starved");
    raw_group_close(&rivals);
    set_discard(set);
}

/* What the readers of one set share. */
static int shared_set;
static atomic_llong least, most;
static atomic_int failed_outcome, handler_reads;

static void shared_set_read(void)
{
    long long counts[MOST_EVENTS];
    const int outcome = PAPI_read(shared_set, counts);
    if (outcome != PAPI_OK)
        failed_outcome = outcome;
    for (int i = 0; outcome == PAPI_OK && i < too_many_events(); i++) {
        if (counts[i] < least)
            least = counts[i];
        if (counts[i] > most)
            most = counts[i];
    }
}

/* After a long loop, `readers_run` only reads. Even if all its time were spent as the loop's was,
 * no count could grow by more than that share. And none may be far above the last. */
static void readers_expect(void (*readers_run)(void))
{
    const long long length = 2 * round_length();
    shared_set = crowded_set();
    least = 2 * length;
    most = 0;
    failed_outcome = PAPI_OK;
    const long long begin = PAPI_get_virt_usec();
    EXPECT_OK(PAPI_start(shared_set));
    loop_run(length);
    const long long looping = PAPI_get_virt_usec() - begin;
    shared_set_read(); /* or the slower phase that follows would blur the loop's estimate */
    readers_run();
    const long long longest = length * (PAPI_get_virt_usec() - begin) / looping;
    EXPECT_OK(failed_outcome);
    long long last[MOST_EVENTS] = {0};
    EXPECT_OK(PAPI_stop(shared_set, last));
    EXPECT_BETWEEN(least_estimate(length), last[0], most_estimate(longest));
    EXPECT_BETWEEN(least_estimate(length), least, most);
    long long highest = 0;
    for (int i = 0; i < too_many_events(); i++)
        highest = last[i] > highest ? last[i] : highest;
    /* Where reading runs at another rate than the loop, an event is estimated at the loop's until
     * its next turn, and another thread's read may be revised downward. */
    const bool same_rate = counts_are("steady");
    EXPECT_BETWEEN(least, most, (same_rate || highest > longest ? highest : longest) / 10 * 12);
    set_discard(shared_set);
}

static void handler_read(int signal)
{
    (void)signal;
    shared_set_read();
    handler_reads++;
}

/* One signal at a time, so that a slow machine is not left running nothing but the handler. */
static void reads_beside_a_handler(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler_read, .sa_flags = SA_RESTART},
              NULL);
    for (handler_reads = 0; handler_reads < 30;) {
        const int before = handler_reads;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50 + 7 * before}, NULL);
        while (handler_reads == before)
            shared_set_read();
    }
    signal(SIGALRM, SIG_DFL);
}

static void a_handlers_read_scales_nothing_twice(void)
{
    BEGIN();
    readers_expect(reads_beside_a_handler);
}

static atomic_bool finished;

/* Each time it wakes, it takes the CPU from the owner in the middle of a read. */
static void *second_thread_read(void *unused)
{
    for (int i = 0; i < 150; i++) {
        usleep(100 + i);
        shared_set_read();
    }
    finished = true;
    return unused;
}

static void reads_beside_a_thread(void)
{
    pthread_t thread;
    finished = false;
    pthread_create(&thread, NULL, second_thread_read, NULL);
    while (!finished)
        shared_set_read();
    pthread_join(thread, NULL);
}

static void a_second_threads_read_scales_nothing_twice(void)
{
    BEGIN();
    readers_expect(reads_beside_a_thread);
}

static pthread_barrier_t started;

static void *member_run(void *unused)
{
    pthread_barrier_wait(&started);
    loop_run(2 * round_length());
    return unused;
}

/* The thread that starts the set only waits, so its own times tell nothing. */
static void a_whole_process_is_estimated_thread_by_thread(void)
{
    BEGIN();
    pthread_t old, young;
    long long counts[MOST_EVENTS] = {0};
    const int set = crowded_set();
    pthread_barrier_init(&started, NULL, 3);
    pthread_create(&old, NULL, member_run, NULL);
    if (!kernel_follows_threads())
        EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    EXPECT_OK(set_granularity(set, PAPI_GRN_PROC));
    EXPECT_OK(PAPI_start(set));
    pthread_create(&young, NULL, member_run, NULL);
    pthread_barrier_wait(&started);
    pthread_join(old, NULL);
    pthread_join(young, NULL);
    EXPECT_OK(PAPI_stop(set, counts));
    estimates_expect(set, counts, 4 * round_length());
    set_discard(set);
}

SUITE(TEST(a_whole_process_is_estimated_thread_by_thread), TEST(each_long_interval_is_estimated),
      TEST(a_waiting_event_is_polled_without_the_kernel),
      TEST(an_event_that_has_had_no_turn_is_no_error),
      TEST(a_long_interval_owes_nothing_to_an_earlier_phase), TEST(short_children_are_estimated),
      TEST(a_pinned_member_starves_nobody), TEST(pinned_members_that_leave_no_counter_are_refused),
      TEST(the_programs_pinned_counters_starve_nobody), TEST(a_handlers_read_scales_nothing_twice),
      TEST(a_second_threads_read_scales_nothing_twice))
