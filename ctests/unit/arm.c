/* The maps of Arm's cores: detection, rules and presets. */
#include <stdio.h>

#include "ctests/support/chosen_map.h"
#include "native_maps/arm/map-arm.h"

#define PMU PMU_DIRECTORY "/armv8_pmuv3_0"
#define SIX "r1 r2 r3 r4 r5 r8"

static void cpuinfo_record(unsigned implementer, unsigned part)
{
    char cpuinfo[160];
    snprintf(cpuinfo, sizeof cpuinfo,
             "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: %#x\nCPU architecture: 8\n"
             "CPU part\t: 0x%03x\n",
             implementer, part);
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", cpuinfo);
}

static void host_record(unsigned implementer, unsigned part, const char *kernel_options)
{
    cpuinfo_record(implementer, part);
    recorded_host_file("/proc/cmdline", kernel_options);
    recorded_host_file("/proc/sys/kernel/nmi_watchdog", "1\n");
    recorded_host_file(PMU "/type", "8\n");
    recorded_host_file(PMU "/cpus", "0-3\n");
    recorded_host_file(PMU "/format/event", "config:0-15\n");
    recorded_host_file(PMU "/format/long", "config1:0\n");
}

static void pmu_file_record(const char *pmu, const char *file, const char *text)
{
    char path[160];
    snprintf(path, sizeof path, PMU_DIRECTORY "/%s/%s", pmu, file);
    recorded_host_file(path, text);
}

/* A PMU for one CPU. Its events are divided by spaces, and may end in "=" and their code. */
static void pmu_record(const char *pmu, int cpu, const char *events)
{
    char text[1024];
    snprintf(text, sizeof text, "%d\n", 8 + cpu);
    pmu_file_record(pmu, "type", text);
    snprintf(text, sizeof text, "%d\n", cpu);
    pmu_file_record(pmu, "cpus", text);
    pmu_file_record(pmu, "format/event", "config:0-15\n");
    text_copy(text, sizeof text, events);
    for (char *rest = text; rest && *rest;) {
        char *code = strsep(&rest, " "), file[64], definition[32];
        snprintf(file, sizeof file, "events/%s", strsep(&code, "="));
        snprintf(definition, sizeof definition, "event=%s\n", code ? code : "0");
        pmu_file_record(pmu, file, definition);
    }
}

static void hosts_are_told_by_their_part(void)
{
    static const struct {
        unsigned implementer, part;
        const char *map;
    } hosts[] = {
        {0x41, 0xd0c, "neoverse-n1"}, {0x41, 0xd40, "neoverse-v1"}, {0x41, 0xd49, "neoverse-n2"},
        {0x6d, 0xd49, "neoverse-n2"}, {0x41, 0xd4f, "neoverse-v2"}, {0x46, 0x001, "a64fx"},
        {0x41, 0xd8e, "neoverse-n3"}, {0x41, 0xd84, "neoverse-v3"}, {0x41, 0xd83, "neoverse-v3"},
        {0x46, 0x003, "monaka"},      {0x41, 0xd07, "armv8"},       {0x48, 0xd40, "armv8"}};
    for (size_t i = 0; i < LENGTH_OF(hosts); i++) {
        host_record(hosts[i].implementer, hosts[i].part, "quiet\n");
        expect_host_map(hosts[i].map);
    }
    /* These PMUs are no PMUv3. */
    static const char *const others[] = {"armv7_cortex_a9", "apple_icestorm_pmu"};
    for (size_t i = 0; i < LENGTH_OF(others); i++) {
        cpuinfo_record(0x61, 0x022);
        pmu_record(others[i], 0, "");
        expect_host_map("-");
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
    expect_set("CPU_CYCLES r4004 r40 r4030", NULL);
    expect_set("L2D_CACHE_REFILL", "would stay at 0");
    expect_set("r37", "would stay at 0");
    expect_set("r4005", "would stay at 0");
    recorded_host_file("/proc/sys/kernel/osrelease", "4.18.0-553.el8\n");
    expect_host_map("neoverse-v1");
    expect_set("r37 r4005", NULL); /* that kernel has no names for them */
    expect_set("L2D_CACHE_REFILL", "would stay at 0");
    recorded_host_end();
}

#define BASIC "cpu_cycles=0x11 inst_retired=8 l1d_cache l1d_cache_refill br_pred br_mis_pred "
#define SLOTS "op_retired op_spec stall_slot stall_slot_frontend stall_slot_backend "

/* `term` is the preset's last, or NULL if it must not be offered. */
static void expect_preset(const char *name, const char *term)
{
    const struct definition *preset = preset_find(&target, name);
    const char *found = preset && !preset->missing ? preset->terms[preset->term_count - 1] : "-";
    EXPECT(strcmp(found, term ? term : "-") == 0, "%s counts %s", name, found);
}

static void expect_traits(const char *map, const char *traits)
{
    expect_host_map(map);
    EXPECT(strcmp(target.traits, traits) == 0, "the traits are '%s'", target.traits);
}

static void an_unknown_core_has_the_events_that_its_pmu_lists(void)
{
    cpuinfo_record(0x41, 0xfff);
    pmu_record("armv8_pmuv3_0", 0, BASIC "l1d_tlb_refill l2d_cache mem_access_checked_rd trb_wrap");
    expect_traits("armv8", "");
    CU_ASSERT(!target.in_papis_table);
    expect_set("CPU_CYCLES l1d_cache MEM_ACCESS_CHECKED_RD TRB_WRAP r70 r80c0", NULL);
    expect_set("L1I_CACHE", "would stay at 0");
    expect_set("r4026", "would stay at 0");
    expect_set("perf::BRANCHES", "would stay at 0");
    expect_set("LD_SPEC", "count its raw code");
    expect_set("FP_FIXED_OPS_SPEC", "count its raw code");
    expect_preset("PAPI_L1_DCH", "L1D_CACHE_REFILL");
    expect_preset("PAPI_BR_INS", "BR_PRED");
    expect_preset("PAPI_TLB_DM", "L1D_TLB_REFILL");
    expect_preset("PAPI_L2_TCA", "L2D_CACHE");
    expect_preset("PAPI_L1_TCA", NULL);
    expect_preset("PAPI_LD_INS", NULL);
    expect_preset("PAPI_FP_OPS", NULL);

    pmu_record("armv8_pmuv3_0", 0, "br_retired dtlb_walk l2i_cache ld_retired");
    expect_host_map("armv8");
    expect_preset("PAPI_BR_INS", "BR_RETIRED");
    expect_preset("PAPI_TLB_DM", "DTLB_WALK");
    expect_preset("PAPI_L2_TCA", "L2I_CACHE");
    expect_preset("PAPI_LD_INS", "LD_RETIRED");

    /* An old kernel could not list the walks, so they are neither promised nor forbidden. */
    cpuinfo_record(0x41, 0xfff);
    pmu_record("armv8_pmuv3_0", 0, BASIC "l1d_tlb_refill pc_write_retired");
    recorded_host_file("/proc/sys/kernel/osrelease", "4.18.0\n");
    expect_host_map("armv8");
    expect_preset("PAPI_TLB_DM", "L1D_TLB_REFILL");
    expect_set("r34 perf::BRANCHES", NULL);
    recorded_host_end();
}

static void a_core_of_the_vendors_tables_has_more(void)
{
    cpuinfo_record(0x41, 0xd82);
    pmu_record("armv9_cortex_x4", 0, BASIC SLOTS);
    pmu_file_record("armv9_cortex_x4", "caps/slots", "0x0000000a\n");
    expect_traits("armv8", "+recommended+flops+slots=10");
    expect_set("LD_SPEC FP_FIXED_OPS_SPEC", NULL);
    expect_preset("PAPI_FP_OPS", "FP_SCALE_OPS_SPEC");
    expect_preset("PAPI_LD_INS", "LD_SPEC");

    cpuinfo_record(0xc0, 0xac3);
    pmu_record("armv8_pmuv3_0", 0, BASIC SLOTS "ld_retired stall");
    pmu_file_record("armv8_pmuv3_0", "caps/slots", "0x00000000\n");
    expect_traits("armv8", "+recommended+ampereone");
    expect_preset("PAPI_LD_INS", "LD_SPEC");
    expect_preset("PAPI_STL_ICY", NULL);

    cpuinfo_record(0x41, 0xd4f);
    pmu_record("armv8_pmuv3_0", 0, BASIC "op_retired op_spec");
    expect_traits("neoverse-v2", "+no-slots");
    recorded_host_end();
}

static const char *name_a76(void)
{
    return "arm_ac76";
}

static const char *name_not_asked_for(void)
{
    CU_FAIL("libpfm4 is loaded");
    return NULL;
}

static void table_presets_load(const char *(*table_name)(void), struct definitions *definitions)
{
    const struct definition_sources sources = {.max_terms = 8,
                                               .max_user_events = DEFINITIONS_MAX,
                                               .table_name = table_name,
                                               .table =
                                                   "CPU,arm_ac76\n"
                                                   "PRESET,PAPI_L1_DCM,NOT_DERIVED,r42\n"
                                                   "PRESET,PAPI_BR_INS,NOT_DERIVED,BR_RETIRED\n"};
    definitions_free(definitions);
    expect_host_map("armv8");
    target.definitions = definitions;
    CU_ASSERT(definitions_load(&target, &sources, &why));
}

static void papis_presets_for_a_core_stay_and_ours_fill_the_gaps(void)
{
    static struct definitions all;
    cpuinfo_record(0x41, 0xd0b);
    pmu_record("armv8_cortex_a76", 0, BASIC);
    table_presets_load(name_a76, &all);
    EXPECT_TEXT(all.entries[definitions_find(&all, "PAPI_L1_DCM")]->terms[0], "r0042");
    EXPECT_TEXT(all.entries[definitions_find(&all, "PAPI_L1_DCA")]->terms[0], "L1D_CACHE");
    EXPECT_TEXT(all.entries[definitions_find(&all, "PAPI_BR_INS")]->terms[0], "BR_PRED");

    pmu_record("armv8_cortex_a55", 1, BASIC);
    table_presets_load(name_not_asked_for, &all);
    cpuinfo_record(0x41, 0xd41);
    pmu_record("armv8_cortex_a78", 0, BASIC);
    table_presets_load(name_not_asked_for, &all);
    definitions_free(&all);
    recorded_host_end();
}

static void several_pmus_count_what_all_of_them_list(void)
{
    cpuinfo_record(0x41, 0xd81);
    pmu_record("armv9_cortex_a720", 0, BASIC SLOTS);
    pmu_record("armv9_cortex_a520", 1, BASIC SLOTS "ld_retired=6");
    pmu_record("armv9_cortex_x4", 2, BASIC SLOTS);
    pmu_file_record("armv9_cortex_a720", "caps/slots", "0x00000005\n");
    pmu_file_record("armv9_cortex_a520", "caps/slots", "0x00000003\n");
    expect_traits("armv8", "");
    recorded_host_file("/sys/devices/system/cpu/cpu1/regs/identification/midr_el1",
                       "0x00000000410fd801\n");
    recorded_host_file("/sys/devices/system/cpu/cpu2/regs/identification/midr_el1",
                       "0x00000000410fd821\n");
    expect_traits("armv8", "+recommended");

    struct event event;
    CU_ASSERT(catalog_resolve(&target, "L1D_CACHE", &event, &why) && event.encoding_count == 3);
    for (size_t pmu = 0; pmu < event.encoding_count; pmu++)
        CU_ASSERT(event.encodings[pmu].type == 8 + pmu && event.encodings[pmu].config == 4);
#define FIVE "L1D_CACHE L1D_CACHE_REFILL BR_PRED BR_MIS_PRED perf::INSTRUCTIONS"
    expect_set(FIVE " LD_SPEC CPU_CYCLES", NULL);
    expect_set(FIVE " armv9_cortex_a520/ld_retired/ armv9_cortex_x4/inst_retired/", NULL);
    expect_set(FIVE " armv9_cortex_a520/ld_retired/ LD_SPEC", "of armv9_cortex_a520");
    expect_set("LD_RETIRED", "not every kind");
    expect_set("armv9_cortex_x4/event=6/", "would stay at 0");
    expect_preset("PAPI_LD_INS", "LD_SPEC");
    expect_preset("PAPI_FP_OPS", NULL);
    recorded_host_end();
}

static void a_core_may_have_31_counters(void)
{
    map_choose("armv8");
    expect_set(SIX " r9", "compete for");
    target.machine.counters = 31;
    char names[256] = "";
    for (int n = 0; n < 31; n++)
        text_append(names, sizeof names, "r%x ", 0x40 + n);
    text_append(names, sizeof names, "r11");
    expect_set(names, NULL);
    names[strlen(names) - 1] = '2';
    expect_set(names, "compete for");
}

static void a_choice_may_name_the_traits_of_its_family(void)
{
    host_record(0x41, 0xd0c, "quiet\n");
    CU_ASSERT(target_read(&target, &registry, "Armv8+r1p0+Flops+slots=8 ", &why));
    CU_ASSERT(target_read(&target, &registry, "neoverse-v1+no-slots", &why));
    static const char *const wrong[] = {"armv8+", "armv8+flop", "armv8+slots=99", "zen4+flops"};
    for (size_t i = 0; i < LENGTH_OF(wrong); i++)
        EXPECT(!target_read(&target, &registry, wrong[i], &why), "%s is taken", wrong[i]);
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
        {"neoverse-n1", 53, STOCK_NEOVERSE},
        {"neoverse-v1", 56, STOCK_NEOVERSE},
        {"neoverse-n2", 55, STOCK_NEOVERSE},
        {"neoverse-n3", 60, ""},
        {"neoverse-v3", 56, ""},
        {"monaka", 71, STOCK_NEOVERSE},
        {"armv8", 42, ""},
        {"neoverse-v2", 56,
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
      TEST(a_common_event_that_the_pmu_does_not_list_is_refused),
      TEST(an_unknown_core_has_the_events_that_its_pmu_lists),
      TEST(a_core_of_the_vendors_tables_has_more),
      TEST(papis_presets_for_a_core_stay_and_ours_fill_the_gaps),
      TEST(several_pmus_count_what_all_of_them_list), TEST(a_core_may_have_31_counters),
      TEST(a_choice_may_name_the_traits_of_its_family), TEST(the_header_names_events))
