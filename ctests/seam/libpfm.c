/* A processor that has no map of ours: names from libpfm4, and presets from PAPI's own table. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/seam/x86.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/recorded_host.h"
#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "native_maps/registry.h"

static void skylake_boot(void)
{
    setenv("LIBPFM_FORCE_PMU", "skl", true);
    recorded_host_begin();
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    fake_kernel_reset(4);
    papi_restart();
    (void)PAPI_query_named_event("skl::INST_RETIRED"); /* loads libpfm4 while the host is made up */
    recorded_host_end();
}

#define BEGIN_ON_SKYLAKE()                                                                         \
    SKIP_UNLESS_X86();                                                                             \
    skylake_boot()

static void names_take_masks_settings_and_qualifiers(void)
{
    BEGIN_ON_SKYLAKE();
    const int set = SET_OF("skl::uops_issued.any:C=2:i:u=0:h");
    EXPECT_EQUAL(last_code(), 0x0280010e);
    const struct perf_event_attr *attr = &last_opened()->attr;
    CU_ASSERT(attr->exclude_user && !attr->exclude_hv);
    char name[PAPI_MAX_STR_LEN];
    EXPECT_OK(PAPI_event_code_to_name(code_of("SKL::uops_issued.any:C=2"), name));
    CU_ASSERT_STRING_EQUAL(name, "UOPS_ISSUED:ANY:c=2");

    EXPECT_EQUAL(PAPI_add_named_event(set, "UOPS_ISSUED:ZEBRA"), PAPI_ENOEVNT);
    EXPECT_EQUAL(PAPI_add_named_event(set, "UOPS_ISSUED:ANY:c=1:c=2"), PAPI_ENOEVNT);
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_add_named_event(set, "DTLB_LOAD_MISSES")), "needs a mask");
    EXPECT_EQUAL(PAPI_num_events(set), 1);
    PAPI_shutdown();
}

static void presets_come_from_papis_table(void)
{
    BEGIN_ON_SKYLAKE();
    CU_ASSERT(PAPI_get_component_info(0)->num_preset_events >= 50);
    const int set = SET_OF("PAPI_TOT_INS");
    EXPECT_EQUAL(last_code(), 0xc0);
    EXPECT_OK(PAPI_add_event(set, PAPI_BR_MSP));
    EXPECT_EQUAL(last_code() & 0xff, 0xc5);
    PAPI_shutdown();
}

static void listed_names_lead_back_to_their_codes(void)
{
    BEGIN_ON_SKYLAKE();
    int names = 0;
    int code = PAPI_NATIVE_MASK;
    for (int more = PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0); more == PAPI_OK;
         more = PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, 0)) {
        int part = code;
        do {
            static PAPI_event_info_t info;
            fake_kernel_reset(4);
            EXPECT_OK(PAPI_get_event_info(part, &info));
            EXPECT(code_of(info.symbol) == part, "%s", info.symbol);
            EXPECT(part == code || strstr(info.long_descr, "masks:"), "%s", info.symbol);
            names++;
        } while (PAPI_enum_cmp_event(&part, PAPI_NTV_ENUM_UMASKS, 0) == PAPI_OK);
    }
    CU_ASSERT(names > 1500);
    PAPI_shutdown();
}

static void any_spelling_of_any_prefix_reaches_us(void)
{
    BEGIN_ON_SKYLAKE();
    /* As if the prefix had found no room in PAPI's list. */
    memset((void *)PAPI_get_component_info(0)->pmu_names, 0, PAPI_PMU_MAX * sizeof(char *));
    EXPECT_EQUAL(code_of("skl::BR_INST_RETIRED"), code_of("BR_INST_RETIRED"));
    EXPECT_EQUAL(code_of("Perf::Task-Clock"), code_of("TASK-CLOCK"));
    EXPECT_EQUAL(PAPI_query_named_event("zebra::TASK-CLOCK"), PAPI_ENOEVNT);
    PAPI_shutdown();
}

static void the_number_of_events_is_right_before_a_listing(void)
{
    BEGIN_ON_SKYLAKE();
    recorded_host_begin();
    recorded_host_file(PMU_DIRECTORY "/msr/type", "9\n");
    recorded_host_file(PMU_DIRECTORY "/msr/events/tsc", "config=0\n");
    const int promised = PAPI_get_component_info(0)->num_native_events;
    int listed = 0;
    int code = PAPI_NATIVE_MASK;
    for (int more = PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0); more == PAPI_OK;
         more = PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, 0))
        listed++;
    EXPECT_EQUAL(promised, listed);
    recorded_host_end();
    PAPI_shutdown();
}

static int linux_5_10_judges(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config > PERF_COUNT_SW_BPF_OUTPUT ? ENOENT : 0;
}

static void a_software_event_that_the_kernel_lacks_is_listed_so(void)
{
    BEGIN_ON_SKYLAKE();
    fake_kernel.judge = linux_5_10_judges;
    static PAPI_event_info_t info;
    EXPECT_OK(PAPI_get_event_info(code_of("CGROUP-SWITCHES"), &info));
    EXPECT_TEXT(info.long_descr, "Unavailable");
    PAPI_shutdown();
}

/* Finds an event without PAPI, on an Alder Lake whose P-cores pass for a Skylake's. */
static const struct event *hybrid_event(const char *name)
{
    static struct target target;
    static struct event event;
    struct refusal why;
    recorded_host_begin();
    recorded_host_file(PMU_DIRECTORY "/cpu_core/type", "4\n");
    recorded_host_file(PMU_DIRECTORY "/cpu_core/cpus", "0\n");
    recorded_host_file(PMU_DIRECTORY "/cpu_core/events/slots", "config=0x400\n");
    recorded_host_file(PMU_DIRECTORY "/cpu_core/events/topdown-be-bound", "config=0x8300\n");
    recorded_host_file(PMU_DIRECTORY "/cpu_atom/type", "8\n");
    recorded_host_file(PMU_DIRECTORY "/cpu_atom/cpus", "1\n");
    /* PAPI's side keeps only the listed name, so that has to mean the same. */
    char listed[EVENT_NAME_SIZE];
    EXPECT(target_read(&target, &registry, NULL, &why) &&
               catalog_resolve(&target, name, &event, &why) &&
               text_copy(listed, sizeof listed, event.name) &&
               catalog_resolve(&target, listed, &event, &why),
           "%s", why.reason);
    recorded_host_end();
    return &event;
}

static void a_prefix_keeps_an_event_to_its_kind_of_core(void)
{
    BEGIN_ON_SKYLAKE();
    EXPECT_EQUAL(hybrid_event("INST_RETIRED:ANY_P")->encoding_count, 2);
    EXPECT_EQUAL(hybrid_event("skl::INST_RETIRED:ANY_P")->encoding_count, 1);
    EXPECT_EQUAL(hybrid_event("UOPS_ISSUED:ANY")->encoding_count, 1);
    PAPI_shutdown();
}

static void slots_leads_top_down_events_however_they_are_spelt(void)
{
    BEGIN_ON_SKYLAKE();
    const struct event slots = *hybrid_event("cpu_core/slots/");
    static const char *const names[] = {"cpu_core/topdown-be-bound/", "r8000", "r8700:u"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        const struct event *event = hybrid_event(names[i]);
        EXPECT_TEXT(event->leader ? event->leader : "", "cpu_core/slots/");
        CU_ASSERT(event_accompanies(&slots, event) && event_has_levels(event));
    }
    CU_ASSERT_PTR_NULL(slots.leader);
    CU_ASSERT_PTR_NULL(hybrid_event("cpu_atom/config=0x8000/")->leader);
    CU_ASSERT_PTR_NULL(hybrid_event("r80c0")->leader);
    PAPI_shutdown();
}

SUITE(TEST(any_spelling_of_any_prefix_reaches_us),
      TEST(the_number_of_events_is_right_before_a_listing),
      TEST(a_software_event_that_the_kernel_lacks_is_listed_so),
      TEST(a_prefix_keeps_an_event_to_its_kind_of_core),
      TEST(slots_leads_top_down_events_however_they_are_spelt),
      TEST(names_take_masks_settings_and_qualifiers), TEST(presets_come_from_papis_table),
      TEST(listed_names_lead_back_to_their_codes))
