/* The maps of Arm's server cores: detection, rules and presets. */
#include <stdio.h>

#include "ctests/support/chosen_map.h"
#include "native_maps/arm/map-arm.h"

#define PMU PMU_DIRECTORY "/armv8_pmuv3_0"
#define SIX "r1 r2 r3 r4 r5 r8"

static void host_record(unsigned implementer, unsigned part, const char *kernel_options)
{
    char cpuinfo[160];
    snprintf(cpuinfo, sizeof cpuinfo,
             "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: %#x\nCPU architecture: 8\n"
             "CPU part\t: 0x%03x\n",
             implementer, part);
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", cpuinfo);
    recorded_host_file("/proc/cmdline", kernel_options);
    recorded_host_file("/proc/sys/kernel/nmi_watchdog", "1\n");
    recorded_host_file(PMU "/type", "8\n");
    recorded_host_file(PMU "/cpus", "0-3\n");
    recorded_host_file(PMU "/format/event", "config:0-15\n");
    recorded_host_file(PMU "/format/long", "config1:0\n");
}

static void hosts_are_told_by_their_part(void)
{
    static const struct {
        unsigned implementer, part;
        const char *map;
    } hosts[] = {{0x41, 0xd0c, "neoverse-n1"}, {0x41, 0xd40, "neoverse-v1"},
                 {0x41, 0xd49, "neoverse-n2"}, {0x6d, 0xd49, "neoverse-n2"},
                 {0x41, 0xd4f, "neoverse-v2"}, {0x46, 0x001, "a64fx"},
                 {0x41, 0xd07, "-"},           {0x48, 0xd40, "-"}};
    for (size_t i = 0; i < LENGTH_OF(hosts); i++) {
        host_record(hosts[i].implementer, hosts[i].part, "quiet\n");
        expect_host_map(hosts[i].map);
    }
    recorded_host_end();
}

static void cycles_have_a_counter_of_their_own(void)
{
    map_choose("neoverse-v2");
    expect_set(SIX " CPU_CYCLES", NULL);
    expect_set(SIX " perf::CYCLES", NULL);
    expect_set(SIX " perf::INSTRUCTIONS", "compete for PMEVCNTR0");
    expect_set(SIX " CPU_CYCLES r11", "PMCCNTR");
    expect_set("r1e", "joins two counters");
    map_choose("arm_a64fx");
    expect_set(SIX " 0INST_COMMIT 1inst_commit CPU_CYCLES", NULL);
    expect_set(SIX " r9 ra rb", "compete for");
}

static void only_a_watchdog_on_pseudo_nmis_takes_a_counter(void)
{
    host_record(0x41, 0xd0c, "quiet\n");
    expect_host_map("neoverse-n1");
    expect_set(SIX " CPU_CYCLES", NULL);
    host_record(0x41, 0xd0c, "quiet irqchip.gicv3_pseudo_nmi=1\n");
    expect_host_map("neoverse-n1");
    expect_set(SIX, NULL);
    expect_set(SIX " CPU_CYCLES", "watchdog");
    recorded_host_end();
}

static void a_long_event_takes_two_narrow_counters(void)
{
    static const char set[] = "r1 r2 r3 r4 r5 armv8_pmuv3_0/event=8,long=1/";
    host_record(0x41, 0xd40, "quiet\n");
    expect_host_map("neoverse-v1");
    expect_set(set + strlen("r1 "), NULL);
    expect_set(set, "taking two counters");
    host_record(0x41, 0xd4f, "quiet\n");
    expect_host_map("neoverse-v2");
    expect_set(set, NULL);
    recorded_host_end();
}

static void a_common_event_that_the_pmu_does_not_list_is_refused(void)
{
    host_record(0x41, 0xd40, "quiet\n");
    recorded_host_file(PMU_DIRECTORY "/armv8_pmuv3_0/events/cpu_cycles", "event=0x0011\n");
    recorded_host_file(PMU_DIRECTORY "/armv8_pmuv3_0/events/cnt_cycles", "event=0x4004\n");
    expect_host_map("neoverse-v1");
    expect_set("CPU_CYCLES r4004 r40 r4010", NULL);
    expect_set("L2D_CACHE_REFILL", "would stay at 0");
    expect_set("r37", "would stay at 0");
    expect_set("r4005", "would stay at 0");
    recorded_host_file("/proc/sys/kernel/osrelease", "4.18.0-553.el8\n");
    expect_host_map("neoverse-v1");
    expect_set("r37 r4005", NULL); /* that kernel has no names for them */
    expect_set("L2D_CACHE_REFILL", "would stay at 0");
    recorded_host_end();
}

#define STOCK_EVERYWHERE                                                                           \
    "TOT_INS TOT_CYC FP_INS VEC_INS BR_INS BR_PRC BR_MSP LD_INS SR_INS LST_INS L1_DCM L1_ICA "     \
    "L1_ICH L1_ICM L2_TCA L2_DCA L2_DCM STL_ICY RES_STL HW_INT SYC_INS TLB_DM "
#define STOCK_NEOVERSE STOCK_EVERYWHERE "L1_DCA L1_DCR L1_DCW L2_DCR L2_DCW L2_LDM "

/* The lists are those of PAPI 7.2. */
static void presets_fit_and_cover_stocks(void)
{
    static const struct {
        const char *map;
        size_t offered;
        const char *stock;
    } maps[] = {
        {"neoverse-n1", 45, STOCK_NEOVERSE},
        {"neoverse-v1", 48, STOCK_NEOVERSE},
        {"neoverse-n2", 49, STOCK_NEOVERSE},
        {"neoverse-v2", 53,
         STOCK_NEOVERSE "INT_INS REF_CYC STL_CCY FP_OPS L1_DCH L1_TCA L1_TCH L1_TCM L2_DCH L2_STM "
                        "L2_TCH L2_TCM L2_TCR L2_TCW L3_TCA L3_DCA L3_DCM TLB_IM TLB_TL"},
        {"a64fx", 38,
         STOCK_EVERYWHERE "PRF_DM MEM_SCY STL_CCY FUL_CCY BRU_IDL FXU_IDL FPU_IDL LSU_IDL FMA_INS "
                          "L1_TCM L2_DCH L2_TCH L2_TCM TLB_IM TLB_TL FP_OPS SP_OPS DP_OPS"},
    };
    for (size_t i = 0; i < LENGTH_OF(maps); i++) {
        map_choose(maps[i].map);
        target.machine.watchdog = true;
        expect_presets(maps[i].offered, maps[i].stock);
    }
}

static void the_header_names_events(void)
{
    map_choose("a64fx");
    expect_set(pmumap_arm_event_name(PNE_ARM_0INST_COMMIT), NULL);
    CU_ASSERT_STRING_EQUAL(pmumap_arm_event_name(PAPI_NATIVE_MASK), "CPU_CYCLES");
    CU_ASSERT_PTR_NULL(pmumap_arm_event_name(PNE_ARM_NATNAME_GUARD));
}

SUITE(TEST(hosts_are_told_by_their_part), TEST(cycles_have_a_counter_of_their_own),
      TEST(only_a_watchdog_on_pseudo_nmis_takes_a_counter),
      TEST(a_long_event_takes_two_narrow_counters), TEST(presets_fit_and_cover_stocks),
      TEST(a_common_event_that_the_pmu_does_not_list_is_refused), TEST(the_header_names_events))
