/* Reads of a running set, which need no system call where the kernel allows that. */
#include <pthread.h>

#include "ctests/hardware/fixture.h"

/* A read of the set, between two of a counter of our own. */
struct bracket {
    long long before, counts[MOST_COUNTERS], after;
};

static struct bracket bracket_take(int set, int counter)
{
    struct bracket bracket = {0};
    bracket.before = raw_read(counter).count;
    const int outcome = PAPI_read(set, bracket.counts);
    bracket.after = raw_read(counter).count;
    EXPECT_OK(outcome);
    return bracket;
}

static bool growth_expect(const struct bracket *from, const struct bracket *to, int column)
{
    const long long slack = surplus_allowed(to->after - from->before) - OWN_INSTRUCTIONS;
    return EXPECT_BETWEEN(to->before - from->after - slack,
                          to->counts[column] - from->counts[column],
                          to->after - from->before + slack);
}

/* A switch and an interrupt each make the kernel move the counter's value to the page's offset. */
static void disturb(int turn)
{
    loop_run(2 + turn * 7919 % 20000);
    if (turn % 3 == 0)
        sleep_times(1);
    if (turn % 5 == 0)
        fault_pages(2);
}

static void they_equal_the_kernels_read(void)
{
    BEGIN();
    const int columns = pmu.counters - 1;
    const int set = instructions_set(columns);
    const int counter = raw_counter_open(pmu.home->instructions);
    struct bracket start = {.before = raw_read(counter).count};
    const int started = PAPI_start(set);
    start.after = raw_read(counter).count;
    struct bracket last = start;
    bool right = EXPECT_OK(started);
    for (int turn = 0; right && turn < 3 * POLLS; turn++) {
        if (turn > POLLS)
            disturb(turn);
        const struct bracket now = bracket_take(set, counter);
        right = growth_expect(&start, &now, turn % columns) &&
                growth_expect(&last, &now, turn % columns);
        last = now;
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    close(counter);
    set_discard(set);
}

struct errand {
    int set, outcome;
    long long count;
};

static void *errand_read(void *argument)
{
    struct errand *errand = argument;
    errand->outcome = PAPI_read(errand->set, &errand->count);
    return NULL;
}

/* Another thread has to ask the kernel, so here the two ways of reading meet in one count. */
static void another_thread_reads_on_from_the_owners_reset(void)
{
    BEGIN();
    struct errand errand = {.set = SET_OF("PAPI_TOT_INS")};
    long long own = 0;
    EXPECT_OK(PAPI_start(errand.set));
    for (int i = 0; i < POLLS; i++)
        PAPI_read(errand.set, &own);
    EXPECT_OK(PAPI_reset(errand.set));
    loop_run(LOOP);
    pthread_t thread;
    pthread_create(&thread, NULL, errand_read, &errand);
    pthread_join(thread, NULL);
    EXPECT_OK(PAPI_stop(errand.set, &own));
    EXPECT_OK(errand.outcome);
    EXPECT_BETWEEN(LOOP, errand.count, own);
    EXPECT_BETWEEN(LOOP, own, 2 * (LOOP + surplus_allowed(LOOP)));
    set_discard(errand.set);
}

/* The Bochs model has an event that gets there at once. */
static void a_count_passes_32_bits(void)
{
    BEGIN();
    const bool steady = counts_are("steady");
    const int counter =
        raw_counter_open(steady ? raw_event(PERF_TYPE_RAW, 0xeeee)
                                : raw_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES));
    const int set = SET_OF(steady ? "perf_raw::reeee" : "perf::CYCLES");
    long long first = 0;
    EXPECT_OK(PAPI_start(set));
    for (int i = 0; i < POLLS; i++)
        PAPI_read(set, &first);
    const long long before = raw_read(counter).count;
    for (long long own = 0; own < (1LL << 32) + (1 << 28);) {
        long long count = 0;
        loop_run(steady ? LOOP : 100 * LOOP);
        const int outcome = PAPI_read(set, &count);
        own = raw_read(counter).count - before;
        if (!EXPECT_OK(outcome) || !EXPECT(own > 0, "our own counter stands still") ||
            !EXPECT_NEAR(count - first, own, 1 << 24))
            break;
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    close(counter);
    set_discard(set);
}

static void presets_are_read_in_user_space(void)
{
    papi_restart();
    const int set = SET_OF("PAPI_TOT_CYC", "PAPI_TOT_INS");
    long long earlier[2];
    long long counts[2];
    EXPECT_OK(PAPI_start(set));
    for (int i = 0; i < POLLS; i++)
        PAPI_read(set, counts);
    system_calls_forbid();
    bool right = true;
    for (int i = 0; right && i < POLLS; i++) {
        const int first = PAPI_read(set, earlier);
        loop_run(LOOP / 4);
        const int second = PAPI_read(set, counts);
        right = EXPECT_OK(first) && EXPECT_OK(second) &&
                EXPECT_COUNT(counts[1] - earlier[1], LOOP / 4) &&
                EXPECT(counts[0] - earlier[0] > LOOP / 40, "too few cycles");
    }
}

static void reading_presets_makes_no_system_call(void)
{
    BEGIN();
    SKIP_UNLESS_USER_READS();
    EXPECT(PAPI_get_component_info(0)->fast_counter_read, "PAPI does not report fast reads");
    suite_in_child(presets_are_read_in_user_space);
}

static void regions_are_counted_in_user_space(void)
{
    papi_restart();
    const int set = SET_OF("PAPI_TOT_INS", instructions_name(0));
    set_poll(set);
    system_calls_forbid();
    bool right = true;
    for (int i = 0; right && i < POLLS; i++) {
        long long counts[2];
        right = EXPECT_OK(PAPI_start(set)) && EXPECT_OK(PAPI_reset(set)) &&
                EXPECT_OK(PAPI_read(set, counts)) && EXPECT_OK(PAPI_accum(set, counts)) &&
                EXPECT_OK(PAPI_stop(set, counts)) && loop_expect(set, LOOP / 10);
    }
}

static void a_held_set_makes_no_system_call(void)
{
    BEGIN_HOLDING("always");
    SKIP_UNLESS_USER_READS();
    suite_in_child(regions_are_counted_in_user_space);
}

static void the_task_clock_beside_them_never_goes_back(void)
{
    BEGIN();
    const int set = SET_OF("PAPI_TOT_INS", "perf::TASK-CLOCK");
    long long counts[2] = {0};
    EXPECT_OK(PAPI_start(set));
    for (int turn = 0; turn < 4 * POLLS; turn++) {
        const long long earlier[2] = {counts[0], counts[1]};
        if (turn > 3 * POLLS)
            disturb(turn);
        if (!EXPECT_OK(PAPI_read(set, counts)) ||
            !EXPECT(counts[0] > earlier[0] && counts[1] >= earlier[1],
                    "from %lld and %lld to %lld and %lld", earlier[0], earlier[1], counts[0],
                    counts[1]))
            break;
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    set_discard(set);
}

SUITE(TEST(they_equal_the_kernels_read), TEST(another_thread_reads_on_from_the_owners_reset),
      TEST(a_count_passes_32_bits), TEST(reading_presets_makes_no_system_call),
      TEST(a_held_set_makes_no_system_call), TEST(the_task_clock_beside_them_never_goes_back))
