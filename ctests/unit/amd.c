/* The Zen maps: their hosts, header, rules and presets. libpfm4 is kept out of it. */
#include <stdio.h>

#include "ctests/support/chosen_map.h"
#include "ctests/support/random.h"
#include "native_maps/amd/map-amd.h"

static const char *const processors[] = {"zen1", "zen2", "zen3", "zen4", "zen5", "zen6"};

static struct event event;

static void host_record(const char *vendor, int family, int model, bool has_pmu)
{
    char cpuinfo[128];
    snprintf(cpuinfo, sizeof cpuinfo, "vendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\n", vendor,
             family, model);
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", cpuinfo);
    recorded_host_file("/proc/sys/kernel/nmi_watchdog", "1\n");
    if (has_pmu)
        recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
}

static void hosts_are_told_by_family_and_model(void)
{
    static const struct {
        int family, model;
        const char *map;
    } hosts[] = {
        {0x17, 0x01, "zen1"}, {0x17, 0x18, "zen1"}, {0x17, 0x20, "zen1"}, {0x17, 0x50, "zen1"},
        {0x17, 0x31, "zen2"}, {0x17, 0x71, "zen2"}, {0x17, 0x84, "zen2"}, {0x17, 0xa0, "zen2"},
        {0x19, 0x01, "zen3"}, {0x19, 0x21, "zen3"}, {0x19, 0x50, "zen3"}, {0x19, 0x11, "zen4"},
        {0x19, 0x61, "zen4"}, {0x19, 0xa0, "zen4"}, {0x1a, 0x02, "zen5"}, {0x1a, 0x11, "zen5"},
        {0x1a, 0x44, "zen5"}, {0x1a, 0xd7, "zen5"}, {0x1a, 0x50, "zen6"}, {0x1a, 0x80, "zen6"},
        {0x1a, 0xd8, "zen6"}, {0x1a, 0xb0, "-"},    {0x15, 0x30, "-"},
    };
    for (size_t i = 0; i < LENGTH_OF(hosts); i++) {
        host_record("AuthenticAMD", hosts[i].family, hosts[i].model, true);
        expect_host_map(hosts[i].map);
    }
    host_record("HygonGenuine", 0x18, 0x01, true);
    expect_host_map("zen1");
    host_record("HygonGenuine", 0x18, 0x06, true);
    expect_host_map("-");
    host_record("GenuineIntel", 0x19, 0x11, true);
    expect_host_map("-");
    recorded_host_end();
}

/* The metrics read two channels of a Ryzen's memory, and eight of a server's. */
static void a_ryzen_is_told_from_a_server(void)
{
    static const struct {
        int family, model;
        const char *traits;
    } hosts[] = {
        {0x17, 0x31, ""}, {0x17, 0x60, "+ryzen"}, {0x17, 0x71, "+ryzen"}, {0x19, 0x01, ""},
        {0x19, 0x30, ""}, {0x19, 0x21, "+ryzen"}, {0x19, 0x61, ""},
    };
    for (size_t i = 0; i < LENGTH_OF(hosts); i++) {
        host_record("AuthenticAMD", hosts[i].family, hosts[i].model, true);
        CU_ASSERT(target_read(&target, &registry, NULL, &why));
        EXPECT(strcmp(target.traits, hosts[i].traits) == 0, "model %#x", hosts[i].model);
    }
    recorded_host_end();
}

static void a_host_without_a_pmu_lists_and_counts_none_of_it(void)
{
    host_record("AuthenticAMD", 0x1a, 0x02, false);
    CU_ASSERT(target_read(&target, &registry, NULL, &why));
    recorded_host_end();
    CU_ASSERT_PTR_NULL(target_listed_map(&target));
    CU_ASSERT_FALSE(catalog_resolve(&target, "RETIRED_INSTRUCTIONS", &event, &why));
    CU_ASSERT(catalog_resolve(&target, "zen5::RETIRED_INSTRUCTIONS", &event, &why));
    CU_ASSERT_FALSE(catalog_countable(&target, &event, &why));
    EXPECT_TEXT(why.reason, "this host has no PMU");
}

static void each_name_of_the_header_is_on_some_processor(void)
{
    for (int code = PNE_AMD_FIRST; code < PNE_AMD_NATNAME_GUARD; code++) {
        bool known = false;
        for (size_t i = 0; i < LENGTH_OF(processors); i++) {
            map_choose(processors[i]);
            known |= catalog_resolve(&target, pmumap_amd_event_name(code), &event, &why);
        }
        EXPECT(known, "%s", why.reason);
    }
    CU_ASSERT_STRING_EQUAL(pmumap_amd_event_name(PNE_AMD_LS_DISPATCH_LD_DISPATCH),
                           "LS_DISPATCH:LD_DISPATCH");
    CU_ASSERT_PTR_NULL(pmumap_amd_event_name(PNE_AMD_NATNAME_GUARD));
}

static void masks_combine_only_where_the_hardware_adds_them(void)
{
    map_choose("zen5");
    CU_ASSERT(catalog_resolve(
        &target, "amd64_fam1ah_zen5::retired_fp_ops_by_type:vector_mul:scalar_add", &event, &why));
    EXPECT_EQUAL(event.config, 0x310a);
    CU_ASSERT(catalog_resolve(&target, "DISPATCH_STALLS_1:BE_STALLS:c=8:i", &event, &why));
    EXPECT_EQUAL(event.config, 0x108801ea0);

    /* The OR of each pair is the code of something else. */
    static const char *const refused[] = {
        "RETIRED_FP_OPS_BY_TYPE:SCALAR_ADD:SCALAR_SUB",
        "RETIRED_FP_OPS_BY_TYPE:SCALAR_ADD:VECTOR_ADD:VECTOR_SUB",
        "RETIRED_SSE_AVX_FLOPS:FLOP_TYPE_SCALAR_SINGLE:FLOP_TYPE_SCALAR_DOUBLE",
        "DISPATCH_STALLS_1:BE_STALLS:FE_NO_OPS",
    };
    for (size_t i = 0; i < LENGTH_OF(refused); i++)
        if (EXPECT(!catalog_resolve(&target, refused[i], &event, &why), "%s", refused[i]))
            EXPECT_TEXT(why.reason, "cannot be given with another mask");
}

/* Linux takes a set that has a counter for each event and the watchdog, and two for a pair. */
static void sets_fit_while_counters_last(void)
{
    static const char *const paired[] = {"rff03", "r0803", "r1000103:u"};
    static const char *const single[] = {"RETIRED_INSTRUCTIONS", "r100000003", "r030a",
                                         "perf::CYCLES", "perf::L1-DCACHE-LOAD-MISSES"};
    static struct event events[8];
    const struct event *members[LENGTH_OF(events)];
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        const struct machine machine = {.watchdog = random_below(&seed, 2),
                                        .counters = 4 + (unsigned)random_below(&seed, 3)};
        map_choose(processors[random_below(&seed, LENGTH_OF(processors))]);
        target.machine = machine;
        const struct event_list list = {.events = members, .count = 1 + random_below(&seed, 7)};
        unsigned needed = machine.watchdog;
        for (size_t i = 0; i < list.count; i++) {
            const bool pair = random_below(&seed, 3) == 0;
            const char *name = pair ? paired[random_below(&seed, LENGTH_OF(paired))]
                                    : single[random_below(&seed, LENGTH_OF(single))];
            members[i] = &events[i];
            needed += pair ? 2 : 1;
            CU_ASSERT_FATAL(catalog_resolve(&target, name, &events[i], &why));
        }
        EXPECT(conflict_check(&target, &list, CONFLICT_REMEDY, &why) ==
                   (needed <= machine.counters),
               "round %d needs %u of %u counters", round, needed, machine.counters);
    }
}

static void a_conflict_names_the_pairs_and_the_watchdog(void)
{
    map_choose("zen4");
    target.machine.watchdog = true;
    expect_set("RETIRED_SSE_AVX_FLOPS r103 r203", "two counters");
    EXPECT_TEXT(why.reason, "kernel.nmi_watchdog=0");
}

static void each_preset_fits_beside_the_watchdog(void)
{
    static const size_t offered[] = {55, 53, 54, 59, 61, 59};
    for (size_t i = 0; i < LENGTH_OF(processors); i++) {
        map_choose(processors[i]);
        target.machine.watchdog = true;
        expect_presets(offered[i], "");
    }
}

/* A made-up count, in which each mask of an event adds a share of its own. */
static long long code_count(uint64_t code)
{
    const uint64_t select = (code & 0xff) | code >> 32 << 8, masks = code >> 8 & 0xff;
    return (long long)select * 1009 * (masks ? (long long)masks : 257);
}

static long long preset_count(const char *name)
{
    static struct event terms[DEFINITION_MAX_TERMS];
    const struct definition *preset = preset_find(&target, name);
    long long sum = 0;
    if (EXPECT(preset && preset_fits(&target, preset, terms, &why), "%s is missing", name))
        for (size_t i = 0; i < preset->term_count; i++)
            sum += (int)preset->weights[i] * code_count(terms[i].config);
    return sum;
}

static void totals_are_the_sums_of_their_parts(void)
{
    static const struct {
        size_t first, last; /* generations */
        const char *total, *one, *other;
    } sums[] = {
        {1, 6, "PAPI_BR_CN", "PAPI_BR_MSP", "PAPI_BR_PRC"},
        {1, 2, "PAPI_BR_INS", "PAPI_BR_TKN", "PAPI_BR_NTK"},
        {3, 3, "PAPI_BR_CN", "PAPI_BR_TKN", "PAPI_BR_NTK"},
        {1, 3, "PAPI_BR_INS", "PAPI_BR_CN", "PAPI_BR_UCN"},
        {1, 6, "PAPI_L1_DCM", "PAPI_L1_LDM", "PAPI_L1_STM"},
        {1, 6, "PAPI_L1_TCM", "PAPI_L1_DCM", "PAPI_L1_ICM"},
        {3, 5, "PAPI_L1_ICA", "PAPI_L1_ICH", "PAPI_L1_ICM"},
        {1, 6, "PAPI_L1_DCM", "PAPI_L2_DCR", "PAPI_L2_DCW"},
        {1, 6, "PAPI_L2_TCA", "PAPI_L2_DCA", "PAPI_L2_ICA"},
        {1, 6, "PAPI_L2_TCA", "PAPI_L2_TCH", "PAPI_L2_TCM"},
        {1, 6, "PAPI_L2_TCH", "PAPI_L2_DCH", "PAPI_L2_ICH"},
        {1, 6, "PAPI_L2_TCM", "PAPI_L2_DCM", "PAPI_L2_ICM"},
        {1, 6, "PAPI_L3_DCA", "PAPI_L3_DCH", "PAPI_L3_DCM"},
        {1, 6, "PAPI_L3_TCA", "PAPI_L3_TCH", "PAPI_L3_TCM"},
        {1, 6, "PAPI_TLB_TL", "PAPI_TLB_DM", "PAPI_TLB_IM"},
        {1, 1, "PAPI_FP_OPS", "PAPI_SP_OPS", "PAPI_DP_OPS"},
    };
    for (size_t n = 0; n < LENGTH_OF(sums); n++) {
        for (size_t i = sums[n].first; i <= sums[n].last; i++) {
            map_choose(processors[i - 1]);
            EXPECT(preset_count(sums[n].total) ==
                       preset_count(sums[n].one) + preset_count(sums[n].other),
                   "%s on %s", sums[n].total, processors[i - 1]);
        }
    }
}

SUITE(TEST(hosts_are_told_by_family_and_model), TEST(a_ryzen_is_told_from_a_server),
      TEST(a_host_without_a_pmu_lists_and_counts_none_of_it),
      TEST(each_name_of_the_header_is_on_some_processor),
      TEST(masks_combine_only_where_the_hardware_adds_them), TEST(sets_fit_while_counters_last),
      TEST(a_conflict_names_the_pairs_and_the_watchdog), TEST(each_preset_fits_beside_the_watchdog),
      TEST(totals_are_the_sums_of_their_parts))
