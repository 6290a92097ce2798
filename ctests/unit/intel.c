/* The Intel maps, and through them what all thin maps share. libpfm4 is kept out of it. */
#include <stdio.h>

#include "ctests/support/chosen_map.h"
#include "native_maps/intel/map-intel.h"

static struct event event;

static bool expect_known(const char *name, struct event *resolved)
{
    return EXPECT(catalog_resolve(&target, name, resolved, &why), "%s", why.reason);
}

static void host_record(int number, bool hybrid)
{
    char cpuinfo[128];
    snprintf(cpuinfo, sizeof cpuinfo,
             "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: %d\nmodel name\t: x\n",
             number);
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", cpuinfo);
    recorded_host_file("/proc/sys/kernel/nmi_watchdog", "1\n");
    if (hybrid) {
        recorded_host_file(PMU_DIRECTORY "/cpu_core/type", "4\n");
        recorded_host_file(PMU_DIRECTORY "/cpu_core/cpus", "0-3\n");
        recorded_host_file(PMU_DIRECTORY "/cpu_atom/type", "10\n");
        recorded_host_file(PMU_DIRECTORY "/cpu_atom/cpus", "4-7\n");
    } else {
        recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    }
}

static void hosts_are_told_by_their_model(void)
{
    static const struct {
        int number;
        bool hybrid;
        const char *map;
    } hosts[] = {{0x55, false, "skx"},     {0x9e, false, "skx"}, {0x6c, false, "icx"},
                 {0x8c, false, "icx"},     {0xcf, false, "spr"}, {0xad, false, "gnr"},
                 {0xb7, true, "adl"},      {0x4f, false, "-"},   {0x97, false, "adl_glc"},
                 {0xbe, false, "adl_grt"}, {0xaa, true, "mtl"},  {0, false, "-"}};
    for (size_t i = 0; i < LENGTH_OF(hosts); i++) {
        host_record(hosts[i].number, hosts[i].hybrid);
        expect_host_map(hosts[i].map);
    }
    recorded_host_end();
}

static void names_take_masks_settings_and_prefixes(void)
{
    static const struct {
        const char *processor, *name, *listed;
        uint64_t code;
    } samples[] = {
        {"skx", "inst_retired", "INST_RETIRED", 0xc0},
        {"clx", "SKL::br_inst_retired.cond:u", "BR_INST_RETIRED:COND:u", 0x01c4},
        {"icx", "BR_INST_RETIRED:COND", "BR_INST_RETIRED:COND", 0x11c4},
        {"emr", "uops_issued:C=1:any:i", "UOPS_ISSUED:c=1:ANY:i", 0x18001ae},
        {"spr", "CPU_CLK_UNHALTED:THREAD", "CPU_CLK_UNHALTED:THREAD", 0x3c},
        {"gnr", "FP_ARITH_INST_RETIRED:SCALAR:4_flops", "FP_ARITH_INST_RETIRED:SCALAR:4_FLOPS",
         0x1bc7},
        {"adl", "adl_grt::BR_INST_RETIRED:COND", "adl_grt::BR_INST_RETIRED:COND", 0x7ec4},
        {"power8", "icl::L1D:REPLACEMENT", "icx::L1D:REPLACEMENT", 0x151},
    };
    for (size_t i = 0; i < LENGTH_OF(samples); i++) {
        map_choose(samples[i].processor);
        if (!expect_known(samples[i].name, &event))
            continue;
        EXPECT(strcmp(event.name, samples[i].listed) == 0, "%s", event.name);
        EXPECT_EQUAL(event.encodings[0].config, samples[i].code);
    }
}

static void names_that_would_count_something_else_are_refused(void)
{
    map_choose("gnr");
    expect_set("L2_RQSTS", "needs a mask");
    expect_set("L2_RQSTS:RFO_HIT:CODE_RD_MISS", "cannot be given with another mask");
    expect_set("L2_RQSTS:PF_MISS", "no mask or qualifier");
    expect_set("CYCLE_ACTIVITY:STALLS_TOTAL:c=1", "itself sets c to 4");
    expect_set("CPU_CLK_UNHALTED:REF_TSC:c=1", "fixed counter");
    expect_set("UOPS_ISSUED:ANY:c=256", "at most 255");
    expect_set("ICACHE:MISSES", "no such event");
    map_choose("adl");
    expect_set("adl_grt::L1D:REPLACEMENT", "this kind of core");
}

static void every_constant_names_an_event_of_some_model(void)
{
    EXPECT_EQUAL(PNE_INTEL_CPU_CLK_UNHALTED, PAPI_NATIVE_MASK);
    CU_ASSERT_STRING_EQUAL(pmumap_intel_event_name(PNE_INTEL_L1D_REPLACEMENT), "L1D:REPLACEMENT");
    CU_ASSERT_PTR_NULL(pmumap_intel_event_name(PNE_INTEL_NATNAME_GUARD));
    for (int code = PAPI_NATIVE_MASK; code < PNE_INTEL_NATNAME_GUARD; code++) {
        const char *name = pmumap_intel_event_name(code);
        bool known = false;
        for (size_t model = 0; !known && model < intel_family.model_count; model++) {
            map_choose(intel_family.models[model].name);
            known = catalog_resolve(&target, name, &event, &why);
        }
        char constant[EVENT_NAME_SIZE] = "", found[EVENT_NAME_SIZE] = "";
        text_append(constant, sizeof constant, "INTEL_%s", name);
        if (strchr(constant, ':'))
            *strchr(constant, ':') = '_';
        registry_constant_name(&registry, constant, found, sizeof found);
        EXPECT(known && strcmp(found, name) == 0, "%s, found as %s", name, found);
    }
}

#define STOCK                                                                                      \
    "BR_CN BR_INS BR_MSP BR_NTK BR_PRC BR_TKN BR_UCN CA_SHR DP_OPS L1_DCM L1_ICM L1_TCM L2_DCA "   \
    "L2_DCM L2_DCR L2_ICA L2_ICH L2_ICM L2_ICR L2_LDM L2_TCA L2_TCM L2_TCR L3_DCA L3_DCR L3_ICA "  \
    "L3_ICR L3_LDM L3_TCA L3_TCM LD_INS LST_INS REF_CYC SP_OPS SR_INS TOT_CYC TOT_INS VEC_DP "     \
    "VEC_SP "

/* The lists are those of PAPI 7.2, which has none for Granite Rapids or Alder Lake. */
static void presets_fit_and_cover_stocks(void)
{
    static const struct {
        const char *map;
        size_t offered;
        const char *stock;
    } maps[] = {
        {"skx", 69,
         STOCK "CA_CLN CA_ITV CA_SNP FUL_CCY FUL_ICY L1_LDM L1_STM L2_DCW L2_STM L2_TCW L3_DCW "
               "L3_TCR L3_TCW MEM_WCY PRF_DM RES_STL STL_CCY STL_ICY TLB_DM TLB_IM"},
        {"icx", 65, STOCK "FP_INS FP_OPS VEC_INS"},
        {"spr", 66, STOCK "FP_INS FP_OPS VEC_INS"},
        {"gnr", 66, ""},
        {"adl", 26, ""},
        {"adl_glc", 66, ""},
        {"adl_grt", 27, ""},
        {"mtl", 26, ""},
        {"mtl_rwc", 66, ""},
        {"mtl_cmt", 27, ""},
    };
    for (size_t i = 0; i < LENGTH_OF(maps); i++) {
        map_choose(maps[i].map);
        target.machine.watchdog = true;
        expect_presets(maps[i].offered, maps[i].stock);
    }
}

/* What the preset gains from one count of this bit of FP_ARITH_INST_RETIRED's mask. */
static int weight_of(const char *name, unsigned bit)
{
    const struct definition *preset = preset_find(&target, name);
    int weight = 0;
    for (size_t i = 0; i < preset->term_count; i++)
        if (expect_known(preset->terms[i], &event) && event.config >> (8 + bit) & 1)
            weight += (int)preset->weights[i];
    return weight;
}

static void operations_are_weighed_by_the_vectors_length(void)
{
    static const int elements[] = {1, 1, 2, 4, 4, 8, 8, 16}; /* doubles at the even bits */
    static const char *const processors[] = {"skx", "icx", "spr", "gnr", "adl_glc"};
    for (size_t i = 0; i < LENGTH_OF(processors); i++) {
        map_choose(processors[i]);
        const unsigned bits = strcmp(processors[i], "adl_glc") == 0 ? 6 : 8; /* no AVX-512 */
        for (unsigned bit = 0; bit < bits; bit++) {
            EXPECT_EQUAL(weight_of("PAPI_FP_OPS", bit), elements[bit]);
            EXPECT_EQUAL(weight_of("PAPI_SP_OPS", bit), bit % 2 ? elements[bit] : 0);
            EXPECT_EQUAL(weight_of("PAPI_DP_OPS", bit), bit % 2 ? 0 : elements[bit]);
            EXPECT_EQUAL(weight_of("PAPI_FP_INS", bit), 1);
            EXPECT_EQUAL(weight_of("PAPI_VEC_INS", bit), bit >= 2);
            EXPECT_EQUAL(weight_of("PAPI_VEC_SP", bit), bit >= 2 && bit % 2);
            EXPECT_EQUAL(weight_of("PAPI_VEC_DP", bit), bit >= 2 && bit % 2 == 0);
        }
    }
}

#define FOUR "r1c7 r2c7 r4c7 r8c7"

static void the_machine_decides_what_fits(void)
{
    map_choose("skx");
    expect_set(FOUR " cycles instructions ref-cycles", NULL);
    expect_set(FOUR " r10c7", "compete for");
    map_choose("skx");
    target.machine.watchdog = true;
    expect_set(FOUR " rc0", NULL);
    expect_set(FOUR " CPU_CLK_UNHALTED", "NMI watchdog");
    map_choose("skx");
    target.machine.smt_off = true;
    expect_set(FOUR " r1d1 r2d1 r4d1 r8d1", NULL);
    expect_set("r81d0 r1d1 r2d1 r4d1 r8d1", "compete for");
    map_choose("icx");
    target.machine.counters = 4;
    expect_set(FOUR " r10c7", "compete for");
}

static void codes_keep_to_their_counters(void)
{
    map_choose("icx");
    expect_set("r151 r2124 r2224 r2424 r40004a3", NULL);
    expect_set("r151 r2124 r2224 r2424 rc000ca3", "compete for");
    map_choose("spr");
    expect_set("r151 r2124 r2224 r2424 r412e", NULL);
    expect_set("r4a4 r8a4", "compete for");
    expect_set(FOUR " r10c7 r20c7 r40c7 r80c7 r8000 TOPDOWN_M:BAD_SPEC r8700", NULL);
    expect_set("r8000 TOPDOWN_M:RETIRING:k", "METRIC0");
    if (expect_known("r8200", &event))
        CU_ASSERT_STRING_EQUAL(event.leader, "TOPDOWN:SLOTS");
}

static void a_hybrid_has_a_code_and_counters_for_each_kind(void)
{
    map_choose("adl");
    expect_set("rc4 rc5 r412e r4f2e BR_INST_RETIRED:COND BR_MISP_RETIRED:COND r1c7", NULL);
    expect_set("rc4 rc5 r412e r4f2e BR_INST_RETIRED:COND BR_MISP_RETIRED:COND ICACHE:MISSES",
               "of cpu_atom");

    host_record(0x97, true);
    expect_host_map("adl");
    if (expect_known("BR_INST_RETIRED:COND", &event) && EXPECT_EQUAL(event.encoding_count, 2)) {
        EXPECT_EQUAL(event.encodings[0].type, 4);
        EXPECT_EQUAL(event.encodings[0].config, 0x11c4);
        EXPECT_EQUAL(event.encodings[1].type, 10);
        EXPECT_EQUAL(event.encodings[1].config, 0x7ec4);
    }
    if (expect_known("ICACHE:MISSES", &event) && EXPECT_EQUAL(event.encoding_count, 1))
        EXPECT_EQUAL(event.encodings[0].type, 10);
    recorded_host_end();
}

static void top_down_metrics_are_refused_unless_sysfs_lists_them(void)
{
    host_record(0x8f, false);
    expect_host_map("spr");
    expect_set("TOPDOWN_M:RETIRING", "virtual machines");
    recorded_host_file(PMU_DIRECTORY "/cpu/events/topdown-retiring", "event=0x00,umask=0x80\n");
    CU_ASSERT(expect_known("TOPDOWN_M:RETIRING", &event) && !event.unavailable);
    expect_set("r8400", "virtual machines");
    recorded_host_end();
}

SUITE(TEST(names_take_masks_settings_and_prefixes), TEST(hosts_are_told_by_their_model),
      TEST(names_that_would_count_something_else_are_refused),
      TEST(every_constant_names_an_event_of_some_model), TEST(presets_fit_and_cover_stocks),
      TEST(operations_are_weighed_by_the_vectors_length), TEST(the_machine_decides_what_fits),
      TEST(codes_keep_to_their_counters), TEST(a_hybrid_has_a_code_and_counters_for_each_kind),
      TEST(top_down_metrics_are_refused_unless_sysfs_lists_them))
