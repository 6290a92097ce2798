/* What the driver writes to the ESCRs and CCCRs for each name is what the map says it will. */
#include <inttypes.h>
#include <papi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ctests/guests/p4/netburst.h"
#include "ctests/guests/support/guest.h"
#include "ctests/support/presets.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "native_maps/registry.h"

enum {
    ESCR_USER_FIRST = 1 << 2,
    ESCR_USER_SECOND = 1 << 0,
    CCCR_INTERRUPT_FIRST = 1 << 26,
    CCCR_INTERRUPT_SECOND = 1 << 27,
};

static struct target target;
static struct refusal why;
static size_t checked, refused;

static void begin(void)
{
    netburst_begin(false);
    target_read(&target, &registry, NULL, &why);
    checked = refused = 0;
}

static uint64_t intended(const struct event *event, const char *name)
{
    struct field fields[MAP_MAX_FIELDS];
    for (size_t i = target.map->family->fields(&target, event, fields); i-- > 0;)
        if (strcmp(fields[i].name, name) == 0)
            return fields[i].value;
    return UINT64_MAX;
}

/* The second logical CPU has the next ESCR, and its own privilege and interrupt bits. */
static void expect_programmed(const struct event *event, int cpu)
{
    const uint64_t escr = intended(event, "ESCR") ^ (cpu ? ESCR_USER_FIRST | ESCR_USER_SECOND : 0);
    const uint64_t cccr =
        intended(event, "CCCR") ^ (cpu ? CCCR_INTERRUPT_FIRST | CCCR_INTERRUPT_SECOND : 0);
    const uint64_t found = netburst_msr(intended(event, "escr_address") + cpu);
    EXPECT(found == escr, "%s on CPU %d: ESCR %#" PRIx64 ", not %#" PRIx64, event->name, cpu, found,
           escr);

    const uint32_t allowed = event->alternatives[0].counters << 2 * cpu;
    bool seen = false;
    for (uint32_t left = netburst_running() & allowed; left; left &= left - 1)
        seen |= netburst_msr(MSR_CCCR + __builtin_ctz(left)) == cccr;
    EXPECT(seen, "%s on CPU %d: no CCCR holds %#" PRIx64, event->name, cpu, cccr);
}

static void expect_running(const char *name, const struct event *terms, size_t count)
{
    int set;
    if (EXPECT(netburst_set_make(&set, name) == PAPI_OK && PAPI_start(set) == PAPI_OK, "%s",
               name)) {
        for (int cpu = 0; cpu < netburst_cpu_count(); cpu++) {
            netburst_move(cpu);
            EXPECT_EQUAL(__builtin_popcount(netburst_running()), count);
            for (size_t i = 0; i < count; i++)
                expect_programmed(&terms[i], cpu);
        }
        checked++;
    }
    netburst_set_free(&set);
}

static void expect_refused(const char *name)
{
    int set;
    EXPECT(netburst_set_make(&set, name) != PAPI_OK, "%s was added", name);
    netburst_set_free(&set);
    refused++;
}

/* Where the reason given is that Linux rejects the code, it must. */
static void expect_rejected(const struct event *event)
{
    if (!strstr(event->unavailable, "cannot") && !strstr(event->unavailable, "rejects"))
        return;
    const int descriptor = guest_event_open(event->type, event->config, -1);
    if (!EXPECT(descriptor < 0, "Linux takes %s", event->name))
        close(descriptor);
}

/* An event that starts only beside another is read back with the first of these that serves. */
static void expect_running_accompanied(const struct event *event)
{
    static const char *const companions[] = {
        "UOP_TYPE",        "FRONT_END_EVENT",  "X87_FP_UOP:TAG0:TAG1:TAG2:TAG3",
        "MOB_LOAD_REPLAY", "LOAD_PORT_REPLAY", "STORE_PORT_REPLAY",
        "BSQ_ALLOCATION",  "IOQ_ALLOCATION",
    };
    struct event pair[2] = {*event};
    for (size_t i = 0; i < LENGTH_OF(companions); i++) {
        if (catalog_resolve(&target, companions[i], &pair[1], &why) && !pair[1].unavailable &&
            event_accompanies(&pair[1], event)) {
            char names[2 * EVENT_NAME_SIZE];
            snprintf(names, sizeof names, "%s %s", event->name, companions[i]);
            expect_running(names, pair, 2);
            return;
        }
    }
}

static void name_check(const char *name)
{
    struct event event;
    if (!EXPECT(catalog_resolve(&target, name, &event, &why), "%s", why.reason))
        return;
    if (!event.unavailable) {
        if (event.companion)
            expect_running_accompanied(&event);
        else
            expect_running(name, &event, 1);
        return;
    }
    expect_refused(name);
    expect_rejected(&event);
}

static void tally(const char *what, size_t least)
{
    printf("%zu %s read back, %zu refused ", checked, what, refused);
    EXPECT(checked >= least, "only %zu", checked);
}

/* The filters are the same code for all events, so one of them has its turn for each. */
static void every_event_and_mask(void)
{
    begin();
    static const char *const filters[] = {"thr=9", "e", "cmpl:thr=15", "e:cmpl:thr=1"};
    for (size_t i = 0; i < target.map->event_count; i++) {
        const char *event = target.map->events[i].key.name;
        char name[EVENT_NAME_SIZE];
        name_check(event);
        snprintf(name, sizeof name, "%s:%s", event, filters[i % LENGTH_OF(filters)]);
        name_check(name);
        struct modifier modifier;
        for (size_t n = 0; target.map->family->modifier(i, n, &modifier) && modifier.max == 0;
             n++) {
            snprintf(name, sizeof name, "%s:%s", event, modifier.name);
            name_check(name);
        }
    }
    tally("names", netburst_cpu_count() == 1 ? 285 : 175);
}

static void every_preset(void)
{
    begin();
    for (size_t i = 0; i < presets_of(&target)->count; i++) {
        const struct definition *preset = presets_of(&target)->entries[i];
        struct event terms[DEFINITION_MAX_TERMS];
        if (preset_fits(&target, preset, terms, &why))
            expect_running(preset->name, terms, preset->term_count);
        else
            expect_refused(preset->name);
    }
    tally("presets", netburst_cpu_count() == 1 ? 29 : 26);
}

static void generic_events(void)
{
    begin();
    name_check("perf::CYCLES");
    name_check("perf::INSTRUCTIONS");
    name_check("perf::BRANCHES");
    name_check("perf::DTLB-STORE-MISSES");
    expect_refused("perf::REF-CYCLES");
    tally("generic events", 4);
}

static void expect_metric(const char *name, uint64_t cause, uint64_t kind_of_uop)
{
    enum {
        UOP_TAGGING = 1 << 24
    };
    int set;
    EXPECT(netburst_set_make(&set, name) == PAPI_OK && PAPI_start(set) == PAPI_OK, "%s", name);
    EXPECT_EQUAL(netburst_msr(MSR_PEBS_ENABLE), UOP_TAGGING | cause);
    EXPECT_EQUAL(netburst_msr(MSR_PEBS_MATRIX_VERT), kind_of_uop);
    netburst_set_free(&set);
}

static void replay_metrics_reach_their_registers(void)
{
    begin();
    expect_metric("PAPI_L1_LDM", 0x1, 0x1);
    expect_metric("PAPI_L2_LDM", 0x2, 0x1);
    expect_metric("REPLAY_EVENT:DTLB_LD_MISS", 0x4, 0x1);
    expect_metric("REPLAY_EVENT:DTLB_ST_MISS", 0x4, 0x2);
    expect_metric("REPLAY_EVENT:DTLB_ALL_MISS", 0x4, 0x3);
    expect_metric("REPLAY_EVENT:BR_MSP", 0x18000, 0x10);
    expect_metric("REPLAY_EVENT:MOB_LD_REPLAY MOB_LOAD_REPLAY", 0x200, 0x1);
    expect_metric("REPLAY_EVENT:SP_LD_RET LOAD_PORT_REPLAY", 0x400, 0x1);
    expect_metric("netburst::replay_event:NBOGUS:SP_ST_RET STORE_PORT_REPLAY", 0x400, 0x2);
}

static void a_set_does_not_start_without_its_companions(void)
{
    begin();
    int set;
    CU_ASSERT(netburst_set_make(&set, "FRONT_END_EVENT") == PAPI_OK && PAPI_start(set) != PAPI_OK);
    CU_ASSERT(PAPI_add_named_event(set, "UOP_TYPE") == PAPI_OK && PAPI_start(set) == PAPI_OK);
    netburst_set_free(&set);
    CU_ASSERT(netburst_set_make(&set, "REPLAY_EVENT:NBOGUS") == PAPI_OK &&
              PAPI_start(set) != PAPI_OK);
    netburst_set_free(&set);
}

SUITE(TEST(a_set_does_not_start_without_its_companions), TEST(every_event_and_mask),
      TEST(every_preset), TEST(generic_events), TEST(replay_metrics_reach_their_registers))
