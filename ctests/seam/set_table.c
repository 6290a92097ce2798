/* Reads and look-ups take no lock, so a table that has grown must stay readable where it was. */
#include <string.h>

#include "components/pmumap/compat/repairs.h"
#include "ctests/support/papi_sets.h"

/* The sanitizer knows what has been freed. */
static void the_old_table_of_sets_outlives_its_growth(void)
{
    SKIP_UNLESS_COUNTING();
    const DynamicArray_t *table = &_papi_hwi_system_info.global_eventset_map;
    const int set = SET_OF("perf::PAGE-FAULTS");
    EventSetInfo_t **old = table->dataSlotArray;
    for (int i = 0; i < 5000; i++)
        EXPECT_OK(PAPI_create_eventset(&(int){PAPI_NULL}));
    CU_ASSERT(table->dataSlotArray != old && old[set] == table->dataSlotArray[set]);

    const int late = SET_OF("perf::PAGE-FAULTS");
    long long count = -1;
    EXPECT_OK(PAPI_start(late));
    EXPECT_OK(PAPI_reset(late));
    EXPECT_OK(PAPI_read(late, &count));
    EXPECT_OK(PAPI_stop(late, NULL));
    CU_ASSERT(count >= 0);
    PAPI_shutdown();
}

/* The table of events grows by a fixed step. */
static void a_table_is_seldom_moved(void)
{
    char *table = NULL;
    int moves = 0;
    for (size_t size = 100; size <= 100000; size += 100) {
        char *grown = pmumap_grow_table(table, size);
        if (!grown)
            abort();
        CU_ASSERT(!table || (grown[size - 101] == 'x' && table[0] == 'x'));
        moves += grown != table;
        table = memset(grown, 'x', size);
    }
    EXPECT(moves <= 12, "it moved %d times", moves);
    free(table);
    repair_free_old_tables();
}

SUITE(TEST(the_old_table_of_sets_outlives_its_growth), TEST(a_table_is_seldom_moved))
