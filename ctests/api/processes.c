/* Forks, execs, threads, limits and ordinary users. */
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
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
    for (int variant = 0; variant < 8; variant++) {
        papi_restart();
        set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
        if (variant >= 4)
            set_poll(set);
        EXPECT_OK(PAPI_start(set));
        fault_pages(1000);
        suite_in_child(works[variant % 4]);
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
    set_poll(set);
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
    set_poll(set);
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
    set_poll(set);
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
    set_poll(set);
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
    set_poll(set);
    EXPECT_OK(PAPI_start(set));
    own_faults_expect();
}

static void a_set_outlives_a_lack_of_descriptors(void)
{
    SKIP_UNLESS_COUNTING();
    PAPI_shutdown();
    EXPECT_EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    suite_in_child(descriptors_run_out);
}

static void ordinary_user_counts(void)
{
    CU_ASSERT(user_become_ordinary());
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
        set_poll(set);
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
    suite_in_child(ordinary_user_counts);
}

static bool container_enter(void)
{
    return user_become_ordinary() && unshare(CLONE_NEWUSER) == 0;
}

static bool container_is_possible(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(!container_enter());
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

/* It holds every capability there, and perf_event honours none of them. */
static void root_of_a_container_counts(void)
{
    CU_ASSERT(container_enter());
    papi_restart();
    EXPECT_OK(PAPI_set_domain(PAPI_DOM_ALL));
    set = SET_OF("perf::PAGE-FAULTS", "perf::CONTEXT-SWITCHES");
    EXPECT_OK(PAPI_start(set));
    own_faults_expect();
    EXPECT_OK(set_domain(set, PAPI_DOM_USER));
    EXPECT_OK(set_domain(set, PAPI_DOM_ALL));
    int outcome = PAPI_OK;
    EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_add_named_event(set, "perf::FAULTS:k=1")),
                "perf_event_paranoid");
    EXPECT_EQUAL(outcome, PAPI_EPERM);
    EXPECT_OK(PAPI_start(set));
    own_faults_expect();
}

static void all_domains_in_a_container_are_those_of_its_user(void)
{
    SKIP_UNLESS_COUNTING();
    SKIP_UNLESS(host_paranoia() == 2, "perf_event_paranoid is not 2");
    SKIP_UNLESS(container_is_possible(), "an ordinary user may not make a user namespace");
    PAPI_shutdown();
    suite_in_child(root_of_a_container_counts);
}

SUITE(TEST(a_child_leaves_its_parents_counters_be), TEST(a_fork_behind_the_c_librarys_back_is_seen),
      TEST(a_set_changes_while_a_child_holds_its_descriptors), TEST(no_descriptor_survives_exec),
      TEST(a_set_counts_the_thread_that_starts_it), TEST(shutdown_closes_other_threads_sets),
      TEST(a_set_outlives_a_lack_of_descriptors),
      TEST(an_ordinary_user_counts_switches_and_is_told_the_rest),
      TEST(all_domains_in_a_container_are_those_of_its_user))
