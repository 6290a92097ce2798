/* What pmumap doctor makes of the settings of recorded machines. */
#include <stdlib.h>
#include <string.h>

#include "ctests/support/recorded_host.h"
#include "ctests/support/suite.h"
#include "lib/base/host_files.h"
#include "native_maps/registry.h"
#include "utils/commands/doctor/doctor.h"

static struct target target;

/* `advice` is a part of the remedy, or NULL for a finding that needs none. */
static void expect_finding(const char *subject, const char *status, const char *advice)
{
    json_t *findings = json_array(), *found = NULL;
    target.privileges = privileges_read();
    settings_examine(&target, findings);
    if (target.host_map)
        hardware_examine(&target, findings);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (strcmp(json_string_value(json_object_get(finding, "subject")), subject) == 0)
            found = finding;
    }
    const char *remedy = json_string_value(json_object_get(found, "remedy"));
    if (EXPECT(found != NULL, "nothing on %s", subject))
        EXPECT_TEXT(json_string_value(json_object_get(found, "status")), status);
    if (advice)
        EXPECT_TEXT(remedy ? remedy : "", advice);
    else
        EXPECT(!remedy, "%s has the remedy: %s", subject, remedy);
    json_decref(findings);
}

static void paranoid_level_is_weighed_against_capabilities(void)
{
    recorded_host_begin();
    expect_finding("perf_event_paranoid", "problem", "CONFIG_PERF_EVENTS");
    recorded_host_file(PARANOID_FILE, "2\n");
    expect_finding("perf_event_paranoid", "ok", NULL);
    recorded_host_file(PARANOID_FILE, "3\n");
    expect_finding("perf_event_paranoid", "note", "kernel.perf_event_paranoid=2");
    recorded_host_file("/proc/self/status", "Name:\tpmumap\nCapEff:\t000001ffffffffff\n");
    expect_finding("perf_event_paranoid", "ok", NULL);
    recorded_host_file("/proc/self/uid_map", "         0       1000          1\n");
    expect_finding("perf_event_paranoid", "note", "kernel.perf_event_paranoid=2");
    recorded_host_end();
}

static void each_hindrance_gets_its_remedy(void)
{
    recorded_host_begin();
    target = (struct target){.pmu_count = 1, .watchdog = true};
    expect_finding("NMI watchdog", "note", "kernel.nmi_watchdog=0");
    recorded_host_file(PMU_DIRECTORY "/cpu/rdpmc", "0\n");
    expect_finding("User-space reads", "note", "/cpu/rdpmc");
    recorded_host_file(PMU_DIRECTORY "/cpu/rdpmc", "1\n");
    expect_finding("User-space reads", "ok", NULL);
    recorded_host_file("/proc/self/status", "Name:\tpmumap\nSeccomp:\t2\n");
    expect_finding("Seccomp", "note", "PERFMON");
    recorded_host_end();
}

static void only_a_guest_is_told_of_a_hypervisor(void)
{
    recorded_host_begin();
    recorded_host_file("/sys/class/dmi/id/product_name", "c7g.metal\n");
    const char *const remedies[] = {wrong_count_remedy(), dead_counter_remedy()};
    for (size_t i = 0; i < sizeof remedies / sizeof *remedies; i++)
        EXPECT(!strstr(remedies[i], "hypervisor") && !strstr(remedies[i], "virtual"), "%s",
               remedies[i]);
    recorded_host_file("/sys/class/dmi/id/product_name", "c7g.4xlarge\n");
    EXPECT_TEXT(wrong_count_remedy(), "hypervisor");
    EXPECT_TEXT(dead_counter_remedy(), "hypervisor");
    recorded_host_end();
}

/* libpfm4 is made to take every host for a Zen 2. */
static void a_libpfm_that_is_older_than_the_processor_is_named(void)
{
    setenv("LIBPFM_FORCE_PMU", "amd64_fam17h_zen2", true);
    target = (struct target){.pmu_count = 1, .host_map = registry_find(&registry, "zen5")};
    expect_finding("libpfm4", "note", "--with-libpfm");
#if defined(__x86_64__) || defined(__i386__)
    target.host_map = registry_find(&registry, "zen2");
    expect_finding("libpfm4", "ok", NULL);
#endif
}

SUITE(TEST(paranoid_level_is_weighed_against_capabilities), TEST(each_hindrance_gets_its_remedy),
      TEST(only_a_guest_is_told_of_a_hypervisor),
      TEST(a_libpfm_that_is_older_than_the_processor_is_named))
