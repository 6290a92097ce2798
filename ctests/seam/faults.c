/* The real kernel, with each of our system calls failing in turn; and what the hot path calls. */
#include <errno.h>
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"
#include "lib/count/kernel.h"

static long calls;
static long failing_call = -1;
static int failure;

static bool call_fails(void)
{
    if (calls++ != failing_call)
        return false;
    errno = failure;
    return true;
}

/* The linker sends each call of the seam here first. */
#define WATCH(type, name, may_fail, failed, parameters, arguments)                                 \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return (may_fail) && call_fails() ? (failed) : __real_##name arguments;                    \
    }

WATCH(int, kernel_open, true, -1, (const struct perf_event_attr *a, pid_t b, int c, int d),
      (a, b, c, d))
WATCH(ssize_t, kernel_read, true, -1, (int a, void *b, size_t c), (a, b, c))
/* The kernel always tells an open event's id. */
WATCH(int, kernel_control, b != PERF_EVENT_IOC_ID, -1, (int a, unsigned long b, uintptr_t c),
      (a, b, c))
WATCH(int, kernel_signal, true, -1, (int a, int b), (a, b))
WATCH(void *, kernel_map, true, NULL, (int a, size_t b), (a, b))

/* A call that failed must have changed nothing, so that it works when it is made again. */
#define TWICE_IF_NEEDED(call)                                                                      \
    EXPECT((call) == PAPI_OK || (call) == PAPI_OK, "%s after call %ld failed", #call, failing_call)

/* The sanitizer's shadow memory adds faults of its own. */
static void faults_expect(long long count, int pages)
{
    EXPECT(count >= pages && count < pages + 60, "%lld faults for %d pages after call %ld failed",
           count, pages, failing_call);
}

static void interval_check(int set, int column, bool overflows)
{
    long long counts[4] = {0};
    fault_pages(100);
    TWICE_IF_NEEDED(PAPI_start(set));
    fault_pages(100);
    TWICE_IF_NEEDED(PAPI_reset(set));
    fault_pages(200);
    /* A failure inside the overflow handler has no caller, so it is the stop that reports it. */
    const int outcome = PAPI_stop(set, counts);
    if (outcome == PAPI_ECLOST && overflows)
        return;
    EXPECT_OK(outcome == PAPI_OK ? outcome : PAPI_stop(set, counts));
    faults_expect(counts[column], 200);
}

static void overflowed(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

static void life_of_a_set(void)
{
    const int set = SET_OF(NULL);
    TWICE_IF_NEEDED(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    TWICE_IF_NEEDED(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
    TWICE_IF_NEEDED(PAPI_add_named_event(set, "perf::MAJOR-FAULTS"));
    EXPECT_EQUAL(perf_descriptor_count(), 3);
    interval_check(set, 1, false);
    for (int round = 0; round < 24; round++) {
        TWICE_IF_NEEDED(PAPI_start(set));
        TWICE_IF_NEEDED(PAPI_stop(set, NULL));
    }
    interval_check(set, 1, false);

    EXPECT_OK(PAPI_remove_named_event(set, "perf::TASK-CLOCK"));
    interval_check(set, 0, false);
    TWICE_IF_NEEDED(PAPI_overflow(set, code_of("perf::PAGE-FAULTS"), 150, 0, overflowed));
    interval_check(set, 0, true);
    EXPECT_OK(PAPI_overflow(set, code_of("perf::PAGE-FAULTS"), 0, 0, overflowed));
    TWICE_IF_NEEDED(PAPI_add_named_event(set, "perf::FAULTS:cpu=0"));
    TWICE_IF_NEEDED(set_inherit(set, PAPI_INHERIT_ALL));
    interval_check(set, 0, false);

    set_discard(set);
    EXPECT_EQUAL(perf_descriptor_count(), 0);
    EXPECT_EQUAL(perf_mapping_count(), 0);
}

static void any_one_failure_leaves_the_set_as_it_was(void)
{
    SKIP_UNLESS_COUNTING();
    static const int failures[] = {ENOMEM, EMFILE, EINVAL, EIO, EPERM};
    failing_call = 0;
    do {
        failure = failures[failing_call % 5];
        calls = 0;
        life_of_a_set();
    } while (calls > failing_call++ && CU_get_number_of_failures() == 0);
    CU_ASSERT(failing_call > 50);
    failing_call = -1;
    PAPI_shutdown();
    EXPECT_EQUAL(__lsan_do_recoverable_leak_check(), 0);
}

/* The kernel gives ENODEV for a CPU that is offline, and a driver gives it for its own reasons. */
static void a_drivers_refusal_is_not_blamed_on_the_cpu(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF(NULL);
    EXPECT_OK(set_cpu(set, cpu_allowed(0)));
    const int code = code_of("perf::PAGE-FAULTS");
    failure = ENODEV;
    failing_call = calls;
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_add_event(set, code)), "driver cannot count it");
    failing_call = -1;
    PAPI_shutdown();
}

static long allocations;

/* ASan calls this for every allocation. */
void __sanitizer_malloc_hook(const volatile void *memory, size_t size)
{
    (void)memory, (void)size;
    allocations++;
}

static void the_hot_path_only_enables_and_allocates_nothing(void)
{
    SKIP_UNLESS_COUNTING();
    const int sets[2] = {SET_OF("PAGE-FAULTS", "MINOR-FAULTS", "MAJOR-FAULTS", "TASK-CLOCK"),
                         SET_OF("CS", "CPU-CLOCK")};
    CU_ASSERT(allocations > 0);
    long long counts[4] = {0};
    const int rounds = 20000;
    for (int round = -1000; round < rounds; round++) {
        if (round == 0)
            calls = allocations = 0;
        const int set = sets[round & 1];
        PAPI_start(set);
        PAPI_read(set, counts);
        PAPI_accum(set, counts);
        PAPI_reset(set);
        PAPI_stop(set, counts);
    }
    EXPECT_EQUAL(allocations, 0);
    /* Beside each start's call, there are some after a preemption and each millisecond. */
    EXPECT(calls >= rounds && calls < rounds + rounds / 10, "%ld system calls", calls);
    PAPI_shutdown();
}

SUITE(TEST(any_one_failure_leaves_the_set_as_it_was),
      TEST(a_drivers_refusal_is_not_blamed_on_the_cpu),
      TEST(the_hot_path_only_enables_and_allocates_nothing))
