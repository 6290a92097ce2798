/* The POWER8 map: its table, its header, its rules and its presets. */
#include <fnmatch.h>
#include <string.h>

#include "ctests/support/presets.h"
#include "ctests/support/recorded_host.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"
#include "native_maps/power8/map-power8.h"
#include "native_maps/registry.h"

static struct target target = {.registry = &registry, .chosen = true};

__attribute__((constructor)) static void map_choose(void)
{
    target.map = family_map(&power8_family, 0);
}

static struct event event;
static struct refusal why;

static bool expect_known(const char *name, struct event *resolved)
{
    return EXPECT(catalog_resolve(&target, name, resolved, &why), "%s", why.reason);
}

static void the_header_follows_the_table(void)
{
    EXPECT_EQUAL(family_map(&power8_family, 0)->event_count, 1063);
    EXPECT_EQUAL(PNE_POWER8_PM_1LPAR_CYC, PAPI_NATIVE_MASK);
    EXPECT_EQUAL(PNE_POWER8_NATNAME_GUARD - PAPI_NATIVE_MASK,
                 family_map(&power8_family, 0)->event_count);
    for (int code = PAPI_NATIVE_MASK; code < PNE_POWER8_NATNAME_GUARD; code++)
        if (expect_known(pmumap_power8_event_name(code), &event))
            EXPECT_EQUAL(event.index, code - PAPI_NATIVE_MASK);
    CU_ASSERT_STRING_EQUAL(pmumap_power8_event_name(PNE_POWER8_PM_CYC), "power8::PM_CYC");
    CU_ASSERT_PTR_NULL(pmumap_power8_event_name(PAPI_NATIVE_MASK - 1));
    CU_ASSERT_PTR_NULL(pmumap_power8_event_name(PNE_POWER8_NATNAME_GUARD));
}

static void codes_are_the_corrected_ones(void)
{
    static const struct {
        const char *name;
        uint64_t code;
    } samples[] = {
        {"PM_L1MISS_LAT_EXC_32", 0x67200201e6},
        {"PM_RC_LIFETIME_EXC_32", 0xde200201e6},
        {"PM_L1MISS_LAT_EXC_256", 0x67200101e8},
        {"PM_RC_LIFETIME_EXC_256", 0xde200101e8},
        {"PM_L1MISS_LAT_EXC_1024", 0x67200301ea},
        {"PM_RC_LIFETIME_EXC_1024", 0xde200301ea},
        {"PM_L1MISS_LAT_EXC_2048", 0x67200401ec},
        {"PM_RC_LIFETIME_EXC_2048", 0xde200401ec},
        {"PM_L2_GROUP_PUMP", 0x27086},
        {"PM_L2_SYS_PUMP", 0x37088},
        {"PM_L3_WI0_ALLOC", 0x418081},
        {"PM_LSU_STORE_REJECT", 0xf884},
        {"POWER8::pm_ld_miss_l1:u:k=0", 0x3e054},
        {"PM_L2_LD", 0x416080},
    };
    for (size_t i = 0; i < LENGTH_OF(samples); i++)
        if (expect_known(samples[i].name, &event))
            EXPECT_EQUAL(event.config, samples[i].code);
}

static void events_that_need_the_hypervisor_are_unavailable(void)
{
    int unavailable = 0;
    for (size_t i = 0; i < family_map(&power8_family, 0)->event_count; i++) {
        if (!expect_known(family_map(&power8_family, 0)->events[i].key.name, &event) ||
            event_available(&event, &why))
            continue;
        unavailable++;
        EXPECT_EQUAL(why.kind, REFUSAL_UNSUPPORTED);
        EXPECT_TEXT(why.reason, event.config == 0x5094 ? "not barriers" : "hypervisor");
    }
    EXPECT_EQUAL(unavailable, 104);
}

/* Only a name that ends in an underscore stands for a family, and need not be an event. */
static void expect_mentions_exist(const char *text)
{
    for (const char *word = strstr(text, "PM_"); word; word = strstr(word + 1, "PM_")) {
        const size_t length = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
        char name[EVENT_NAME_SIZE] = "";
        text_append(name, sizeof name, "%.*s", (int)length, word);
        if (name[length - 1] != '_')
            expect_known(name, &event);
    }
}

static void descriptions_are_sentences_about_real_events(void)
{
    for (size_t i = 0; i < family_map(&power8_family, 0)->event_count; i++) {
        const struct map_event *row = &family_map(&power8_family, 0)->events[i];
        EXPECT(strlen(row->description) > strlen(row->key.name) + 10, "%s says little",
               row->key.name);
        expect_mentions_exist(row->description);
    }
}

static void bad_raw_codes_are_unavailable_with_their_fault(void)
{
    static const char *const cases[][2] = {
        {"r21e", "reserved"},
        {"r400000000001e", "reserved"},
        {"r7001e", "does not exist"},
        {"r5001e", "PMC5 counts only"},
        {"r600fa", "PMC6 only"},
        {"r116080", "hypervisor"},
        {"r8000000101ec", "not normalized"},
        {"r800000000001001e", "event-based branches"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        if (expect_known(cases[i][0], &event))
            EXPECT_TEXT(event.unavailable, cases[i][1]);
    if (expect_known("ra000000101ec", &event))
        CU_ASSERT_PTR_NULL(event.unavailable);
}

static void generic_events_become_the_drivers_codes(void)
{
    const struct target host = {.registry = &registry,
                                .map = family_map(&power8_family, 0),
                                .host_map = family_map(&power8_family, 0),
                                .pmu_count = 1};
    CU_ASSERT(catalog_resolve(&host, "perf::BRANCH-MISSES", &event, &why));
    EXPECT_EQUAL(event.config, 0x400f6);
    EXPECT_EQUAL(event.alternatives[0].counters, 1 << 3);
    CU_ASSERT(catalog_resolve(&host, "perf::LLC-STORE-MISSES", &event, &why));
    EXPECT_EQUAL(event.config, 0x17082);
    CU_ASSERT(catalog_resolve(&host, "perf::NODE-LOADS", &event, &why));
    EXPECT_TEXT(event.unavailable, "no such event");
}

/* `reason` is NULL for a set that fits. */
static void expect_verdict(const char *names, bool cpu_wide, const char *reason)
{
    static struct event events[8];
    const struct event *members[LENGTH_OF(events)];
    struct event_list list = {members, 0, cpu_wide};
    char copy[256];
    text_copy(copy, sizeof copy, names);
    for (const char *name = strtok(copy, " "); name; name = strtok(NULL, " ")) {
        members[list.count] = &events[list.count];
        expect_known(name, &events[list.count++]);
    }
    const bool fits = conflict_check(&target, &list, CONFLICT_REMEDY, &why);
    if (EXPECT(fits == !reason, "%s: %s", names, fits ? "fits" : why.reason) && reason)
        EXPECT_TEXT(why.reason, reason);
}

static void events_keep_to_their_counters(void)
{
    expect_verdict("PM_LD_CMPL PM_ST_CMPL PM_ST_MISS_L1 PM_BR_CMPL PM_RUN_INST_CMPL PM_RUN_CYC",
                   true, NULL);
    expect_verdict("PM_BR_PRED_BR_CMPL PM_BR_UNCOND_CMPL PM_BR_MPRED_CMPL", true, NULL);
    expect_verdict("PM_LD_CMPL PM_ST_CMPL PM_FLOP", false,
                   "PM_LD_CMPL and PM_FLOP compete for PMC1");
    expect_verdict("PM_ISYNC PM_DFU PM_LSU_LDF PM_LSU_LDX PM_DSLB_MISS", false,
                   "compete for PMC1, PMC2, PMC3, PMC4;");
}

static void alternative_codes_make_room(void)
{
    expect_verdict("PM_ST_MISS_L1 PM_LD_MISS_L1", true, NULL);
    expect_verdict("PM_ST_MISS_L1 PM_LD_MISS_L1 PM_BR_CMPL", false, "compete for PMC3, PMC4;");
    expect_verdict("PM_ST_MISS_L1 r400f0 r3e054", false, "compete for PMC3, PMC4;");
}

static void only_a_task_may_swap_cycles_and_instructions(void)
{
    static const char *const sets[] = {
        "PM_ISYNC PM_DFU PM_LSU_LDF PM_LSU_LDX PM_CYC",
        "PM_ISYNC PM_DFU PM_LSU_LDF PM_LSU_LDX PM_INST_CMPL",
        "PM_ST_CMPL r200f4 PM_RUN_CYC",
    };
    for (size_t i = 0; i < LENGTH_OF(sets); i++) {
        expect_verdict(sets[i], false, NULL);
        expect_verdict(sets[i], true, "compete for");
    }
}

static void shared_registers_must_agree(void)
{
    expect_verdict("PM_DATA_ALL_FROM_L2 PM_DATA_ALL_FROM_L3", false, NULL);
    expect_verdict("PM_DATA_ALL_FROM_L2 PM_INST_ALL_FROM_L3", false, "L1 reload qualifier");
    expect_verdict("PM_MRK_INST_CMPL r1010130", false, "sampling mode");
    expect_verdict("PM_BR_CMPL r1010130", false, NULL);
    expect_verdict("PM_L1MISS_LAT_EXC_32 PM_L1MISS_LAT_EXC_256 PM_CYC", false, NULL);
    expect_verdict("PM_L1MISS_LAT_EXC_32 PM_CYC", true, "threshold");
    expect_verdict("PM_L1MISS_LAT_EXC_32 PM_RC_LIFETIME_EXC_256", false, "threshold");
    expect_verdict("PM_L1MISS_LAT_EXC_32 PM_MRK_FAB_RSP_MATCH", false, NULL);
    expect_verdict("PM_MRK_FAB_RSP_MATCH_CYC r100030156", false, "fabric match");
}

/* The prefetches that an event counts or leaves out, going by its name: 'D', 'I' or 0. */
static int reload_kind(const char *name)
{
    const bool pump = strstr(name, "PUMP_CPRED") || strstr(name, "PUMP_MPRED");
    if (fnmatch("PM_INST_*", name, 0) == 0)
        return pump || (strstr(name, "_FROM_") && strcmp(name, "PM_INST_FROM_L1") != 0) ? 'I' : 0;
    return pump || fnmatch("PM_DATA_*FROM_*", name, 0) == 0 ? 'D' : 0;
}

static void demand_events_conflict_with_what_inflates_them(void)
{
    expect_verdict("PM_DATA_FROM_L2 PM_DATA_ALL_FROM_L3", false, "qualifier for data");
    expect_verdict("PM_INST_FROM_L2 r544042", false, "qualifier for instructions");
    expect_verdict("PM_INST_FROM_L2 PM_DATA_ALL_FROM_L3", false, NULL);
    for (size_t i = 0; i < family_map(&power8_family, 0)->event_count; i++) {
        const char *name = family_map(&power8_family, 0)->events[i].key.name;
        if (!expect_known(name, &event) || event.config & 0x400000)
            continue;
        for (int kind = 'D'; kind <= 'I'; kind += 'I' - 'D') {
            struct event all;
            expect_known(kind == 'D' ? "r60c042" : "r504042", &all); /* on any counter */
            const struct event_list pair = {(const struct event *[]){&event, &all}, 2, false};
            const bool inflated = !conflict_check(&target, &pair, CONFLICT_REMEDY, &why) &&
                                  strstr(why.reason, "reload qualifier");
            EXPECT(inflated == (reload_kind(name) == kind), "%s beside %s", name, all.name);
        }
    }
}

static void expect_fields(const char *name, const char *expected)
{
    struct field fields[MAP_MAX_FIELDS];
    char text[256] = "";
    expect_known(name, &event);
    const size_t count = power8_family.fields(&target, &event, fields);
    for (size_t i = 0; i < count; i++)
        if (fields[i].value)
            text_append(text, sizeof text, "%s=%x,", fields[i].name, (unsigned)fields[i].value);
    EXPECT(strcmp(text, expected) == 0, "%s has %s", name, text);
}

static void codes_are_decoded(void)
{
    expect_fields("PM_DATA_ALL_FROM_L3", "pmc=4,unit=c,pmcxsel=42,cache_sel=6,");
    expect_fields("PM_LSU_LDF", "unit=c,pmcxsel=84,combine=1,");
    expect_fields("r1467210101ec", "pmc=1,pmcxsel=ec,mark=1,sample_mode=1,thresh_sel=1,"
                                   "thresh_start=6,thresh_stop=7,thresh_cmp=14,");
}

static void every_preset_fits_even_cpu_wide(void)
{
    size_t offered = 0;
    for (size_t i = 0; i < presets_of(&target)->count; i++) {
        const struct definition *preset = presets_of(&target)->entries[i];
        if (preset->term_count == 0) {
            EXPECT_TEXT(preset->missing, "PM_");
            expect_mentions_exist(preset->missing);
            continue;
        }
        static struct event terms[DEFINITION_MAX_TERMS];
        offered += EXPECT(preset_fits(&target, preset, terms, &why), "%s", why.reason);

        char names[256] = "";
        for (size_t n = 0; n < preset->term_count; n++)
            text_append(names, sizeof names, "%s ", preset->terms[n]);
        expect_verdict(names, true, NULL);
        if (strstr(names, "PM_DATA_FROM_"))
            EXPECT_TEXT(preset->note, "Demand loads");
    }
    EXPECT_EQUAL(offered, 60);
}

/* Adds the preset's weights to a tally for each event. */
static void tally_add(int *tally, int sign, const char *name)
{
    const struct definition *preset = preset_find(&target, name);
    CU_ASSERT(preset->is_sum);
    for (size_t i = 0; i < preset->term_count; i++)
        if (expect_known(preset->terms[i], &event))
            tally[event.index] += sign * (int)preset->weights[i];
}

static void presets_add_up(void)
{
    static const char *const sums[][3] = {
        {"PAPI_BR_INS", "PAPI_BR_TKN", "PAPI_BR_NTK"},
        {"PAPI_BR_CN", "PAPI_BR_MSP", "PAPI_BR_PRC"},
        {"PAPI_LST_INS", "PAPI_LD_INS", "PAPI_SR_INS"},
        {"PAPI_L1_DCA", "PAPI_L1_DCR", "PAPI_L1_DCW"},
        {"PAPI_L1_DCA", "PAPI_L1_DCH", "PAPI_L1_DCM"},
        {"PAPI_L1_DCM", "PAPI_L1_LDM", "PAPI_L1_STM"},
        {"PAPI_L1_ICA", "PAPI_L1_ICH", "PAPI_L1_ICM"},
        {"PAPI_L1_TCM", "PAPI_L1_DCM", "PAPI_L1_ICM"},
        {"PAPI_L2_DCA", "PAPI_L2_DCH", "PAPI_L2_DCM"},
        {"PAPI_L2_TCM", "PAPI_L2_DCM", "PAPI_L2_ICM"},
    };
    for (size_t i = 0; i < LENGTH_OF(sums); i++) {
        static const int zeros[PNE_POWER8_NATNAME_GUARD - PAPI_NATIVE_MASK];
        int tally[LENGTH_OF(zeros)] = {0};
        for (size_t n = 0; n < 3; n++)
            tally_add(tally, n ? 1 : -1, sums[i][n]);
        EXPECT(memcmp(tally, zeros, sizeof tally) == 0, "%s is not %s + %s", sums[i][0], sums[i][1],
               sums[i][2]);
    }
}

static bool detected(const char *cpu, const char *revision)
{
    char cpuinfo[256] = "";
    text_append(cpuinfo, sizeof cpuinfo,
                "processor\t: 0\ncpu\t\t: %s, altivec supported\nclock\t\t: 3425.000000MHz\n"
                "revision\t: %s\n\n",
                cpu, revision);
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", cpuinfo);
    struct target host;
    CU_ASSERT(target_read(&host, &registry, NULL, &why));
    recorded_host_end();
    return host.host_map == family_map(&power8_family, 0);
}

static void the_chip_is_detected_whatever_mode_it_runs_in(void)
{
    CU_ASSERT(detected("POWER8 (raw)", "2.0 (pvr 004d 0200)"));
    CU_ASSERT(detected("POWER8E (raw)", "2.1 (pvr 004b 0201)"));
    CU_ASSERT(detected("POWER8NVL (raw)", "1.0 (pvr 004c 0100)"));
    CU_ASSERT(detected("POWER7 (architected)", "2.1 (pvr 004b 0201)"));
    CU_ASSERT(!detected("POWER8 (architected)", "2.2 (pvr 004e 0202)"));
    CU_ASSERT(!detected("POWER7+ (raw)", "2.1 (pvr 004a 0201)"));
    CU_ASSERT(!detected("Madison", "5"));
}

SUITE(TEST(the_header_follows_the_table), TEST(codes_are_the_corrected_ones),
      TEST(events_that_need_the_hypervisor_are_unavailable),
      TEST(descriptions_are_sentences_about_real_events),
      TEST(bad_raw_codes_are_unavailable_with_their_fault),
      TEST(generic_events_become_the_drivers_codes), TEST(events_keep_to_their_counters),
      TEST(alternative_codes_make_room), TEST(only_a_task_may_swap_cycles_and_instructions),
      TEST(shared_registers_must_agree), TEST(demand_events_conflict_with_what_inflates_them),
      TEST(codes_are_decoded), TEST(every_preset_fits_even_cpu_wide), TEST(presets_add_up),
      TEST(the_chip_is_detected_whatever_mode_it_runs_in))
