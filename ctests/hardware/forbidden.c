/* A kernel that lets this user count nothing, as Debian's does until told otherwise. */
#include "ctests/support/papi_sets.h"

static void the_component_is_disabled_and_offers_nothing(void)
{
    SKIP_UNLESS(!host_counts() && host_paranoia() >= 3, "this user may count");
    papi_restart();
    const PAPI_component_info_t *component = PAPI_get_component_info(0);
    EXPECT(component->disabled, "the component is not disabled");
    EXPECT_TEXT(component->disabled_reason, "paranoid");
    EXPECT_EQUAL(component->num_preset_events, 0);
    EXPECT_EQUAL(component->num_native_events, 0);

    int code = PAPI_PRESET_MASK;
    EXPECT(PAPI_enum_event(&code, PAPI_PRESET_ENUM_AVAIL) != PAPI_OK, "preset %#x is listed", code);
    code = PAPI_NATIVE_MASK;
    EXPECT(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0) != PAPI_OK, "event %#x is listed", code);

    static const char *const names[] = {"PAPI_TOT_INS", "perf::CYCLES", "perf::TASK-CLOCK"};
    int set = PAPI_NULL;
    EXPECT_OK(PAPI_create_eventset(&set));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        EXPECT(PAPI_query_named_event(names[i]) != PAPI_OK, "%s is offered", names[i]);
        EXPECT(PAPI_add_named_event(set, names[i]) != PAPI_OK, "%s is taken", names[i]);
    }
}

SUITE(TEST(the_component_is_disabled_and_offers_nothing))
