/* Domains, qualifiers, inherit, attach and CPUs, set before or after the events. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

#define SKIP_UNLESS_PRIVILEGED()                                                                   \
    SKIP_UNLESS(papi_restart_to_count() && host_counts_cpus(), "needs the right to count a CPU")

/* A process's own start and end, which it cannot be counted without. */
enum {
    CHILD_FAULTS = 200
};

static long long count_during(int set, void (*work)(void))
{
    long long counts[2] = {-1};
    const int started = PAPI_start(set);
    work();
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_OK(started);
    return counts[0];
}

static void faults_at_both_levels(void)
{
    fault_pages(30);
    fault_pages_in_kernel(7);
}

static void the_domain_applies_after_the_add(void)
{
    SKIP_UNLESS_PRIVILEGED();
    const int set = SET_OF("perf::PAGE-FAULTS");
    EXPECT_EQUAL(count_during(set, faults_at_both_levels), 30);
    EXPECT_OK(set_domain(set, PAPI_DOM_KERNEL));
    EXPECT_EQUAL(count_during(set, faults_at_both_levels), 7);
    EXPECT_OK(set_domain(set, PAPI_DOM_ALL));
    EXPECT_EQUAL(count_during(set, faults_at_both_levels), 37);
}

static void qualifiers_choose_the_levels(void)
{
    SKIP_UNLESS_PRIVILEGED();
    EXPECT_EQUAL(count_during(SET_OF("FAULTS:u"), faults_at_both_levels), 30);
    EXPECT_EQUAL(count_during(SET_OF("FAULTS:k"), faults_at_both_levels), 7);
    EXPECT_EQUAL(count_during(SET_OF("FAULTS:u:k"), faults_at_both_levels), 37);
    EXPECT_EQUAL(count_during(SET_OF("FAULTS:k=1"), faults_at_both_levels), 37);
    EXPECT_EQUAL(count_during(SET_OF("FAULTS:u=0:k"), faults_at_both_levels), 7);
    EXPECT_EQUAL(PAPI_add_named_event(SET_OF(NULL), "FAULTS:u=0"), PAPI_EINVAL);
}

static void child_faults(void)
{
    const pid_t child = fork();
    if (child == 0) {
        fault_pages(5000);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

/* It faults and ends once it is continued. */
static pid_t child_stopped(void)
{
    const pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        fault_pages(5000);
        _exit(0);
    }
    waitpid(child, NULL, WUNTRACED);
    return child;
}

static void *thread_faults(void *unused)
{
    fault_pages(100);
    return unused;
}

static void ten_faults(void)
{
    fault_pages(10);
}

static void inherit_counts_children_once(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
    EXPECT_NEAR(count_during(set, child_faults), 0, CHILD_FAULTS);
    EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    EXPECT_NEAR(count_during(set, child_faults), 5000, CHILD_FAULTS);
    EXPECT_NEAR(count_during(set, ten_faults), 10, 5);
    EXPECT_OK(set_inherit(set, PAPI_INHERIT_NONE));
    EXPECT_NEAR(count_during(set, child_faults), 0, CHILD_FAULTS);
}

/* The child has its copy of the first event only. It must count in both columns or in neither. */
static void an_event_added_after_a_fork_counts_the_same_tasks(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF(NULL);
    EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    EXPECT_OK(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
    count_during(set, ten_faults);
    const pid_t child = child_stopped();
    EXPECT_OK(PAPI_add_named_event(set, "perf::MINOR-FAULTS"));
    long long counts[2] = {0};
    EXPECT_OK(PAPI_start(set));
    kill(child, SIGCONT);
    waitpid(child, NULL, 0);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_NEAR(counts[1], counts[0], CHILD_FAULTS);
}

static void an_inherited_set_reads_while_threads_come_and_go(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::MINOR-FAULTS");
    EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    EXPECT_OK(PAPI_start(set));
    long long counts[3] = {0};
    for (int round = 0; round < 500; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, thread_faults, NULL);
        for (bool done = false; !done;) {
            done = pthread_tryjoin_np(thread, NULL) == 0;
            const long long last = counts[2];
            EXPECT_OK(PAPI_read(set, counts));
            CU_ASSERT(counts[2] >= last);
        }
    }
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_NEAR(counts[0], 50000, 5000);
}

static void attach_follows_the_task_and_detach_comes_back(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::MINOR-FAULTS");
    const pid_t child = child_stopped();
    EXPECT_OK(PAPI_attach(set, (unsigned long)child));
    long long counts[2] = {0};
    EXPECT_OK(PAPI_start(set));
    kill(child, SIGCONT);
    waitpid(child, NULL, 0);
    fault_pages(1000);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_NEAR(counts[0], 5000, CHILD_FAULTS);
    EXPECT_NEAR(counts[1], 5000, CHILD_FAULTS);

    EXPECT_EQUAL(PAPI_add_named_event(set, "perf::TASK-CLOCK"), PAPI_EINVAL);
    EXPECT_OK(PAPI_detach(set));
    EXPECT_NEAR(count_during(set, ten_faults), 10, 5);

    int outcome = PAPI_OK;
    EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_attach(set, (unsigned long)child)), "has ended");
    EXPECT_EQUAL(outcome, PAPI_EINVAL);
    EXPECT_EQUAL(PAPI_attach(SET_OF(NULL), (unsigned long)child), PAPI_EINVAL);
    EXPECT_EQUAL(perf_descriptor_count(), 2);
    EXPECT_EQUAL(count_during(set, ten_faults), 10);
}

static void faults_on_two_cpus(void)
{
    run_on_cpu(cpu_allowed(1));
    fault_pages(300);
    run_on_cpu(cpu_allowed(0));
    fault_pages(20);
}

static void a_cpu_narrows_a_threads_count(void)
{
    SKIP_UNLESS_COUNTING();
    SKIP_UNLESS(cpu_allowed(0) != cpu_allowed(1), "needs two CPUs");
    const int set = SET_OF("perf::PAGE-FAULTS");
    EXPECT_EQUAL(set_cpu(set, 100000), PAPI_EINVAL);
    EXPECT_OK(set_cpu(set, cpu_allowed(1)));
    run_on_cpu(cpu_allowed(0));
    EXPECT_EQUAL(count_during(set, faults_on_two_cpus), 300);

    char name[64];
    snprintf(name, sizeof name, "perf::PAGE-FAULTS:cpu=%d", cpu_allowed(0));
    EXPECT_EQUAL(count_during(SET_OF(name, "perf::TASK-CLOCK"), faults_on_two_cpus), 20);

    /* The set is an ordinary one again after its clean-up. */
    EXPECT_OK(PAPI_cleanup_eventset(set));
    EXPECT_OK(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
    EXPECT_EQUAL(count_during(set, faults_on_two_cpus), 320);
    run_anywhere();
}

static void system_granularity_counts_every_task_on_the_cpu(void)
{
    SKIP_UNLESS_PRIVILEGED();
    run_on_cpu(cpu_allowed(0));
    const int set = SET_OF("perf::PAGE-FAULTS");
    EXPECT_OK(set_cpu(set, cpu_allowed(0)));
    EXPECT_OK(set_granularity(set, PAPI_GRN_SYS));
    CU_ASSERT(count_during(set, child_faults) >= 5000);
    run_anywhere();
}

static void a_multiplexed_software_set_is_exact(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
    EXPECT_OK(PAPI_multiplex_init());
    EXPECT_OK(PAPI_set_multiplex(set));
    EXPECT_EQUAL(count_during(set, ten_faults), 10);
}

static void brief_spin(void)
{
    spin(1000);
}

static void a_sysfs_event_counts_beside_software_ones(void)
{
    SKIP_UNLESS_PRIVILEGED();
    SKIP_UNLESS(host_counts_tsc(), "the kernel has no msr PMU");
    CU_ASSERT(count_during(SET_OF("MSR/TSC/", "perf::TASK-CLOCK"), brief_spin) > 500000);
}

SUITE(TEST(the_domain_applies_after_the_add), TEST(qualifiers_choose_the_levels),
      TEST(inherit_counts_children_once), TEST(an_event_added_after_a_fork_counts_the_same_tasks),
      TEST(an_inherited_set_reads_while_threads_come_and_go),
      TEST(attach_follows_the_task_and_detach_comes_back), TEST(a_cpu_narrows_a_threads_count),
      TEST(system_granularity_counts_every_task_on_the_cpu),
      TEST(a_multiplexed_software_set_is_exact), TEST(a_sysfs_event_counts_beside_software_ones))
