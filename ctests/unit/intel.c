/* The Intel maps, and through them what all thin maps share. libpfm4 is kept out of it. */
#include <stdio.h>

#include "ctests/support/chosen_map.h"
#include "native_maps/intel/map-intel.h"

static struct event event;

static bool expect_known(const char *name, struct event *resolved)
{
    return EXPECT(catalog_resolve(&target, name, resolved, &why), "%s", why.reason);
}

static void host_record(int number, int pmu_count)
{
    char cpuinfo[128];
    snprintf(cpuinfo, sizeof cpuinfo,
             "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: %d\nmodel name\t: x\n",
             number);
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", cpuinfo);
    recorded_host_file("/proc/sys/kernel/nmi_watchdog", "1\n");
    if (pmu_count == 1) {
        recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
        return;
    }
    recorded_host_file(PMU_DIRECTORY "/cpu_core/type", "4\n");
    recorded_host_file(PMU_DIRECTORY "/cpu_core/cpus", "0-3\n");
    recorded_host_file(PMU_DIRECTORY "/cpu_atom/type", "10\n");
    recorded_host_file(PMU_DIRECTORY "/cpu_atom/cpus", "4-7\n");
    if (pmu_count == 3) {
        recorded_host_file(PMU_DIRECTORY "/cpu_lowpower/type", "11\n");
        recorded_host_file(PMU_DIRECTORY "/cpu_lowpower/cpus", "8-9\n");
    }
}

static void hosts_are_told_by_their_model(void)
{
    static const struct {
        int number, pmu_count;
        const char *map;
    } hosts[] = {{0x55, 1, "skx"},   {0x9e, 1, "skx"},     {0x6c, 1, "icx"},     {0x8c, 1, "icx"},
                 {0xcf, 1, "spr"},   {0xad, 1, "gnr"},     {0xb7, 2, "adl"},     {0x4f, 1, "bdw"},
                 {0x3f, 1, "hsw"},   {0x97, 1, "adl_glc"}, {0xbe, 1, "adl_grt"}, {0xaa, 2, "mtl"},
                 {0xb5, 2, "mtl"},   {0xbd, 2, "lnl"},     {0xc6, 2, "lnl"},     {0xc5, 2, "lnl"},
                 {0xc5, 3, "arl_h"}, {0xcc, 2, "ptl"},     {0xaf, 1, "srf"},     {0xdd, 1, "cwf"},
                 {0x3e, 1, "-"},     {0, 1, "-"}};
    for (size_t i = 0; i < LENGTH_OF(hosts); i++) {
        host_record(hosts[i].number, hosts[i].pmu_count);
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
        {"arl", "BR_INST_RETIRED:COND_TAKEN", "BR_INST_RETIRED:COND_TAKEN", 0x100000001c4},
        {"ptl", "fp_arith_ops_retired.vector", "FP_ARITH_INST_RETIRED:VECTOR", 0x3cc7},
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

/* On a hybrid, those that need a bound thread are among them. */
static void presets_fit_beside_the_watchdog(void)
{
    static const struct {
        const char *map;
        size_t offered;
    } maps[] = {{"hsw", 64},     {"bdw", 71},     {"skx", 72},     {"icx", 66},     {"spr", 68},
                {"gnr", 67},     {"srf", 36},     {"cwf", 40},     {"adl", 66},     {"adl_glc", 66},
                {"adl_grt", 33}, {"mtl", 66},     {"mtl_rwc", 66}, {"mtl_cmt", 36}, {"lnl", 65},
                {"lnl_lnc", 65}, {"lnl_skt", 39}, {"arl_h", 65},   {"arl_cmt", 36}, {"ptl", 65},
                {"ptl_cgc", 65}, {"ptl_dkt", 40}};
    EXPECT_EQUAL(LENGTH_OF(maps), intel_family.model_count);
    for (size_t i = 0; i < LENGTH_OF(maps); i++) {
        map_choose(maps[i].map);
        target.machine.watchdog = true;
        expect_presets(maps[i].offered, "");
    }
}

/* The weighted codes that a preset counts on one kind of core, as text. */
static void terms_describe(const struct definition *preset, size_t kind, char *text, size_t size)
{
    *text = '\0';
    for (size_t i = 0; preset && i < preset->term_count && expect_known(preset->terms[i], &event);
         i++)
        for (size_t n = 0; n < event.encoding_count; n++)
            if (event.encodings[n].pmu == kind)
                text_append(text, size, " %+d*%#llx", (int)preset->weights[i],
                            (unsigned long long)event.encodings[n].config);
}

static void kind_compare(const struct map *hybrid, size_t kind)
{
    static struct {
        char name[32], terms[256];
    } presets[DEFINITIONS_MAX];
    map_choose(hybrid->name);
    const size_t count = presets_of(&target)->count;
    for (size_t i = 0; i < count; i++) {
        const struct definition *preset = presets_of(&target)->entries[i];
        text_copy(presets[i].name, sizeof presets[i].name, preset->name);
        terms_describe(preset, kind, presets[i].terms, sizeof presets[i].terms);
        EXPECT(!*presets[i].terms == (preset->pmus && !(preset->pmus >> kind & 1)), "%s",
               preset->name);
    }
    map_choose(hybrid->kinds[kind]->name);
    for (size_t i = 0; i < count; i++) {
        char own[sizeof presets[i].terms];
        terms_describe(preset_find(&target, presets[i].name), 0, own, sizeof own);
        EXPECT(strcmp(own, presets[i].terms) == 0 || (kind > 0 && !*presets[i].terms),
               "%s of %s is%s on %s, whose own is%s", presets[i].name, hybrid->name,
               presets[i].terms, target.map->name, own);
    }
    /* A bound thread has all that the P-cores have by themselves. */
    EXPECT(kind > 0 || presets_of(&target)->count == count, "%s lacks presets", hybrid->name);
}

static void a_hybrids_preset_is_on_each_kind_that_kinds_own(void)
{
    size_t kinds = 0;
    for (size_t model = 0; model < intel_family.model_count; model++) {
        const struct map *map = family_map(&intel_family, model);
        for (size_t kind = 0; map->kind_count > 1 && kind < map->kind_count; kind++, kinds++)
            kind_compare(map, kind);
    }
    EXPECT_EQUAL(kinds, 11);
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
    static const char *const processors[] = {"bdw",     "skx",     "icx",     "spr",    "gnr",
                                             "adl_glc", "mtl_rwc", "lnl_lnc", "ptl_cgc"};
    for (size_t i = 0; i < LENGTH_OF(processors); i++) {
        map_choose(processors[i]);
        const unsigned bits = model_is(target.map->model, "avx512") ? 8 : 6;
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

    host_record(0x97, 2);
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
    host_record(0x8f, 1);
    expect_host_map("spr");
    expect_set("TOPDOWN_M:RETIRING", "virtual machines");
    recorded_host_file(PMU_DIRECTORY "/cpu/events/topdown-retiring", "event=0x00,umask=0x80\n");
    CU_ASSERT(expect_known("TOPDOWN_M:RETIRING", &event) && !event.unavailable);
    expect_set("r8400", "virtual machines");
    recorded_host_end();
}

static void haswell_with_smt_has_half_its_counters_beside_a_load(void)
{
    map_choose("hsw");
    expect_set("r151 r2124 r2224 r2424 cycles instructions", NULL);
    expect_set("r81d0 r82d0 cycles instructions ref-cycles", NULL);
    expect_set("r81d0 r8a3", NULL);
    expect_set("r81d0 r151 r2124", "HSD29");
    target.machine.watchdog = true;
    expect_set("r81d0 r82d0 cycles", "HSD29");
    target.machine.smt_off = true;
    expect_set("r81d0 r82d0 r151 r2124 cycles", NULL);
    map_choose("bdw");
    expect_set("r81d0 r82d0 r151 r2124", NULL);
    expect_set("r148 r18a3", "PMC2");

    host_record(0x3f, 1);
    expect_host_map("hsw");
    expect_set("r81d0 r151 r2124", NULL);
    recorded_host_file("/sys/devices/system/cpu/smt/active", "1\n");
    expect_host_map("hsw");
    expect_set("r81d0 r151 r2124", "HSD29");
    recorded_host_end();
}

#define EIGHT FOUR " r10c7 r20c7 r124 r224"

static void the_newest_cores_have_more_counters(void)
{
    map_choose("lnl_lnc");
    expect_set(EIGHT " r451 re12", NULL);
    expect_set(EIGHT " r451 re12 re13", "PMC9");
    expect_set("r10a4 r1b1", "PMC3");
    map_choose("cwf");
    expect_set(EIGHT " TOPDOWN_RETIRING TOPDOWN_FE_BOUND TOPDOWN_BAD_SPECULATION", NULL);
    expect_set(EIGHT " TOPDOWN_BE_BOUND", "compete for");
    map_choose("srf");
    expect_set(EIGHT " TOPDOWN_BAD_SPECULATION", "compete for");
}

static void generic_cache_events_are_placed(void)
{
    map_choose("skx");
    expect_set("L1-dcache-loads L1-dcache-load-misses LLC-loads LLC-load-misses", NULL);
    expect_set("LLC-loads LLC-load-misses LLC-stores", "OFFCORE_RSP");
    map_choose("spr");
    expect_set("L1-dcache-loads L1-dcache-load-misses dTLB-load-misses LLC-loads r151",
               "compete for");
}

static void an_older_kernel_counts_only_what_all_cores_share(void)
{
    host_record(0xbd, 1);
    recorded_host_file(PMU_DIRECTORY "/cpu/caps/pmu_name", "generic_arch_v5+\n");
    expect_host_map("lnl_lnc");
    expect_set("INST_RETIRED:ANY_P LONGEST_LAT_CACHE:MISS MEM_INST_RETIRED:ALL_LOADS r1c7", NULL);
    expect_set("FP_ARITH_INST_RETIRED:SCALAR", "older than the processor");
    CU_ASSERT_PTR_NOT_NULL(preset_find(&target, "PAPI_FP_OPS")->missing);
    CU_ASSERT_STRING_EQUAL(preset_find(&target, "PAPI_BR_MSP")->terms[0],
                           "BR_MISP_RETIRED:ALL_BRANCHES");
    recorded_host_end();
}

static void the_second_mask_needs_the_kernel(void)
{
    host_record(0xbd, 2);
    recorded_host_file(PMU_DIRECTORY "/cpu_core/format/umask", "config:8-15\n");
    expect_host_map("lnl");
    expect_set("BR_INST_RETIRED:COND_NTAKEN", NULL);
    expect_set("BR_INST_RETIRED:COND", "second unit mask");
    recorded_host_file(PMU_DIRECTORY "/cpu_core/format/umask", "config:8-15,40-47\n");
    expect_host_map("lnl");
    expect_set("BR_INST_RETIRED:COND", NULL);
    recorded_host_end();
}

SUITE(TEST(names_take_masks_settings_and_prefixes), TEST(hosts_are_told_by_their_model),
      TEST(names_that_would_count_something_else_are_refused),
      TEST(every_constant_names_an_event_of_some_model), TEST(presets_fit_beside_the_watchdog),
      TEST(a_hybrids_preset_is_on_each_kind_that_kinds_own),
      TEST(haswell_with_smt_has_half_its_counters_beside_a_load),
      TEST(the_newest_cores_have_more_counters), TEST(generic_cache_events_are_placed),
      TEST(an_older_kernel_counts_only_what_all_cores_share),
      TEST(the_second_mask_needs_the_kernel), TEST(operations_are_weighed_by_the_vectors_length),
      TEST(the_machine_decides_what_fits), TEST(codes_keep_to_their_counters),
      TEST(a_hybrid_has_a_code_and_counters_for_each_kind),
      TEST(top_down_metrics_are_refused_unless_sysfs_lists_them))
