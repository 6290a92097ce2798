/* The component perf_event_uncore, on a made-up host whose two packages have energy counters. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ctests/seam/x86.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/recorded_host.h"
#include "lib/base/host_files.h"

enum {
    UNCORE = 1,
    POWER_TYPE = 23,
    ENERGY_RATE = 1002, /* what the fake kernel counts in a millisecond for that event's code */
};

#define ENERGY "rapl::RAPL_ENERGY_PKG"

/* libpfm4 reads the real sysfs, so these lead it to the made-up one. */

static const char *path_redirect(const char *path)
{
    static char moved[PATH_MAX];
    if (strstr(path, "/sys/") != path)
        return path;
    const char *device = strstr(path, "/devices");
    snprintf(moved, sizeof moved, "%s" PMU_DIRECTORY "%s", host_root,
             device ? device + strlen("/devices") : "");
    return device ? moved : path;
}

int access(const char *name, int type)
{
    return faccessat(AT_FDCWD, path_redirect(name), type, 0);
}

int scandir(const char *dir, struct dirent ***namelist, int (*selector)(const struct dirent *),
            int (*cmp)(const struct dirent **, const struct dirent **))
{
    return scandirat(AT_FDCWD, path_redirect(dir), namelist, selector, cmp);
}

FILE *fopen(const char *filename, const char *modes)
{
    FILE *(*next)(const char *, const char *);
    void *address = dlsym(RTLD_NEXT, "fopen");
    memcpy(&next, &address, sizeof address);
    return next(path_redirect(filename), modes);
}

/* `cpus` stand for the packages. With NULL there is no uncore PMU. */
static void host_boot(const char *paranoid, const char *cpus)
{
    setenv("LIBPFM_FORCE_PMU", "rapl", false);
    recorded_host_begin();
    recorded_host_file(PARANOID_FILE, paranoid);
    recorded_host_file("/proc/cpuinfo", "vendor_id: GenuineIntel\ncpu family: 6\nmodel: 85\n");
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    if (cpus) {
        recorded_host_file(PMU_DIRECTORY "/power/type", "23\n");
        recorded_host_file(PMU_DIRECTORY "/power/perf_event_mux_interval_ms", "4\n");
        recorded_host_file(PMU_DIRECTORY "/power/cpumask", cpus);
        recorded_host_file(PMU_DIRECTORY "/power/events/energy-pkg", "config=2\n");
    }
    fake_kernel_reset(8);
    papi_restart();
}

static int set_with(int component, const char *name)
{
    int set = PAPI_NULL;
    EXPECT_OK(PAPI_create_eventset(&set));
    if (component >= 0)
        EXPECT_OK(PAPI_assign_eventset_component(set, component));
    if (name)
        EXPECT_OK(PAPI_add_named_event(set, name));
    return set;
}

/* TAU's power tracking makes these calls. */
static void runs_beside_a_core_set(void)
{
    host_boot("0\n", "0,1\n");
    const int core = SET_OF("PAPI_TOT_INS");
    const unsigned long long core_rate = fake_rate(&last_opened()->attr);
    EXPECT_OK(PAPI_start(core));
    const int uncore = set_with(UNCORE, NULL);
    EXPECT_OK(set_cpu(uncore, 1));
    EXPECT_OK(set_granularity(uncore, PAPI_GRN_SYS));
    EXPECT_OK(PAPI_add_named_event(uncore, "rapl::RAPL_ENERGY_CORES"));
    EXPECT_OK(PAPI_add_named_event(uncore, ENERGY));
    CU_ASSERT(last_opened()->attr.type == POWER_TYPE && !last_opened()->attr.exclude_kernel);
    CU_ASSERT(last_opened()->pid == -1 && last_opened()->cpu == 1);
    EXPECT_OK(PAPI_start(uncore));
    EXPECT_EQUAL(PAPI_start(uncore), PAPI_EISRUN);

    long long counts[2] = {0};
    fake_kernel_run(3);
    EXPECT_OK(PAPI_read(uncore, counts));
    EXPECT_EQUAL(counts[1], 3 * ENERGY_RATE);
    EXPECT_OK(PAPI_reset(uncore));
    fake_kernel_run(2);
    EXPECT_OK(PAPI_accum(uncore, counts));
    EXPECT_EQUAL(counts[1], 5 * ENERGY_RATE);
    fake_kernel_run(1);
    EXPECT_OK(PAPI_stop(uncore, counts));
    EXPECT_EQUAL(counts[1], ENERGY_RATE);
    EXPECT_OK(PAPI_stop(core, counts));
    EXPECT_EQUAL(counts[0], 6 * core_rate);

    EXPECT_OK(PAPI_remove_named_event(uncore, "rapl::RAPL_ENERGY_CORES"));
    EXPECT_OK(set_cpu(uncore, 0));
    EXPECT_EQUAL(last_opened()->cpu, 0);
    EXPECT_OK(PAPI_start(uncore));
    fake_kernel_run(1);
    EXPECT_OK(PAPI_read(uncore, counts));
    EXPECT_EQUAL(counts[0], ENERGY_RATE);
    PAPI_shutdown();
    EXPECT_EQUAL(fake_kernel_open_events(), 0);
}

static void needs_a_cpu_only_among_several_packages(void)
{
    host_boot("0\n", "0,1\n");
    const int set = set_with(UNCORE, NULL);
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_add_named_event(set, ENERGY)), ":cpu=N");
    EXPECT_OK(PAPI_add_named_event(set, ENERGY ":cpu=1"));
    EXPECT_EQUAL(last_opened()->cpu, 1);
    host_boot("0\n", "1\n");
    set_with(-1, ENERGY);
    EXPECT_EQUAL(last_opened()->cpu, 1);
}

/* Returns how many names the component lists, and counts those that hold the text. */
static int listing_search(int component, const char *text, int *matches)
{
    int listed = 0;
    int code = PAPI_NATIVE_MASK;
    *matches = 0;
    for (int more = PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, component); more == PAPI_OK;
         more = PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, component), listed++) {
        char name[PAPI_MAX_STR_LEN];
        EXPECT_OK(PAPI_event_code_to_name(code, name));
        EXPECT(code_of(name) == code && PAPI_get_event_component(code) == component, "%s", name);
        *matches += strstr(name, text) != NULL;
    }
    return listed;
}

static void has_libpfms_names_and_not_perfs(void)
{
    host_boot("0\n", "0\n");
    CU_ASSERT_PTR_NULL(dlopen("libpfm.so.4", RTLD_LAZY | RTLD_NOLOAD));
    CU_ASSERT(PAPI_num_cmp_hwctrs(UNCORE) > 0);
    EXPECT_EQUAL(PAPI_get_component_index("perf_event_uncore"), UNCORE);
    const PAPI_component_info_t *info = PAPI_get_component_info(UNCORE);
    CU_ASSERT_STRING_EQUAL(info->pmu_names[0], "rapl");
    int matches = 0;
    EXPECT_EQUAL(listing_search(UNCORE, "rapl::", &matches), info->num_native_events);
    CU_ASSERT(matches > 1 && matches == info->num_native_events);
    EXPECT_EQUAL(listing_search(0, "rapl::", &matches),
                 PAPI_get_component_info(0)->num_native_events);
    EXPECT_EQUAL(matches, 0);

    EXPECT_EQUAL(code_of("rapl_energy_pkg"), code_of(ENERGY));
    EXPECT_EQUAL(code_of("perf_event_uncore:::RAPL_ENERGY_PKG"), code_of(ENERGY));
    EXPECT_EQUAL(PAPI_get_event_component(code_of("power/energy-pkg/")), 0);
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_query_named_event("perf_event_uncore:::cycles")), "takes only");
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_query_named_event(ENERGY ":ZEBRA")), "papi_native_avail -e");
}

static void joins_a_core_set_but_takes_no_core_event(void)
{
    host_boot("0\n", "0\n");
    const int mixed = SET_OF("PAPI_TOT_INS", ENERGY);
    const int uncore = set_with(-1, ENERGY);
    EXPECT_EQUAL(PAPI_get_eventset_component(mixed), 0);
    EXPECT_EQUAL(PAPI_get_eventset_component(uncore), UNCORE);
    EXPECT_EQUAL(PAPI_add_event(uncore, PAPI_TOT_INS), PAPI_EINVAL);
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_add_event(uncore, PAPI_TOT_INS)), "belong to perf_event");
    long long counts[2];
    EXPECT_OK(PAPI_start(mixed));
    fake_kernel_run(2);
    EXPECT_OK(PAPI_stop(mixed, counts));
    EXPECT_EQUAL(counts[1], 2 * ENERGY_RATE);
    EXPECT_OK(PAPI_remove_named_event(mixed, ENERGY));
}

static void stops_when_its_counts_are_lost(void)
{
    host_boot("0\n", "0\n");
    const int set = set_with(-1, ENERGY);
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    fake_kernel.held = fake_kernel.counters;
    fake_kernel_run(2);
    EXPECT_EQUAL(PAPI_stop(set, &count), PAPI_ECLOST);
    fake_kernel.held = 0;
    EXPECT_OK(PAPI_start(set));
    fake_kernel_run(1);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_EQUAL(count, ENERGY_RATE);
}

static volatile sig_atomic_t overflows;

static void overflow_note(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
    overflows++;
}

static void overflows_by_timer(void)
{
    host_boot("0\n", "0\n");
    const int set = set_with(-1, ENERGY);
    EXPECT_OK(PAPI_overflow(set, code_of(ENERGY), ENERGY_RATE, 0, overflow_note));
    EXPECT_OK(PAPI_start(set));
    fake_kernel_run(2);
    for (const clock_t end = clock() + CLOCKS_PER_SEC; !overflows && clock() < end;)
        continue;
    EXPECT_OK(PAPI_stop(set, NULL));
    CU_ASSERT(overflows > 0);
}

static void works_without_the_first_component(void)
{
    EXPECT_OK(PAPI_disable_component(0));
    host_boot("0\n", "0\n");
    const int set = set_with(-1, ENERGY);
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    fake_kernel_run(1);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_EQUAL(count, ENERGY_RATE);
}

static void expect_disabled(const char *reason)
{
    int code = PAPI_NATIVE_MASK;
    EXPECT_EQUAL(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, UNCORE), PAPI_ENOCMP);
    EXPECT_EQUAL(PAPI_get_component_info(UNCORE)->disabled, PAPI_ECMP);
    EXPECT_TEXT(PAPI_get_component_info(UNCORE)->disabled_reason, reason);
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_query_named_event("perf_event_uncore:::" ENERGY)), reason);
}

static void is_disabled_without_the_right(void)
{
    host_boot("1\n", "0\n");
    expect_disabled("perf_event_paranoid");
    CU_ASSERT_PTR_NULL(dlopen("libpfm.so.4", RTLD_LAZY | RTLD_NOLOAD));
}

static void is_disabled_without_a_pmu(void)
{
    host_boot("0\n", NULL);
    expect_disabled("no uncore PMU");
    CU_ASSERT_PTR_NULL(dlopen("libpfm.so.4", RTLD_LAZY | RTLD_NOLOAD));
}

static void is_disabled_if_libpfm_knows_no_pmu(void)
{
    setenv("LIBPFM_FORCE_PMU", "skx", true);
    host_boot("0\n", "0\n");
    expect_disabled("libpfm4 knows none");
    SET_OF("power/energy-pkg/");
}

static void (*scenario)(void);

static void scenario_run(void)
{
    scenario();
    PAPI_shutdown();
    recorded_host_end();
}

/* libpfm4 looks at the host once, and a disabled component stays so. Each case has a process. */
static void the_uncore_component(void)
{
    static void (*const scenarios[])(void) = {
        runs_beside_a_core_set,
        needs_a_cpu_only_among_several_packages,
        has_libpfms_names_and_not_perfs,
        joins_a_core_set_but_takes_no_core_event,
        stops_when_its_counts_are_lost,
        overflows_by_timer,
        works_without_the_first_component,
        is_disabled_without_the_right,
        is_disabled_without_a_pmu,
        is_disabled_if_libpfm_knows_no_pmu,
    };
    SKIP_UNLESS_X86();
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        scenario = scenarios[i];
        suite_in_child(scenario_run);
    }
}

SUITE(TEST(the_uncore_component))
