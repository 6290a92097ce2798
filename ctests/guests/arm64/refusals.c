/* What happens when the counters are another user's, or forbidden. Needs root. */
#include <unistd.h>

#include "ctests/guests/arm64/instructions.h"

static int rivals[GENERAL_COUNTERS];

/* Events that are pinned to a CPU go before those of any task. */
static void rivals_arrive(void)
{
    const struct perf_event_attr attr = {.config = PERF_COUNT_HW_INSTRUCTIONS, .pinned = 1};
    for (int i = 0; i < GENERAL_COUNTERS; i++) {
        rivals[i] = guest_attr_open(attr, -1, 0, -1);
        EXPECT(rivals[i] >= 0, "a rival event gave error %d", -rivals[i]);
    }
}

static void rivals_leave(void)
{
    for (int i = 0; i < GENERAL_COUNTERS; i++)
        close(rivals[i]);
}

static void loss_expect(int set)
{
    long long counts[GENERAL_COUNTERS];
    int outcome = PAPI_OK;
    EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_read(set, counts)), "another user");
    EXPECT_EQUAL(outcome, PAPI_ECLOST);
    EXPECT_EQUAL(PAPI_stop(set, counts), PAPI_ECLOST);
    int state = 0;
    EXPECT_OK(PAPI_state(set, &state));
    EXPECT(state & PAPI_STOPPED, "the set is still running");
}

enum kind {
    PLAIN,
    POLLED,
    WITH_SOFTWARE_LEADER,
    INHERITED,
    ATTACHED,
    KINDS
};

static int set_of_kind(enum kind kind)
{
    papi_restart();
    const int set = SET_OF(kind == WITH_SOFTWARE_LEADER ? "perf::TASK-CLOCK" : NULL);
    if (kind == INHERITED)
        EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    if (kind == ATTACHED)
        EXPECT_OK(PAPI_attach(set, getpid()));
    EXPECT_OK(PAPI_add_event(set, PAPI_TOT_INS));
    if (kind == POLLED)
        set_poll(set);
    return set;
}

static void recovery_expect(int set)
{
    long long counts[2];
    EXPECT_OK(PAPI_start(set));
    loop_run(LOOP);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_NEAR(counts[PAPI_num_events(set) - 1], LOOP, OWN_INSTRUCTIONS);
    set_discard(set);
}

static void a_passing_loss_is_an_error(void)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        const int set = set_of_kind(kind);
        EXPECT_OK(PAPI_start(set));
        loop_run(LOOP);
        rivals_arrive();
        loop_run(LOOP);
        rivals_leave();
        loop_run(10 * LOOP);
        loss_expect(set);
        recovery_expect(set);
    }
}

static void counters_taken_before_the_start_are_an_error(void)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        const int set = set_of_kind(kind);
        rivals_arrive();
        for (int attempt = 0; attempt < 2; attempt++) {
            const int started = PAPI_start(set);
            loop_run(LOOP);
            if (started == PAPI_OK)
                loss_expect(set);
            else
                EXPECT_EQUAL(started, PAPI_ECLOST);
        }
        rivals_leave();
        recovery_expect(set);
    }
}

static void a_loss_while_stopped_does_no_harm(void)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        const int set = set_of_kind(kind);
        rivals_arrive();
        loop_run(LOOP);
        rivals_leave();
        recovery_expect(set);
    }
}

static void a_reset_begins_anew_after_a_loss(void)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        const int set = set_of_kind(kind);
        long long counts[2];
        EXPECT_OK(PAPI_start(set));
        rivals_arrive();
        rivals_leave();
        loop_run(10 * LOOP);
        EXPECT_OK(PAPI_reset(set));
        loop_run(LOOP);
        EXPECT_OK(PAPI_stop(set, counts));
        EXPECT_NEAR(counts[PAPI_num_events(set) - 1], LOOP, OWN_INSTRUCTIONS);
        set_discard(set);
    }
}

static void a_multiplexed_set_with_no_turn_is_an_error(void)
{
    papi_restart();
    EXPECT_OK(PAPI_multiplex_init());
    const int set = SET_OF("PAPI_TOT_INS");
    EXPECT_OK(PAPI_set_multiplex(set));
    rivals_arrive();
    EXPECT_OK(PAPI_start(set));
    loop_run(50 * LOOP);
    loss_expect(set);
    rivals_leave();
    recovery_expect(set);
}

static void a_multiplexed_estimate_outlives_a_passing_loss(void)
{
    papi_restart();
    EXPECT_OK(PAPI_multiplex_init());
    const int set = SET_OF("PAPI_TOT_INS");
    EXPECT_OK(PAPI_set_multiplex(set));
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    loop_run(20 * LOOP);
    rivals_arrive();
    loop_run(20 * LOOP);
    rivals_leave();
    for (int i = 0; i < POLLS; i++) {
        loop_run(LOOP);
        PAPI_read(set, &count);
    }
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_NEAR(count, (40 + POLLS) * LOOP, 3 * LOOP);
    set_discard(set);
}

static void debians_paranoia_is_named_with_its_remedy(void)
{
    const long before = guest_sysctl_set("kernel/perf_event_paranoid", 3);
    guest_user_become();
    papi_restart();
    const int set = SET_OF(NULL);
    static const char *const names[] = {"PAPI_TOT_INS", "perf::CYCLES", "perf::TASK-CLOCK",
                                        "armv8_pmuv3/inst_retired/"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        int outcome = PAPI_OK;
        EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_add_named_event(set, names[i])),
                    "perf_event_paranoid is 3; set it to 2");
        EXPECT_EQUAL(outcome, PAPI_EPERM);
    }
    set_discard(set);
    guest_root_restore();
    guest_sysctl_set("kernel/perf_event_paranoid", before);
}

SUITE(TEST(a_passing_loss_is_an_error), TEST(counters_taken_before_the_start_are_an_error),
      TEST(a_loss_while_stopped_does_no_harm), TEST(a_reset_begins_anew_after_a_loss),
      TEST(a_multiplexed_set_with_no_turn_is_an_error),
      TEST(a_multiplexed_estimate_outlives_a_passing_loss),
      TEST(debians_paranoia_is_named_with_its_remedy))
