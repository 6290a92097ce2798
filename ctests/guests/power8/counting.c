/*
 * Counting on the POWER8 driver. QEMU counts only cycles and instructions, in every mode of the
 * processor. The guest's clock is its instruction count, so a cycle is an instruction.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ctests/guests/power8/fixture.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"

enum {
    LOOP = 10000000,
    SLACK = LOOP / 100, /* the kernel's share: system calls and timer ticks */
};

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void expect_loop_counted(int set, int columns)
{
    long long values[8] = {0};
    fixture_count(set, LOOP, values);
    for (int i = 0; i < columns; i++)
        EXPECT_NEAR(values[i], LOOP + SLACK, SLACK);
}

/* The first `columns` of the names must count the loop. */
static void expect_names_count(enum scope scope, const char *const *names, int columns)
{
    const int set = fixture_set(scope);
    fixture_add_all(set, names);
    expect_loop_counted(set, columns);
    fixture_set_free(set);
}

static void the_map_is_detected(void)
{
    expect_names_count(PER_TASK, NAMES("PM_RUN_INST_CMPL"), 1);
    EXPECT_EQUAL(PAPI_num_cmp_hwctrs(0), 6);

    int events = 0;
    int code = PAPI_NATIVE_MASK;
    for (int how = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, how, 0) == PAPI_OK;
         how = PAPI_ENUM_EVENTS) {
        char name[PAPI_MAX_STR_LEN] = "";
        PAPI_event_code_to_name(code, name);
        events += strncmp(name, "PM_", 3) == 0;
    }
    EXPECT_EQUAL(events, 1063);
}

static void a_refused_event_is_listed_with_its_reason(void)
{
    fixture_set_free(fixture_set(PER_TASK));
    int code = 0;
    PAPI_event_info_t info = {0};
    EXPECT_EQUAL(PAPI_event_name_to_code("PM_L2_LD_MISS", &code), PAPI_OK);
    EXPECT_EQUAL(PAPI_get_event_info(code, &info), PAPI_OK);
    EXPECT_TEXT(info.long_descr, "only the hypervisor can write");
}

static void every_preset_adds_starts_and_stops(void)
{
    fixture_set_free(fixture_set(PER_TASK));
    int offered = 0;
    for (int code = PAPI_PRESET_MASK; code < PAPI_PRESET_MASK + PAPI_END_idx; code++) {
        PAPI_event_info_t info = {0};
        if (PAPI_get_event_info(code, &info) != PAPI_OK || info.count == 0)
            continue;
        offered++;
        expect_names_count(PER_TASK, NAMES(info.symbol), 0);
        if (code == PAPI_TOT_CYC)
            EXPECT_TEXT(info.note, "idle loop");
    }
    EXPECT_EQUAL(offered, 60);
}

static void totals_follow_the_length_of_a_loop(void)
{
    const int set = fixture_set(PER_TASK);
    fixture_add_all(set, NAMES("PAPI_TOT_INS", "PAPI_TOT_CYC"));
    for (long long length = LOOP; length <= 4 * LOOP; length *= 2) {
        long long values[2] = {0};
        fixture_count(set, length, values);
        EXPECT_NEAR(values[0], length + length / 100, length / 100);
        EXPECT_NEAR(values[1], length + length / 100, length / 100);
    }
    fixture_set_free(set);
}

/* QEMU's PM_1PLUS_PPC_CMPL stays at 0, which leaves the preset's first term. */
static void a_derived_preset_is_computed(void)
{
    expect_names_count(PER_TASK, NAMES("PAPI_STL_CCY"), 1);
}

/* The kernel must move the first two to PMC5 and PMC6. */
static void six_events_count_at_once(void)
{
    expect_names_count(
        PER_TASK,
        NAMES("PM_INST_CMPL", "PM_CYC", "PM_LD_CMPL", "PM_ST_CMPL", "PM_ST_MISS_L1", "PM_BR_CMPL"),
        2);
}

/* Both need PMC1, so a stopped one must not stay in the way. */
static void clashing_sets_count_in_turn(void)
{
    const int sets[] = {fixture_set(PER_TASK), fixture_set(PER_TASK)};
    fixture_add_all(sets[0], NAMES("PM_RUN_INST_CMPL", "PM_LD_CMPL"));
    fixture_add_all(sets[1], NAMES("PM_RUN_INST_CMPL", "PM_L1MISS_LAT_EXC_256"));
    for (int turn = 0; turn < 4; turn++)
        expect_loop_counted(sets[turn % 2], 1);
    fixture_set_free(sets[0]);
    fixture_set_free(sets[1]);
}

static void only_root_counts_a_cpu(void)
{
    if (getuid() != 0) {
        const int set = fixture_set(PER_TASK);
        fixture_add_all(set, NAMES("PAPI_TOT_INS"));
        PAPI_option_t option = {.granularity = {.eventset = set, .granularity = PAPI_GRN_SYS}};
        EXPECT_EQUAL(PAPI_set_opt(PAPI_GRANUL, &option), PAPI_EPERM);
        EXPECT_TEXT(fixture_reason(), "perf_event_paranoid");
        expect_loop_counted(set, 1);
        fixture_set_free(set);
        return;
    }
    expect_names_count(CPU_WIDE, NAMES("PAPI_TOT_INS", "PAPI_TOT_CYC"), 2);
    expect_names_count(CPU_ATTACHED, NAMES("PAPI_TOT_INS", "PAPI_TOT_CYC"), 2);
}

static void stock_spellings_count(void)
{
    static const char *const spellings[] = {
        "power8::PM_INST_CMPL",
        "POWER8::pm_cyc",
        "perf_event:::power8::PM_CYC",
        "PM_CYC:u",
        "power8::PM_CYC:u=1:k=0:h=0",
        "power8::PM_CYC:u:h",
        "power8::PM_CYC:cpu=0",
        "power8::PM_CYC:mg=1:mh=1",
        "power8::PM_CYC:excl=1",
        "power8::PM_CYC:pinned=1",
        "power8::PM_CYC:period=1000000",
        "perf::INSTRUCTIONS",
        "perf_raw::r500fa",
    };
    for (size_t i = 0; i < LENGTH_OF(spellings); i++)
        expect_names_count(PER_TASK, NAMES(spellings[i]), 1);
}

/* The set holds PAPI_TOT_INS and `held`. */
static void expect_refusal(const char *const *held, const char *name, int status,
                           const char *const *phrases)
{
    const int set = fixture_set(PER_TASK);
    fixture_add_all(set, NAMES("PAPI_TOT_INS"));
    fixture_add_all(set, held);
    const int before = PAPI_num_events(set);

    fixture_reason();
    EXPECT_EQUAL(PAPI_add_named_event(set, name), status);
    for (const char *reason = fixture_reason(); *phrases; phrases++)
        EXPECT_TEXT(reason, *phrases);

    EXPECT_EQUAL(PAPI_num_events(set), before);
    expect_loop_counted(set, 1);
    fixture_set_free(set);
}

static void a_refusal_has_a_reason_and_leaves_the_set_intact(void)
{
    expect_refusal(NAMES("PM_LD_CMPL", "PM_ST_CMPL"), "PM_FLOP", PAPI_ECNFLCT,
                   NAMES("PM_LD_CMPL", "PM_FLOP", "PMC1"));
    expect_refusal(NAMES("PM_DATA_ALL_FROM_L2"), "PM_INST_ALL_FROM_L3", PAPI_ECNFLCT,
                   NAMES("PM_DATA_ALL_FROM_L2", "PM_INST_ALL_FROM_L3", "L1 reload qualifier"));
    expect_refusal(NAMES("PM_L1MISS_LAT_EXC_32"), "PM_BR_CMPL", PAPI_ECNFLCT,
                   NAMES("PM_L1MISS_LAT_EXC_32", "PM_BR_CMPL", "threshold"));
    /* The preset's first term fits, and must be taken out again. */
    expect_refusal(NAMES("PAPI_L1_ICM"), "PAPI_LST_INS", PAPI_ECNFLCT,
                   NAMES("PM_L1_ICACHE_MISS", "PM_ST_CMPL", "PMC2"));
    expect_refusal(NAMES("PM_CYC"), "PM_L2_LD_MISS", PAPI_ENOSUPP,
                   NAMES("PM_L2_LD_MISS", "hypervisor"));
    expect_refusal(NAMES("PM_CYC"), "itanium::CPU_CYCLES", PAPI_ENOSUPP, NAMES("Itanium"));
}

static void only_root_counts_the_kernel(void)
{
    if (getuid() == 0)
        expect_names_count(PER_TASK, NAMES("power8::PM_CYC:u:k"), 1);
    else
        expect_refusal(NAMES("PM_CYC"), "power8::PM_RUN_CYC:u:k", PAPI_EPERM,
                       NAMES("perf_event_paranoid"));
}

/* Five of the events need PMC1, so each group has the counters for a fifth of the time at most.
 * A fuller mix makes Linux move PM_RUN_CYC to PMC2, where QEMU does not count it. */
static void a_multiplexed_set_gives_sound_estimates(void)
{
    const int set = fixture_set(PER_TASK);
    EXPECT_EQUAL(PAPI_set_multiplex(set), PAPI_OK);
    fixture_add_all(set, NAMES("PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_LD_INS", "PAPI_FP_INS",
                               "PAPI_L1_DCA", "PAPI_L2_ICM", "PAPI_FXU_IDL", "PM_BR_CMPL",
                               "PAPI_L1_DCM", "PM_RUN_INST_CMPL", "PM_CYC"));
    for (long long length = 20 * LOOP; length >= 10 * LOOP; length /= 2) {
        long long values[11] = {0};
        fixture_count(set, length, values);
        printf("%lld estimated as %lld; ", length, values[0]);
        EXPECT_NEAR(values[0], length, length / 50);
        EXPECT_NEAR(values[1], length, length / 50);
        EXPECT_EQUAL(values[2], 0);
        EXPECT_NEAR(values[9], length, length / 50);
        EXPECT_NEAR(values[10], length, length / 50);
    }
    fixture_set_free(set);
}

SUITE(TEST(the_map_is_detected), TEST(a_refused_event_is_listed_with_its_reason),
      TEST(every_preset_adds_starts_and_stops), TEST(totals_follow_the_length_of_a_loop),
      TEST(a_derived_preset_is_computed), TEST(six_events_count_at_once),
      TEST(clashing_sets_count_in_turn), TEST(only_root_counts_a_cpu), TEST(stock_spellings_count),
      TEST(a_refusal_has_a_reason_and_leaves_the_set_intact), TEST(only_root_counts_the_kernel),
      TEST(a_multiplexed_set_gives_sound_estimates))
