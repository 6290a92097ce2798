/* A read takes no lock, so the table of sets must stay where it is while others are made. */
#include "ctests/support/papi_sets.h"

enum {
    SETS = 1000
};

static int running_set = PAPI_NULL;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_realloc(void *memory, size_t size);

/* Reads as another thread might at this very moment. The sanitizer knows what has been freed. */
void *__wrap_realloc(void *memory, size_t size)
{
    void *moved = __real_realloc(memory, size);
    long long count = 0;
    if (running_set != PAPI_NULL)
        EXPECT_OK(PAPI_read(running_set, &count));
    return moved;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void a_set_can_be_read_while_many_others_are_made(void)
{
    SKIP_UNLESS_COUNTING();
    const int set = SET_OF("perf::PAGE-FAULTS");
    EXPECT_OK(PAPI_start(set));
    running_set = set;
    for (int i = 0; i < SETS; i++)
        EXPECT_OK(PAPI_create_eventset(&(int){PAPI_NULL}));
    running_set = PAPI_NULL;
    PAPI_shutdown();
}

SUITE(TEST(a_set_can_be_read_while_many_others_are_made))
