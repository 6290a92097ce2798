/* The functions of <pmumap/pmumap.h>, on software events. */
#include <math.h>
#include <pmumap/pmumap.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

static void counts_become_named_values(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::MINOR-FAULTS", "page-faults");
    pmumap_metrics *metrics;
    EXPECT_OK(pmumap_metrics_add(set, "Page_Fault_Rate, cpu_use", &metrics));
    EXPECT_EQUAL(PAPI_num_events(set), 3);
    EXPECT_EQUAL(pmumap_metrics_count(metrics), 2);
    EXPECT_TEXT(pmumap_metrics_name(metrics, 0), "page_fault_rate");
    EXPECT_TEXT(pmumap_metrics_unit(metrics, 1), "CPUs");
    CU_ASSERT(!pmumap_metrics_name(metrics, 2) && !pmumap_metrics_unit(metrics, -1));
    CU_ASSERT(isnan(pmumap_metrics_value(metrics, "cpu_use")));

    EXPECT_OK(pmumap_metrics_compute(metrics, (long long[]){7, 600, 3000000000}, 2));
    CU_ASSERT(pmumap_metrics_value(metrics, "page_fault_rate") == 300);
    CU_ASSERT(pmumap_metrics_value(metrics, "CPU_USE") == 1.5);
    CU_ASSERT(isnan(pmumap_metrics_value(metrics, "ipc")));
    EXPECT_TEXT(pmumap_last_refusal(), "ipc: it is not among");

    /* The columns may move, but not go. */
    EXPECT_OK(PAPI_remove_named_event(set, "perf::MINOR-FAULTS"));
    EXPECT_OK(pmumap_metrics_compute(metrics, (long long[]){80, 1}, 2));
    CU_ASSERT(pmumap_metrics_value(metrics, "page_fault_rate") == 40);
    set_discard(set);
    EXPECT_EQUAL(pmumap_metrics_compute(metrics, (long long[]){80, 1}, 2), PAPI_EINVAL);
    CU_ASSERT(isnan(pmumap_metrics_value(metrics, "page_fault_rate")));
    pmumap_metrics_free(metrics);
}

static void a_region_is_measured_and_printed(void)
{
    SKIP_UNLESS_COUNTING();
    variable_file_set("PMUMAP_METRICS",
                      "METRIC,all,perf::PAGE-FAULTS,UNIT,faults,GROUP,paging,PARENT,paging\n"
                      "METRIC,major,perf::MAJOR-FAULTS,UNIT,faults,PARENT,all\n"
                      "METRIC,minor,all - major,UNIT,faults,PARENT,all\n"
                      "METRIC,nothing,major/major,GROUP,paging\nMETRIC,elapsed,seconds\n"
                      "METRIC,small,all/250000\n");
    int set = PAPI_NULL;
    pmumap_metrics *metrics;
    EXPECT_OK(PAPI_create_eventset(&set));
    EXPECT_OK(pmumap_metrics_add(set, "paging,elapsed,small", &metrics));
    unsetenv("PMUMAP_METRICS");
    for (int round = 0; round < 2; round++) { /* the first one faults the code in */
        EXPECT_OK(pmumap_metrics_start(metrics));
        fault_pages(100);
        spin(5000);
        EXPECT_OK(pmumap_metrics_stop(metrics));
    }
    CU_ASSERT(pmumap_metrics_value(metrics, "elapsed") >= 0.004);
    EXPECT_EQUAL(pmumap_metrics_stop(metrics), PAPI_ENOTRUN);
    long long counts[2];
    EXPECT_OK(PAPI_read(set, counts));
    EXPECT_OK(pmumap_metrics_compute(metrics, counts, 0));

    char text[1024] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    EXPECT_OK(pmumap_metrics_print(metrics, stream));
    fclose(stream);
    EXPECT_TEXT(text, "all              100.0 faults  ####################\n"
                      "  major              0 faults\n"
                      "  minor          100.0 faults  ####################\n"
                      "nothing      undefined\n"
                      "elapsed      undefined\n"
                      "small           0.0004\n");
    stream = fopen("/dev/full", "we");
    EXPECT_EQUAL(pmumap_metrics_print(metrics, stream), PAPI_ESYS);
    fclose(stream);
    pmumap_metrics_free(metrics);
}

static void a_refusal_leaves_the_set_as_it_was(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::MINOR-FAULTS");
    pmumap_metrics *metrics;
    EXPECT_EQUAL(pmumap_metrics_add(set, "os,nonsense", &metrics), PAPI_ENOEVNT);
    EXPECT_TEXT(pmumap_last_refusal(), "nonsense: no such metric or group");
    EXPECT_EQUAL(pmumap_metrics_add(set + 1, "os", &metrics), PAPI_ENOEVST);
    EXPECT_EQUAL(pmumap_metrics_add(set, NULL, &metrics), PAPI_EINVAL);

    EXPECT_OK(PAPI_start(set));
    EXPECT_EQUAL(pmumap_metrics_add(set, "os", &metrics), PAPI_EISRUN);
    EXPECT_OK(PAPI_stop(set, NULL));

    /* There are descriptors for only two of the group's five events. */
    const int descriptors = perf_descriptor_count();
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    const int next = dup(0);
    close(next);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)next + 2, usual.rlim_max});
    CU_ASSERT(pmumap_metrics_add(set, "os", &metrics) != PAPI_OK && !metrics);
    setrlimit(RLIMIT_NOFILE, &usual);
    EXPECT_TEXT(pmumap_last_refusal(), "out of file descriptors");
    EXPECT_EQUAL(PAPI_num_events(set), 1);
    EXPECT_EQUAL(perf_descriptor_count(), descriptors);
    long long count = 0;
    fault_pages(1);
    EXPECT_OK(PAPI_start(set));
    fault_pages(50);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_NEAR(count, 50, 2);
}

static void *own_refusal_see(void *unused)
{
    EXPECT_OK(PAPI_register_thread());
    EXPECT_EQUAL(strlen(pmumap_last_refusal()), 0);
    CU_ASSERT(PAPI_query_named_event("perf::CS:nonsense") != PAPI_OK);
    EXPECT_TEXT(pmumap_last_refusal(), "nonsense");
    EXPECT_OK(PAPI_unregister_thread());
    return unused;
}

static void each_thread_has_its_last_refusal(void)
{
    SKIP_UNLESS_COUNTING();
    CU_ASSERT(PAPI_add_named_event(SET_OF("perf::CS"), "perf::PAGE-FAULTS:bogus") != PAPI_OK);
    pthread_t thread;
    pthread_create(&thread, NULL, own_refusal_see, NULL);
    pthread_join(thread, NULL);
    EXPECT_TEXT(pmumap_last_refusal(), "bogus");
}

static void impossible_counts_give_a_cause_and_no_value(void)
{
    SKIP_UNLESS_COUNTING();
    variable_file_set("PMUMAP_METRICS", "METRIC,few,perf::PAGE-FAULTS\nMETRIC,twice,2 * few\n"
                                        "RANGE,few,0,10,that is too many\n");
    int set = PAPI_NULL;
    pmumap_metrics *metrics;
    EXPECT_OK(PAPI_create_eventset(&set));
    EXPECT_OK(pmumap_metrics_add(set, "few,twice", &metrics));
    unsetenv("PMUMAP_METRICS");
    EXPECT_OK(pmumap_metrics_compute(metrics, (long long[]){11}, 1));
    CU_ASSERT(isnan(pmumap_metrics_value(metrics, "twice")));
    EXPECT_TEXT(pmumap_last_refusal(), "that is too many");
    EXPECT_OK(pmumap_metrics_compute(metrics, (long long[]){10}, 1));
    CU_ASSERT(pmumap_metrics_value(metrics, "twice") == 20);
    pmumap_metrics_free(metrics);
}

SUITE(TEST(counts_become_named_values), TEST(a_region_is_measured_and_printed),
      TEST(a_refusal_leaves_the_set_as_it_was), TEST(each_thread_has_its_last_refusal),
      TEST(impossible_counts_give_a_cause_and_no_value))
