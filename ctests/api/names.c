/* Names, listings, presets and the errors that go with them. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

static void restart_for(const char *processor)
{
    setenv("PMUMAP_CPU", processor, true);
    papi_restart();
    unsetenv("PMUMAP_CPU");
}

static void spellings_of_a_name_share_a_code(void)
{
    SKIP_UNLESS_COUNTING();
    const int code = code_of("perf::PAGE-FAULTS");
    EXPECT_EQUAL(code_of("page-faults"), code);
    EXPECT_EQUAL(code_of("PERF::Page-Faults\r\n"), code);
    EXPECT_EQUAL(code_of("perf_event:::perf::PAGE-FAULTS"), code);
    EXPECT_EQUAL(code_of(" papi_tot_cyc "), PAPI_TOT_CYC);
    char name[PAPI_MAX_STR_LEN];
    EXPECT_OK(PAPI_event_code_to_name(code, name));
    CU_ASSERT_STRING_EQUAL(name, "perf::PAGE-FAULTS");
}

static void bad_names_leave_the_set_usable(void)
{
    SKIP_UNLESS_COUNTING();
    static char long_name[8200] = "perf::";
    memset(long_name + strlen(long_name), 'A', 8192);
    const char *const names[] = {"",
                                 ":",
                                 "::",
                                 "perf::",
                                 "NO_SUCH_EVENT",
                                 "perf::NO_SUCH_EVENT",
                                 "nobody::CS",
                                 "PAPI_NO_SUCH",
                                 "CS:u=1:u=0",
                                 "perf::CS:u=1:u=0",
                                 "perf::CS:%n%s",
                                 "CS,FAULTS",
                                 "msr/",
                                 long_name,
                                 long_name + 6};
    const int set = SET_OF("perf::PAGE-FAULTS");
    for (size_t i = 0; i < 2 * sizeof names / sizeof *names; i++) {
        const int outcome = PAPI_add_named_event(set, names[i / 2]);
        EXPECT(outcome == PAPI_ENOEVNT, "'%.40s' gave %d", names[i / 2], outcome);
    }
    long long count = 0;
    PAPI_start(set);
    fault_pages(10);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_EQUAL(count, 10);

    const char *text = VERBOSE_TEXT(PAPI_add_named_event(set, "CS:u=1:u=0"));
    EXPECT_TEXT(text, "u is given as both 1 and 0");
    CU_ASSERT(strchr(text, '\n') == text + strlen(text) - 1);

    PAPI_set_debug(PAPI_VERB_ECONT);
    text = VERBOSE_TEXT((unsetenv("PAPI_VERBOSE"), PAPI_add_named_event(set, "CS:u=1:u=0")));
    PAPI_set_debug(PAPI_QUIET);
    EXPECT_TEXT(text, "u is given as both 1 and 0");
}

/* Calls visit with each listed event and mask, and returns how many events there are. */
static int listing_walk(void (*visit)(int code, const PAPI_event_info_t *info))
{
    int events = 0;
    int code = PAPI_NATIVE_MASK;
    for (int more = PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0); more == PAPI_OK;
         more = PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, 0)) {
        events++;
        int part = code;
        do {
            static PAPI_event_info_t info;
            EXPECT_OK(PAPI_get_event_info(part, &info));
            visit(part, &info);
        } while (PAPI_enum_cmp_event(&part, PAPI_NTV_ENUM_UMASKS, 0) == PAPI_OK);
    }
    return events;
}

static void expect_round_trip(int code, const PAPI_event_info_t *info)
{
    EXPECT(code_of(info->symbol) == code && *info->long_descr, "%s", info->symbol);
}

static void expect_counts_or_says_why(int code, const PAPI_event_info_t *info)
{
    if (strchr(info->symbol, '='))
        return;
    const int set = SET_OF(NULL);
    const bool counts = PAPI_add_event(set, code) == PAPI_OK;
    EXPECT(counts == !strstr(info->long_descr, "Unavailable: "), "%s: %s", info->symbol,
           info->long_descr);
    set_discard(set);
}

static void every_listed_event_counts_or_says_why(void)
{
    papi_restart();
    const int events = listing_walk(expect_round_trip);
    EXPECT_EQUAL(listing_walk(expect_counts_or_says_why), events);
    EXPECT_EQUAL(PAPI_get_component_info(0)->num_native_events, events);
}

static void expect_no_hardware(int code, const PAPI_event_info_t *info)
{
    (void)code;
    EXPECT(!strstr(info->symbol, "_HW_") && !strstr(info->symbol, "CYCLES"), "%s", info->symbol);
}

static void a_host_without_a_pmu_says_so(void)
{
    SKIP_UNLESS_COUNTING();
    SKIP_UNLESS(!host_counts_cycles(), "this host has a PMU");
    CU_ASSERT(listing_walk(expect_no_hardware) >= 20);
    EXPECT_EQUAL(PAPI_get_component_info(0)->num_preset_events, 0);
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_add_named_event(SET_OF(NULL), "INSTRUCTIONS")), "has no PMU");
}

static void each_processor_is_listed_anywhere_and_counted_only_at_home(void)
{
    SKIP_UNLESS_COUNTING();
    static const struct {
        const char *name, *event;
        int events, presets;
    } processors[] = {{"P4", "GLOBAL_POWER_EVENTS", 61, 28},
                      {"itanium", "IA64_INST_RETIRED", 230, 55},
                      {" power8\r", "PM_RUN_CYC", 1063, 45}};
    int foreign = 0;
    for (size_t i = 0; i < 3; i++) {
        restart_for(processors[i].name);
        CU_ASSERT(listing_walk(expect_round_trip) >= processors[i].events + 20);
        CU_ASSERT(PAPI_get_component_info(0)->num_preset_events >= processors[i].presets);
        EXPECT_EQUAL(code_of("PAPI_TOT_INS"), PAPI_TOT_INS);
        const int set = SET_OF(NULL);
        foreign += PAPI_add_named_event(set, processors[i].event) == PAPI_ENOSUPP &&
                   PAPI_add_event(set, PAPI_TOT_INS) == PAPI_ENOSUPP &&
                   PAPI_add_named_event(set, "r1e") == PAPI_ENOSUPP && perf_descriptor_count() == 0;
    }
    CU_ASSERT(foreign >= 2);
}

/* Last, as PAPI's framework never enables a component again. */
static void an_unknown_processor_names_the_valid_ones(void)
{
    SKIP_UNLESS_COUNTING();
    EXPECT_TEXT(VERBOSE_TEXT(restart_for("power7")), "p4, itanium, power8");
    EXPECT_EQUAL(PAPI_get_component_info(0)->disabled, PAPI_EINVAL);
    EXPECT_TEXT(PAPI_get_component_info(0)->disabled_reason, "PMUMAP_CPU: unknown processor");
}

SUITE(TEST(spellings_of_a_name_share_a_code), TEST(bad_names_leave_the_set_usable),
      TEST(every_listed_event_counts_or_says_why), TEST(a_host_without_a_pmu_says_so),
      TEST(each_processor_is_listed_anywhere_and_counted_only_at_home),
      TEST(an_unknown_processor_names_the_valid_ones))
