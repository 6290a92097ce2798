/* The Itanium map: encodings, scheduling rules, the driver's limits and the presets. */
#include <string.h>

#include "ctests/support/itanium_host.h"
#include "ctests/support/presets.h"
#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"
#include "native_maps/itanium/map-itanium.h"
#include "native_maps/registry.h"

static struct target target;
static struct event event;
static struct refusal why;

static void on_itanium(enum itanium_kernel kernel)
{
    itanium_host_record(kernel);
    EXPECT(target_read(&target, &registry, NULL, &why), "%s", why.reason);
}

/* An x86 host, whose own PMU has a term called event too. */
static void elsewhere(void)
{
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", "vendor_id : GenuineIntel\ncpu family : 6\n");
    recorded_host_file(PMU_DIRECTORY "/cpu/format/event", "config:32-39\n");
    EXPECT(target_read(&target, &registry, "itanium", &why), "%s", why.reason);
}

static bool resolve(const char *name)
{
    return EXPECT(catalog_resolve(&target, name, &event, &why), "%s: %s", name, why.reason);
}

static uint64_t config_of(const char *name)
{
    return resolve(name) ? event.config : UINT64_MAX;
}

/* UINT64_MAX if the event has no such field. */
static uint64_t field_of(const char *name, const char *field)
{
    struct field fields[MAP_MAX_FIELDS];
    const size_t count = resolve(name) ? itanium_family.fields(&target, &event, fields) : 0;
    for (size_t i = 0; i < count; i++)
        if (strcmp(fields[i].name, field) == 0)
            return fields[i].value;
    return UINT64_MAX;
}

static void expect_uncountable(const char *name, const char *reason)
{
    if (resolve(name) && EXPECT(!catalog_countable(&target, &event, &why), "%s counts", name))
        EXPECT_TEXT(why.reason, reason);
}

#define FITS(...) fits((const char *const[]){__VA_ARGS__, NULL})
static bool fits(const char *const *names)
{
    static struct event events[8];
    const struct event *members[LENGTH_OF(events)];
    struct event_list list = {.events = members};
    for (; names[list.count] && resolve(names[list.count]); list.count++) {
        events[list.count] = event;
        members[list.count] = &events[list.count];
    }
    return conflict_check(&target, &list, CONFLICT_REMEDY, &why);
}

static void enum_and_table_agree(void)
{
    elsewhere();
    EXPECT_EQUAL(PNE_ITANIUM_ALAT_INST_CHKA_LDC_ALL, PAPI_NATIVE_MASK);
    EXPECT_EQUAL(PNE_ITANIUM_NATNAME_GUARD - PAPI_NATIVE_MASK, 230);
    for (int code = PNE_ITANIUM_FIRST; code < PNE_ITANIUM_NATNAME_GUARD; code++) {
        if (!resolve(pmumap_itanium_event_name(code)))
            continue;
        EXPECT_EQUAL(event.index, code - PNE_ITANIUM_FIRST);
        for (size_t other = 0; other < event.index; other++)
            EXPECT(strcmp(family_map(&itanium_family, 0)->events[other].description,
                          event.description) != 0,
                   "%s has another event's description", event.name);
    }
    EXPECT(!pmumap_itanium_event_name(PNE_ITANIUM_NATNAME_GUARD), "the guard has a name");
    EXPECT(!pmumap_itanium_event_name(0), "0 has a name");
}

static void only_merced_is_detected(void)
{
    on_itanium(NO_DRIVER);
    EXPECT(target.host_map == family_map(&itanium_family, 0), "Merced is not detected");
    static const char *const others[] = {
        "arch       : IA-64\nfamily     : 31\nmodel name : McKinley\n",
        "arch       : IA-64\nfamily     : 32\n",
        "vendor_id : GenuineIntel\ncpu family : 7\n",
    };
    for (size_t i = 0; i < LENGTH_OF(others); i++) {
        recorded_host_file("/proc/cpuinfo", others[i]);
        EXPECT(target_read(&target, &registry, NULL, &why) && !target.host_map, "took %s",
               others[i]);
    }
}

static void config_follows_the_layout(void)
{
    on_itanium(OLDER_DRIVER);
    EXPECT_EQUAL(config_of("CPU_CYCLES"), 0x1200);
    EXPECT_EQUAL(config_of("L2_DATA_REFERENCES_ALL:thres=1"), 0x136900);
    EXPECT_EQUAL(field_of("L2_DATA_REFERENCES_ALL:thres=1", "PMC"), 0x136928);
    on_itanium(NEWER_DRIVER);
    EXPECT_EQUAL(config_of("CPU_CYCLES"), 0x12);
    EXPECT_EQUAL(config_of("L2_DATA_REFERENCES_ALL:thres=1"), 0x1369);
    elsewhere();
    EXPECT_EQUAL(config_of("merced::l2_data_references_all:THRESHOLD=1"), 0x1369);
}

static void an_unknown_layout_is_not_guessed(void)
{
    itanium_host_record(NEWER_DRIVER);
    recorded_host_file(PMU_DIRECTORY "/cpu/format/umask", "config1:0-3\n");
    target_read(&target, &registry, NULL, &why);
    expect_uncountable("CPU_CYCLES", "sysfs does not say");
}

static void registers_hold_the_codes(void)
{
    elsewhere();
    EXPECT_EQUAL(field_of("L3_READS_ALL_READS_MISS", "PMC"), 0xe7d28);
    EXPECT_EQUAL(field_of("CPU_CYCLES:u=0:k", "PMC"), 0x1221);
    EXPECT_EQUAL(field_of("CPU_CYCLES:k=1", "PMC"), 0x1229);
    EXPECT_EQUAL(field_of("DATA_EAR_TLB_VHPT", "PMC"), 0x6728);
    EXPECT_EQUAL(field_of("DATA_EAR_TLB_VHPT", "PMC11"), 0x10040088);
    EXPECT_EQUAL(field_of("INSTRUCTION_EAR_CACHE_LAT64", "PMC10"), 0x40008);
    EXPECT_EQUAL(field_of("INSTRUCTION_EAR_EVENTS", "PMC10"), UINT64_MAX);
    EXPECT_EQUAL(field_of("BRANCH_EVENT", "PMC12"), 0xff88);
    EXPECT_EQUAL(field_of("LOADS_RETIRED", "qualifiers"), 7);
    EXPECT_EQUAL(field_of("r0030", "max_increment"), 6);
}

static void thresholds_stay_below_the_most_increments(void)
{
    elsewhere();
    EXPECT_EQUAL(config_of("NOPS_RETIRED:thres=5"), 0x5030);
    static const char *const wrong[] = {"NOPS_RETIRED:thres=6", "LOADS_RETIRED:thres=2",
                                        "CPU_CYCLES:thres=1"};
    for (size_t i = 0; i < LENGTH_OF(wrong); i++)
        EXPECT(!catalog_resolve(&target, wrong[i], &event, &why) && why.kind == REFUSAL_MALFORMED,
               "%s is not malformed", wrong[i]);
}

static void conflicts_name_their_resource(void)
{
    elsewhere();
    EXPECT(FITS("CPU_CYCLES", "L2_MISSES", "NOPS_RETIRED", "INST_DISPERSED"), "%s", why.reason);
    EXPECT(!FITS("NOPS_RETIRED", "INST_DISPERSED", "BUS_SNOOPQ_REQ"), "three fit on two");
    EXPECT_TEXT(why.reason, "compete for PMC4, PMC5;");
    EXPECT(!FITS("DATA_EAR_CACHE_LAT4", "DATA_EAR_TLB_L2"), "two modes fit in PMC11");
    EXPECT_TEXT(why.reason, "different values in PMC11");
    EXPECT(!FITS("INSTRUCTION_EAR_CACHE_LAT64", "INSTRUCTION_EAR_TLB_VHPT"),
           "one umask, two modes");
    EXPECT_TEXT(why.reason, "different values in PMC10");
    EXPECT(FITS("DATA_EAR_CACHE_LAT4", "DATA_EAR_EVENTS", "INSTRUCTION_EAR_TLB_SW"), "%s",
           why.reason);
}

/* The rules again, from the names alone. */
static bool fits_by_name(const char *const *names)
{
    static const char *const narrow[] = {"IA64_", "INST_DISPERSED", "NOPS_", "PREDICATE_",
                                         "BUS_SNOOPQ_"};
    size_t count = 0;
    size_t narrow_count = 0;
    for (; names[count]; count++) {
        for (size_t i = 0; i < LENGTH_OF(narrow); i++)
            narrow_count += strncmp(names[count], narrow[i], strlen(narrow[i])) == 0;
        for (size_t i = 0; i < count; i++) {
            const char *a = names[i];
            const char *b = names[count];
            if (strstr(a, "_EAR_") && strstr(b, "_EAR_") && !strstr(a, "_EVENTS") &&
                !strstr(b, "_EVENTS") && *a == *b && a != b)
                return false;
        }
    }
    return count <= 4 && narrow_count <= 2;
}

static void random_sets_follow_the_rules(void)
{
    elsewhere();
    /* This stretch of the table is rich in EAR events and those of PMC4 and PMC5. */
    const size_t first = PNE_ITANIUM_BUS_SNOOPQ_REQ - PNE_ITANIUM_FIRST;
    const size_t span = PNE_ITANIUM_ISA_TRANSITIONS - PNE_ITANIUM_BUS_SNOOPQ_REQ;
    uint64_t seed = 7;
    for (int round = 0; round < 5000; round++) {
        const char *names[6] = {NULL};
        const size_t count = 2 + random_below(&seed, 4);
        for (size_t i = 0; i < count; i++)
            names[i] =
                family_map(&itanium_family, 0)->events[first + random_below(&seed, span)].key.name;
        EXPECT(fits(names) == fits_by_name(names), "round %d: %s, %s...", round, names[0],
               names[1]);
    }
}

struct tally {
    size_t unavailable, caveats, opened_first;
};

static struct tally events_tally(void)
{
    struct tally tally = {0};
    for (size_t i = 0; i < family_map(&itanium_family, 0)->event_count &&
                       resolve(family_map(&itanium_family, 0)->events[i].key.name);
         i++) {
        tally.unavailable += event.unavailable != NULL;
        tally.caveats += event.caveat != NULL;
        tally.opened_first += event.open_rank < 0;
    }
    return tally;
}

static void the_drivers_limits_apply_only_on_its_host(void)
{
    elsewhere();
    EXPECT_EQUAL(events_tally().unavailable, 0);
    EXPECT_EQUAL(events_tally().caveats, 74);
    EXPECT_EQUAL(events_tally().opened_first, 7);
    expect_uncountable("CPU_CYCLES", "which this host is not");

    for (enum itanium_kernel kernel = OLDER_DRIVER; kernel <= NEWER_DRIVER; kernel++) {
        on_itanium(kernel);
        EXPECT_EQUAL(events_tally().unavailable, 74);
        expect_uncountable("L3_READS_DATA_READS_MISS", "bit 3");
        expect_uncountable("DATA_EAR_EVENTS", "PMC11");
        expect_uncountable("BRANCH_EVENT", "PMC12");
        expect_uncountable("IA64_TAGGED_INST_RETIRED_PMC9", "opcode matchers");
    }
    on_itanium(NO_DRIVER);
    expect_uncountable("CPU_CYCLES", "no perf_event driver");
}

static void expect_raw_codes_like_named_events(void)
{
    for (size_t i = 0; i < family_map(&itanium_family, 0)->event_count &&
                       resolve(family_map(&itanium_family, 0)->events[i].key.name);
         i++) {
        const struct event named = event;
        char raw[32] = "";
        text_append(raw, sizeof raw, "r%llx", (unsigned long long)named.config);
        EXPECT(resolve(raw) && event.alternatives[0].counters == named.alternatives[0].counters &&
                   event.open_rank == named.open_rank && event.unavailable == named.unavailable,
               "%s differs from %s", raw, named.name);
    }
}

static void raw_codes_obey_the_same_rules(void)
{
    on_itanium(OLDER_DRIVER);
    expect_raw_codes_like_named_events();
    expect_uncountable("r12", "bits outside");
    expect_uncountable("cpu/event=0x7d,umask=0xf/", "bit 3");
    on_itanium(NEWER_DRIVER);
    expect_raw_codes_like_named_events();
    expect_uncountable("r92", "bits outside");
    expect_uncountable("cpu/event=0x12,thres=1/", "threshold");
}

static void generic_events_become_the_right_natives(void)
{
    on_itanium(OLDER_DRIVER);
    EXPECT_EQUAL(config_of("perf::CACHE-MISSES"), config_of("L3_MISSES"));
    EXPECT_EQUAL(config_of("perf::L1-DCACHE-LOAD-MISSES"), 0x6600);
    EXPECT(!FITS("perf::INSTRUCTIONS", "NOPS_RETIRED", "INST_DISPERSED"), "three fit on two");
    expect_uncountable("perf::BRANCHES", "no such event");
    expect_uncountable("perf::BRANCH-MISSES", "no such event");
    on_itanium(NO_DRIVER);
    expect_uncountable("perf::CYCLES", "no perf_event driver");
}

static size_t presets_offered(void)
{
    static struct event terms[DEFINITION_MAX_TERMS];
    size_t count = 0;
    for (size_t i = 0; i < presets_of(&target)->count; i++) {
        const struct definition *preset = presets_of(&target)->entries[i];
        count += preset_fits(&target, preset, terms, &why);
    }
    return count;
}

static void presets_fit(void)
{
    elsewhere();
    EXPECT_EQUAL(presets_offered(), 62);
    on_itanium(NEWER_DRIVER);
    EXPECT_EQUAL(presets_offered(),
                 54); /* eight of the L3's and L2's need a unit mask of 8 or more */

    const struct definition *flops = preset_find(&target, "PAPI_FP_OPS");
    EXPECT(flops->weights[0] == 4 && strcmp(flops->terms[0], "FP_OPS_RETIRED_HI") == 0 &&
               flops->weights[1] == 1 && strcmp(flops->terms[1], "FP_OPS_RETIRED_LO") == 0,
           "PAPI_FP_OPS is not 4 x HI + LO");
    recorded_host_end();
}

SUITE(TEST(enum_and_table_agree), TEST(only_merced_is_detected), TEST(config_follows_the_layout),
      TEST(an_unknown_layout_is_not_guessed), TEST(registers_hold_the_codes),
      TEST(thresholds_stay_below_the_most_increments), TEST(conflicts_name_their_resource),
      TEST(random_sets_follow_the_rules), TEST(the_drivers_limits_apply_only_on_its_host),
      TEST(raw_codes_obey_the_same_rules), TEST(generic_events_become_the_right_natives),
      TEST(presets_fit))
