/* Many threads at once, with our code under ThreadSanitizer. */
#include <pthread.h>
#include <stdatomic.h>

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

SUITE(TEST(each_thread_counts_its_own))
