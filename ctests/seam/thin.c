/* A host with a thin map, through PAPI. The tests run in order: libpfm4 is loaded only once. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/seam/x86.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/recorded_host.h"
#include "lib/base/host_files.h"

static void kaby_lake_boots(void)
{
    setenv("LIBPFM_FORCE_PMU", "skl", true);
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 158\n");
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    fake_kernel_reset(7);
    papi_restart();
}

static void host_halts(void)
{
    PAPI_shutdown();
    recorded_host_end();
}

static bool libpfm_is_loaded(void)
{
    return dlopen("libpfm.so.4", RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

static void presets_and_the_maps_names_need_no_libpfm(void)
{
    kaby_lake_boots();
    const int set = SET_OF("PAPI_TOT_CYC", "PAPI_BR_TKN", "skl::uops_issued:any:c=2:u");
    EXPECT_EQUAL(last_code(), 0x0200010e);
    long long counts[3];
    EXPECT_OK(PAPI_start(set));
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_EQUAL(PAPI_num_cmp_hwctrs(0), 7);
    CU_ASSERT_FALSE(libpfm_is_loaded());
    host_halts();
}

static void other_names_go_to_libpfm_and_keep_the_rules(void)
{
    SKIP_UNLESS_X86();
    kaby_lake_boots();
    const int set = SET_OF("L2_RQSTS:PF_HIT");
    EXPECT_EQUAL(last_code(), 0xd824);
    EXPECT_OK(PAPI_add_named_event(set, "skl::INST_RETIRED:PREC_DIST"));
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_add_named_event(set, "r10001c0")), "compete for PMC1");
    host_halts();
}

static void each_event_is_listed_once_and_counted_beforehand(void)
{
    SKIP_UNLESS_X86();
    kaby_lake_boots();
    const int announced = PAPI_get_component_info(0)->num_native_events;
    int listed = 0, masks = 0, code = PAPI_NATIVE_MASK;
    for (int more = PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0);
         more == PAPI_OK && listed <= announced;
         more = PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, 0))
        listed++;
    EXPECT_EQUAL(listed, announced);
    CU_ASSERT(listed > 150);

    const int ours = code_of("L2_RQSTS:RFO_HIT"), theirs = code_of("L2_RQSTS:PF_HIT");
    for (code = code_of("L2_RQSTS");
         PAPI_enum_cmp_event(&code, PAPI_NTV_ENUM_UMASKS, 0) == PAPI_OK;)
        masks += code == ours || code == theirs;
    EXPECT_EQUAL(masks, 2);
    host_halts();
}

static void a_file_may_tell_the_maps_processors_apart(void)
{
    SKIP_UNLESS_X86();
    variable_file_set("PAPI_USER_EVENTS_FILE", "CPU,skl\nEVENT,MINE,NOT_DERIVED,L1D:REPLACEMENT\n"
                                               "CPU,clx\nEVENT,MINE,NOT_DERIVED,BACLEARS:ANY\n");
    kaby_lake_boots();
    (void)SET_OF("MINE");
    EXPECT_EQUAL(last_code(), 0x151);
    host_halts();
    unsetenv("PAPI_USER_EVENTS_FILE");
}

static void host_boots(const char *cpuinfo, const char *release, unsigned counters)
{
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", cpuinfo);
    recorded_host_file("/proc/sys/kernel/osrelease", release);
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    fake_kernel_reset(counters);
}

static void a_neoverse_has_the_counters_that_the_kernel_gives(void)
{
    host_boots("CPU implementer : 0x41\nCPU part : 0xd4f\n", "6.1.0", 2);
    papi_restart();
    EXPECT_EQUAL(PAPI_num_cmp_hwctrs(0), 2 + 1);
    host_halts();
}

#define ZEN2 "vendor_id : AuthenticAMD\ncpu family : 23\nmodel : 49\n"

/* A kernel that pairs counters takes three events of FLOPs, and another takes six. */
static void an_old_kernel_is_asked_whether_it_pairs_counters(void)
{
    for (int pairs = false; pairs <= true; pairs++) {
        host_boots(ZEN2, "4.18.0", pairs ? 3 : 6);
        papi_restart();
        int set = PAPI_NULL, outcome = PAPI_OK;
        EXPECT_OK(PAPI_create_eventset(&set));
        const char *reason = VERBOSE_TEXT(outcome = PAPI_add_event(set, PAPI_FP_OPS));
        EXPECT_EQUAL(outcome, pairs ? PAPI_OK : PAPI_ENOEVNT);
        EXPECT_TEXT(reason, pairs ? "" : "Linux 5.6");
        host_halts();
    }
}

static void a_counter_that_stays_at_0_is_not_used(void)
{
    host_boots(ZEN2 "flags : fpu hypervisor\n", "6.1.0", 6);
    papi_restart();
    const int all = PAPI_num_cmp_hwctrs(0);
    PAPI_shutdown();
    fake_kernel.dead_counter = all;
    papi_restart();
    EXPECT_EQUAL(PAPI_num_cmp_hwctrs(0), all - 1);
    const int set = SET_OF("PAPI_TOT_INS");
    EXPECT_OK(PAPI_set_multiplex(set));
    CU_ASSERT(last_opened()->attr.exclusive);
    host_halts();
}

static void a_power10_in_an_older_mode_lacks_the_events_of_mmcr3(void)
{
    for (int older = false; older <= true; older++) {
        host_boots(older ? "cpu : POWER9 (architected)\nrevision : 2.0 (pvr 0080 0200)\n"
                         : "cpu : POWER10 (architected)\nrevision : 2.0 (pvr 0080 0200)\n",
                   "6.1.0", 6);
        papi_restart();
        const int set = SET_OF("PAPI_TOT_INS");
        EXPECT_EQUAL(PAPI_add_named_event(set, "r1340000001c040"), older ? PAPI_ENOSUPP : PAPI_OK);
        host_halts();
    }
}

SUITE(TEST(presets_and_the_maps_names_need_no_libpfm),
      TEST(other_names_go_to_libpfm_and_keep_the_rules),
      TEST(each_event_is_listed_once_and_counted_beforehand),
      TEST(a_file_may_tell_the_maps_processors_apart),
      TEST(a_neoverse_has_the_counters_that_the_kernel_gives),
      TEST(an_old_kernel_is_asked_whether_it_pairs_counters),
      TEST(a_counter_that_stays_at_0_is_not_used),
      TEST(a_power10_in_an_older_mode_lacks_the_events_of_mmcr3))
