/* Names and presets. The setting libpfm_pmu is libpfm4's name for the processor, if it has one. */
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/hardware/fixture.h"

static void name_expect_counting(const char *name)
{
    const int set = SET_OF(name);
    EXPECT(loop_expect(set, LOOP), "%s does not count the loop", name);
    set_discard(set);
}

static void the_kernels_names_count(void)
{
    papi_restart();
    name_expect_counting("perf::INSTRUCTIONS");
    name_expect_counting("perf::PERF_COUNT_HW_CPU_CYCLES:u=1");
    name_expect_counting("armv8_pmuv3/inst_retired/");
    name_expect_counting("armv8_pmuv3/event=0x11/");
}

/* QEMU has no cache events, and tells the driver so. */
static void common_events_count_if_the_pmu_lists_them(void)
{
    papi_restart();
    name_expect_counting("INST_RETIRED");
    name_expect_counting("armv8::cpu_cycles");
    const int set = SET_OF(NULL);
    static const char *const lacking[] = {"L1I_CACHE_REFILL", "r1", "armv8_pmuv3/event=1/",
                                          "PAPI_L1_ICM"};
    for (size_t i = 0; i < sizeof lacking / sizeof *lacking; i++)
        EXPECT(PAPI_add_named_event(set, lacking[i]) != PAPI_OK, "%s is taken", lacking[i]);
    set_discard(set);
    EXPECT_EQUAL(PAPI_num_hwctrs(), 7);
}

static int is_libpfm(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    return strstr(object->dlpi_name, "libpfm") != NULL;
}

/* It must come first, since libpfm4 stays loaded. */
static void init_loads_libpfm4_only_for_a_core_of_papis_table(void)
{
    papi_restart();
    EXPECT_EQUAL(dl_iterate_phdr(is_libpfm, NULL), getenv("libpfm_pmu") != NULL);
}

static void libpfm_names_count(void)
{
    SKIP_UNLESS(getenv("libpfm_pmu"), "libpfm4 does not know this processor");
    papi_restart();
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "%s::INST_RETIRED", getenv("libpfm_pmu"));
    name_expect_counting(prefixed);
    name_expect_counting("inst_retired:u=1:k=0");
    EXPECT_OK(PAPI_query_named_event("INST_SPEC_EXEC_VFP"));
    EXPECT_OK(PAPI_query_named_event("L1D_READ_ACCESS:u=1"));
}

static void presets_come_from_papis_table_and_the_map(void)
{
    papi_restart();
    const bool from_table = getenv("libpfm_pmu") != NULL;
    PAPI_event_info_t info;
    EXPECT_OK(PAPI_get_event_info(PAPI_TOT_INS, &info));
    EXPECT_TEXT(info.name[0], "INST_RETIRED");
    name_expect_counting("PAPI_TOT_INS");
    name_expect_counting("PAPI_TOT_CYC");
    EXPECT_OK(PAPI_get_event_info(PAPI_L1_DCA, &info));
    EXPECT_EQUAL(info.count, from_table ? 2 : 0);
    /* PAPI's table lacks this one for a Cortex-A57. */
    EXPECT_EQUAL(PAPI_query_event(PAPI_INT_INS) == PAPI_OK, from_table);
}

static bool event_counts(int code)
{
    const int set = SET_OF(NULL);
    long long count = 0;
    const bool counts = PAPI_add_event(set, code) == PAPI_OK && PAPI_start(set) == PAPI_OK &&
                        PAPI_stop(set, &count) == PAPI_OK;
    set_discard(set);
    return counts;
}

static void every_listed_native_counts_or_says_why_not(void)
{
    papi_restart();
    int listed = 0;
    int code = PAPI_NATIVE_MASK;
    for (int step = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, step, 0) == PAPI_OK;
         step = PAPI_ENUM_EVENTS, listed++) {
        PAPI_event_info_t info;
        EXPECT_OK(PAPI_get_event_info(code, &info));
        const bool excused = strstr(info.long_descr, "Unavailable: ") != NULL;
        EXPECT(event_counts(code) != excused, "%s: %s", info.symbol, info.long_descr);
    }
    EXPECT(listed > (getenv("libpfm_pmu") ? 150 : 50), "only %d events are listed", listed);
}

static void every_offered_preset_counts(void)
{
    papi_restart();
    int offered = 0;
    int code = PAPI_PRESET_MASK;
    for (int step = PAPI_ENUM_FIRST; PAPI_enum_event(&code, step) == PAPI_OK;
         step = PAPI_ENUM_EVENTS) {
        PAPI_event_info_t info;
        if (PAPI_get_event_info(code, &info) != PAPI_OK || info.count == 0)
            continue;
        offered++;
        EXPECT(event_counts(code), "%s does not count", info.symbol);
    }
    EXPECT(offered >= (getenv("libpfm_pmu") ? 18 : 2), "only %d presets", offered);
    EXPECT_EQUAL(PAPI_get_component_info(0)->num_preset_events, offered);
}

SUITE(TEST(init_loads_libpfm4_only_for_a_core_of_papis_table), TEST(the_kernels_names_count),
      TEST(common_events_count_if_the_pmu_lists_them), TEST(libpfm_names_count),
      TEST(presets_come_from_papis_table_and_the_map),
      TEST(every_listed_native_counts_or_says_why_not), TEST(every_offered_preset_counts))
