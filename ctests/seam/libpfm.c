/* A processor that has no map of ours: names from libpfm4, and presets from PAPI's own table. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/seam/fake_kernel.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/recorded_host.h"
#include "lib/base/host_files.h"

/* libpfm4 is built with the tables of its own architecture only. */
static bool libpfm_knows_skylake(void)
{
#if defined(__x86_64__) || defined(__i386__)
    void *library = dlopen("libpfm.so.4", RTLD_LAZY);
    return library && dlclose(library) == 0;
#else
    return false;
#endif
}

static bool skylake_boots(void)
{
    setenv("LIBPFM_FORCE_PMU", "skl", true);
    recorded_host_begin();
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    fake_kernel_reset(4);
    papi_restart();
    (void)PAPI_query_named_event("skl::INST_RETIRED"); /* loads libpfm4 while the host is made up */
    recorded_host_end();
    return libpfm_knows_skylake();
}

#define SKIP_UNLESS_SKYLAKE() SKIP_UNLESS(skylake_boots(), "this libpfm4 has no x86 tables")

/* Event select, unit mask, edge, invert and counter mask: the rest is the kernel's to set. */
static unsigned long long last_code(void)
{
    return fake_kernel.events[fake_kernel.opened - 1].attr.config & 0xff84ffff;
}

static void names_take_masks_settings_and_qualifiers(void)
{
    SKIP_UNLESS_SKYLAKE();
    const int set = SET_OF("skl::uops_issued.any:C=2:i:u=0:h");
    EXPECT_EQUAL(last_code(), 0x0280010e);
    const struct perf_event_attr *attr = &fake_kernel.events[fake_kernel.opened - 1].attr;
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
    SKIP_UNLESS_SKYLAKE();
    CU_ASSERT(PAPI_get_component_info(0)->num_preset_events >= 50);
    const int set = SET_OF("PAPI_TOT_INS");
    EXPECT_EQUAL(last_code(), 0xc0);
    EXPECT_OK(PAPI_add_event(set, PAPI_BR_MSP));
    EXPECT_EQUAL(last_code() & 0xff, 0xc5);
    PAPI_shutdown();
}

static void listed_names_lead_back_to_their_codes(void)
{
    SKIP_UNLESS_SKYLAKE();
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

SUITE(TEST(names_take_masks_settings_and_qualifiers), TEST(presets_come_from_papis_table),
      TEST(listed_names_lead_back_to_their_codes))
