/* The POWER9 and POWER10 maps: detection, rules and presets. */
#include <stdio.h>

#include "ctests/support/chosen_map.h"
#include "native_maps/power9/map-power9.h"

static void expect_pvr(const char *pvr, const char *map)
{
    char cpuinfo[128];
    snprintf(cpuinfo, sizeof cpuinfo, "cpu\t\t: POWER8 (architected)\nrevision\t: 2.0 (pvr %s)\n",
             pvr);
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", cpuinfo);
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    expect_host_map(map);
    recorded_host_end();
}

static void hosts_are_told_by_their_version(void)
{
    expect_pvr("004e 1203", "power9");
    expect_pvr("0080 0200", "power10");
    expect_pvr("0082 0200", "power10");
    expect_pvr("004a 0201", "-");
}

static void two_revisions_lack_some_events(void)
{
    expect_pvr("004e 1201", "power9");
    expect_set("r100f4", "this revision");
    expect_set("r2c056 PM_FLOP_CMPL", NULL);
    expect_pvr("004e 1202", "power9");
    expect_set("r100f4", NULL);
    expect_set("r2c056", "this revision");
    expect_pvr("004e 2202", "power9");
    expect_set("r2c056", NULL);
}

static void power9s_cache_events_need_one_on_pmc4(void)
{
    map_choose("power9");
    struct event event;
    CU_ASSERT(catalog_resolve(&target, "r160a0", &event, &why));
    CU_ASSERT_STRING_EQUAL(event.leader, "r460a0");
    expect_set("PM_L2_ST PM_L2_ST_MISS PM_ST_MISS_L1 PM_RUN_CYC PM_RUN_INST_CMPL", NULL);
    expect_set("PM_L2_ST r46880", NULL);
    expect_set("PM_L2_ST PM_LD_CMPL", "the leader that must be counted too, for PMC1, PMC4");
    expect_set("PM_L2_ST r260a0", "one group at a time");
    expect_set("PM_L2_ST r460a0", "one group at a time");
    expect_set("r46080 PM_ST_FIN PM_INST_DISP", NULL);
    expect_set("PM_L2_ST PM_ST_FIN PM_INST_DISP", "moves no event");
}

static void power10s_cache_events_only_agree(void)
{
    map_choose("power10");
    expect_set("PM_L2_ST PM_L2_ST_MISS PM_LD_CMPL", NULL);
    expect_set("PM_L2_ST r10000046080", "one group at a time");
    expect_set("PM_DATA_FROM_L2 PM_DATA_FROM_L3 PM_INST_FROM_L2 PM_INST_FROM_L3 PM_CYC "
               "PM_INST_CMPL",
               NULL);
    expect_set("PM_LD_CMPL r14242", "radix scope");
    expect_set("PM_CYC r14242", NULL);
}

static void both_share_registers_and_refuse_reserved_bits(void)
{
    static const char *const maps[] = {"power9", "power10"};
    for (size_t i = 0; i < LENGTH_OF(maps); i++) {
        map_choose(maps[i]);
        expect_set("PM_LD_CMPL r21c040", "reload qualifier");
        expect_set("r401e0 r1010130", "sampling mode");
        expect_set("r67200401ec PM_ST_FIN", NULL);
        expect_set("r67200401ec rde200201e6", "threshold");
        expect_set("r3010130", "sampling mode that is reserved");
        expect_set("rf0200401ec", "0xf");
        expect_set("r5001e", "PMC5 counts only");
    }
    map_choose("power9");
    expect_set("r14242", "reserved");
}

static void each_preset_fits_alone(void)
{
    map_choose("power9");
    expect_presets(58, "");
    map_choose("power10");
    expect_presets(58, "");
}

static void the_header_names_events(void)
{
    map_choose("power10");
    expect_set(pmumap_power9_event_name(PNE_POWER9_PM_EXEC_STALL), NULL);
    CU_ASSERT_STRING_EQUAL(pmumap_power9_event_name(PAPI_NATIVE_MASK), "PM_CYC");
    CU_ASSERT_PTR_NULL(pmumap_power9_event_name(PNE_POWER9_NATNAME_GUARD));
}

SUITE(TEST(hosts_are_told_by_their_version), TEST(two_revisions_lack_some_events),
      TEST(power9s_cache_events_need_one_on_pmc4), TEST(power10s_cache_events_only_agree),
      TEST(both_share_registers_and_refuse_reserved_bits), TEST(each_preset_fits_alone),
      TEST(the_header_names_events))
