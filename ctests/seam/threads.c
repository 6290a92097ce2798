/* Many threads at once, with our code under ThreadSanitizer. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

enum {
    THREADS = 256,
    PAGES = 50
};

static pthread_barrier_t all_started;
static atomic_int failures;

/* ThreadSanitizer cannot see PAPI's spin lock, so the calls that rely on it get a visible one.
 */
static pthread_mutex_t core_lock = PTHREAD_MUTEX_INITIALIZER;
#define IN_TURN(call)                                                                              \
    do {                                                                                           \
        pthread_mutex_lock(&core_lock);                                                            \
        failures += (call) != PAPI_OK;                                                             \
        pthread_mutex_unlock(&core_lock);                                                          \
    } while (0)

static void *thread_count(void *unused)
{
    int set = PAPI_NULL;
    IN_TURN(PAPI_create_eventset(&set));
    pthread_barrier_wait(&all_started);

    int code = PAPI_NATIVE_MASK;
    PAPI_event_info_t info;
    failures += PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0) != PAPI_OK;
    failures += PAPI_enum_cmp_event(&code, PAPI_NTV_ENUM_UMASKS, 0) != PAPI_OK;
    failures += PAPI_get_event_info(code, &info) != PAPI_OK;
    failures += PAPI_add_named_event(set, "page-faults") != PAPI_OK;
    failures += PAPI_add_named_event(set, "perf::TASK-CLOCK:u") != PAPI_OK;
    failures += PAPI_event_name_to_code("power8::pm_cyc", &code) != PAPI_OK;

    long long counts[2];
    for (int round = 0; round < 60; round++) {
        const int pages = round % 20 ? 0 : PAGES;
        failures += PAPI_start(set) != PAPI_OK;
        fault_pages(pages);
        failures += PAPI_stop(set, counts) != PAPI_OK || counts[0] < pages;
        /* The sanitizer adds faults of its own, but not as many as the other threads would. */
        failures += counts[0] > pages + 4 * PAGES;
    }
    failures += PAPI_cleanup_eventset(set) != PAPI_OK;
    pthread_barrier_wait(&all_started);
    IN_TURN(PAPI_destroy_eventset(&set));
    IN_TURN(PAPI_unregister_thread());
    return unused;
}

static void each_thread_counts_its_own(void)
{
    SKIP_UNLESS_COUNTING();
    pthread_barrier_init(&all_started, NULL, THREADS);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CU_ASSERT_FATAL(pthread_create(&threads[i], NULL, thread_count, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    EXPECT_EQUAL(failures, 0);
    EXPECT_EQUAL(perf_descriptor_count(), 0);
}

/* A set that threads share, with every call that doc/threads.md allows */

enum {
    STARTERS = 2,
    READERS = 2,
    SHARED_EVENTS = 4,
    TURNS = 60
};

static int shared_set;
static atomic_bool sharing;
static atomic_long shared_reads;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void shared_set_read(int signal)
{
    (void)signal;
    long long counts[SHARED_EVENTS] = {0};
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): sampling tools do this */
    failures += PAPI_read(shared_set, counts) != PAPI_OK;
    for (int i = 0; i < SHARED_EVENTS; i++)
        failures += counts[i] < 0 || counts[i] > 60000000000;
    shared_reads++;
}

static void *reader_run(void *unused)
{
    for (int code = 0; sharing; sched_yield()) {
        shared_set_read(0);
        failures += PAPI_event_name_to_code("perf::MINOR-FAULTS", &code) != PAPI_OK;
    }
    return unused;
}

static void *set_stop(void *counts)
{
    failures += PAPI_stop(shared_set, counts) != PAPI_OK;
    return NULL;
}

static void interval_run(int number)
{
    long long counts[SHARED_EVENTS] = {0};
    failures += PAPI_start(shared_set) != PAPI_OK;
    for (int i = 0; i < 20; i++)
        shared_set_read(0);
    raise(SIGUSR1);
    failures += PAPI_accum(shared_set, counts) != PAPI_OK;
    failures += PAPI_reset(shared_set) != PAPI_OK;
    if (PAPI_num_events(shared_set) < SHARED_EVENTS) /* the last one is derived */
        failures += PAPI_write(shared_set, (long long[]){1, 2, 3}) != PAPI_OK;
    fault_pages(PAGES);
    sleep_times(number == 0);
    pthread_t deputy;
    if (number == 0 && pthread_create(&deputy, NULL, set_stop, counts) == 0)
        pthread_join(deputy, NULL);
    else
        set_stop(counts);
    failures += counts[0] < PAGES || (number == 0 && counts[2] < 1);
}

/* Many intervals in a row make the set a held one. */
static void *starter_run(void *unused)
{
    for (int round = 0; round < TURNS; round++) {
        pthread_mutex_lock(&turn);
        for (int number = 0; number < (round % 10 ? 1 : 20); number++)
            interval_run(number);
        pthread_mutex_unlock(&turn);
        sleep_times(1);
    }
    return unused;
}

static void sharing_run(void)
{
    pthread_t threads[STARTERS + READERS];
    sharing = true;
    for (int i = 0; i < STARTERS + READERS; i++)
        pthread_create(&threads[i], NULL, i < STARTERS ? starter_run : reader_run, NULL);
    for (int i = 0; i < STARTERS + READERS; i++) {
        sharing = i < STARTERS;
        pthread_join(threads[i], NULL);
    }
}

static void an_ordinary_user_shares(void)
{
    CU_ASSERT_FATAL(host_paranoia() > 2 || user_become_ordinary());
    prctl(PR_SET_DUMPABLE, 1);
    signal(SIGUSR1, shared_set_read);
    papi_restart_with_file("PAPI_USER_EVENTS_FILE",
                           "CPU,perf\nEVENT,BOTH,DERIVED_ADD,PAGE-FAULTS,MINOR-FAULTS\n");
    shared_set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::CONTEXT-SWITCHES");
    sharing_run();
    EXPECT_OK(PAPI_add_named_event(shared_set, "BOTH"));
    sharing_run();
    set_discard(shared_set);
    EXPECT_EQUAL(failures, 0);
    CU_ASSERT(shared_reads > 40L * STARTERS * TURNS);
    EXPECT_EQUAL(perf_descriptor_count() + perf_mapping_count(), 0);
}

static void threads_share_a_set(void)
{
    SKIP_UNLESS_COUNTING();
    suite_in_child(an_ordinary_user_shares);
}

SUITE(TEST(threads_share_a_set), TEST(each_thread_counts_its_own))
