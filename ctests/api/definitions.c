/* PAPI_CSV_EVENT_FILE and PAPI_USER_EVENTS_FILE. */
#include <string.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

static void definition_files_load_as_users_save_them(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file("PAPI_CSV_EVENT_FILE",
                           "\xef\xbb\xbf"
                           "cpu, PERF\r\n\r\n# a comment\r\n"
                           "PRESET,PAPI_TLB_DM,DERIVED_ADD, page-faults ,perf::MINOR-FAULTS\r\n"
                           "PRESET,PAPI_TLB_IM,DERIVED_ADD,perf::PAGE-FAULTS,NO_SUCH_EVENT\r\n"
                           "PRESET,PAPI_TLB_TL,NO_SUCH_KIND,perf::PAGE-FAULTS\r\n"
                           "PRESET,PAPI_TLB_SD\r\n"
                           "CPU,another\r\nPRESET,PAPI_BR_INS,NOT_DERIVED,perf::CS");
    EXPECT_EQUAL(PAPI_get_component_info(0)->num_preset_events, 1);
    EXPECT_EQUAL(PAPI_query_event(PAPI_TLB_IM), PAPI_ENOEVNT);
    EXPECT_EQUAL(PAPI_query_event(PAPI_BR_INS), PAPI_ENOEVNT);
    const int set = SET_OF("PAPI_TLB_DM");
    long long counts[8] = {0};
    PAPI_start(set);
    fault_pages(10);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_EQUAL(counts[0], 20);

    EXPECT_OK(PAPI_start(set));
    EXPECT_EQUAL(PAPI_write(set, counts), PAPI_ENOSUPP);
    papi_restart();
    PAPI_event_info_t info;
    EXPECT_OK(PAPI_get_event_info(PAPI_TLB_DM, &info));
    CU_ASSERT(info.count == 0 || !strstr(info.name[0], "FAULTS"));
}

static long long count_for_ten_faults(const char *name)
{
    const int set = SET_OF(name);
    long long count = -1;
    PAPI_start(set);
    fault_pages(10);
    EXPECT_OK(PAPI_stop(set, &count));
    set_discard(set);
    return count;
}

static void definitions_nest_and_keep_the_rules_of_arithmetic(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file(
        "PAPI_USER_EVENTS_FILE",
        "CPU,other\nCPU,perf\n"
        "EVENT,THRICE,DERIVED_ADD,FAULTS,PAGE-FAULTS,MINOR-FAULTS,LDESC,\"Three, summed\"\n"
        "EVENT,TWICE,DERIVED_ADD,FAULTS,FAULTS\n"
        "EVENT,LEFT_FIRST,DERIVED_INFIX,100 - n0 - N1*(2+1) / 5,FAULTS,THRICE\n"
        "EVENT,NESTED,DERIVED_SUB,LEFT_FIRST,THRICE,twice\n"
        "EVENT,ALIAS,NOT_DERIVED,NESTED\n"
        "EVENT,PARTNERED,DERIVED_CMPD,FAULTS,TASK-CLOCK\n"
        "EVENT,TWICE,DERIVED_POSTFIX,N0|7|*,MINOR-FAULTS\n");
    EXPECT_EQUAL(count_for_ten_faults("THRICE"), 30);
    EXPECT_EQUAL(count_for_ten_faults("left_first "), 72);
    EXPECT_EQUAL(count_for_ten_faults("NESTED"), 22);
    EXPECT_EQUAL(count_for_ten_faults("ALIAS"), 22);
    EXPECT_EQUAL(count_for_ten_faults("PARTNERED"), 10);
    EXPECT_EQUAL(count_for_ten_faults("TWICE"), 70);
    PAPI_event_info_t info;
    EXPECT_OK(PAPI_get_event_info(code_of("THRICE"), &info));
    CU_ASSERT_STRING_EQUAL(info.long_descr, "Three, summed");
    CU_ASSERT_STRING_EQUAL(info.derived, "DERIVED_ADD");
}

/* The first term stands for cycles. */
static void a_rate_is_the_later_terms_over_the_first_times_the_clock(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file("PAPI_USER_EVENTS_FILE",
                           "CPU,perf\nEVENT,TWICE,DERIVED_ADD,PAGE-FAULTS,MINOR-FAULTS\n"
                           "EVENT,RATE,DERIVED_PS,TWICE,PAGE-FAULTS\n"
                           "EVENT,SUMMED,DERIVED_ADD_PS,PAGE-FAULTS,MINOR-FAULTS,TWICE\n");
    const long long hertz = PAPI_get_hardware_info()->cpu_max_mhz * 1000000LL;
    EXPECT_EQUAL(count_for_ten_faults("RATE"), hertz / 2);
    EXPECT_EQUAL(count_for_ten_faults("SUMMED"), hertz * 3);
}

static void a_bad_definition_is_skipped_with_its_line(void)
{
    SKIP_UNLESS_COUNTING();
    /* PAPI holds 8 terms, and 12 from 7.3. */
    static const char too_deep[] =
        "DERIVED_POSTFIX,1|1|1|1|1|1|1|1|1|1|1|1|N0|+|+|+|+|+|+|+|+|+|+|+|+|,CS";
    static const char *const bad[] = {"DERIVED_POSTFIX,N0|N1|+|,CS",
                                      "DERIVED_POSTFIX,N0|+|,CS",
                                      "DERIVED_POSTFIX,N0|N0|,CS",
                                      "DERIVED_POSTFIX,N0|2|%|,CS",
                                      "DERIVED_POSTFIX,N0|99999999999999999999|*|,CS",
                                      too_deep,
                                      "DERIVED_INFIX,(N0,CS",
                                      "DERIVED_INFIX,N0),CS",
                                      "DERIVED_INFIX,N0*,CS",
                                      "DERIVED_INFIX,N0 N0,CS",
                                      "DERIVED_INFIX,N0^2,CS",
                                      "DERIVED_INFIX,min(N0;1),CS",
                                      "DERIVED_PS,CS",
                                      "NOT_DERIVED",
                                      "",
                                      "NOT_DERIVED,BAD",
                                      "DERIVED_ADD,CS,CS,CS,CS,CS,CS,CS,CS,CS,CS,CS,CS,CS"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        char text[256];
        snprintf(text, sizeof text, "CPU,perf\nEVENT,BAD,%s\nEVENT,GOOD,NOT_DERIVED,CS", bad[i]);
        EXPECT_TEXT(VERBOSE_TEXT(papi_restart_with_file("PAPI_USER_EVENTS_FILE", text)),
                    "line 2 of");
        EXPECT(PAPI_query_named_event("BAD") == PAPI_ENOEVNT, "%s was taken", bad[i]);
        EXPECT_OK(PAPI_query_named_event("GOOD"));
    }
}

static void a_file_for_other_processors_says_so(void)
{
    SKIP_UNLESS_COUNTING();
    const char *text = "CPU,other\nEVENT,SWITCHES,NOT_DERIVED,CS\n";
    EXPECT_TEXT(VERBOSE_TEXT(papi_restart_with_file("PAPI_USER_EVENTS_FILE", text)), "CPU,perf");
    EXPECT_EQUAL(PAPI_query_named_event("SWITCHES"), PAPI_ENOEVNT);
}

static void a_missing_preset_has_the_reason_as_its_note(void)
{
    SKIP_UNLESS_COUNTING();
    PAPI_event_info_t info;
    papi_restart_with_file("PAPI_CSV_EVENT_FILE", "CPU,perf\nPRESET,PAPI_TLB_DM,NOT_DERIVED,ZEBRA");
    EXPECT_OK(PAPI_get_event_info(PAPI_TOT_CYC, &info));
    EXPECT_TEXT(info.note, "PAPI_CSV_EVENT_FILE does not define it");
    EXPECT_OK(PAPI_get_event_info(PAPI_TLB_DM, &info));
    EXPECT_TEXT(info.note, "ZEBRA: no such event");
}

/* The framework takes turns by a timer of its own, and scales by PAPI_TOT_CYC. */
static void the_framework_may_multiplex_in_software(void)
{
    SKIP_UNLESS_COUNTING();
    papi_restart_with_file("PAPI_CSV_EVENT_FILE",
                           "CPU,perf\nPRESET,PAPI_TOT_CYC,NOT_DERIVED,perf::CPU-CLOCK\n");
    EXPECT_OK(PAPI_multiplex_init());
    static const char *const names[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS"};
    for (int added_first = 0; added_first < 2; added_first++) {
        const int set = SET_OF(added_first ? names[0] : NULL);
        PAPI_option_t option = {
            .multiplex = {.eventset = set, .ns = 1000000, .flags = PAPI_MULTIPLEX_FORCE_SW}};
        EXPECT_OK(PAPI_set_opt(PAPI_MULTIPLEX, &option));
        for (int i = added_first; i < 2; i++)
            EXPECT_OK(PAPI_add_named_event(set, names[i]));
        long long counts[2] = {0};
        EXPECT_OK(PAPI_start(set));
        for (int i = 0; i < 1000 && (counts[0] <= 0 || counts[1] <= 0); i++) {
            fault_pages(500);
            EXPECT_OK(PAPI_read(set, counts));
        }
        EXPECT_OK(PAPI_stop(set, counts));
        CU_ASSERT(counts[0] > 0 && counts[1] > 0);
        EXPECT_OK(PAPI_remove_named_event(set, names[1]));
        EXPECT_OK(PAPI_cleanup_eventset(set));
    }
    papi_restart();
}

SUITE(TEST(the_framework_may_multiplex_in_software),
      TEST(a_missing_preset_has_the_reason_as_its_note), TEST(a_file_for_other_processors_says_so),
      TEST(definition_files_load_as_users_save_them),
      TEST(definitions_nest_and_keep_the_rules_of_arithmetic),
      TEST(a_rate_is_the_later_terms_over_the_first_times_the_clock),
      TEST(a_bad_definition_is_skipped_with_its_line))
