/* Exact counts from the real kernel, through adds, removes, starts, stops and resets. */
#include <string.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/random.h"
#include "ctests/support/workload.h"

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Enough calls for a set to be held, and read in user space. */
enum {
    POLLS = 300
};

static void each_fresh_page_is_one_fault(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::MINOR-FAULTS", "perf::MAJOR-FAULTS");
    long long counts[3] = {0};
    for (int round = 0; round < POLLS; round++) {
        const int pages = round % 7 ? 0 : round + 1;
        const int started = PAPI_start(set);
        fault_pages(pages);
        EXPECT_OK(PAPI_stop(set, counts));
        EXPECT_OK(started);
        EXPECT_EQUAL(counts[0], pages);
        EXPECT_EQUAL(counts[1], pages);
        EXPECT_EQUAL(counts[2], 0);
        fault_pages(round % 3);
    }
}

static void polling_adds_no_fault_of_its_own(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::CS");
    static long long seen[5000][3];
    memset(seen, 1, sizeof seen);
    long long pages = 0;
    PAPI_start(set);
    for (size_t poll = 0; poll < LENGTH_OF(seen); poll++) {
        fault_pages(poll % 100 == 99 ? poll / 100 : 0);
        PAPI_read(set, seen[poll]);
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    for (size_t poll = 0; poll < LENGTH_OF(seen); poll++) {
        pages += poll % 100 == 99 ? (long long)poll / 100 : 0;
        if (!EXPECT_EQUAL(seen[poll][0], pages))
            break;
    }
}

static void an_event_takes_one_descriptor(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS");
    const int leader = perf_descriptor(0);
    EXPECT_OK(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_OK(PAPI_add_named_event(set, "perf::MINOR-FAULTS"));
    EXPECT_EQUAL(perf_descriptor_count(), 3);
    EXPECT_EQUAL(perf_descriptor(0), leader);
    EXPECT_OK(PAPI_remove_named_event(set, "task-clock"));
    EXPECT_EQUAL(perf_descriptor_count(), 2);

    for (int round = 0; round < POLLS; round++) {
        PAPI_start(set);
        PAPI_stop(set, NULL);
    }
    set_discard(set);
    EXPECT_EQUAL(perf_descriptor_count(), 0);
    EXPECT_EQUAL(perf_mapping_count(), 0);
}

static void reset_accum_and_write_move_the_count(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::MAJOR-FAULTS", "perf::PAGE-FAULTS");
    for (int round = 0; round < 30; round++) {
        long long after_reset[2] = {0};
        long long sums[2] = {0, 100};
        long long written[8] = {5, 1000};
        long long at_stop[2] = {0};
        PAPI_start(set);
        fault_pages(9);
        PAPI_reset(set);
        fault_pages(4);
        PAPI_read(set, after_reset);
        PAPI_accum(set, sums);
        fault_pages(3);
        PAPI_accum(set, sums);
        PAPI_write(set, written);
        fault_pages(2);
        EXPECT_OK(PAPI_stop(set, at_stop));
        EXPECT_EQUAL(after_reset[1], 4);
        EXPECT_EQUAL(sums[1], 107);
        EXPECT_EQUAL(at_stop[0], 5);
        EXPECT_EQUAL(at_stop[1], 1002);
    }
}

static void the_clock_counts_only_running_time(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::TASK-CLOCK", "perf::CONTEXT-SWITCHES");
    long long counts[2];
    EXPECT_OK(PAPI_start(set));
    for (int round = 0; round < POLLS; round++)
        PAPI_read(set, counts);
    PAPI_reset(set);
    const long long virtual_start = PAPI_get_virt_nsec();
    const long long real_start = PAPI_get_real_nsec();
    const long switches_before = switches_so_far();
    spin(20000);
    sleep_times(50);
    const long switches = switches_so_far() - switches_before;
    EXPECT_OK(PAPI_stop(set, counts));
    CU_ASSERT(counts[0] > (PAPI_get_virt_nsec() - virtual_start) * 8 / 10);
    CU_ASSERT(counts[0] < PAPI_get_real_nsec() - real_start - 40 * 300000LL);
    CU_ASSERT(counts[1] >= switches && switches > 40);
}

static void the_largest_set_counts_and_one_more_is_refused(void)
{
    SKIP_UNLESS_COUNTING();
    const int limit = PAPI_get_opt(PAPI_MAX_MPX_CTRS, NULL);
    const int set = SET_OF(NULL);
    static long long counts[512];
    char name[64];
    for (int i = 0; i <= limit; i++) {
        snprintf(name, sizeof name, "perf::PAGE-FAULTS:period=%d", i);
        EXPECT_EQUAL(PAPI_add_named_event(set, name), i < limit ? PAPI_OK : PAPI_ECNFLCT);
    }
    memset(counts, 1, sizeof counts);
    PAPI_start(set);
    fault_pages(10);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_EQUAL(counts[0], 10);
    EXPECT_EQUAL(counts[limit - 1], 10);
}

/* Each counts so many for a fault in user mode, and so many for one in the kernel. With -1, it is
 * refused. */
static const struct {
    const char *name;
    int per_user_fault;
    int per_kernel_fault;
} choices[] = {
    {"perf::PAGE-FAULTS", 1, 0},
    {"perf::MINOR-FAULTS", 1, 0},
    {"perf::MAJOR-FAULTS", 0, 0},
    {"perf::FAULTS:u=0:k", 0, 1},
    {"perf::MINOR-FAULTS:k=1", 1, 1},
    {"perf::ALIGNMENT-FAULTS", 0, 0},
    {"BOTH_WAYS", 2, 0},
    {"THRICE", 3, 0},
    {"power8::PM_CYC", -1, -1},
    {"perf::FAULTS:cpu=99999", -1, -1},
};

struct model {
    int set;
    size_t members[LENGTH_OF(choices)];
    size_t count;
};

static void model_toggle(struct model *model, size_t choice)
{
    size_t place = 0;
    while (place < model->count && model->members[place] != choice)
        place++;
    if (place < model->count) {
        EXPECT_EQUAL(PAPI_add_named_event(model->set, choices[choice].name), PAPI_ECNFLCT);
        EXPECT_OK(PAPI_remove_named_event(model->set, choices[choice].name));
        model->count--;
        memmove(&model->members[place], &model->members[place + 1],
                (model->count - place) * sizeof(size_t));
    } else if (PAPI_add_named_event(model->set, choices[choice].name) == PAPI_OK) {
        CU_ASSERT(choices[choice].per_user_fault >= 0);
        model->members[model->count++] = choice;
    } else {
        CU_ASSERT(choices[choice].per_kernel_fault < 0 ||
                  (choices[choice].per_kernel_fault > 0 && !host_counts_kernel()));
    }
}

static void model_measure(const struct model *model, uint64_t *seed)
{
    for (size_t rounds = random_below(seed, 8) ? 1 : 50; rounds > 0 && model->count; rounds--) {
        const int user = (int)random_below(seed, 6);
        const int kernel = (int)random_below(seed, 4);
        long long counts[LENGTH_OF(choices)] = {0};
        const int started = PAPI_start(model->set);
        fault_pages(user);
        fault_pages_in_kernel(kernel);
        EXPECT_OK(PAPI_stop(model->set, counts));
        EXPECT_OK(started);
        for (size_t i = 0; i < model->count; i++)
            EXPECT_EQUAL(counts[i], choices[model->members[i]].per_user_fault * user +
                                        choices[model->members[i]].per_kernel_fault * kernel);
    }
}

static void any_sequence_of_changes_matches_a_model(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file("PAPI_USER_EVENTS_FILE",
                           "CPU,perf\nEVENT,BOTH_WAYS,DERIVED_ADD,PAGE-FAULTS,MINOR-FAULTS\n"
                           "EVENT,THRICE,DERIVED_POSTFIX,N0|3|*|N1|+|,MINOR-FAULTS,MAJOR-FAULTS\n");
    struct model models[2] = {{.set = SET_OF(NULL)}, {.set = SET_OF(NULL)}};
    uint64_t seed = 5;
    for (int step = 0; step < 3000 && CU_get_number_of_failures() == 0; step++) {
        struct model *model = &models[random_below(&seed, 2)];
        const size_t action = random_below(&seed, 100);
        if (action < 60) {
            model_toggle(model, random_below(&seed, LENGTH_OF(choices)));
        } else if (action < 98) {
            model_measure(model, &seed);
        } else {
            EXPECT_OK(PAPI_cleanup_eventset(model->set));
            model->count = 0;
        }
        EXPECT_EQUAL(PAPI_num_events(model->set), model->count);
    }
    PAPI_shutdown();
    EXPECT_EQUAL(perf_descriptor_count(), 0);
}

static void a_stopped_sets_counts_follow_a_removal(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::TASK-CLOCK", "perf::MAJOR-FAULTS", "perf::PAGE-FAULTS");
    long long counts[3];
    PAPI_start(set);
    fault_pages(1000);
    PAPI_stop(set, NULL);
    EXPECT_OK(PAPI_remove_named_event(set, "perf::TASK-CLOCK"));
    EXPECT_OK(PAPI_read(set, counts));
    EXPECT_EQUAL(counts[0], 0);
    EXPECT_EQUAL(counts[1], 1000);
}

SUITE(TEST(each_fresh_page_is_one_fault), TEST(polling_adds_no_fault_of_its_own),
      TEST(an_event_takes_one_descriptor), TEST(reset_accum_and_write_move_the_count),
      TEST(the_clock_counts_only_running_time),
      TEST(the_largest_set_counts_and_one_more_is_refused),
      TEST(any_sequence_of_changes_matches_a_model), TEST(a_stopped_sets_counts_follow_a_removal))
