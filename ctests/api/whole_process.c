/* PAPI_GRN_PROC: every thread of the process counts once, and no forked child. */
#include <pmumap/pmumap.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

enum {
    TEAM = 4,
    PAGES = 1000,
    SLACK = 100, /* for the threads' own stacks and the like */
};

#define BEGIN()                                                                                    \
    SKIP_UNLESS_COUNTING();                                                                        \
    SKIP_UNLESS(kernel_follows_threads(), "needs Linux 5.13")
#define EXPECT_FAULTS(count, pages) EXPECT_NEAR(count, (pages) + SLACK, SLACK)

static int process_set(void)
{
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::MINOR-FAULTS");
    EXPECT_OK(set_granularity(set, PAPI_GRN_PROC));
    return set;
}

static long long faults_of(int set, int (*call)(int, long long *))
{
    long long counts[2] = {-1, -1};
    EXPECT_OK(call(set, counts));
    EXPECT_NEAR(counts[1], counts[0], SLACK);
    return counts[0];
}

static pthread_barrier_t meeting;
static pthread_t team[TEAM];
static void (*work)(void);

static void *member_run(void *unused)
{
    for (; pthread_barrier_wait(&meeting), work; pthread_barrier_wait(&meeting))
        work();
    return unused;
}

static void team_begin(void)
{
    pthread_barrier_init(&meeting, NULL, TEAM + 1);
    for (int i = 0; i < TEAM; i++)
        pthread_create(&team[i], NULL, member_run, NULL);
}

/* NULL ends the team. */
static void team_run(void (*task)(void))
{
    work = task;
    pthread_barrier_wait(&meeting);
    if (task)
        pthread_barrier_wait(&meeting);
    for (int i = 0; !task && i < TEAM; i++)
        pthread_join(team[i], NULL);
}

static void pages_touch(void)
{
    fault_pages(PAGES);
}

static void *helper_run(void *unused)
{
    pages_touch();
    return unused;
}

static void helper_start(void)
{
    pthread_t helper;
    pthread_create(&helper, NULL, helper_run, NULL);
    pthread_join(helper, NULL);
}

static void old_new_and_ended_threads_count_once(void)
{
    BEGIN();
    const int descriptors = perf_descriptor_count();
    team_begin();
    const int set = process_set();
    EXPECT_OK(PAPI_start(set));
    team_run(pages_touch);
    EXPECT_FAULTS(faults_of(set, PAPI_read), TEAM * PAGES);
    team_run(helper_start);
    team_run(NULL);
    pages_touch();
    EXPECT_FAULTS(faults_of(set, PAPI_stop), (2 * TEAM + 1) * PAGES);

    /* This team is born while the set is stopped. */
    team_begin();
    team_run(pages_touch);
    EXPECT_OK(PAPI_start(set));
    team_run(pages_touch);
    EXPECT_OK(PAPI_reset(set));
    team_run(pages_touch);
    EXPECT_FAULTS(faults_of(set, PAPI_stop), TEAM * PAGES);

    EXPECT_OK(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_OK(PAPI_remove_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_OK(PAPI_start(set));
    team_run(pages_touch);
    EXPECT_FAULTS(faults_of(set, PAPI_stop), TEAM * PAGES);

    EXPECT_OK(set_granularity(set, PAPI_GRN_THR));
    EXPECT_OK(PAPI_start(set));
    team_run(pages_touch);
    EXPECT_FAULTS(faults_of(set, PAPI_stop), 0);
    team_run(NULL);
    set_discard(set);
    EXPECT_EQUAL(perf_descriptor_count(), descriptors);
}

static void *heir_run(void *unused)
{
    pthread_barrier_wait(&meeting);
    helper_start();
    return unused;
}

static void *testator_run(void *heir)
{
    pthread_barrier_wait(&meeting);
    pthread_create(heir, NULL, heir_run, NULL);
    return NULL;
}

static void a_thread_counts_after_its_creator_has_ended(void)
{
    BEGIN();
    pthread_t creator, heir;
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_create(&creator, NULL, testator_run, &heir);
    const int set = process_set();
    EXPECT_OK(PAPI_start(set));
    pthread_barrier_wait(&meeting);
    pthread_join(creator, NULL);
    EXPECT_OK(PAPI_stop(set, NULL));
    EXPECT_OK(PAPI_start(set));
    pthread_barrier_wait(&meeting);
    pthread_join(heir, NULL);
    EXPECT_FAULTS(faults_of(set, PAPI_stop), PAGES);
}

static int shared_set;

static void child_count(void)
{
    fault_pages(2 * PAGES);
    team_begin();
    EXPECT_OK(PAPI_reset(shared_set));
    team_run(pages_touch);
    EXPECT_FAULTS(faults_of(shared_set, PAPI_stop), TEAM * PAGES);
}

static void a_forked_child_counts_only_with_inherit(void)
{
    BEGIN();
    shared_set = process_set();
    EXPECT_OK(PAPI_start(shared_set));
    suite_in_child(child_count);
    EXPECT_FAULTS(faults_of(shared_set, PAPI_stop), 0);
    EXPECT_OK(set_inherit(shared_set, PAPI_INHERIT_ALL));
    EXPECT_OK(PAPI_start(shared_set));
    suite_in_child(child_count);
    EXPECT_NEAR(faults_of(shared_set, PAPI_stop), (2 + TEAM) * PAGES + 5 * SLACK, 5 * SLACK);
}

static atomic_bool churns;

static void *nothing_run(void *unused)
{
    return unused;
}

static void *churn_run(void *unused)
{
    for (pthread_t brief; churns && pthread_create(&brief, NULL, nothing_run, NULL) == 0;) {
        pthread_join(brief, NULL);
        usleep(100); /* a start is refused if it never finds a moment without a new thread */
    }
    return unused;
}

static void threads_may_come_and_go_during_the_start(void)
{
    BEGIN();
    pthread_t churn;
    team_begin();
    churns = true;
    pthread_create(&churn, NULL, churn_run, NULL);
    for (int round = 0; round < 10; round++) {
        const int set = process_set();
        EXPECT_OK(PAPI_start(set));
        team_run(pages_touch);
        EXPECT_FAULTS(faults_of(set, PAPI_stop), TEAM * PAGES);
        set_discard(set);
    }
    churns = false;
    pthread_join(churn, NULL);
    team_run(NULL);
}

static void start_without_descriptors(void)
{
    papi_restart();
    team_begin();
    const int set = process_set();
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    const int descriptors = perf_descriptor_count();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)dup(0) + 4, limit.rlim_max});
    EXPECT_EQUAL(PAPI_start(set), PAPI_ECOUNT);
    EXPECT_TEXT(pmumap_last_refusal(), "ulimit -n");
    setrlimit(RLIMIT_NOFILE, &limit);
    EXPECT_EQUAL(perf_descriptor_count(), descriptors);
    EXPECT_OK(PAPI_start(set));
    team_run(pages_touch);
    EXPECT_FAULTS(faults_of(set, PAPI_stop), TEAM * PAGES);
}

static void a_refused_start_leaves_the_set_as_it_was(void)
{
    BEGIN();
    suite_in_child(start_without_descriptors);
}

static void overflow_ignore(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

static void it_can_be_the_default_and_cannot_overflow(void)
{
    BEGIN();
    EXPECT_OK(PAPI_set_granularity(PAPI_GRN_PROC));
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::MINOR-FAULTS");
    EXPECT_EQUAL(PAPI_overflow(set, code_of("perf::PAGE-FAULTS"), 10, 0, overflow_ignore),
                 PAPI_ENOSUPP);
    EXPECT_OK(PAPI_start(set));
    helper_start();
    EXPECT_FAULTS(faults_of(set, PAPI_stop), PAGES);
}

static void metrics_are_the_whole_teams(void)
{
    BEGIN();
    team_begin();
    const int set = process_set();
    pmumap_metrics *metrics = NULL;
    EXPECT_OK(pmumap_metrics_add(set, "page_fault_rate", &metrics));
    EXPECT_OK(pmumap_metrics_start(metrics));
    team_run(pages_touch);
    EXPECT_OK(pmumap_metrics_stop(metrics));
    long long counts[8];
    EXPECT_OK(PAPI_read(set, counts));
    EXPECT_OK(pmumap_metrics_compute(metrics, counts, 1));
    EXPECT_FAULTS(pmumap_metrics_value(metrics, "page_fault_rate"), TEAM * PAGES);
    pmumap_metrics_free(metrics);
    team_run(NULL);
}

SUITE(TEST(old_new_and_ended_threads_count_once), TEST(a_thread_counts_after_its_creator_has_ended),
      TEST(a_forked_child_counts_only_with_inherit), TEST(threads_may_come_and_go_during_the_start),
      TEST(a_refused_start_leaves_the_set_as_it_was),
      TEST(it_can_be_the_default_and_cannot_overflow), TEST(metrics_are_the_whole_teams))
