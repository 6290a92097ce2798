/* The Pentium 4's map: codes, refusals, sets and presets, on made-up hosts and on none. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "ctests/support/presets.h"
#include "ctests/support/recorded_host.h"
#include "ctests/support/suite.h"
#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"
#include "native_maps/p4/map-p4.h"
#include "native_maps/p4/p4.h"
#include "native_maps/registry.h"

static struct target target;
static struct event event;
static struct refusal why;

struct host {
    const char *vendor;
    int model, cache_kib, siblings;
    bool watchdog;
};
static const struct host prescott = {"GenuineIntel", 4, 1024, 1, false};

static void host_gains(const char *path, const char *text)
{
    recorded_host_file(path, text);
    EXPECT(target_read(&target, &registry, NULL, &why), "%s", why.reason);
}

static void host_is(struct host host)
{
    char cpuinfo[512];
    snprintf(cpuinfo, sizeof cpuinfo,
             "processor\t: 0\nvendor_id\t: %s\ncpu family\t: 15\nmodel\t\t: %d\n"
             "model name\t: Some CPU\ncache size\t: %d KB\nsiblings\t: %d\ncpu cores\t: 1\n",
             host.vendor, host.model, host.cache_kib, host.siblings);
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", cpuinfo);
    recorded_host_file("/proc/sys/kernel/nmi_watchdog", host.watchdog ? "1\n" : "0\n");
    recorded_host_file("/proc/sys/kernel/perf_event_paranoid", "2\n");
    host_gains(PMU_DIRECTORY "/cpu/type", "4\n");
}

/* Its Hyper-Threading and its watchdog must not show in the map. */
static void host_is_another(void)
{
    host_is((struct host){"AuthenticAMD", 2, 512, 2, true});
    EXPECT(!target.host_map, "a K8 was taken for a Pentium 4");
    EXPECT(target_read(&target, &registry, "netburst", &why), "%s", why.reason);
}

static bool resolve(const char *name)
{
    return EXPECT(catalog_resolve(&target, name, &event, &why), "%s: %s", name, why.reason);
}

static void expect_code(const char *name, uint64_t code)
{
    if (resolve(name))
        EXPECT(event.config == code && event.type == PERF_TYPE_RAW && !event.unavailable,
               "%s is %#llx, %s", name, (unsigned long long)event.config,
               event.unavailable ? event.unavailable : "available");
}

static void expect_unavailable(const char *name, const char *reason)
{
    if (resolve(name) && EXPECT(event.unavailable, "%s is available", name))
        EXPECT_TEXT(event.unavailable, reason);
}

static void expect_available(const char *name)
{
    if (resolve(name))
        EXPECT(!event.unavailable, "%s: %s", name, event.unavailable);
}

/* Takes events and presets, separated by spaces. As in PAPI, two presets share an equal term. */
static bool fits(const char *names)
{
    static struct event events[32];
    const struct event *members[LENGTH_OF(events)];
    char copy[512];
    text_copy(copy, sizeof copy, names);
    size_t end = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
        const struct definition *preset = preset_find(&target, name);
        if (preset ? !preset_fits(&target, preset, &events[end], &why)
                   : !catalog_resolve(&target, name, &events[end], &why))
            return false;
        end += preset ? preset->term_count : 1;
    }
    struct event_list list = {.events = members};
    for (size_t i = 0; i < end; i++) {
        size_t first = 0;
        while (strcmp(events[first].name, events[i].name) != 0)
            first++;
        if (first == i)
            members[list.count++] = &events[i];
    }
    return conflict_check(&target, &list, CONFLICT_REMEDY, &why);
}

static void expect_fit(const char *names)
{
    EXPECT(fits(names), "%s: %s", names, why.reason);
}

static void expect_no_fit(const char *names, const char *reason)
{
    if (EXPECT(!fits(names), "%s fit", names))
        EXPECT_TEXT(why.reason, reason);
}

static size_t presets_offered(void)
{
    struct event terms[DEFINITION_MAX_TERMS];
    size_t offered = 0;
    for (size_t i = 0; i < presets_of(&target)->count; i++)
        offered += preset_fits(&target, presets_of(&target)->entries[i], terms, &why);
    return offered;
}

static void enum_keeps_papis_values(void)
{
    host_is_another();
    EXPECT_EQUAL(PNE_P4_128BIT_MMX_UOP, PAPI_NATIVE_MASK);
    EXPECT_EQUAL(PNE_P4_BRANH_RETIRED, PAPI_NATIVE_MASK + 5);
    EXPECT_EQUAL(PNE_P4_X87_SIMD_MOVES_UOP, PAPI_NATIVE_MASK + 44);
    EXPECT_EQUAL(PNE_P4_BSQ_CACHE_REFERENCE_3L_HITS, PAPI_NATIVE_MASK + 58);
    EXPECT_EQUAL(PNE_P4_NATNAME_GUARD, PAPI_NATIVE_MASK + 61);
    for (int code = PAPI_NATIVE_MASK; code < PNE_P4_NATNAME_GUARD; code++)
        if (resolve(pmumap_p4_event_name(code)))
            EXPECT_EQUAL(event.index, code - PAPI_NATIVE_MASK);
    EXPECT(!pmumap_p4_event_name(PNE_P4_NATNAME_GUARD) && !pmumap_p4_event_name(0), "in range");
}

static void names_give_the_drivers_codes(void)
{
    host_is_another();
    expect_code("TC_DELIVER_MODE:DD", 0x0000020000000000);
    expect_code("INSTR_COMPLETED:BOGUS", 0x5a00040000000000);
    expect_code("netburst::uops_type:TAGLOADS", 0x5000040000000000);
    expect_code("netburst_p::ITLB_reference:HIT_UC", 0x0400080000000000);
    expect_code("p4::mispred_branch_retired:bogus", 0x5400020000000000);
    expect_code("memory_cancel:64k_conf", 0x0600100000000000);
    expect_code("BSQ_CACHE_REFERENCE_2L_ACCESSES", 0x12020e0000000000);
    expect_code("x87_FP_uop:ALL:TAG1", 0x2d00005000000000);
    expect_code("X87_FP_UOP:TAG0:TAG3", 0x2d00013000000000);
    expect_code("REPLAY_EVENT", 0x4a00020000000001);
    expect_code("REPLAY_EVENT:NBOGUS", 0x4a00020000000000);
    expect_code("REPLAY_EVENT:L2_LD_MISS", 0x4a00020000000002);
    expect_code("REPLAY_EVENT:BOGUS:split_store_retired", 0x4a00040000000009);
    expect_code("UOPS_RETIRED:thr=2", 0x4e00020000240000);
    expect_code("UOPS_RETIRED:cmpl:e", 0x4e000200010c0000);
    expect_code("UOPS_RETIRED:cmpl=0:e=0:thr=0", 0x4e00020000000000);
    expect_code("BRANCH_RETIRED_TAKEN:edge", 0x5200180001040000);
}

static void bad_modifiers_are_refused(void)
{
    host_is_another();
    static const char *const names[] = {
        "UOPS_RETIRED:thr=16",
        "UOPS_RETIRED:TAG0",
        "PAGE_WALK_TYPE_D:ITMISS",
        "INSTR_RETIRED:alias",
        "REPLAY_EVENT:L1_LD_MISS:L2_LD_MISS",
    };
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        EXPECT(!catalog_resolve(&target, names[i], &event, &why) && why.kind == REFUSAL_MALFORMED,
               "%s", names[i]);
}

static void bare_events_count_something_or_say_why_not(void)
{
    host_is_another();
    size_t unavailable = 0;
    for (size_t i = 0; i < family_map(&p4_family, 0)->event_count; i++) {
        if (!resolve(family_map(&p4_family, 0)->events[i].key.name))
            continue;
        unavailable += event.unavailable != NULL;
        EXPECT(event.unavailable || P4_FIELD(event.config, MASK), "%s has no mask", event.name);
    }
    EXPECT_EQUAL(unavailable, 5);
    expect_unavailable("X87_SIMD_MOVES_UOP", "no such event");
    expect_unavailable("SNOOP", "empty mask");
    expect_unavailable("BNR:BIT1", "empty mask");
    expect_unavailable("TC_DELIVER_MODE:IB", "cannot program this mask");
    expect_unavailable("IOQ_ALLOCATION:ALL_READ:TYPE_BIT3", "cannot program this mask");
    expect_unavailable("MACHINE_CLEAR:SMCLEAR", "cannot program this mask");
}

static void raw_codes_obey_the_same_rules(void)
{
    host_is_another();
    expect_unavailable("r5c00020000000000", "no such event");
    expect_unavailable("r4c00000000000000", "is empty");
    expect_unavailable("r4a0002000000000a", "metrics up to 9");
    expect_no_fit("r4c00020000000000 UOPS_RETIRED", "CRU_ESCR0");
    expect_no_fit("r4c00020000000002 REPLAY_EVENT:L1_LD_MISS", "PEBS_MATRIX_VERT");
}

static void sets_fit_as_the_driver_places_them(void)
{
    host_is_another();
    expect_fit("ITLB_REFERENCE IOQ_ACTIVE_ENTRIES TC_MISC TC_MS_XFER X87_FP_UOP MEMORY_CANCEL "
               "INSTR_RETIRED BRANCH_RETIRED RESOURCE_STALL");
    expect_no_fit("ITLB_REFERENCE GLOBAL_POWER_EVENTS", "BPU_COUNTER0");
    expect_no_fit("TC_MISC TC_MS_XFER RETIRED_BRANCH_TYPE", "MS_COUNTER0, MS_COUNTER1");
    expect_no_fit("PACKED_SP_UOP SCALAR_SP_UOP", "FIRM_ESCR0");
    expect_no_fit("PAPI_TOT_CYC PAPI_L2_TCM", "BPU_COUNTER0");
    expect_fit("GLOBAL_POWER_EVENTS:alias PAPI_L2_TCM");
    expect_no_fit("GLOBAL_POWER_EVENTS:alias PAPI_L2_TCM PAPI_BR_INS", "compete for");
}

static void presets_that_share_a_marker_conflict(void)
{
    host_is_another();
    expect_fit("PAPI_LD_INS PAPI_TOT_INS PAPI_TOT_CYC");
    expect_no_fit("PAPI_LD_INS PAPI_SR_INS", "RAT_ESCR0");
    expect_no_fit("PAPI_VEC_SP PAPI_FP_INS", "ESCR");
    expect_no_fit("PAPI_L1_LDM PAPI_L2_LDM", "CRU_ESCR2");
}

/* `missing` is NULL for a set that may start. */
static void expect_companions(const char *names, const char *missing)
{
    static struct event events[DEFINITION_MAX_TERMS];
    const struct event *members[LENGTH_OF(events)];
    struct event_list list = {.events = members};
    char copy[256];
    text_copy(copy, sizeof copy, names);
    for (const char *name = strtok(copy, " "); name && resolve(name); name = strtok(NULL, " ")) {
        events[list.count] = event;
        members[list.count] = &events[list.count];
        list.count++;
    }
    const bool starts = companions_check(&list, &why);
    if (EXPECT(starts == !missing, "%s: %s", names, starts ? "starts" : why.reason) && missing)
        EXPECT_TEXT(why.reason, missing);
}

static void an_event_needs_its_companion(void)
{
    host_is_another();
    expect_companions("FRONT_END_EVENT INSTR_RETIRED", "add UOP_TYPE");
    expect_companions("UOP_TYPE:TAGLOADS", "add FRONT_END_EVENT");
    expect_companions("FRONT_END_EVENT UOP_TYPE:TAGLOADS", NULL);
    expect_companions("EXECUTION_EVENT X87_FP_UOP", ":TAG0");
    expect_companions("EXECUTION_EVENT:NBOGUS1 X87_FP_UOP:TAG0", ":TAG1");
    expect_companions("EXECUTION_EVENT:BOGUS1 X87_FP_UOP:TAG1", NULL);
    expect_companions("EXECUTION_EVENT:cmpl:thr=15 X87_FP_UOP:TAG0 GLOBAL_POWER_EVENTS:alias",
                      NULL);
    expect_companions("INSTR_RETIRED:NBOGUSTAG", "only marked instructions");
    expect_companions("INSTR_RETIRED:NBOGUSTAG UOP_TYPE", NULL);
    expect_companions("REPLAY_EVENT:NBOGUS", "without a metric");
    expect_companions("r4a00020000000000", "without a metric");
    expect_companions("REPLAY_EVENT", NULL);
    expect_companions("REPLAY_EVENT:SP_LD_RET STORE_PORT_REPLAY", "LOAD_PORT_REPLAY");
    expect_companions("REPLAY_EVENT:SP_ST_RET STORE_PORT_REPLAY", NULL);
    expect_companions("REPLAY_EVENT:MOB_LD_REPLAY", "MOB_LOAD_REPLAY");
    expect_companions("IOQ_ACTIVE_ENTRIES BSQ_ALLOCATION", "IOQ_ALLOCATION");
    expect_companions("BSQ_ACTIVE_ENTRIES BSQ_ALLOCATION", NULL);
    expect_unavailable("FSB_DATA_ACTIVITY:DBSY_OWN:DBSY_OTHER", "exclude each other");
    expect_available("FSB_DATA_ACTIVITY:DRDY_DRV:DRDY_OWN:DBSY_OTHER");
    for (size_t i = 0; i < presets_of(&target)->count; i++) {
        const struct definition *preset = presets_of(&target)->entries[i];
        char names[256] = "";
        for (size_t n = 0; n < preset->term_count; n++)
            text_append(names, sizeof names, "%s ", preset->terms[n]);
        if (*names)
            expect_companions(names, NULL);
    }
}

static void l3_presets_need_an_l3(void)
{
    host_is_another();
    EXPECT_EQUAL(presets_offered(), 33);
    host_is(prescott);
    EXPECT(target.host_map == family_map(&p4_family, 0), "not detected");
    EXPECT_EQUAL(presets_offered(), 30);
    expect_no_fit("PAPI_L3_TCM", "lacks");
    host_gains("/sys/devices/system/cpu/cpu0/cache/index2/level", "3\n");
    expect_fit("PAPI_L3_TCM");

    host_is((struct host){"GenuineIntel", 2, 512, 1, false});
    expect_no_fit("PAPI_L3_TCM", "lacks");
    expect_unavailable("INSTR_COMPLETED", "models 3, 4 and 6");
    host_is((struct host){"GenuineIntel", 2, 2048, 1, false});
    expect_fit("PAPI_L3_TCM");
}

static void watchdog_holds_the_first_counter(void)
{
    host_is((struct host){"GenuineIntel", 4, 1024, 1, true});
    expect_no_fit("GLOBAL_POWER_EVENTS", "kernel.nmi_watchdog=0");
    expect_no_fit("perf::CACHE-MISSES", "NMI watchdog");
    expect_no_fit("PAPI_L2_TCM", "NMI watchdog");
    expect_no_fit("PAPI_TOT_CYC", "GLOBAL_POWER_EVENTS:alias");
    expect_no_fit("perf::CYCLES", "NMI watchdog");
    expect_fit("GLOBAL_POWER_EVENTS:alias PAPI_TOT_INS");
    expect_no_fit("GLOBAL_POWER_EVENTS:alias PAPI_BR_INS", "NMI watchdog");
}

static void hyper_threading_narrows_the_choice(void)
{
    host_is((struct host){"GenuineIntel", 4, 1024, 2, false});
    expect_unavailable("X87_FP_UOP", "rejects the FP and SIMD events");
    expect_unavailable("RETIRED_MISPRED_BRANCH_TYPE", "other logical CPU");
    expect_unavailable("PAGE_WALK_TYPE_D", "perf_event_paranoid=0");
    EXPECT_EQUAL(event.unavailable_kind, REFUSAL_PERMISSION);
    host_gains("/proc/self/status", "Name:\tx\nCapEff:\t0000004000000000\n");
    expect_available("PAGE_WALK_TYPE_D");

    host_is(prescott);
    expect_available("X87_FP_UOP");
    host_gains("/sys/devices/system/cpu/smt/control", "off\n");
    expect_unavailable("X87_FP_UOP", "in the firmware");
}

static void generic_events_are_translated_on_the_host_only(void)
{
    host_is(prescott);
    expect_code("perf::INSTRUCTIONS", 0x4c00060000000000);
    expect_code("perf::PERF_COUNT_HW_CACHE_LL:READ:MISS", 0x4a00020000000002);
    /* The driver would open this one, and count nothing. */
    expect_unavailable("perf::REF-CYCLES", "no such event");
    host_is_another();
    if (resolve("perf::INSTRUCTIONS"))
        EXPECT_EQUAL(event.type, PERF_TYPE_HARDWARE);
    recorded_host_end();
}

SUITE(TEST(enum_keeps_papis_values), TEST(names_give_the_drivers_codes),
      TEST(bad_modifiers_are_refused), TEST(bare_events_count_something_or_say_why_not),
      TEST(raw_codes_obey_the_same_rules), TEST(sets_fit_as_the_driver_places_them),
      TEST(presets_that_share_a_marker_conflict), TEST(an_event_needs_its_companion),
      TEST(l3_presets_need_an_l3), TEST(watchdog_holds_the_first_counter),
      TEST(hyper_threading_narrows_the_choice),
      TEST(generic_events_are_translated_on_the_host_only))
