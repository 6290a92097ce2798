/* Public PAPI on a recorded Itanium host, with a model of the linux-ia64 driver at the seam. */
#include <errno.h>
#include <string.h>

#include "ctests/seam/fake_kernel.h"
#include "ctests/support/itanium_host.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/random.h"
#include "lib/base/text.h"
#include "native_maps/itanium/map-itanium.h"

static enum itanium_kernel kernel;

static uint64_t config_for(uint64_t select, uint64_t umask, uint64_t threshold)
{
    const uint64_t newer = select | umask << 8 | threshold << 12;
    return kernel == OLDER_DRIVER ? select << 8 | umask << 16 | threshold << 20 : newer;
}

/* The older driver would drop the bits that the newer one refuses. Neither may be sent them. */
static int driver_judge(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE)
        return 0;
    const bool sound = kernel != NO_DRIVER && attr->type == PERF_TYPE_RAW &&
                       !(attr->config & ~config_for(0x7f, 0x7, 0x7));
    return EXPECT(sound, "the kernel was asked for 0x%llx", (unsigned long long)attr->config)
               ? 0
               : EINVAL;
}

static void host_boot(void)
{
    itanium_host_record(kernel);
    fake_kernel_reset(100); /* the driver checks no group */
    fake_kernel.judge = driver_judge;
    papi_restart();
}

static void host_halt(void)
{
    PAPI_shutdown();
    EXPECT_EQUAL(fake_kernel_open_events(), 0);
    recorded_host_end();
}

static long long rate_of(uint64_t select, uint64_t umask, uint64_t threshold)
{
    const struct perf_event_attr attr = {.config = config_for(select, umask, threshold)};
    return (long long)fake_rate(&attr);
}

static bool needs_pmc4_or_pmc5(const struct perf_event_attr *attr)
{
    static const uint64_t selects[] = {0x08, 0x2d, 0x30, 0x31, 0x56};
    for (size_t i = 0; i < LENGTH_OF(selects); i++)
        if ((attr->config & config_for(0x7f, 0, 0)) == config_for(selects[i], 0, 0))
            return true;
    return false;
}

/* The driver hands out PMC4 to PMC7 in the order of opening, whatever an event needs. */
static void expect_right_counters(void)
{
    unsigned pmc = 4;
    for (size_t i = 0; i < fake_kernel.opened; i++) {
        const struct fake_event *event = &fake_kernel.events[i];
        if (!event->open || !event->leader->enabled || event->attr.type == PERF_TYPE_SOFTWARE)
            continue;
        EXPECT(pmc <= (needs_pmc4_or_pmc5(&event->attr) ? 5 : 7), "0x%llx is on PMC%u",
               (unsigned long long)event->attr.config, pmc);
        pmc++;
    }
}

static void count_one_millisecond(int set, long long *counts)
{
    EXPECT_OK(PAPI_start(set));
    expect_right_counters();
    fake_kernel_run(1);
    EXPECT_OK(PAPI_stop(set, counts));
}

static void expect_refusal(int set, const char *name, int code, const char *reason)
{
    const int before = PAPI_num_events(set);
    int outcome = PAPI_OK;
    EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_add_named_event(set, name)), reason);
    EXPECT_EQUAL(outcome, code);
    EXPECT_EQUAL(PAPI_num_events(set), before);
}

static void a_set_starts_reads_and_stops(void)
{
    for (kernel = OLDER_DRIVER; kernel <= NEWER_DRIVER; kernel++) {
        host_boot();
        EXPECT_EQUAL(PAPI_num_cmp_hwctrs(0), 4);
        const int set = SET_OF("PAPI_TOT_CYC", "itanium::L2_DATA_REFERENCES_WRITES", "TASK-CLOCK",
                               "NOPS_RETIRED:thres=3", "PAPI_TOT_INS");
        const long long rates[] = {rate_of(0x12, 0, 0), rate_of(0x69, 2, 0), 1001,
                                   rate_of(0x30, 0, 3), rate_of(0x08, 0, 0)};
        long long midway[LENGTH_OF(rates)];
        long long last[LENGTH_OF(rates)];
        EXPECT_OK(PAPI_start(set));
        expect_right_counters();
        fake_kernel_run(2);
        EXPECT_OK(PAPI_read(set, midway));
        fake_kernel_run(3);
        EXPECT_OK(PAPI_stop(set, last));
        for (size_t i = 0; i < LENGTH_OF(rates); i++) {
            EXPECT_EQUAL(midway[i], 2 * rates[i]);
            EXPECT_EQUAL(last[i], 5 * rates[i]);
        }
        host_halt();
    }
}

static void derived_presets_weigh_their_terms(void)
{
    for (kernel = OLDER_DRIVER; kernel <= NEWER_DRIVER; kernel++) {
        host_boot();
        long long counts[2];
        count_one_millisecond(SET_OF("PAPI_FP_OPS", "PAPI_L2_TCH"), counts);
        EXPECT_EQUAL(counts[0], 4 * rate_of(0x0a, 0, 0) + rate_of(0x09, 0, 0));
        EXPECT_EQUAL(counts[1], rate_of(0x68, 0, 0) - rate_of(0x6a, 0, 0));
        host_halt();
    }
}

/* Whether the event can be added; if so, it must count. */
static bool counts_alone(int code, int refusal)
{
    const int set = set_of((const char *const[]){NULL});
    const int outcome = PAPI_add_event(set, code);
    long long count = 0;
    if (outcome == PAPI_OK)
        count_one_millisecond(set, &count);
    EXPECT(outcome == PAPI_OK ? count != 0 : outcome == refusal, "0x%x: %d", code, outcome);
    set_discard(set);
    return outcome == PAPI_OK;
}

static void every_event_and_preset_counts_or_is_refused(void)
{
    for (kernel = OLDER_DRIVER; kernel <= NEWER_DRIVER; kernel++) {
        host_boot();
        int natives = 0;
        for (int value = PNE_ITANIUM_FIRST; value < PNE_ITANIUM_NATNAME_GUARD; value++)
            natives += counts_alone(code_of(pmumap_itanium_event_name(value)), PAPI_ENOSUPP);
        EXPECT_EQUAL(natives, 156);

        int presets = 0;
        int code = PAPI_PRESET_MASK;
        do
            presets += counts_alone(code, PAPI_ENOEVNT);
        while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
        EXPECT_EQUAL(presets, 54);
        host_halt();
    }
}

static void refusals_give_their_reason_and_spare_the_set(void)
{
    for (kernel = OLDER_DRIVER; kernel <= NEWER_DRIVER; kernel++) {
        host_boot();
        const int set = SET_OF("CPU_CYCLES", "NOPS_RETIRED", "IA64_INST_RETIRED");
        expect_refusal(set, "L3_READS_ALL_READS_ALL", PAPI_ENOSUPP, "bit 3 of the unit mask");
        expect_refusal(set, "DATA_EAR_CACHE_LAT8", PAPI_ENOSUPP, "event address registers");
        expect_refusal(set, "INST_DISPERSED", PAPI_ECNFLCT, "compete for PMC4, PMC5;");
        expect_refusal(set, "PAPI_FP_OPS", PAPI_ECNFLCT, "PMC4, PMC5, PMC6, PMC7");
        long long counts[3];
        count_one_millisecond(set, counts);
        EXPECT_EQUAL(counts[0], rate_of(0x12, 0, 0));
        host_halt();
    }
}

static void any_order_of_adding_and_removing_gives_right_counts(void)
{
    static const struct {
        const char *name;
        uint64_t select;
    } pool[] = {{"CPU_CYCLES", 0x12},     {"L2_MISSES", 0x6a},      {"LOADS_RETIRED", 0x6c},
                {"NOPS_RETIRED", 0x30},   {"INST_DISPERSED", 0x2d}, {"perf::INSTRUCTIONS", 0x08},
                {"BUS_SNOOPQ_REQ", 0x56}, {"STORES_RETIRED", 0x6d}};
    for (kernel = OLDER_DRIVER; kernel <= NEWER_DRIVER; kernel++) {
        host_boot();
        const int set = SET_OF(pool[0].name);
        size_t members[LENGTH_OF(pool)] = {0};
        size_t count = 1;
        uint64_t seed = 11;
        for (int round = 0; round < 400; round++) {
            const size_t pick = random_below(&seed, LENGTH_OF(pool));
            size_t place = 0;
            while (place < count && members[place] != pick)
                place++;
            if (place == count && PAPI_add_named_event(set, pool[pick].name) == PAPI_OK) {
                members[count++] = pick;
            } else if (place < count && count > 1) {
                EXPECT_OK(PAPI_remove_named_event(set, pool[pick].name));
                memmove(&members[place], &members[place + 1], (--count - place) * sizeof *members);
            }
            long long counts[LENGTH_OF(pool)];
            count_one_millisecond(set, counts);
            for (size_t i = 0; i < count; i++)
                EXPECT_EQUAL(counts[i], rate_of(pool[members[i]].select, 0, 0));
        }
        host_halt();
    }
}

/* Any second group on the counters could push an event off PMC4 and PMC5. */
static void groups_never_share_the_counters(void)
{
    kernel = NEWER_DRIVER;
    host_boot();
    long long counts[4];
    const int often = SET_OF("CPU_CYCLES", "L2_MISSES");
    for (int round = 0; round < 100; round++)
        count_one_millisecond(often, counts);
    count_one_millisecond(SET_OF("IA64_INST_RETIRED"), counts);

    const char *const reason = "any free counter";
    expect_refusal(often, "NOPS_RETIRED:cpu=0", PAPI_ECNFLCT, reason);
    EXPECT_OK(PAPI_multiplex_init());
    EXPECT_OK(PAPI_set_multiplex(often));
    EXPECT_OK(PAPI_add_named_event(often, "PAPI_FP_OPS"));
    expect_refusal(often, "NOPS_RETIRED", PAPI_ECNFLCT, reason);
    host_halt();
}

static void without_the_driver_only_software_counts(void)
{
    kernel = NO_DRIVER;
    host_boot();
    EXPECT_EQUAL(PAPI_get_component_info(0)->num_preset_events, 0);
    const int set = SET_OF("perf::TASK-CLOCK");
    static const char *const names[] = {"CPU_CYCLES", "itanium::BRANCH_EVENT", "perf::CYCLES",
                                        "r12"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        expect_refusal(set, names[i], PAPI_ENOSUPP, "no perf_event driver for the Itanium");
    long long count = 0;
    count_one_millisecond(set, &count);
    EXPECT_EQUAL(count, 1001);
    host_halt();
}

SUITE(TEST(a_set_starts_reads_and_stops), TEST(derived_presets_weigh_their_terms),
      TEST(every_event_and_preset_counts_or_is_refused),
      TEST(refusals_give_their_reason_and_spare_the_set),
      TEST(any_order_of_adding_and_removing_gives_right_counts),
      TEST(groups_never_share_the_counters), TEST(without_the_driver_only_software_counts))
