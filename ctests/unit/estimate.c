/* Estimates of a multiplexed event, on made-up turns whose true counts are known. */
#include "lib/count/estimate.h"

#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "lib/count/clock.h"

#define STEP (10 * MICROSECONDS)
#define TURN (4 * MILLISECONDS)

/* One of `groups` events, of which `counters` run at once. The kernel rotates them by one. */
struct event {
    struct estimate estimate;
    struct reading now;
    unsigned interval;
    unsigned groups, counters;
    double truth; /* since the last reset */
    double counted;
};

static void work(struct event *event, uint64_t time, double events_a_nanosecond)
{
    for (uint64_t done = 0; done < time; done += STEP) {
        const bool runs = event->now.enabled / TURN % event->groups < event->counters;
        event->truth += events_a_nanosecond * STEP;
        event->counted += runs ? events_a_nanosecond * STEP : 0;
        event->now.total = (uint64_t)event->counted;
        event->now.running += runs ? STEP : 0;
        event->now.enabled += STEP;
    }
}

static enum estimate_outcome count_read(struct event *event, bool settles, uint64_t *count)
{
    const struct estimate_terms terms = {event->interval, 20 * MILLISECONDS * event->groups,
                                         settles};
    return estimate_count(&event->estimate, &event->now, &terms, count);
}

static uint64_t count_of(struct event *event)
{
    uint64_t count = 0;
    EXPECT_EQUAL(count_read(event, true, &count), ESTIMATED);
    return count;
}

static void reset(struct event *event)
{
    estimate_learn(&event->estimate, &event->now, event->interval, true);
    event->estimate.base = event->now;
    event->interval += 2;
    event->truth = 0;
}

static struct event event_draw(uint64_t *seed)
{
    const unsigned groups = 2 + (unsigned)random_below(seed, 15);
    return (struct event){.groups = groups,
                          .counters = 1 + (unsigned)random_below(seed, groups - 1)};
}

static void regions_of_any_length_add_up(void)
{
    uint64_t seed = 1;
    for (int round = 0; round < 60; round++) {
        struct event event = event_draw(&seed);
        const uint64_t longest = STEP << random_below(&seed, 13);
        /* Down to far fewer than one event a region. */
        const double rate = round % 3 ? 2.5 : 1e-5;
        double truth = 0;
        double sum = 0;
        while (event.now.enabled < 3000 * MILLISECONDS) {
            work(&event, 1 + random_below(&seed, longest), rate);
            sum += (double)count_of(&event);
            truth += event.truth;
            reset(&event);
        }
        EXPECT(sum > 0.97 * truth && sum < 1.03 * truth, "round %d: %g for %g", round, sum, truth);
    }
}

static void a_long_interval_owes_nothing_to_an_earlier_phase(void)
{
    uint64_t seed = 2;
    for (int round = 0; round < 100; round++) {
        struct event event = event_draw(&seed);
        work(&event, 50 * MILLISECONDS + random_below(&seed, 60 * MILLISECONDS), 100);
        reset(&event);
        for (int poll = 0; poll < 400; poll++) {
            work(&event, MILLISECONDS, 1);
            if (round % 2)
                count_of(&event);
        }
        EXPECT_NEAR(count_of(&event), event.truth, event.truth / 1000);
    }
}

static void a_polled_count_never_falls_after_its_first_turn(void)
{
    uint64_t seed = 3;
    for (int round = 0; round < 40; round++) {
        struct event event = event_draw(&seed);
        work(&event, TURN, 1);
        uint64_t last = count_of(&event);
        for (int poll = 0; poll < 500; poll++) {
            work(&event, 1 + random_below(&seed, 2 * MILLISECONDS), (double)random_below(&seed, 9));
            uint64_t unsettled = 0;
            count_read(&event, false, &unsettled);
            const uint64_t count = count_of(&event);
            EXPECT(count >= last && count == unsettled, "round %d, poll %d", round, poll);
            last = count;
        }
    }
}

static void regions_before_the_first_turn_are_credited_later(void)
{
    for (unsigned waits = 1; waits < 11; waits++) {
        struct event event = {.groups = 11, .counters = 1};
        event.estimate.base.enabled = event.now.enabled = (11 - waits) * TURN;
        uint64_t sum = 0;
        for (int region = 0; region < 60; region++) {
            uint64_t count = 0;
            work(&event, MILLISECONDS, 1);
            EXPECT_EQUAL(count_read(&event, true, &count),
                         region < 4 * (int)waits ? ESTIMATE_TOO_EARLY : ESTIMATED);
            sum += count;
            reset(&event);
        }
        EXPECT_NEAR(sum, 60 * MILLISECONDS, 100);
    }
}

/* The first tick comes while the thread is still in the kernel, where it counts nothing. */
static void a_sliver_of_a_first_turn_gives_no_rate(void)
{
    for (int resets = 0; resets < 2; resets++) {
        struct event event = {.groups = 4, .counters = 1};
        event.estimate.base.enabled = event.now.enabled = TURN - 5 * STEP;
        work(&event, 5 * STEP, 0);
        uint64_t sum = 0;
        uint64_t count = 0;
        for (int region = 0; region < 16; region++) {
            work(&event, MILLISECONDS, 1);
            EXPECT_EQUAL(count_read(&event, true, &count),
                         region < 12 ? ESTIMATE_TOO_EARLY : ESTIMATED);
            sum = resets ? sum + count : count;
            if (resets)
                reset(&event);
        }
        EXPECT_NEAR(sum, 16 * MILLISECONDS, MILLISECONDS);
    }
}

static void an_event_without_a_recent_turn_gets_no_estimate(void)
{
    struct event event = {.groups = 4};
    uint64_t count = 0;
    work(&event, TURN, 1);
    EXPECT_EQUAL(count_read(&event, true, &count), ESTIMATE_TOO_EARLY);
    event.counters = 4;
    work(&event, TURN, 1);
    EXPECT_EQUAL(count_of(&event), 2 * TURN);

    event.counters = 0;
    int served = 0;
    do {
        reset(&event);
        work(&event, TURN, 1);
    } while (count_read(&event, true, &count) == ESTIMATED && ++served < 1000);
    EXPECT_EQUAL(served, 100);
}

SUITE(TEST(regions_of_any_length_add_up), TEST(a_long_interval_owes_nothing_to_an_earlier_phase),
      TEST(a_polled_count_never_falls_after_its_first_turn),
      TEST(regions_before_the_first_turn_are_credited_later),
      TEST(a_sliver_of_a_first_turn_gives_no_rate),
      TEST(an_event_without_a_recent_turn_gets_no_estimate))
