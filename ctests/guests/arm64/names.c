/* Names and presets. The setting libpfm_pmu is libpfm4's name for the processor, if it has one. */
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

static void libpfm_names_count(void)
{
    SKIP_UNLESS(getenv("libpfm_pmu"), "libpfm4 does not know this processor");
    papi_restart();
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "%s::INST_RETIRED", getenv("libpfm_pmu"));
    name_expect_counting(prefixed);
    name_expect_counting("INST_RETIRED");
    name_expect_counting("inst_retired:u=1:k=0");
    name_expect_counting("CPU_CYCLES");
}

static void presets_come_from_papis_table_or_the_kernel(void)
{
    papi_restart();
    const bool from_table = getenv("libpfm_pmu") != NULL;
    PAPI_event_info_t info;
    EXPECT_OK(PAPI_get_event_info(PAPI_TOT_INS, &info));
    EXPECT_TEXT(info.name[0], from_table ? "INST_RETIRED" : "perf::INSTRUCTIONS");
    name_expect_counting("PAPI_TOT_INS");
    name_expect_counting("PAPI_TOT_CYC");
    EXPECT_OK(PAPI_get_event_info(PAPI_L1_DCA, &info));
    EXPECT_EQUAL(info.count, from_table ? 2 : 0);
    /* QEMU has no cache events, and tells the driver so. */
    EXPECT(from_table || PAPI_query_event(PAPI_L1_ICM) != PAPI_OK, "PAPI_L1_ICM is offered");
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
    EXPECT(offered >= (getenv("libpfm_pmu") ? 20 : 2), "only %d presets", offered);
    EXPECT_EQUAL(PAPI_get_component_info(0)->num_preset_events, offered);
}

SUITE(TEST(the_kernels_names_count), TEST(libpfm_names_count),
      TEST(presets_come_from_papis_table_or_the_kernel),
      TEST(every_listed_native_counts_or_says_why_not), TEST(every_offered_preset_counts))
