/* Metrics in a program, from the counters to the values. */
#include <glob.h>
#include <math.h>
#include <pmumap/pmumap.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "ctests/hardware/fixture.h"

#define EXPECT_VALUE(metrics, name, wanted, slack)                                                 \
    EXPECT(fabs(pmumap_metrics_value(metrics, name) - (wanted)) <= (slack), "%s is %g, not %g",    \
           name, pmumap_metrics_value(metrics, name), (double)(wanted))

/* In percent, from the rates that ctests/guests/bochs/pmu.cc states. NAN: there is no such metric.
 */
static const struct breakdown {
    const char *model, *pmu;
    double retiring, frontend_bound, backend_bound;
} breakdowns[] = {
    {"skx", "", 7.031, 1.563, 85.156},
    {"icx", "", 25.098, 16.740, 48.738},
    {"spr", "", 25.098, 15.699, 43.529},
    {"adl", "cpu_core", 25.098, 15.699, 43.529},
    {"adl", "cpu_atom", 4.375, 7.5, 4.375},
    {"zen2", "", 6.771, NAN, NAN},
    {"zen3", "", 6.771, NAN, NAN},
    {"zen1", "", 6.771, NAN, NAN},
    {"zen6", "", 5.078, 0.781, 1.953},
    {"zen4", "", 6.771, 1.042, 2.604},
    {"zen5", "", 5.078, 0.781, 1.953},
    {"spr_vm", "", 4.688, 0, 3.646},
    {"bdw", "", 7.031, 1.563, 78.906},
    {"lnl", "cpu_core", 25.098, 18.824, 43.529},
    {"lnl", "cpu_atom", 3.516, 0.781, 2.734},
};

static pmumap_metrics *loop_measure(int set, const char *names, long long length)
{
    pmumap_metrics *metrics = NULL;
    EXPECT(pmumap_metrics_add(set, names, &metrics) == PAPI_OK, "%s", pmumap_last_refusal());
    EXPECT_OK(pmumap_metrics_start(metrics));
    loop_run(length);
    EXPECT(pmumap_metrics_stop(metrics) == PAPI_OK, "%s", pmumap_last_refusal());
    return metrics;
}

static void cpi_is_the_ratio_of_the_sets_counts(void)
{
    BEGIN();
    const int set = SET_OF("PAPI_TOT_CYC", "PAPI_TOT_INS");
    pmumap_metrics *metrics = loop_measure(set, "cpi", 10 * LOOP);
    long long counts[4];
    EXPECT_OK(PAPI_read(set, counts));
    EXPECT_VALUE(metrics, "cpi", (double)counts[0] / (double)counts[1], 0.01);
    if (counts_are("steady"))
        EXPECT_VALUE(metrics, "cpi", 2, 0.01);
    CU_ASSERT(!pmumap_metrics_estimated(metrics));
    pmumap_metrics_free(metrics);
}

static void breakdown_expect(const struct breakdown *wanted)
{
    const int set = SET_OF("perf::PAGE-FAULTS");
    pmumap_metrics *metrics = loop_measure(set, "topdown", 10 * LOOP);
    /* With four general counters, it takes them all and the watchdog's too. */
    const bool estimated = strcmp(wanted->model, "skx") == 0 || strcmp(wanted->model, "bdw") == 0;
    const double slack = estimated ? 1 : 0.1;
    EXPECT_EQUAL(pmumap_metrics_estimated(metrics), estimated);
    EXPECT_VALUE(metrics, "retiring", wanted->retiring, slack);
    if (!isnan(wanted->frontend_bound)) {
        EXPECT_VALUE(metrics, "frontend_bound", wanted->frontend_bound, slack);
        EXPECT_VALUE(metrics, "backend_bound", wanted->backend_bound, slack);
    }
    double sum = 0;
    for (int i = 0; i < pmumap_metrics_count(metrics); i++)
        sum += pmumap_metrics_value(metrics, pmumap_metrics_name(metrics, i));
    EXPECT(fabs(sum - 100) < 0.01, "the parts add up to %g", sum);
    pmumap_metrics_free(metrics);
    set_discard(set);
}

static void topdown_follows_the_known_rates(void)
{
    BEGIN();
    SKIP_UNLESS(counts_are("steady"), "events have no fixed rates");
    const char *cpu = getenv("cpu");
    int tried = 0;
    for (const struct kind *kind = pmu.kinds; kind < pmu.kinds + pmu.kind_count; kind++) {
        run_on_cpu(kind->cpu);
        for (size_t i = 0; i < sizeof breakdowns / sizeof breakdowns[0]; i++) {
            if (!cpu || strcmp(breakdowns[i].model, cpu) != 0 ||
                !strstr(kind->pmu, breakdowns[i].pmu))
                continue;
            breakdown_expect(&breakdowns[i]);
            tried++;
        }
    }
    EXPECT_EQUAL(tried, pmu.kind_count);
}

static void groups_that_do_not_fit_take_turns(void)
{
    BEGIN();
    SKIP_UNLESS(counts_are("steady"), "events have no fixed rates");
    pmumap_metrics *metrics =
        loop_measure(SET_OF("PAPI_TOT_INS"), "basic,branch,cache,tlb,topdown", 30 * pmu.turn);
    CU_ASSERT(pmumap_metrics_estimated(metrics));
    EXPECT_VALUE(metrics, "ipc", 0.5, 0.05);
    EXPECT_VALUE(metrics, "branches_pki", 500, 50);
    for (int i = 0; i < pmumap_metrics_count(metrics); i++) {
        const char *name = pmumap_metrics_name(metrics, i);
        /* The made-up rates may give a cache more misses than accesses. */
        EXPECT(pmumap_metrics_value(metrics, name) >= 0 ||
                   (*name == 'l' && strstr(name, "miss_ratio")),
               "%s is undefined", name);
    }
    pmumap_metrics_free(metrics);
}

static void a_metric_whose_event_had_no_turn_is_undefined(void)
{
    BEGIN();
    SKIP_UNLESS(counts_are("steady"), "events have no fixed rates");
    pmumap_metrics *metrics =
        loop_measure(SET_OF("PAPI_TOT_INS"), "basic,branch,cache,tlb,topdown", pmu.turn / 100);
    int undefined = 0;
    for (int i = 0; i < pmumap_metrics_count(metrics); i++)
        undefined += isnan(pmumap_metrics_value(metrics, pmumap_metrics_name(metrics, i))) != 0;
    CU_ASSERT(undefined > 0);
    pmumap_metrics_free(metrics);
}

/* With each further descriptor the add gets further, and at last into multiplexing. */
static void a_failed_add_leaves_the_set_exact(void)
{
    BEGIN();
    SKIP_UNLESS(counts_are("steady"), "events have no fixed rates");
    const int set = SET_OF("PAPI_TOT_INS");
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    bool failed_multiplexed = false;
    pmumap_metrics *metrics = NULL;
    for (rlim_t limit = 8; !metrics && limit < 200; limit += 3) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, usual.rlim_max});
        const int outcome = pmumap_metrics_add(set, "topdown,cache,tlb,branch", &metrics);
        setrlimit(RLIMIT_NOFILE, &usual);
        if (outcome == PAPI_OK)
            break;
        failed_multiplexed |= strstr(pmumap_last_refusal(), "multiplexing fails") != NULL;
        CU_ASSERT(PAPI_num_events(set) == 1 && PAPI_get_multiplex(set) == 0);
        loop_expect(set, LOOP);
    }
    CU_ASSERT(failed_multiplexed && PAPI_get_multiplex(set) == 1);
    pmumap_metrics_free(metrics);
}

static void regions_run(const char *folder, const char *events, long long length)
{
    setenv("PAPI_OUTPUT_DIRECTORY", folder, true);
    setenv("PAPI_EVENTS", events, true);
    int outcome = PAPI_hl_region_begin("loop");
    loop_run(length);
    outcome |= PAPI_hl_region_end("loop");
    exit(outcome != PAPI_OK);
}

/* Returns the region's instructions, and whether the file marks any estimate. */
static long long region_count(const char *events, long long length, bool *is_estimate)
{
    char folder[] = "/tmp/regions-XXXXXX", path[128], text[1 << 14] = "";
    CU_ASSERT_PTR_NOT_NULL(mkdtemp(folder));
    PAPI_shutdown();
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0)
        regions_run(folder, events, length);
    int status = -1;
    wait(&status);
    EXPECT_EQUAL(status, 0);
    snprintf(path, sizeof path, "%s/papi_hl_output/*", folder);
    glob_t found = {0};
    FILE *file = glob(path, 0, NULL, &found) == 0 ? fopen(found.gl_pathv[0], "re") : NULL;
    if (file) {
        CU_ASSERT(fread(text, 1, sizeof text - 1, file) > 0);
        fclose(file);
        remove(found.gl_pathv[0]);
    }
    globfree(&found);
    *strrchr(path, '/') = '\0';
    remove(path);
    remove(folder);
    const char key[] = "\"PAPI_TOT_INS\":\"", *value = strstr(text, key);
    char metrics[128]; /* all names but the first */
    snprintf(metrics, sizeof metrics, "\"metrics\":\"%s\"", strchr(events, ',') + 1);
    EXPECT_TEXT(text, metrics);
    *is_estimate = strstr(text, "\"estimate\":true") != NULL;
    return value ? strtoll(value + strlen(key), NULL, 10) : -1;
}

static void the_high_level_api_takes_groups_and_marks_estimates(void)
{
    BEGIN();
    bool is_estimate = false;
    EXPECT_COUNT(region_count("PAPI_TOT_INS,ipc", 10 * LOOP, &is_estimate), 10 * LOOP);
    CU_ASSERT(!is_estimate);
    if (!counts_are("steady"))
        return;
    const long long length = 40 * pmu.turn;
    EXPECT_ESTIMATE(
        region_count("PAPI_TOT_INS,basic,branch,cache,tlb,topdown", length, &is_estimate), 1,
        length);
    CU_ASSERT(is_estimate);
}

SUITE(TEST(the_high_level_api_takes_groups_and_marks_estimates),
      TEST(cpi_is_the_ratio_of_the_sets_counts), TEST(topdown_follows_the_known_rates),
      TEST(groups_that_do_not_fit_take_turns), TEST(a_metric_whose_event_had_no_turn_is_undefined),
      TEST(a_failed_add_leaves_the_set_exact))
