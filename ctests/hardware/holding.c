/* A stopped set frees its counters. With PMUMAP_HOLD=always it keeps them, but harms no other set.
 */
#include <pthread.h>
#include <sys/prctl.h>

#include "ctests/hardware/fixture.h"

/* Events that compete take turns, so the loop is long enough for several. */
static long long several_turns(void)
{
    return pmu.turn * 5 / 2;
}

static bool runs_throughout(const struct raw_group *group)
{
    const struct reading before = raw_read(group->descriptors[0]);
    loop_run(several_turns());
    const struct reading after = raw_read(group->descriptors[0]);
    return after.running - before.running == after.enabled - before.enabled &&
           after.count - before.count >= several_turns();
}

static bool counters_are_free(int count)
{
    const struct raw_group group = raw_group_open(pmu.home->instructions, count);
    const bool free = group.size == count && runs_throughout(&group);
    raw_group_close(&group);
    return free;
}

static void a_stopped_set_leaves_every_counter_free(void)
{
    BEGIN();
    for (int events = 1; events <= pmu.counters; events += pmu.counters - 1) {
        const int set = instructions_set(events);
        set_poll(set);
        EXPECT(counters_are_free(pmu.home->counters), "a stopped set of %d keeps some", events);
        loop_expect(set, LOOP);
        set_discard(set);
    }
}

static void the_programs_own_counter_keeps_running(void)
{
    BEGIN();
    const int set = instructions_set(pmu.counters);
    set_poll(set);
    const struct raw_group own = raw_group_open(pmu.home->instructions, 1);
    EXPECT(runs_throughout(&own), "our own counter had to take turns");
    raw_group_close(&own);
    loop_expect(set, LOOP);
    set_discard(set);
}

static void a_start_undoes_a_prctl(void)
{
    for (int always = false; always <= true; always++) {
        BEGIN_HOLDING(always ? "always" : NULL);
        const int set = instructions_set(2);
        set_poll(set);
        prctl(PR_TASK_PERF_EVENTS_DISABLE);
        loop_expect(set, LOOP);
        set_discard(set);
    }
}

static void a_full_set_is_polled_in_user_space(void)
{
    papi_restart();
    const int set = instructions_set(pmu.counters);
    set_poll(set);
    system_calls_forbid();
    loop_expect(set, LOOP);
    loop_expect(set, 2LL * LOOP);
}

static void always_holds_even_a_full_set(void)
{
    BEGIN_HOLDING("always");
    SKIP_UNLESS_USER_READS();
    suite_in_child(a_full_set_is_polled_in_user_space);
}

/* Each of these needs every counter. */
static void other_sets_expect(int polled)
{
    const int others[] = {instructions_set(pmu.counters),
                          instructions_add(inherited_set(), pmu.counters),
                          instructions_add(attached_set(), pmu.counters)};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        set_poll(polled);
        EXPECT(loop_expect(others[i], several_turns()), "set %zu was harmed", i);
        loop_expect(polled, LOOP);
    }
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        set_discard(others[i]);
    set_discard(polled);
}

static void a_small_stopped_set_harms_no_other_set(void)
{
    BEGIN();
    other_sets_expect(instructions_set(2));
}

static void even_with_always_it_harms_no_other_set(void)
{
    BEGIN_HOLDING("always");
    other_sets_expect(instructions_set(pmu.counters));
}

/* The stopped set belongs to a thread that the main thread's inherited set counts. */
static void *thread_poll_and_loop(void *unused)
{
    const int set = instructions_set(2);
    /* Beside the inherited set it may well be refused its counters. */
    long long counts[2];
    for (int i = 0; i < POLLS; i++)
        if (PAPI_start(set) == PAPI_OK)
            PAPI_stop(set, counts);
    loop_run(10 * pmu.turn);
    set_discard(set);
    PAPI_unregister_thread();
    return unused;
}

static void an_inherited_set_is_right_or_refused_beside_a_threads_set(void)
{
    BEGIN();
    const int set = instructions_add(inherited_set(), pmu.counters);
    long long counts[MOST_COUNTERS] = {0};
    pthread_t thread;
    EXPECT_OK(PAPI_start(set));
    pthread_create(&thread, NULL, thread_poll_and_loop, NULL);
    pthread_join(thread, NULL);
    const int outcome = PAPI_stop(set, counts);
    if (outcome != PAPI_ECLOST && EXPECT_OK(outcome))
        EXPECT_BETWEEN(10 * pmu.turn, counts[0], 20 * pmu.turn);
    set_discard(set);
}

static void two_full_sets_take_turns(void)
{
    BEGIN_HOLDING("always");
    const int sets[] = {instructions_set(pmu.counters), instructions_set(pmu.counters)};
    for (int i = 0; i < POLLS && loop_expect(sets[i % 2], 1000 + 2 * i); i++)
        continue;
    set_discard(sets[0]);
    set_discard(sets[1]);
}

SUITE(TEST(a_stopped_set_leaves_every_counter_free), TEST(the_programs_own_counter_keeps_running),
      TEST(a_start_undoes_a_prctl), TEST(always_holds_even_a_full_set),
      TEST(a_small_stopped_set_harms_no_other_set), TEST(even_with_always_it_harms_no_other_set),
      TEST(an_inherited_set_is_right_or_refused_beside_a_threads_set),
      TEST(two_full_sets_take_turns))
