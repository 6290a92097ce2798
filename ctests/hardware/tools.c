/*
 * The ways in which profilers count regions. Uneven regions take turns, and each must get its own
 * count: exactly from a set that fits, and over some hundred calls from a multiplexed one.
 */
#include <signal.h>
#include <string.h>

#include "ctests/hardware/fixture.h"

enum {
    REGIONS = 3,
    ROTATIONS = 10, /* for which a multiplexed set is run */
};

/* How a tool ends a region and begins the next. It leaves the region's counts in `counts`. */
typedef int boundary(int set, long long *counts);

/* TAU and Caliper. */
static int read_and_reset(int set, long long *counts)
{
    const int outcome = PAPI_read(set, counts);
    return outcome == PAPI_OK ? PAPI_reset(set) : outcome;
}

static int accum(int set, long long *counts)
{
    memset(counts, 0, PAPI_num_events(set) * sizeof *counts);
    return PAPI_accum(set, counts);
}

static long long last[MOST_EVENTS];

/* Score-P and Extrae. */
static int difference(int set, long long *counts)
{
    const int outcome = PAPI_read(set, counts);
    for (int i = PAPI_num_events(set); i-- > 0;) {
        const long long total = counts[i];
        counts[i] -= last[i];
        last[i] = total;
    }
    return outcome;
}

/* HPCToolkit does the same in a signal handler. */
static struct {
    int set, outcome;
    long long *counts;
} errand;

static void errand_run(int signal)
{
    (void)signal;
    errand.outcome = difference(errand.set, errand.counts);
}

static int difference_in_a_handler(int set, long long *counts)
{
    errand.set = set;
    errand.counts = counts;
    raise(SIGUSR1);
    return errand.outcome;
}

/* Benchmarks. */
static int stop_and_start(int set, long long *counts)
{
    const int outcome = PAPI_stop(set, counts);
    return outcome == PAPI_OK ? PAPI_start(set) : outcome;
}

/* A short loop, a stay in the kernel, and a longer loop. They vary, as real ones do, or else they
 * could keep step with the rotation. Returns the instructions of the loop. */
static long long region_run(int region, int call)
{
    const long long length = pmu.turn / (region == 0 ? 32 : 16) * (16 + call * 7 % 17) / 16;
    if (region == 1)
        stay_in_kernel(300 + call * 37 % 400);
    else
        loop_run(length);
    return region == 1 ? 0 : length;
}

static int set_begin(int set, boundary *next)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = errand_run}, NULL);
    memset(last, 0, sizeof last);
    EXPECT_OK(PAPI_start(set));
    EXPECT_OK(next(set, (long long[MOST_EVENTS]){0})); /* Score-P reads at once */
    return set;
}

static void exact_regions_expect(boundary *next)
{
    const int set = set_begin(SET_OF("PAPI_TOT_INS", "PAPI_TOT_CYC"), next);
    long long counts[2];
    bool right = true;
    for (int call = 0; right && call < 20; call++) {
        const long long length = 2000LL << call * 3 % 8;
        EXPECT_OK(next(set, counts));
        loop_run(length);
        const int outcome = next(set, counts);
        right = EXPECT_OK(outcome) && EXPECT_COUNT(counts[0], length) &&
                (!counts_are("steady") || EXPECT_NEAR(counts[1], 2 * counts[0], 200));
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    set_discard(set);
}

/* A region's truth lies between its own loops, and all that a pinned counter saw in it and in the
 * calls at its two ends. */
static void multiplexed_regions_expect(boundary *next)
{
    const int events = too_many_events();
    const int set = instructions_add(multiplexed_set(), events);
    const int judge = pinned_counter_open();
    long long sums[REGIONS][MOST_EVENTS] = {0}, work[REGIONS] = {0}, all[REGIONS] = {0};
    const long long end = PAPI_get_virt_usec() + 1000LL * pmu.turn_ms * ROTATIONS * events;
    long long judged = raw_read(judge).count;
    set_begin(set, next);
    for (int call = 0; call < 200 || PAPI_get_virt_usec() < end; call++) {
        for (int region = 0; region < REGIONS; region++) {
            long long counts[MOST_EVENTS];
            work[region] += region_run(region, call);
            const long long before = judged;
            judged = raw_read(judge).count;
            const int outcome = next(set, counts);
            all[region] += raw_read(judge).count - before;
            if (outcome != PAPI_OK) {
                EXPECT(false, "call %d of region %d: %s", call, region, PAPI_strerror(outcome));
                return;
            }
            for (int i = 0; i < events; i++)
                sums[region][i] += counts[i];
        }
    }
    /* Starts and stops keep some kernels from rotating, so then only the events' mean is sure. */
    const int pooled = next == stop_and_start ? events : 1;
    for (int region = 0; region < REGIONS; region++) {
        for (int i = 0; i < events; i += pooled) {
            long long sum = 0;
            for (int other = i; other < i + pooled; other++)
                sum += sums[region][other];
            if (!EXPECT_BETWEEN(least_estimate(work[region]), sum / pooled,
                                most_estimate(all[region]) + work[0] / 50))
                break;
        }
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    close(judge);
    set_discard(set);
}

#define PATTERN(tool, next)                                                                        \
    static void tool##_counts_each_region(void)                                                    \
    {                                                                                              \
        BEGIN();                                                                                   \
        exact_regions_expect(next);                                                                \
    }                                                                                              \
    static void tool##_multiplexes(void)                                                           \
    {                                                                                              \
        BEGIN();                                                                                   \
        multiplexed_regions_expect(next);                                                          \
    }

PATTERN(tau, read_and_reset)
PATTERN(accum, accum)
PATTERN(score_p, difference)
PATTERN(hpctoolkit, difference_in_a_handler)
PATTERN(start_and_stop, stop_and_start)

static volatile int current_region;
static long long sampled[2];

/* HPCToolkit gives what the other events have counted to the place of each sample. */
static void sample_attribute(int set, void *address, long long vector, void *context)
{
    (void)address, (void)vector, (void)context;
    long long counts[2];
    if (difference(set, counts) == PAPI_OK)
        sampled[current_region] += counts[1];
    else
        errand.outcome = PAPI_EMISC;
}

static void hpctoolkit_reads_in_its_overflow_handler(void)
{
    BEGIN();
    SKIP_UNLESS_INTERRUPTS();
    const long long period = pmu.turn * 3 / 2;
    const int set = SET_OF("PAPI_TOT_INS", instructions_name(0));
    memset(last, 0, sizeof last);
    errand.outcome = PAPI_OK;
    EXPECT_OK(PAPI_overflow(set, PAPI_TOT_INS, (int)period, 0, sample_attribute));
    EXPECT_OK(PAPI_start(set));
    loop_run(period / 8);
    for (int call = 0; call < 8; call++) {
        current_region = call % 2;
        for (int step = 0; step < 8 * (1 + 2 * current_region); step++) {
            loop_run(period / 8);
            getppid(); /* QEMU interrupts only at an entry to the kernel */
        }
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    EXPECT_OK(errand.outcome);
    EXPECT_NEAR(sampled[0], 4 * period, 3 * period / 2);
    EXPECT_NEAR(sampled[1], 12 * period, 3 * period / 2);
    EXPECT_OK(PAPI_overflow(set, PAPI_TOT_INS, 0, 0, NULL));
    set_discard(set);
}

SUITE(TEST(tau_counts_each_region), TEST(tau_multiplexes), TEST(accum_counts_each_region),
      TEST(accum_multiplexes), TEST(score_p_counts_each_region), TEST(score_p_multiplexes),
      TEST(hpctoolkit_counts_each_region), TEST(hpctoolkit_multiplexes),
      TEST(hpctoolkit_reads_in_its_overflow_handler), TEST(start_and_stop_counts_each_region),
      TEST(start_and_stop_multiplexes))
