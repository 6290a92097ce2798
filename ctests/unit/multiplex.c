/* The estimator, on a model of the kernel's rotation with seeded phases and lengths. */
#include "lib/count/multiplex.h"

#include <stdlib.h>
#include <string.h>

#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "lib/count/clock.h"

enum {
    GROUPS = 10,
    COUNTERS = 4,
    WORDS = GROUPS * (WORD_TOTALS + 1),
    SEEDS = 20,
};

#define TURN (4 * MILLISECONDS)
#define ROTATION (GROUPS * TURN)

static struct counter counters[GROUPS];
static struct group groups[GROUPS];
static struct layout layout;
static struct multiplex *multiplex;

static struct {
    uint64_t words[WORDS];
    uint64_t until_rotation;
    size_t first;
    size_t counters;
} kernel;

static uint64_t seed;
static uint64_t totals[GROUPS]; /* of the last read */

static void model_begin(uint64_t first_seed)
{
    seed = first_seed;
    for (size_t i = 0; i < GROUPS; i++) {
        groups[i] = (struct group){&counters[i], &counters[i + 1], 1, .word = i * WORDS / GROUPS};
        counters[i] = (struct counter){
            .slot = i, .word = groups[i].word + WORD_TOTALS, .request.multiplexed = true};
    }
    layout =
        (struct layout){counters, counters + GROUPS, groups, groups + GROUPS, .word_count = WORDS};
    free(multiplex);
    multiplex = multiplex_create(&layout, &(struct target){.mux_interval_ms = 4});
    memset(&kernel, 0, sizeof kernel);
    memset(totals, 0, sizeof totals);
    kernel.counters = COUNTERS;
    kernel.until_rotation = 1 + random_below(&seed, TURN);
    multiplex_begin_interval(multiplex, true, (uint64_t[WORDS]){0});
}

/* Each event happens `rate` times a nanosecond. */
static void time_pass(uint64_t time, uint64_t rate)
{
    for (uint64_t step = 0; time > 0; time -= step) {
        step = time < kernel.until_rotation ? time : kernel.until_rotation;
        for (size_t i = 0; i < GROUPS; i++) {
            uint64_t *own = kernel.words + groups[(kernel.first + i) % GROUPS].word;
            own[WORD_ENABLED] += step;
            own[WORD_RUNNING] += i < kernel.counters ? step : 0;
            own[WORD_TOTALS] += i < kernel.counters ? step * rate : 0;
        }
        if ((kernel.until_rotation -= step) == 0) {
            kernel.until_rotation = TURN;
            kernel.first++;
        }
    }
}

enum call {
    READ,
    RESET,
    START,
};

/* Adds what each total has grown by to `sums`, and returns whether no group starves. */
static bool call_make(enum call call, uint64_t *sums)
{
    uint64_t words[WORDS];
    memcpy(words, kernel.words, sizeof words);
    const bool counted = call != READ || !multiplex_advance(multiplex, words);
    if (call != READ)
        multiplex_begin_interval(multiplex, call == START, words);
    for (size_t i = 0; i < GROUPS; i++) {
        const uint64_t total = words[counters[i].word];
        EXPECT(total >= totals[i], "a total went back from %llu", (unsigned long long)totals[i]);
        if (sums)
            sums[i] += total - totals[i];
        totals[i] = total;
    }
    return counted;
}

static void sums_expect(const uint64_t *sums, uint64_t truth, uint64_t percent)
{
    for (size_t i = 0; i < GROUPS && EXPECT_NEAR(sums[i], truth, truth / 100 * percent); i++)
        continue;
}

static void regions_expect(uint64_t busy, uint64_t idle, int calls, enum call between)
{
    for (uint64_t first_seed = 1; first_seed <= SEEDS; first_seed++) {
        uint64_t sums[2][GROUPS] = {0};
        uint64_t truth = 0;
        model_begin(first_seed);
        for (int call = 0; call < 2 * calls; call++) {
            const uint64_t usual = call % 2 ? idle : busy;
            const uint64_t length = usual / 2 + random_below(&seed, usual);
            time_pass(length, call % 2 ? 0 : 3);
            truth += call % 2 ? 0 : 3 * length;
            CU_ASSERT(call_make(READ, sums[call % 2]));
            if (between == START)
                time_pass(random_below(&seed, 300 * MICROSECONDS), 100);
            if (between != READ)
                call_make(between, sums[1]);
        }
        sums_expect(sums[0], truth, 10);
        sums_expect(sums[1], 0, 0);
    }
}

static void each_region_keeps_its_own_counts(void)
{
    for (enum call between = READ; between <= START; between++) {
        regions_expect(200 * MICROSECONDS, 5 * MILLISECONDS, 1500, between);
        regions_expect(MILLISECONDS, MILLISECONDS, 400, between);
        regions_expect(200 * MICROSECONDS, 200 * MICROSECONDS, 1200, between);
        regions_expect(100 * MILLISECONDS, 200 * MICROSECONDS, 10, between);
    }
}

/* The first turn of a group that has waited long must not be scaled as if it were over. */
static void a_few_rotations_of_tiny_regions_add_up(void)
{
    for (uint64_t first_seed = 1; first_seed <= SEEDS; first_seed++) {
        model_begin(first_seed);
        for (uint64_t time = 0; time < 8 * ROTATION; time += 50 * MICROSECONDS) {
            time_pass(50 * MICROSECONDS, 1);
            call_make(READ, NULL);
        }
        sums_expect(totals, 8 * ROTATION, 10);
    }
}

static void a_long_stretch_owes_nothing_to_earlier_ones(void)
{
    model_begin(1);
    for (int call = 0; call < 37; call++) {
        time_pass(MILLISECONDS, 1000);
        call_make(READ, NULL);
    }
    uint64_t sums[GROUPS] = {0};
    time_pass(ROTATION * 3 / 2, 2);
    call_make(READ, sums);
    for (size_t i = 0; i < GROUPS; i++)
        EXPECT_NEAR(sums[i], ROTATION * 3, 10);
}

static void a_first_stretch_is_scaled_by_its_own_times(void)
{
    model_begin(1);
    time_pass(2 * TURN, 1);
    CU_ASSERT(call_make(READ, NULL));
    struct multiplex_times times[GROUPS] = {0};
    multiplex_add_times(multiplex, times);
    for (size_t i = 0; i < GROUPS; i++) {
        EXPECT_EQUAL(times[i].enabled, 2 * TURN);
        EXPECT_EQUAL(times[i].running > 0, i < COUNTERS + 2);
        EXPECT_NEAR(totals[i], times[i].running ? 2 * TURN : 0, 1);
    }
}

static void a_set_that_fits_is_exact(void)
{
    model_begin(1);
    kernel.counters = GROUPS;
    uint64_t truth = 0;
    for (int call = 0; call < 2000; call++) {
        const uint64_t length = 1 + random_below(&seed, (size_t)1 << random_below(&seed, 28));
        time_pass(length, 7);
        truth += 7 * length;
        call_make(call % 3 ? READ : RESET, NULL);
        sums_expect(totals, truth, 0);
    }
}

static void huge_counts_do_not_overflow(void)
{
    const uint64_t time = UINT64_C(1) << 52, count = UINT64_C(1) << 60;
    model_begin(1);
    for (size_t i = 0; i < GROUPS; i++)
        memcpy(kernel.words + groups[i].word, (uint64_t[]){1, time, time / 4, count}, 32);
    call_make(READ, NULL);
    sums_expect(totals, 4 * count, 0);
}

static void a_group_without_turns_fails_until_it_runs_again(void)
{
    model_begin(1);
    kernel.counters = 0;
    time_pass(2 * ROTATION, 1);
    CU_ASSERT(call_make(READ, NULL));
    time_pass(10 * ROTATION, 1);
    CU_ASSERT(!call_make(READ, NULL));

    kernel.counters = GROUPS;
    for (int call = 0; call < 100; call++) {
        time_pass(MILLISECONDS, 1);
        CU_ASSERT(call_make(READ, NULL));
    }
    sums_expect(totals, 100 * MILLISECONDS, 0);
}

static void another_reader_changes_nothing_and_is_never_below_the_base(void)
{
    model_begin(1);
    for (int call = 0; call < 3000; call++) {
        time_pass(1 + random_below(&seed, (size_t)1 << random_below(&seed, 26)), call % 4);
        uint64_t words[WORDS], again[WORDS];
        multiplex_peek(multiplex, memcpy(words, kernel.words, sizeof words));
        multiplex_peek(multiplex, memcpy(again, kernel.words, sizeof again));
        CU_ASSERT(memcmp(words, again, sizeof words) == 0);
        for (size_t i = 0; i < GROUPS; i++)
            CU_ASSERT(words[counters[i].word] >= totals[i]);
        call_make(READ, NULL);
        call_make(RESET, NULL);
    }
}

SUITE(TEST(each_region_keeps_its_own_counts), TEST(a_few_rotations_of_tiny_regions_add_up),
      TEST(a_long_stretch_owes_nothing_to_earlier_ones),
      TEST(a_first_stretch_is_scaled_by_its_own_times), TEST(a_set_that_fits_is_exact),
      TEST(huge_counts_do_not_overflow), TEST(a_group_without_turns_fails_until_it_runs_again),
      TEST(another_reader_changes_nothing_and_is_never_below_the_base))
