/* A processor with several kinds of core, and a thread that wanders among them. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/hardware/fixture.h"

#define BEGIN_HYBRID()                                                                             \
    BEGIN();                                                                                       \
    SKIP_UNLESS(pmu.kind_count > 1, "all cores are of one kind")

static const char *const portable_names[] = {"PAPI_TOT_INS", "perf::INSTRUCTIONS"};

static void run_on_kind(int n)
{
    run_on_cpu(pmu.kinds[n % pmu.kind_count].cpu);
}

/* Instructions, on that kind of core only. */
static const char *name_for_kind(int n)
{
    static char name[128];
    snprintf(name, sizeof name, "%s/event=%#x/", pmu.kinds[n].pmu,
             (unsigned)pmu.kinds[n].instructions.config);
    return name;
}

/* Visits each kind twice, with n + 1 units of work on the n-th. Returns the work done. */
static long long wander(long long unit)
{
    long long done = 0;
    for (int visit = 0; visit < 2 * pmu.kind_count; visit++) {
        const long long length = (visit % pmu.kind_count + 1) * unit;
        run_on_kind(visit);
        loop_run(length);
        done += length;
    }
    return done;
}

/* Each move takes instructions of its own. */
#define EXPECT_WANDERED(count, length)                                                             \
    EXPECT_BETWEEN(length, count, (length) + 2LL * pmu.kind_count * surplus_allowed(length))

static void wandering_expect(int set)
{
    for (int start = 0; start < pmu.kind_count; start++) {
        long long counts[MOST_COUNTERS] = {0};
        run_on_kind(start);
        EXPECT_OK(PAPI_start(set));
        const long long length = wander(pmu.turn);
        EXPECT_OK(PAPI_stop(set, counts));
        for (int i = 0; i < PAPI_num_events(set); i++)
            EXPECT_WANDERED(counts[i], length);
    }
}

static void a_wandering_thread_is_counted_exactly(void)
{
    BEGIN_HYBRID();
    const int set = SET_OF(portable_names[0], portable_names[1]);
    wandering_expect(set);
    set_poll(set);
    wandering_expect(set);
    set_discard(set);
}

static void a_wandering_thread_is_read_by_the_kernel(void)
{
    BEGIN_HYBRID();
    const int sets[] = {inherited_set(), attached_set()};
    for (int i = 0; i < 2; i++) {
        EXPECT_OK(PAPI_add_named_event(sets[i], portable_names[i]));
        wandering_expect(sets[i]);
        set_discard(sets[i]);
    }
}

static void wandering_is_read_in_user_space(void)
{
    papi_restart();
    const int set = SET_OF(portable_names[0], portable_names[1]);
    long long earlier[2];
    long long counts[2];
    EXPECT_OK(PAPI_start(set));
    for (int i = 0; i < 2 * POLLS; i++) {
        run_on_kind(i / (POLLS / 2));
        PAPI_read(set, counts);
    }
    system_calls_forbid();
    bool right = true;
    for (int hop = 0; right && hop < 10; hop++) {
        const int first = PAPI_read(set, earlier);
        loop_run(LOOP);
        run_on_kind(hop);
        loop_run(LOOP);
        const int second = PAPI_read(set, counts);
        right = EXPECT_OK(first) && EXPECT_OK(second) &&
                EXPECT_WANDERED(counts[0] - earlier[0], 2LL * LOOP) &&
                EXPECT_WANDERED(counts[1] - earlier[1], 2LL * LOOP);
    }
}

static void a_wandering_thread_is_read_in_user_space(void)
{
    BEGIN_HYBRID();
    SKIP_UNLESS_USER_READS();
    suite_in_child(wandering_is_read_in_user_space);
}

static atomic_bool herding;

static void *herd(void *reader)
{
    for (int hop = 0; hop < 40; hop++) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(pmu.kinds[hop % pmu.kind_count].cpu, &only);
        usleep(100 + 13 * hop);
        pthread_setaffinity_np(*(pthread_t *)reader, sizeof only, &only);
    }
    herding = false;
    return NULL;
}

/* One kind may have counters that another lacks, and reading one of those there would fault. */
static void a_move_in_the_middle_of_a_read_does_no_harm(void)
{
    BEGIN_HYBRID();
    const int set = instructions_set(pmu.counters);
    long long counts[MOST_COUNTERS] = {0};
    pthread_t self = pthread_self();
    pthread_t herder;
    herding = true;
    EXPECT_OK(PAPI_start(set));
    pthread_create(&herder, NULL, herd, &self);
    for (bool right = true; right && herding;) {
        const long long earlier = counts[pmu.counters - 1];
        const int outcome = PAPI_read(set, counts);
        const long long step = counts[pmu.counters - 1] - earlier;
        if (outcome != PAPI_OK || step <= 0 || step > 10 * pmu.turn)
            right = EXPECT(false, "a step of %lld: %s", step, PAPI_strerror(outcome));
    }
    pthread_join(herder, NULL);
    EXPECT_OK(PAPI_stop(set, counts));
    set_discard(set);
}

/* Each kind has its own progress toward the next overflow. */
static void a_wandering_thread_is_sampled(void)
{
    BEGIN_HYBRID();
    SKIP_UNLESS_INTERRUPTS();
    const long long period = pmu.turn * 3 / 2;
    const int set = SET_OF("PAPI_TOT_INS");
    long long count = 0;
    EXPECT_OK(overflows_request(set, PAPI_TOT_INS, period));
    EXPECT_OK(PAPI_start(set));
    const long long length = wander(period * 9 / 4);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_BETWEEN(length, count, length + (overflows + 4) * surplus_allowed(period));
    EXPECT_BETWEEN(length / period - (pmu.kind_count - 1), overflows, count / period);
    EXPECT_OK(overflows_request(set, PAPI_TOT_INS, 0));
    set_discard(set);
}

/* Beside the portable events, one of each kind, which time elsewhere must not scale up. */
static void a_wandering_thread_is_multiplexed(void)
{
    BEGIN_HYBRID();
    const int portable = too_many_events();
    const long long unit = portable * pmu.turn * 3 / 4;
    const int set = instructions_add(multiplexed_set(), portable);
    for (int n = 0; n < pmu.kind_count; n++)
        EXPECT_OK(PAPI_add_named_event(set, name_for_kind(n)));
    long long counts[MOST_EVENTS] = {0};
    EXPECT_OK(PAPI_start(set));
    const long long length = wander(unit);
    EXPECT_OK(PAPI_stop(set, counts));
    for (int i = 0; i < portable && EXPECT_ESTIMATE(counts[i], 1, length); i++)
        continue;
    for (int n = 0; n < pmu.kind_count; n++)
        EXPECT_ESTIMATE(counts[portable + n], 2, (n + 1) * unit);
    set_discard(set);
}

static void own_shares_expect(int set)
{
    long long counts[MOST_KINDS] = {0};
    for (int n = 0; n < pmu.kind_count; n++)
        EXPECT_OK(PAPI_add_named_event(set, name_for_kind(n)));
    for (int pass = 0; pass < 2; pass++) {
        EXPECT_OK(PAPI_start(set));
        wander(pmu.turn);
        EXPECT_OK(PAPI_stop(set, counts));
        for (int n = 0; n < pmu.kind_count; n++)
            EXPECT_WANDERED(counts[n], 2LL * (n + 1) * pmu.turn);
        set_poll(set);
    }
    set_discard(set);
}

static void events_of_each_kind_share_a_set(void)
{
    BEGIN_HYBRID();
    own_shares_expect(SET_OF(NULL));
    own_shares_expect(multiplexed_set());
}

static void an_event_of_one_kind_counts_only_there(void)
{
    BEGIN_HYBRID();
    for (int n = 0; n < pmu.kind_count; n++) {
        const int set = SET_OF(name_for_kind(n));
        long long count = -1;
        run_on_kind(n + 1);
        EXPECT_OK(PAPI_start(set));
        loop_run(2 * pmu.turn);
        EXPECT_OK(PAPI_read(set, &count));
        EXPECT_EQUAL(count, 0);
        run_on_kind(n);
        loop_run(pmu.turn);
        EXPECT_OK(PAPI_stop(set, &count));
        EXPECT_WANDERED(count, pmu.turn);
        set_discard(set);
    }
}

/* Adds names until well past the counters' end, and notes each verdict. */
static int verdicts_note(int *verdicts)
{
    static const char *const others[] = {"PAPI_TOT_CYC", "PAPI_BR_INS", "PAPI_L1_ICM"};
    int count = 0;
    int set = SET_OF(NULL);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        verdicts[count++] = PAPI_add_named_event(set, others[i]);
    for (int n = 0; n < pmu.kind_count; n++)
        verdicts[count++] = PAPI_add_named_event(set, name_for_kind(n));
    set_discard(set);
    set = SET_OF(NULL);
    for (int n = 0; n <= pmu.home->counters; n++) {
        verdicts[count] = PAPI_add_named_event(set, instructions_name(n));
        EXPECT_EQUAL(verdicts[count++], n < pmu.counters ? PAPI_OK : PAPI_ECNFLCT);
    }
    set_discard(set);
    return count;
}

static void no_verdict_depends_on_the_callers_cpu(void)
{
    BEGIN_HYBRID();
    int verdicts[MOST_KINDS][MOST_EVENTS];
    for (int n = 0; n < pmu.kind_count; n++) {
        run_on_kind(n);
        papi_restart();
        const int count = verdicts_note(verdicts[n]);
        for (int i = 0; i < count; i++)
            EXPECT(verdicts[n][i] == verdicts[0][i], "add %d gives %d on %s, and %d on %s", i,
                   verdicts[n][i], pmu.kinds[n].pmu, verdicts[0][i], pmu.kinds[0].pmu);
    }
}

/* Alder Lake's E-cores count no FLOPs, and no E-core counts the lines that come into its L1. */
static void a_bound_thread_has_the_presets_of_its_kind(void)
{
    BEGIN_HYBRID();
    int big = 0;
    while (big < pmu.kind_count && strcmp(pmu.kinds[big].pmu, "cpu_core") != 0)
        big++;
    SKIP_UNLESS(big < pmu.kind_count, "this hybrid is not Intel's");
    const char *emulated = getenv("cpu");
    const int preset = emulated && strcmp(emulated, "adl") == 0 ? PAPI_DP_OPS : PAPI_L1_DCM;
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int n = 0; n < pmu.kind_count; n++)
        CPU_SET(pmu.kinds[n].cpu, &all);
    EXPECT_EQUAL(sched_setaffinity(0, sizeof all, &all), 0);
    papi_restart();
    const int set = SET_OF(NULL);
    EXPECT(PAPI_query_event(preset) != PAPI_OK, "an unbound thread is offered it");
    EXPECT(PAPI_add_event(set, preset) != PAPI_OK, "an unbound thread adds it");

    long long count = 0;
    run_on_kind(big);
    EXPECT_OK(PAPI_query_event(preset));
    EXPECT_OK(PAPI_add_event(set, preset));
    EXPECT_OK(PAPI_start(set));
    loop_run(LOOP);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT(count > 0 || counts_are_real(), "it counts nothing");

    EXPECT_EQUAL(sched_setaffinity(0, sizeof all, &all), 0);
    EXPECT(PAPI_start(set) != PAPI_OK, "it starts once the thread is no longer bound");
    run_on_kind(big + 1);
    EXPECT(PAPI_start(set) != PAPI_OK, "it starts on an E-core");
    run_on_kind(big);
    EXPECT_OK(PAPI_start(set));
    EXPECT_OK(PAPI_stop(set, &count));
    set_discard(set);
}

SUITE(TEST(a_wandering_thread_is_counted_exactly), TEST(a_wandering_thread_is_read_by_the_kernel),
      TEST(a_wandering_thread_is_read_in_user_space),
      TEST(a_move_in_the_middle_of_a_read_does_no_harm), TEST(a_wandering_thread_is_sampled),
      TEST(a_wandering_thread_is_multiplexed), TEST(events_of_each_kind_share_a_set),
      TEST(an_event_of_one_kind_counts_only_there), TEST(no_verdict_depends_on_the_callers_cpu),
      TEST(a_bound_thread_has_the_presets_of_its_kind))
