/* Forks, execs, threads, limits and ordinary users. */
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

/* After a fork, the first write to each of a process's pages is a fault too. */
enum {
    COPY_FAULTS = 100
};

static int set;

static void child_expect(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQUAL(status, 0);
}

static void in_child(void (*work)(void))
{
    const unsigned failures = CU_get_number_of_failures();
    const pid_t child = fork();
    if (child == 0) {
        work();
        if (CU_get_number_of_failures() > failures)
            CU_basic_show_failures(CU_get_failure_list());
        _exit(CU_get_number_of_failures() > failures);
    }
    child_expect(child);
}

static void set_poll(void)
{
    long long counts[3];
    for (int round = 0; round < 300; round++) {
        PAPI_start(set);
        PAPI_read(set, counts);
        PAPI_stop(set, counts);
    }
}

static void own_faults_expect(void)
{
    long long counts[3] = {0};
    fault_pages(3000);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_NEAR(counts[0], 3000, COPY_FAULTS);
}

static void child_stops_and_starts(void)
{
    EXPECT_OK(PAPI_stop(set, NULL));
    EXPECT_OK(PAPI_start(set));
    own_faults_expect();
}

static void child_resets(void)
{
    EXPECT_OK(PAPI_reset(set));
    own_faults_expect();
}

static void child_shuts_down(void)
{
    PAPI_shutdown();
    EXPECT_EQUAL(perf_descriptor_count(), 0);
}

static void child_inits_again(void)
{
    EXPECT_EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    EXPECT_EQUAL(perf_descriptor_count(), 0);
    set = SET_OF("perf::PAGE-FAULTS");
    EXPECT_OK(PAPI_start(set));
    own_faults_expect();
}

static void a_child_leaves_its_parents_counters_be(void)
{
    SKIP_UNLESS_COUNTING();
    void (*const works[])(void) = {child_stops_and_starts, child_resets, child_shuts_down,
                                   child_inits_again};
    for (int alternative = 0; alternative < 8; alternative++) {
        papi_restart();
        set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
        if (alternative >= 4)
            set_poll();
        EXPECT_OK(PAPI_start(set));
        fault_pages(1000);
        in_child(works[alternative % 4]);
        fault_pages(1000);
        long long counts[2];
        EXPECT_OK(PAPI_stop(set, counts));
        EXPECT_NEAR(counts[0], 2000, COPY_FAULTS);
    }
}

static void a_fork_behind_the_c_librarys_back_is_seen(void)
{
    SKIP_UNLESS_COUNTING();
    set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
    set_poll();
    EXPECT_OK(PAPI_start(set));
    const pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    long long counts[2];
    if (child == 0)
        _exit(PAPI_read(set, counts) != PAPI_OK || PAPI_stop(set, counts) != PAPI_OK);
    child_expect(child);
    own_faults_expect();
}

static void a_set_changes_while_a_child_holds_its_descriptors(void)
{
    SKIP_UNLESS_COUNTING();
    set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::MAJOR-FAULTS");
    set_poll();
    const pid_t child = fork();
    if (child == 0)
        pause();
    EXPECT_OK(PAPI_remove_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_OK(PAPI_start(set));
    own_faults_expect();
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static void no_descriptor_survives_exec(void)
{
    SKIP_UNLESS_COUNTING();
    set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
    set_poll();
    CU_ASSERT(perf_descriptor_count() >= 2);
    for (int i = 0; i < perf_descriptor_count(); i++)
        CU_ASSERT(fcntl(perf_descriptor(i), F_GETFD) & FD_CLOEXEC);
}

static void *count_with_shared_set(void *counts)
{
    PAPI_register_thread();
    PAPI_start(set);
    fault_pages(700);
    PAPI_stop(set, counts);
    return NULL;
}

static void *leave_a_set_running(void *unused)
{
    PAPI_start(SET_OF("perf::PAGE-FAULTS"));
    return unused;
}

static void in_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, argument);
    pthread_join(thread, NULL);
}

static void a_set_counts_the_thread_that_starts_it(void)
{
    SKIP_UNLESS_COUNTING();
    set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
    set_poll();
    long long counts[2] = {0};
    in_thread(count_with_shared_set, counts);
    EXPECT_NEAR(counts[0], 700, 2);
    EXPECT_OK(PAPI_start(set));
    own_faults_expect();
}

static void shutdown_closes_other_threads_sets(void)
{
    SKIP_UNLESS_COUNTING();
    in_thread(leave_a_set_running, NULL);
    EXPECT_EQUAL(perf_descriptor_count(), 1);
    PAPI_shutdown();
    EXPECT_EQUAL(perf_descriptor_count(), 0);
}

static void descriptors_run_out(void)
{
    set = SET_OF("perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::MINOR-FAULTS");
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    while (dup(STDOUT_FILENO) >= 0)
        continue;
    EXPECT_EQUAL(PAPI_add_named_event(set, "perf::MAJOR-FAULTS"), PAPI_ECOUNT);
    EXPECT_EQUAL(set_inherit(set, PAPI_INHERIT_ALL), PAPI_ECOUNT);
    EXPECT_OK(PAPI_remove_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_OK(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_OK(PAPI_remove_named_event(set, "perf::MINOR-FAULTS"));
    dup(STDOUT_FILENO);
    set_poll();
    EXPECT_OK(PAPI_start(set));
    own_faults_expect();
}

static void a_set_outlives_a_lack_of_descriptors(void)
{
    SKIP_UNLESS_COUNTING();
    PAPI_shutdown();
    EXPECT_EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    in_child(descriptors_run_out);
}

static void ordinary_user_counts(void)
{
    const uid_t nobody = 65534;
    CU_ASSERT(geteuid() != 0 || (setgid(nobody) == 0 && setuid(nobody) == 0));
    papi_restart();
    set = SET_OF("perf::PAGE-FAULTS", "perf::CONTEXT-SWITCHES");
    for (int round = 0; round < 2; round++) {
        long long counts[2];
        sleep_times(20);
        const long before_start = switches_so_far();
        PAPI_start(set);
        const long after_start = switches_so_far();
        sleep_times(600);
        const long before_stop = switches_so_far();
        EXPECT_OK(PAPI_stop(set, counts));
        CU_ASSERT(counts[1] >= before_stop - after_start && counts[1] > 500);
        CU_ASSERT(counts[1] <= switches_so_far() - before_start);
        set_poll();
    }
    int outcome = PAPI_OK;
    EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_add_named_event(set, "perf::FAULTS:k=1")),
                "perf_event_paranoid is 2; set it to 1");
    EXPECT_EQUAL(outcome, PAPI_EPERM);
    EXPECT_EQUAL(PAPI_add_named_event(set, "perf::MIGRATIONS"), PAPI_EPERM);
    EXPECT_EQUAL(set_granularity(set, PAPI_GRN_SYS), PAPI_EPERM);
    EXPECT_OK(set_domain(set, PAPI_DOM_ALL));
    PAPI_event_info_t info;
    EXPECT_OK(PAPI_get_event_info(code_of("perf::MIGRATIONS"), &info));
    EXPECT_TEXT(info.long_descr, "Unavailable: counting in the kernel is not permitted");
    EXPECT_OK(PAPI_start(set));
    own_faults_expect();
}

static void an_ordinary_user_counts_switches_and_is_told_the_rest(void)
{
    SKIP_UNLESS_COUNTING();
    SKIP_UNLESS(host_paranoia() == 2, "perf_event_paranoid is not 2");
    PAPI_shutdown();
    in_child(ordinary_user_counts);
}

SUITE(TEST(a_child_leaves_its_parents_counters_be), TEST(a_fork_behind_the_c_librarys_back_is_seen),
      TEST(a_set_changes_while_a_child_holds_its_descriptors), TEST(no_descriptor_survives_exec),
      TEST(a_set_counts_the_thread_that_starts_it), TEST(shutdown_closes_other_threads_sets),
      TEST(a_set_outlives_a_lack_of_descriptors),
      TEST(an_ordinary_user_counts_switches_and_is_told_the_rest))
