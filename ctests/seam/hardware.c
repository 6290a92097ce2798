/* Hardware events on a simulated PMU that neither we nor libpfm4 have tables for. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "ctests/seam/fake_kernel.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/recorded_host.h"
#include "lib/base/host_files.h"

static int only_cycles_and_instructions(const struct perf_event_attr *attr)
{
    const bool lacking =
        attr->type == PERF_TYPE_HW_CACHE ||
        (attr->type == PERF_TYPE_HARDWARE && attr->config > PERF_COUNT_HW_INSTRUCTIONS);
    return lacking ? ENOENT : 0;
}

static void host_boot(bool watchdog)
{
    if (PAPI_is_initialized())
        PAPI_shutdown();
    setenv("LIBPFM_FORCE_PMU", "perf", true);
    recorded_host_begin();
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    recorded_host_file(PMU_DIRECTORY "/imc/type", "12\n");
    recorded_host_file(PMU_DIRECTORY "/imc/cpumask", "0,1\n");
    recorded_host_file("/proc/sys/kernel/nmi_watchdog", watchdog ? "1\n" : "0\n");
    fake_kernel_reset(4);
    fake_kernel.held = watchdog;
    fake_kernel.judge = only_cycles_and_instructions;
    papi_restart();
}

static void host_halt(void)
{
    PAPI_shutdown();
    EXPECT_EQUAL(fake_kernel_open_events(), 0);
    recorded_host_end();
}

static void generic_presets_are_those_the_driver_has(void)
{
    host_boot(false);
    EXPECT_EQUAL(PAPI_get_component_info(0)->num_preset_events, 2);
    EXPECT_EQUAL(PAPI_query_event(PAPI_BR_INS), PAPI_ENOEVNT);
    const int set = SET_OF("PAPI_TOT_CYC", "papi_tot_ins");
    long long counts[2];
    EXPECT_OK(PAPI_start(set));
    fake_kernel_run(5);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_EQUAL(counts[0], 5000);
    EXPECT_EQUAL(counts[1], 5005);

    PAPI_event_info_t info;
    EXPECT_OK(PAPI_get_event_info(code_of("perf::BRANCHES"), &info));
    EXPECT_TEXT(info.long_descr, "Unavailable: this host's driver cannot count it");
    EXPECT_EQUAL(PAPI_add_named_event(set, "perf::BRANCHES"), PAPI_ENOSUPP);
    host_halt();
}

static void a_full_set_conflicts_and_stays_whole(void)
{
    for (int watchdog = false; watchdog <= true; watchdog++) {
        host_boot(watchdog);
        const int set = SET_OF("TASK-CLOCK", "r1", "r2", "r3");
        if (!watchdog)
            EXPECT_OK(PAPI_add_named_event(set, "r4"));
        int outcome = PAPI_OK;
        EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_add_named_event(set, "r5")),
                    watchdog ? "NMI watchdog" : "beside perf_raw::r0001, perf_raw::r0002");
        EXPECT_EQUAL(outcome, PAPI_ECNFLCT);
        EXPECT_EQUAL(fake_kernel_open_events(), PAPI_num_events(set));

        long long counts[5];
        EXPECT_OK(PAPI_start(set));
        fake_kernel_run(2);
        EXPECT_OK(PAPI_stop(set, counts));
        EXPECT_EQUAL(counts[3], 2006);
        host_halt();
    }
}

static void a_set_that_loses_its_counters_says_so_once_and_at_the_stop(void)
{
    for (int way = 0; way < 3; way++) {
        host_boot(false);
        const int set = SET_OF("r1", "r2");
        long long counts[2] = {0};
        if (way == 2)
            EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
        EXPECT_OK(PAPI_start(set));
        fake_kernel_run(3);
        fake_kernel.elsewhere = way == 0;
        fake_kernel.held = way == 0 ? 0 : 3;
        fake_kernel_run(1);
        fake_kernel.elsewhere = false;
        fake_kernel.held = 0;
        fake_kernel_run(3);

        EXPECT_EQUAL(way == 1 ? PAPI_accum(set, counts) : PAPI_read(set, counts), PAPI_ECLOST);
        long long before[2], after[2];
        EXPECT_OK(PAPI_read(set, before));
        fake_kernel_run(2);
        EXPECT_OK(PAPI_read(set, after));
        EXPECT_EQUAL(after[1] - before[1], 2004);
        EXPECT_EQUAL(PAPI_stop(set, counts), PAPI_ECLOST);
        EXPECT_EQUAL(counts[0], 0);
        EXPECT_EQUAL(PAPI_stop(set, counts), PAPI_ENOTRUN);

        EXPECT_OK(PAPI_start(set));
        fake_kernel_run(2);
        EXPECT_OK(PAPI_stop(set, counts));
        EXPECT_EQUAL(counts[1], 2004);
        set_discard(set);
        host_halt();
    }
}

static void *read_and_expect_loss(void *set)
{
    EXPECT_EQUAL(PAPI_read(*(int *)set, &(long long){0}), PAPI_ECLOST);
    EXPECT_OK(PAPI_read(*(int *)set, &(long long){0}));
    return NULL;
}

static void the_owner_hears_of_a_loss_that_another_thread_found(void)
{
    host_boot(false);
    int set = SET_OF("r1");
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    fake_kernel.held = 4;
    fake_kernel_run(1);
    fake_kernel.held = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, read_and_expect_loss, &set);
    pthread_join(thread, NULL);
    EXPECT_EQUAL(PAPI_read(set, &count), PAPI_ECLOST);
    EXPECT_OK(PAPI_read(set, &count));
    EXPECT_EQUAL(PAPI_stop(set, &count), PAPI_ECLOST);
    host_halt();
}

static void a_reset_gives_a_lost_set_a_new_interval(void)
{
    host_boot(false);
    const int set = SET_OF("r1");
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    fake_kernel.held = 4;
    fake_kernel_run(1);
    fake_kernel.held = 0;
    EXPECT_OK(PAPI_reset(set));
    fake_kernel_run(2);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_EQUAL(count, 2002);
    host_halt();
}

static int multiplexed_set_of(int count)
{
    const int set = SET_OF("TASK-CLOCK");
    EXPECT_OK(PAPI_multiplex_init());
    EXPECT_OK(PAPI_set_multiplex(set));
    for (int i = 1; i <= count; i++) {
        char name[16];
        snprintf(name, sizeof name, "r%x", i);
        EXPECT_OK(PAPI_add_named_event(set, name));
    }
    return set;
}

static void multiplexing_scales_each_interval_by_itself(void)
{
    for (int watchdog = false; watchdog <= true; watchdog++) {
        host_boot(watchdog);
        const int set = multiplexed_set_of(12);
        EXPECT_EQUAL(fake_kernel_open_groups(), 13);
        long long counts[13];
        for (int interval = 0; interval < 2; interval++) {
            EXPECT_OK(PAPI_start(set));
            EXPECT_OK(PAPI_read(set, counts));
            /* Time without any counter in the first interval must not scale the second. */
            fake_kernel.elsewhere = interval == 0;
            fake_kernel_run(60);
            fake_kernel.elsewhere = false;
            fake_kernel_run(60);
            EXPECT_OK(PAPI_stop(set, counts));
            for (int i = 1; i <= 12; i++)
                EXPECT_NEAR(counts[i], 120 * (1000 + i), 1);
        }
        host_halt();
    }
}

static void an_event_that_awaits_its_turn_is_0_and_no_error(void)
{
    host_boot(false);
    const int set = multiplexed_set_of(12);
    long long counts[13];
    int exact = 0, zero = 0;
    EXPECT_OK(PAPI_start(set));
    fake_kernel_run(1);
    EXPECT_OK(PAPI_stop(set, counts));
    for (int i = 1; i <= 12; i++) {
        exact += counts[i] == 1000 + i;
        zero += counts[i] == 0;
    }
    EXPECT(exact == 4 && zero == 8, "%d counts are exact, and %d are 0", exact, zero);
    set_discard(set);
    host_halt();
}

/* A site may lengthen the turns. */
static void a_long_wait_is_a_loss_only_beyond_the_hosts_turns(void)
{
    for (int slow = false; slow <= true; slow++) {
        host_boot(false);
        recorded_host_file(PMU_DIRECTORY "/cpu/perf_event_mux_interval_ms", slow ? "100" : "4");
        papi_restart();
        const int set = multiplexed_set_of(6);
        long long counts[7];
        EXPECT_OK(PAPI_start(set));
        fake_kernel.held = 4;
        fake_kernel_run(400);
        EXPECT_EQUAL(PAPI_read(set, counts), slow ? PAPI_OK : PAPI_ECLOST);
        fake_kernel.held = 0;
        fake_kernel_run(20);
        EXPECT_OK(PAPI_read(set, counts));
        EXPECT_EQUAL(PAPI_stop(set, counts), slow ? PAPI_OK : PAPI_ECLOST);
        host_halt();
    }
}

static void a_formulas_terms_take_turns_together_as_far_as_they_fit(void)
{
    host_boot(false);
    papi_restart_with_file("PAPI_CSV_EVENT_FILE",
                           "CPU,perf\nPRESET,PAPI_BR_UCN,DERIVED_SUB,r1,r2\n"
                           "PRESET,PAPI_FP_OPS,DERIVED_ADD,r3,r4,r5,r6,r7,r8\n");
    for (int late = false; late <= true; late++) {
        const int set = late ? SET_OF("PAPI_BR_UCN") : multiplexed_set_of(0);
        EXPECT_OK(late ? PAPI_set_multiplex(set) : PAPI_add_event(set, PAPI_BR_UCN));
        EXPECT_EQUAL(fake_kernel_open_groups(), !late + 1);
        EXPECT_OK(PAPI_add_event(set, PAPI_FP_OPS));
        EXPECT_EQUAL(fake_kernel_open_groups(), !late + 1 + 3);

        long long counts[3];
        EXPECT_OK(PAPI_start(set));
        fake_kernel_run(100);
        EXPECT_OK(PAPI_stop(set, counts));
        EXPECT_EQUAL(counts[!late], 0); /* r2 has the higher rate */
        EXPECT_NEAR(counts[!late + 1], 603300, 6);
        EXPECT_OK(PAPI_add_named_event(set, "r9:pinned=1"));
        set_discard(set);
    }
    host_halt();
}

static void an_exclusive_group_is_refused_beside_another(void)
{
    host_boot(false);
    const int set = SET_OF("r1", "r2:excl=1");
    EXPECT_EQUAL(PAPI_add_named_event(set, "r3:cpu=0"), PAPI_ECNFLCT);
    EXPECT_EQUAL(PAPI_num_events(set), 2);
    EXPECT_EQUAL(PAPI_add_named_event(SET_OF("r3:cpu=0"), "r2:excl=1"), PAPI_ECNFLCT);
    host_halt();
}

static void a_host_without_sysfs_is_asked_for_its_pmu(void)
{
    host_boot(false);
    recorded_host_begin();
    papi_restart();
    const int set = SET_OF("PAPI_TOT_CYC");
    long long count = 0;
    EXPECT_OK(PAPI_start(set));
    fake_kernel_run(2);
    EXPECT_OK(PAPI_stop(set, &count));
    EXPECT_EQUAL(count, 2000);
    host_halt();
}

static void short_multiplexed_regions_add_up(void)
{
    enum {
        REGIONS = 300
    };
    for (int restarts = false; restarts <= true; restarts++) {
        host_boot(false);
        const int set = multiplexed_set_of(12);
        fake_kernel.held = 3; /* a rival, which leaves one counter */
        long long sums[13] = {0};
        int refused = 0;
        EXPECT_OK(PAPI_start(set));
        for (int region = 0; region < REGIONS; region++) {
            long long counts[13] = {0};
            fake_kernel_run(1);
            refused += (restarts ? PAPI_stop(set, counts) : PAPI_read(set, counts)) != PAPI_OK;
            EXPECT_OK(restarts ? PAPI_start(set) : PAPI_reset(set));
            for (int i = 1; i <= 12; i++)
                sums[i] += counts[i];
        }
        EXPECT_EQUAL(refused, 0);
        for (int i = 1; i <= 12; i++)
            EXPECT_NEAR(sums[i], REGIONS * (1000 + i), 24 * 1000);
        host_halt();
    }
}

static void a_held_set_yields_its_counters(void)
{
    setenv("PMUMAP_HOLD", "always", true);
    host_boot(false);
    unsetenv("PMUMAP_HOLD");
    const int sets[2] = {SET_OF("r1", "r2", "r3"), SET_OF("r4", "r5", "r6")};
    long long counts[3];
    for (int round = 0; round < 200; round++) {
        const int which = round / 40 % 2;
        EXPECT_OK(PAPI_start(sets[which]));
        fake_kernel_run(1);
        EXPECT_OK(PAPI_stop(sets[which], counts));
        EXPECT_EQUAL(counts[0], which ? 1004 : 1001);
    }
    host_halt();
}

static void an_uncore_event_counts_on_its_cpu_beside_the_thread(void)
{
    host_boot(false);
    const int set = SET_OF("r1");
    EXPECT_EQUAL(PAPI_add_named_event(set, "imc/config=7/"), PAPI_EINVAL);
    EXPECT_OK(PAPI_add_named_event(set, "imc/config=7/:cpu=1"));
    const struct fake_event *uncore = last_opened();
    CU_ASSERT(uncore->pid == -1 && uncore->cpu == 1 && uncore->leader == uncore);
    CU_ASSERT(!uncore->attr.exclude_kernel && !uncore->attr.exclude_guest);
    long long counts[2];
    EXPECT_OK(PAPI_start(set));
    fake_kernel_run(1);
    EXPECT_OK(PAPI_stop(set, counts));
    EXPECT_EQUAL(counts[1], 1007);
    host_halt();
}

static void a_guest_is_counted_only_on_request(void)
{
    static const struct {
        const char *name;
        bool guest, host;
    } cases[] = {{"r1", false, true},
                 {"r1:mg=1", true, false},
                 {"r1:mh=0", true, false},
                 {"r1:mh=1", false, true},
                 {"r1:mg=1:mh=1", true, true}};
    host_boot(false);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const int set = SET_OF(cases[i].name);
        EXPECT(last_opened()->attr.exclude_guest != cases[i].guest &&
                   last_opened()->attr.exclude_host != cases[i].host,
               "%s", cases[i].name);
        set_discard(set);
    }
    host_halt();
}

static void sample_ignore(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

static unsigned precision_asked;

static int precision_note(const struct perf_event_attr *attr)
{
    if (attr->sample_period && attr->precise_ip > precision_asked)
        precision_asked = attr->precise_ip;
    return 0;
}

static void the_precision_of_overflow_reaches_the_kernel(void)
{
    host_boot(false);
    fake_kernel.judge = precision_note;
    for (unsigned precision = 0; precision <= 3; precision++) {
        char name[32];
        snprintf(name, sizeof name, "r1:precise=%u", precision);
        const int set = SET_OF(name);
        precision_asked = 0;
        /* This kernel has no ring to map, so it may refuse the rest. */
        (void)PAPI_overflow(set, code_of(name), 100000, 0, sample_ignore);
        EXPECT_EQUAL(precision_asked, precision);
        set_discard(set);
    }
    host_halt();
}

static int no_levels(const struct perf_event_attr *attr)
{
    const bool excludes = attr->exclude_kernel || attr->exclude_hv || attr->exclude_guest;
    return attr->type != PERF_TYPE_SOFTWARE && excludes ? EINVAL : 0;
}

static void a_pmu_without_levels_counts_them_all(void)
{
    host_boot(false);
    fake_kernel.judge = no_levels;
    const int set = SET_OF(NULL);
    int outcome = PAPI_OK;
    EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_add_named_event(set, "r1")), "PAPI_DOM_ALL");
    EXPECT_EQUAL(outcome, PAPI_ENOSUPP);
    EXPECT_OK(PAPI_add_named_event(set, "r1:u:k:h"));
    EXPECT_EQUAL(PAPI_add_named_event(set, "r2:u:k:h:mh"), PAPI_ENOSUPP);
    host_halt();
}

static int nothing_permitted(const struct perf_event_attr *attr)
{
    (void)attr;
    return EACCES;
}

static void forbidden_host_boot(void)
{
    host_boot(false);
    recorded_host_file(PARANOID_FILE, "3\n");
    fake_kernel.judge = nothing_permitted;
    PAPI_shutdown();
    EXPECT_EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    const PAPI_component_info_t *info = PAPI_get_component_info(0);
    EXPECT_EQUAL(info->disabled, PAPI_EPERM);
    EXPECT_TEXT(info->disabled_reason, "perf_event_paranoid is 3");
    EXPECT_EQUAL(info->num_preset_events + info->num_native_events, 0);
    int outcome = PAPI_OK;
    EXPECT_TEXT(VERBOSE_TEXT(outcome = PAPI_query_event(PAPI_TOT_CYC)), "perf_event_paranoid");
    CU_ASSERT(outcome != PAPI_OK);
    EXPECT_TEXT(VERBOSE_TEXT(PAPI_query_named_event("perf::TASK-CLOCK")), "perf_event_paranoid");
    host_halt();
}

/* PAPI never tries a disabled component again. */
static void a_host_that_forbids_counting_offers_nothing(void)
{
    suite_in_child(forbidden_host_boot);
}

static void region_with_missing_preset(void)
{
    host_boot(false);
    setenv("PAPI_EVENTS", "PAPI_BR_INS,PAPI_TOT_INS", true);
    setenv("PAPI_HL_VERBOSE", "1", true);
    verbose_begin();
    unsetenv("PAPI_VERBOSE");
    EXPECT_OK(PAPI_hl_region_begin("region"));
    EXPECT_TEXT(verbose_end(), "PAPI_BR_INS: ");
    recorded_host_end();
}

static void counters_take_for(unsigned milliseconds)
{
    fake_kernel.held = 3;
    fake_kernel_run(milliseconds);
    fake_kernel.held = 0;
}

static void regions_with_losses(void)
{
    host_boot(false);
    setenv("PAPI_EVENTS", "r1,r2", true);
    verbose_begin();
    EXPECT_OK(PAPI_hl_region_begin("spoilt"));
    counters_take_for(1);
    EXPECT_EQUAL(PAPI_hl_region_end("spoilt"), PAPI_ECLOST);
    counters_take_for(1);
    EXPECT_OK(PAPI_hl_region_begin("sound"));
    fake_kernel_run(1);
    EXPECT_OK(PAPI_hl_region_end("sound"));
    const char *told = verbose_end();
    EXPECT_TEXT(told, "'spoilt' is left out");
    CU_ASSERT(!strstr(told, "'sound'"));
    recorded_host_end();
}

static void a_loss_costs_only_the_region_that_has_it(void)
{
    suite_in_child(regions_with_losses);
}

static void the_high_level_api_gives_reasons(void)
{
    suite_in_child(region_with_missing_preset);
}

SUITE(TEST(a_pmu_without_levels_counts_them_all), TEST(a_host_that_forbids_counting_offers_nothing),
      TEST(the_high_level_api_gives_reasons), TEST(a_loss_costs_only_the_region_that_has_it),
      TEST(generic_presets_are_those_the_driver_has), TEST(a_full_set_conflicts_and_stays_whole),
      TEST(a_set_that_loses_its_counters_says_so_once_and_at_the_stop),
      TEST(the_owner_hears_of_a_loss_that_another_thread_found),
      TEST(a_reset_gives_a_lost_set_a_new_interval),
      TEST(multiplexing_scales_each_interval_by_itself),
      TEST(an_event_that_awaits_its_turn_is_0_and_no_error),
      TEST(a_long_wait_is_a_loss_only_beyond_the_hosts_turns),
      TEST(a_formulas_terms_take_turns_together_as_far_as_they_fit),
      TEST(an_exclusive_group_is_refused_beside_another),
      TEST(a_host_without_sysfs_is_asked_for_its_pmu), TEST(short_multiplexed_regions_add_up),
      TEST(a_held_set_yields_its_counters),
      TEST(an_uncore_event_counts_on_its_cpu_beside_the_thread),
      TEST(a_guest_is_counted_only_on_request), TEST(the_precision_of_overflow_reaches_the_kernel))
