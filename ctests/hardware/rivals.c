/* Counters that another user takes, and counting a whole CPU. Both need the right to count one. */
#include "ctests/hardware/fixture.h"

#define BEGIN_WITH_CPUS()                                                                          \
    BEGIN();                                                                                       \
    SKIP_UNLESS(host_counts_cpus(), "this user may not count a whole CPU")

static struct raw_group rivals_take_all(void)
{
    return rivals_open(pmu.home->counters);
}

static void rivals_pass_by(void)
{
    const struct raw_group rivals = rivals_take_all();
    loop_run(LOOP);
    raw_group_close(&rivals);
}

static void loss_expect(int set)
{
    long long counts[2];
    int outcome = PAPI_OK;
    const char *reason = VERBOSE_TEXT(outcome = PAPI_read(set, counts));
    if (EXPECT_EQUAL(outcome, PAPI_ECLOST))
        EXPECT_TEXT(reason, "counter");
    EXPECT_EQUAL(PAPI_stop(set, counts), PAPI_ECLOST);
    int state = 0;
    EXPECT_OK(PAPI_state(set, &state));
    EXPECT(state & PAPI_STOPPED, "the set is still running");
}

/* The start may already know. */
static void refusal_expect(int set, long long length)
{
    const int started = PAPI_start(set);
    loop_run(length);
    if (started == PAPI_OK)
        loss_expect(set);
    else
        EXPECT_EQUAL(started, PAPI_ECLOST);
}

enum use {
    PLAIN,
    POLLED,
    WITH_SOFTWARE_LEADER,
    INHERITED,
    ATTACHED,
    USES
};

static int set_for(enum use use)
{
    const int set = use == INHERITED ? inherited_set()
                    : use == ATTACHED
                        ? attached_set()
                        : SET_OF(use == WITH_SOFTWARE_LEADER ? "perf::TASK-CLOCK" : NULL);
    EXPECT_OK(PAPI_add_event(set, PAPI_TOT_INS));
    if (use == POLLED)
        set_poll(set);
    return set;
}

/* Ends a running set, whose last column must have counted just one more loop. */
static void last_loop_expect(int set)
{
    long long counts[2] = {0};
    loop_run(LOOP);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_COUNT(counts[PAPI_num_events(set) - 1], LOOP);
    set_discard(set);
}

static void recovery_expect(int set)
{
    EXPECT_OK(PAPI_start(set));
    last_loop_expect(set);
}

static void a_passing_loss_is_an_error(void)
{
    BEGIN_WITH_CPUS();
    for (enum use use = 0; use < USES; use++) {
        const int set = set_for(use);
        EXPECT_OK(PAPI_start(set));
        loop_run(LOOP);
        rivals_pass_by();
        loop_run(2 * pmu.turn);
        loss_expect(set);
        recovery_expect(set);
    }
}

/* TAU, Caliper and HPCToolkit do not reset a set after a read has failed. */
static void reads_go_on_after_a_loss(void)
{
    BEGIN_WITH_CPUS();
    for (enum use use = 0; use < USES; use++) {
        const int set = set_for(use);
        const int column = PAPI_num_events(set) - 1;
        long long before[2] = {0}, after[2] = {0};
        EXPECT_OK(PAPI_start(set));
        rivals_pass_by();
        loop_run(2 * pmu.turn);
        EXPECT_EQUAL(PAPI_read(set, before), PAPI_ECLOST);
        const int first = PAPI_read(set, before);
        loop_run(LOOP);
        const int second = PAPI_read(set, after);
        if (EXPECT_OK(first) && EXPECT_OK(second))
            EXPECT_COUNT(after[column] - before[column], LOOP);
        EXPECT_EQUAL(PAPI_stop(set, after), PAPI_ECLOST);
        recovery_expect(set);
    }
}

static void a_loss_between_frequent_reads_is_an_error(void)
{
    BEGIN_WITH_CPUS();
    const int set = set_for(PLAIN);
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    for (int i = 0; i < POLLS; i++)
        PAPI_read(set, &count);
    rivals_pass_by();
    loop_run(2 * pmu.turn);
    loss_expect(set);
    recovery_expect(set);
}

static void counters_taken_before_the_start_are_an_error(void)
{
    BEGIN_WITH_CPUS();
    for (enum use use = 0; use < USES; use++) {
        const int set = set_for(use);
        const struct raw_group rivals = rivals_take_all();
        refusal_expect(set, LOOP);
        refusal_expect(set, LOOP);
        raw_group_close(&rivals);
        recovery_expect(set);
    }
}

static void a_loss_while_stopped_does_no_harm(void)
{
    BEGIN_WITH_CPUS();
    for (enum use use = 0; use < USES; use++) {
        const int set = set_for(use);
        rivals_pass_by();
        recovery_expect(set);
    }
}

static void a_reset_begins_anew_after_a_loss(void)
{
    BEGIN_WITH_CPUS();
    for (enum use use = 0; use < USES; use++) {
        const int set = set_for(use);
        EXPECT_OK(PAPI_start(set));
        rivals_pass_by();
        loop_run(2 * pmu.turn);
        EXPECT_OK(PAPI_reset(set));
        last_loop_expect(set);
    }
}

static void a_multiplexed_set_with_no_turn_is_an_error(void)
{
    BEGIN_WITH_CPUS();
    const int set = instructions_add(multiplexed_set(), 1);
    const struct raw_group rivals = rivals_take_all();
    refusal_expect(set, 30 * pmu.turn);
    raw_group_close(&rivals);
    recovery_expect(set);
}

static void a_multiplexed_estimate_outlives_a_passing_loss(void)
{
    BEGIN_WITH_CPUS();
    const int set = instructions_add(multiplexed_set(), 1);
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    loop_run(5 * pmu.turn);
    const struct raw_group rivals = rivals_take_all();
    loop_run(5 * pmu.turn);
    raw_group_close(&rivals);
    for (int i = 0; i < POLLS; i++) {
        loop_run(pmu.turn / 10);
        PAPI_read(set, &count);
    }
    /* On a hybrid, the time on each kind of core comes from a counter that the rivals took too. */
    const int outcome = PAPI_stop(set, &count);
    if ((outcome != PAPI_ECLOST || pmu.kind_count == 1) && EXPECT_OK(outcome))
        EXPECT_ESTIMATE(count, 1, 20 * pmu.turn);
    set_discard(set);
}

static void one_rival_starves_no_multiplexed_event(void)
{
    BEGIN_WITH_CPUS();
    const int set = instructions_add(multiplexed_set(), too_many_events());
    const long long length = 2LL * too_many_events() * pmu.turn;
    long long counts[MOST_EVENTS] = {0};
    const struct raw_group rival = rivals_open(1);
    EXPECT_OK(PAPI_start(set));
    loop_run(length);
    EXPECT_OK(PAPI_stop(set, counts));
    for (int i = 0; i < too_many_events() && EXPECT_ESTIMATE(counts[i], 1, length); i++)
        continue;
    raw_group_close(&rival);
    set_discard(set);
}

/* Other programs may run on the CPU too, so there is no upper limit. */
static void a_whole_cpu_counts_every_task(void)
{
    BEGIN_WITH_CPUS();
    const int polled = instructions_set(2);
    const int set = instructions_set(pmu.counters - 1);
    long long counts[MOST_COUNTERS] = {0};
    EXPECT_OK(set_cpu(set, pmu.home->cpu));
    EXPECT_OK(set_granularity(set, PAPI_GRN_SYS));
    set_poll(polled);
    EXPECT_OK(PAPI_start(set));
    child_loop_run(3 * pmu.turn);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT(counts[0] >= 3 * pmu.turn, "%lld instructions", counts[0]);
    EXPECT_NEAR(counts[pmu.counters - 2], counts[0], surplus_allowed(counts[0]));
    loop_expect(polled, LOOP);
    set_discard(set);
    set_discard(polled);
}

SUITE(TEST(a_passing_loss_is_an_error), TEST(reads_go_on_after_a_loss),
      TEST(a_loss_between_frequent_reads_is_an_error),
      TEST(counters_taken_before_the_start_are_an_error), TEST(a_loss_while_stopped_does_no_harm),
      TEST(a_reset_begins_anew_after_a_loss), TEST(a_multiplexed_set_with_no_turn_is_an_error),
      TEST(a_multiplexed_estimate_outlives_a_passing_loss),
      TEST(one_rival_starves_no_multiplexed_event), TEST(a_whole_cpu_counts_every_task))
