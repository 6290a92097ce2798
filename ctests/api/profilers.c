/* The ways in which profilers such as Score-P call PAPI on a program's behalf. */
#include <pmumap/pmumap.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

enum {
    LOCATIONS = 4,
    PAGES = 100
};

static _Thread_local unsigned long location;
static int sets[LOCATIONS];

static unsigned long location_number(void)
{
    return location;
}

static void thread_run(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    if (EXPECT_EQUAL(pthread_create(&thread, NULL, work, argument), 0))
        pthread_join(thread, NULL);
}

/* Leaves its set running, and polled enough to be read in user space. */
static void *location_count(void *set)
{
    location = (unsigned long)((int *)set - sets);
    sets[location] = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK");
    long long counts[2];
    EXPECT_OK(PAPI_start(sets[location]));
    for (int i = 0; i < 100; i++)
        EXPECT_OK(PAPI_read(sets[location], counts));
    fault_pages(PAGES * (location + 1));
    return NULL;
}

/* Threads are numbered from 0. The first has left PAPI by the time it ends the others' sets. */
static void the_first_thread_ends_the_sets_of_all(void)
{
    SKIP_UNLESS_COUNTING();
    PAPI_shutdown();
    EXPECT_EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    EXPECT_OK(PAPI_thread_init(location_number));
    for (int i = 1; i < LOCATIONS; i++)
        thread_run(location_count, &sets[i]);
    location_count(&sets[0]);
    for (int i = 0; i < LOCATIONS; i++) {
        long long counts[2] = {0};
        EXPECT_OK(PAPI_stop(sets[i], counts));
        EXPECT_NEAR(counts[0], PAGES * (i + 1) + 20, 20); /* a thread's end faults too */
        EXPECT_OK(PAPI_cleanup_eventset(sets[i]));
        EXPECT_OK(PAPI_destroy_eventset(&sets[i]));
        PAPI_unregister_thread();
    }
    EXPECT_EQUAL(perf_descriptor_count(), 0);
    EXPECT_EQUAL(perf_mapping_count(), 0);
    PAPI_shutdown();
}

static void *events_look_up(void *unused)
{
    const int code = code_of("perf::MAJOR-FAULTS:u");
    char name[PAPI_MAX_STR_LEN] = "";
    static PAPI_event_info_t info;
    EXPECT_OK(PAPI_event_code_to_name(code, name));
    EXPECT_TEXT(name, "MAJOR-FAULTS");
    EXPECT_OK(PAPI_get_event_info(code, &info));
    EXPECT_TEXT(info.symbol, "MAJOR-FAULTS");
    int listed = PAPI_NATIVE_MASK;
    EXPECT_OK(PAPI_enum_cmp_event(&listed, PAPI_ENUM_FIRST, 0));
    EXPECT_OK(PAPI_enum_event(&listed, PAPI_ENUM_EVENTS));
    EXPECT_EQUAL(PAPI_query_named_event("NO_SUCH_EVENT"), PAPI_ENOEVNT);
    return unused;
}

static void a_thread_that_papi_does_not_know_looks_events_up(void)
{
    SKIP_UNLESS_COUNTING();
    thread_run(events_look_up, NULL);
}

static const char *perror_text(void)
{
    verbose_begin();
    unsetenv("PAPI_VERBOSE");
    PAPI_perror("add");
    return verbose_end();
}

static void perror_gives_the_reason_of_its_own_error(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS");
    EXPECT_EQUAL(PAPI_add_named_event(set, "CS:u=1:u=0"), PAPI_ENOEVNT);
    EXPECT_TEXT(perror_text(), "add: Event does not exist\n");
    EXPECT_TEXT(perror_text(), "u is given as both 1 and 0");
    EXPECT_EQUAL(PAPI_add_named_event(set, "page-faults"), PAPI_ECNFLCT);
    EXPECT_TEXT(perror_text(), "perf::PAGE-FAULTS is in the set already");
    EXPECT_EQUAL(PAPI_stop(set, NULL), PAPI_ENOTRUN);
    CU_ASSERT(!strstr(perror_text(), "refusal"));
}

static void a_query_keeps_its_reason_until_it_is_asked_for(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file("PAPI_CSV_EVENT_FILE",
                           "CPU,perf\nPRESET,PAPI_TLB_DM,NOT_DERIVED,FAULTS\n");
    EXPECT_OK(PAPI_query_event(PAPI_TLB_DM));
    EXPECT_EQUAL(PAPI_query_event(PAPI_TOT_CYC), PAPI_ENOEVNT);
    EXPECT_EQUAL(PAPI_query_named_event("PAPI_TOT_INS"), PAPI_ENOEVNT);
    EXPECT_TEXT(pmumap_last_refusal(), "PAPI_TOT_INS: PAPI_CSV_EVENT_FILE does not define it");
    EXPECT_TEXT(perror_text(), "PAPI_TOT_INS: ");
}

static void sample_take(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

static void an_event_made_of_the_sampled_one_comes_before_the_overflow(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file("PAPI_USER_EVENTS_FILE",
                           "CPU,perf\nEVENT,BOTH,DERIVED_ADD,PAGE-FAULTS,MINOR-FAULTS\n");
    const int set = SET_OF("perf::PAGE-FAULTS");
    const int sampled = code_of("perf::PAGE-FAULTS");
    EXPECT_OK(PAPI_overflow(set, sampled, 1 << 20, 0, sample_take));
    EXPECT_EQUAL(PAPI_add_named_event(set, "BOTH"), PAPI_ECNFLCT);
    EXPECT_TEXT(perror_text(), "add it before the overflow is set");

    EXPECT_OK(PAPI_overflow(set, sampled, 0, 0, sample_take));
    EXPECT_OK(PAPI_add_named_event(set, "BOTH"));
    EXPECT_OK(PAPI_overflow(set, sampled, 1 << 20, 0, sample_take));
    long long counts[2] = {0};
    EXPECT_OK(PAPI_start(set));
    fault_pages(PAGES);
    EXPECT_OK(PAPI_stop(set, counts));
    CU_ASSERT(counts[0] >= PAGES && counts[1] == 2 * counts[0]);
}

static void a_ratio_is_0_until_its_divisor_has_counted(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file(
        "PAPI_USER_EVENTS_FILE",
        "CPU,perf\nEVENT,RATIO,DERIVED_INFIX,N0/N1,TASK-CLOCK,EMULATION-FAULTS\n");
    const int set = SET_OF("RATIO", "perf::TASK-CLOCK");
    long long values[2] = {-1};
    EXPECT_OK(PAPI_start(set));
    EXPECT_OK(PAPI_read(set, values));
    EXPECT_EQUAL(values[0], 0);
    EXPECT_OK(PAPI_accum(set, values));
    EXPECT_OK(PAPI_stop(set, values));
    CU_ASSERT(values[0] == 0 && values[1] > 0);
}

#define EXPECT_REFUSAL(call, outcome, reason)                                                      \
    (EXPECT_EQUAL(call, outcome), EXPECT_TEXT(perror_text(), reason))

static void what_the_framework_refuses_has_a_reason_too(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file("PAPI_USER_EVENTS_FILE",
                           "CPU,perf\nEVENT,BOTH,DERIVED_ADD,MAJOR-FAULTS,MINOR-FAULTS\n");
    int set = SET_OF("BOTH"), bare = PAPI_NULL, code = 0;
    const int both = code_of("BOTH"), faults = code_of("PAGE-FAULTS");
    EXPECT_OK(PAPI_create_eventset(&bare));
    EXPECT_REFUSAL(PAPI_overflow(set, both, 9, 0, sample_take), PAPI_EINVAL, "BOTH: it is derived");
    EXPECT_REFUSAL(PAPI_profil((char[64]){0}, 64, 0, 65536, set, both, 9, 0), PAPI_EINVAL,
                   "such as perf::MAJOR-FAULTS");
    EXPECT_REFUSAL(PAPI_overflow(set, faults, 9, 0, sample_take), PAPI_ENOEVNT, "not in the set");
    EXPECT_REFUSAL(PAPI_remove_event(set, faults), PAPI_EINVAL, "not in the set");
    EXPECT_REFUSAL(PAPI_destroy_eventset(&set), PAPI_EINVAL, "PAPI_cleanup_eventset");
    EXPECT_REFUSAL(PAPI_set_multiplex(bare), PAPI_ENOCMP, "no component yet");
    EXPECT_REFUSAL(PAPI_attach(bare, (unsigned long)getpid()), PAPI_ENOCMP, "no component yet");
    EXPECT_REFUSAL(PAPI_detach(set), PAPI_EINVAL, "attached to no task");
    EXPECT_REFUSAL(PAPI_start(bare), PAPI_ENOCMP, "has no events");
    EXPECT_REFUSAL(PAPI_event_name_to_code("PAPI_TOT_INS:u=1", &code), PAPI_ENOEVNT,
                   "a preset takes no qualifier");
    EXPECT_REFUSAL(PAPI_library_init(PAPI_VER_CURRENT + 0x1000000), PAPI_EINVAL,
                   "the program was built for PAPI");
    EXPECT_OK(PAPI_start(set));
    EXPECT_REFUSAL(PAPI_start(SET_OF("PAGE-FAULTS")), PAPI_EISRUN, "one set of a component");
}

SUITE(TEST(a_ratio_is_0_until_its_divisor_has_counted),
      TEST(what_the_framework_refuses_has_a_reason_too),
      TEST(the_first_thread_ends_the_sets_of_all),
      TEST(a_thread_that_papi_does_not_know_looks_events_up),
      TEST(perror_gives_the_reason_of_its_own_error),
      TEST(a_query_keeps_its_reason_until_it_is_asked_for),
      TEST(an_event_made_of_the_sampled_one_comes_before_the_overflow))
