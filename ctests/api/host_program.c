/* The program that hosts the library keeps its files, its limits and its children. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

enum {
    FILES = 16,
    POLLERS = 256,
    CHILDREN = 300
};

static int set;
static int variant;

static long long faults_counted(int counting_set, size_t pages)
{
    long long counts[4] = {-1};
    const int started = PAPI_start(counting_set);
    fault_pages(pages);
    EXPECT_OK(PAPI_stop(counting_set, counts));
    EXPECT_OK(started);
    return counts[0];
}

/* The child's files take the numbers that the parent's counters had. */
static void child_opens_files_and_calls_papi(void)
{
    int files[FILES];
    closefrom(STDERR_FILENO + 1);
    for (int i = 0; i < FILES; i++) {
        files[i] = memfd_create("log", 0);
        EXPECT_EQUAL(pwrite(files[i], "a line of the program's\n", 24, 0), 24);
    }
    long long counts[4];
    switch (variant % 5) {
    case 0:
        PAPI_library_init(PAPI_VER_CURRENT);
        break;
    case 1:
        PAPI_shutdown();
        break;
    case 2:
        PAPI_read(set, counts);
        PAPI_reset(set);
        break;
    case 3:
        PAPI_stop(set, counts);
        EXPECT_NEAR(faults_counted(set, 1000), 1000, 100);
        break;
    default:
        PAPI_stop(set, counts);
        PAPI_remove_named_event(set, "perf::TASK-CLOCK");
        PAPI_cleanup_eventset(set);
    }
    for (int i = 0; i < FILES; i++)
        EXPECT(lseek(files[i], 0, SEEK_CUR) == 0 && lseek(files[i], 0, SEEK_END) == 24,
               "variant %d closed or read file %d", variant, files[i]);
}

static void a_child_keeps_the_files_that_it_opens(void)
{
    SKIP_UNLESS_COUNTING();
    for (variant = 0; variant < 20; variant++) {
        papi_restart();
        set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
        if (variant & 1)
            set_poll(set);
        if (variant >= 10)
            EXPECT_OK(PAPI_start(set));
        suite_in_child(child_opens_files_and_calls_papi);
    }
}

static pthread_barrier_t polled;

static void *poll_and_stay(void *unused)
{
    const int own = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::MINOR-FAULTS");
    long long counts[3];
    EXPECT_OK(PAPI_start(own));
    for (int i = 0; i < 100; i++)
        EXPECT_OK(PAPI_read(own, counts));
    pthread_barrier_wait(&polled);
    pause();
    return unused;
}

/* One at a time, since CUnit is not for threads. They end with the process. */
static void pollers_start(void)
{
    const unsigned failures = CU_get_number_of_failures();
    papi_restart();
    pthread_barrier_init(&polled, NULL, 2);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 20);
    for (int i = 0; i < POLLERS && CU_get_number_of_failures() == failures; i++) {
        pthread_t thread;
        if (EXPECT_EQUAL(pthread_create(&thread, &small, poll_and_stay, NULL), 0))
            pthread_barrier_wait(&polled);
    }
}

static void descriptors_are_scarce(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024});
    pollers_start();
    for (int i = 0; i < 100; i++)
        if (!EXPECT(open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0, "only %d files are left", i))
            return;
    EXPECT_NEAR(faults_counted(SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK"), 1000), 1000, 100);
}

static void polling_threads_leave_descriptors_to_the_program(void)
{
    SKIP_UNLESS_COUNTING();
    suite_in_child(descriptors_are_scarce);
}

static void locked_pages_are_scarce(void)
{
    const size_t ring_bytes = 9 * (size_t)getpagesize();
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){65536, 65536});
    CU_ASSERT(user_become_ordinary());
    pollers_start();

    /* An ordinary user's context switches are counted in a mapped ring. */
    set = SET_OF("perf::PAGE-FAULTS", "perf::CONTEXT-SWITCHES");
    EXPECT_NEAR(faults_counted(set, 1000), 1000, 100);
    const int own =
        raw_counter_open((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1});
    CU_ASSERT(mmap(NULL, ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, own, 0) != MAP_FAILED);
}

static void polling_threads_leave_locked_pages_to_the_program(void)
{
    SKIP_UNLESS_COUNTING();
    SKIP_UNLESS(host_paranoia() <= 2, "perf_event_paranoid is not 2");
    PAPI_shutdown();
    suite_in_child(locked_pages_are_scarce);
}

static atomic_bool churn_ends;

static void *sets_churn(void *unused)
{
    while (!churn_ends) {
        int own = PAPI_NULL;
        PAPI_create_eventset(&own);
        PAPI_add_named_event(own, "perf::PAGE-FAULTS");
        PAPI_add_named_event(own, "perf::TASK-CLOCK");
        set_inherit(own, PAPI_INHERIT_ALL);
        PAPI_remove_named_event(own, "perf::PAGE-FAULTS");
        PAPI_cleanup_eventset(own);
        PAPI_destroy_eventset(&own);
    }
    return unused;
}

/* A child may inherit a lock of PAPI's core and wait for ever, as with stock. Its timer ends it. */
static void child_starts_afresh(void)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    alarm(5);
    PAPI_library_init(PAPI_VER_CURRENT);
    _exit(faults_counted(SET_OF("perf::PAGE-FAULTS"), 10) < 10);
}

static void a_child_starts_afresh_while_another_thread_changes_sets(void)
{
    SKIP_UNLESS_COUNTING();
    pthread_t thread;
    pthread_create(&thread, NULL, sets_churn, NULL);
    int counted = 0;
    for (int i = 0; i < CHILDREN; i++) {
        const pid_t child = fork();
        if (child == 0)
            child_starts_afresh();
        int status = -1;
        waitpid(child, &status, 0);
        counted += status == 0;
        EXPECT(status == 0 || status == SIGVTALRM || status == SIGALRM, "status %#x", status);
    }
    churn_ends = true;
    pthread_join(thread, NULL);
    CU_ASSERT(counted > CHILDREN / 2);
}

/* Each of these calls reaches every counter that the thread has opened. */
static void prctl_between_intervals_changes_no_count(void)
{
    SKIP_UNLESS_COUNTING();
    const int calls[] = {PR_TASK_PERF_EVENTS_ENABLE, PR_TASK_PERF_EVENTS_DISABLE};
    for (variant = 0; variant < 16; variant++) {
        set = SET_OF("perf::PAGE-FAULTS", "perf::MINOR-FAULTS");
        if (variant & 4)
            set_poll(set);
        if (variant & 8)
            EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
        prctl(calls[variant & 1]);
        fault_pages(500);
        prctl(calls[variant >> 1 & 1]);
        usleep(3000);
        for (int interval = 0; interval < 2; interval++) {
            const long long count = faults_counted(set, 100);
            EXPECT(count >= 100 && count < 110, "variant %d: %lld for 100", variant, count);
        }
        set_discard(set);
    }
}

static void calls_after_shutdown(void)
{
    static long long counts[512];
    papi_restart();
    set = SET_OF("perf::PAGE-FAULTS");
    if (variant & 1)
        set_poll(set);
    if (variant & 2)
        EXPECT_OK(PAPI_start(set));
    PAPI_shutdown();
    CU_ASSERT(PAPI_stop(set, counts) < PAPI_OK);
    CU_ASSERT(PAPI_read(set, counts) < PAPI_OK);
    CU_ASSERT(PAPI_accum(set, counts) < PAPI_OK);
    CU_ASSERT(PAPI_reset(set) < PAPI_OK);
    CU_ASSERT(PAPI_write(set, counts) < PAPI_OK);
    CU_ASSERT(PAPI_start(set) < PAPI_OK);
    CU_ASSERT(PAPI_cleanup_eventset(set) < PAPI_OK);
    CU_ASSERT(PAPI_destroy_eventset(&set) < PAPI_OK);
    CU_ASSERT(PAPI_enum_cmp_event(&(int){PAPI_NATIVE_MASK}, PAPI_ENUM_FIRST, 0) < PAPI_OK);
}

/* A tool's exit handler often runs after the program's own shutdown. */
static void a_call_after_shutdown_is_an_error(void)
{
    SKIP_UNLESS_COUNTING();
    for (variant = 0; variant < 4; variant++)
        suite_in_child(calls_after_shutdown);
}

/* Asking for the libraries has PAPI's own parser find the executable anew. */
static void the_programs_addresses_are_known(void)
{
    papi_restart();
    const PAPI_address_map_t at_init = PAPI_get_executable_info()->address_info;
    const PAPI_shlib_info_t *libraries = PAPI_get_shared_lib_info();
    const PAPI_address_map_t *parsed = &PAPI_get_executable_info()->address_info;
    CU_ASSERT(at_init.text_start && at_init.data_start);
    CU_ASSERT(at_init.text_start == parsed->text_start && at_init.text_end == parsed->text_end);
    CU_ASSERT(at_init.data_start == parsed->data_start && at_init.data_end == parsed->data_end);
    CU_ASSERT(at_init.bss_start == parsed->bss_start);
    bool has_libc = false;
    for (int i = 0; i < libraries->count; i++)
        has_libc |= strstr(libraries->map[i].name, "/libc") != NULL;
    CU_ASSERT(has_libc);
}

/* `variant` picks the way in which the set is read. */
static void descriptors_are_closed_under_a_set(void)
{
    papi_restart();
    set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
    if (variant)
        EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    EXPECT_OK(PAPI_start(set));
    const int descriptor = perf_descriptor(variant == 2);
    dup2(open("/dev/urandom", O_RDONLY), descriptor);
    long long counts[2];
    int outcome = PAPI_OK;
    EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_read(set, counts)), "has closed its descriptor");
    EXPECT_EQUAL(outcome, PAPI_ESYS);
    PAPI_shutdown();
    EXPECT(fcntl(descriptor, F_GETFD) >= 0, "the program's file was closed");
}

static void a_file_in_a_descriptors_place_is_neither_counted_nor_closed(void)
{
    SKIP_UNLESS_COUNTING();
    for (variant = 0; variant < 3; variant++)
        suite_in_child(descriptors_are_closed_under_a_set);
}

static void counting_goes_on_under_a_filter(void)
{
    papi_restart();
    set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CU_ASSERT_FATAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}) ==
                        0);
    for (int round = 0; round < 50; round++) {
        long long counts[2] = {0};
        int outcome = PAPI_OK;
        errno = EINTR;
        outcome |= PAPI_start(set);
        for (int poll = 0; poll < 100; poll++)
            outcome |= PAPI_read(set, counts) | PAPI_accum(set, counts);
        outcome |= PAPI_stop(set, counts);
        if (!EXPECT_EQUAL(errno, EINTR) || !EXPECT_OK(outcome))
            break;
        fault_pages(1);
    }
}

static void a_set_that_counts_opens_nothing_and_keeps_errno(void)
{
    SKIP_UNLESS_COUNTING();
    suite_in_child(counting_goes_on_under_a_filter);
}

static int switch_sets_count(int polled_sets)
{
    papi_restart();
    for (int i = 0; i < polled_sets; i++)
        set_poll(SET_OF("perf::PAGE-FAULTS"));
    set = SET_OF("perf::PAGE-FAULTS");
    set_poll(set);
    int count = 0;
    while (count < 400 && PAPI_add_named_event(SET_OF(NULL), "perf::CONTEXT-SWITCHES") == PAPI_OK)
        count++;
    EXPECT_NEAR(faults_counted(set, 100), 102, 2); /* though it may have lost its pages */
    return count;
}

static void switches_are_added_beside_polled_sets(void)
{
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0});
    CU_ASSERT_FATAL(user_become_ordinary());
    const int alone = switch_sets_count(0);
    EXPECT_EQUAL(switch_sets_count(20), alone);
}

static void pages_that_only_save_time_give_way_to_needed_ones(void)
{
    SKIP_UNLESS_COUNTING();
    SKIP_UNLESS(geteuid() == 0 && host_paranoia() == 2,
                "dropping privileges needs root, and perf_event_paranoid at 2");
    suite_in_child(switches_are_added_beside_polled_sets);
}

static void a_write_takes_only_the_sets_values(void)
{
    SKIP_UNLESS_COUNTING();
    const size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory + page, page, PROT_NONE);
    long long *value = (long long *)(memory + page) - 1;
    *value = 1000;
    set = SET_OF("perf::MAJOR-FAULTS");
    EXPECT_OK(PAPI_write(set, value));
    EXPECT_OK(PAPI_start(set));
    EXPECT_OK(PAPI_write(set, value));
    EXPECT_OK(PAPI_stop(set, value));
    EXPECT_NEAR(*value, 1001, 1);
    munmap(memory, 2 * page);
}

SUITE(TEST(a_file_in_a_descriptors_place_is_neither_counted_nor_closed),
      TEST(a_set_that_counts_opens_nothing_and_keeps_errno),
      TEST(pages_that_only_save_time_give_way_to_needed_ones),
      TEST(a_write_takes_only_the_sets_values), TEST(the_programs_addresses_are_known),
      TEST(a_child_keeps_the_files_that_it_opens),
      TEST(polling_threads_leave_descriptors_to_the_program),
      TEST(polling_threads_leave_locked_pages_to_the_program),
      TEST(a_child_starts_afresh_while_another_thread_changes_sets),
      TEST(prctl_between_intervals_changes_no_count), TEST(a_call_after_shutdown_is_an_error))
