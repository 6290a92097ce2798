/* N added to a counter is N through PAPI, whatever the driver's faults, or else PAPI refuses. */
#include <papi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "ctests/guests/p4/netburst.h"
#include "ctests/guests/support/guest.h"
#include "ctests/support/suite.h"
#include "ctests/support/workload.h"

#define UOPS_RETIRED_CODE UINT64_C(0x4e00020000000000)

static int set = PAPI_NULL;
static long long values[NETBURST_COUNTERS];

static void start(const char *names)
{
    EXPECT_EQUAL(netburst_set_make(&set, names), PAPI_OK);
    EXPECT_EQUAL(PAPI_start(set), PAPI_OK);
}

/* Adds to the lowest counter that runs on this CPU. */
static void happen(uint64_t amount)
{
    const uint32_t running = netburst_running();
    if (EXPECT(running, "no counter runs on CPU %d", sched_getcpu()))
        netburst_add(__builtin_ctz(running), amount);
}

static void happen_on_each_cpu(uint64_t amount)
{
    for (int cpu = netburst_cpu_count(); cpu-- > 0;) {
        netburst_move(cpu);
        happen(amount);
        usleep(1000);
    }
}

static long long count(void)
{
    return EXPECT_EQUAL(PAPI_read(set, values), PAPI_OK) ? values[0] : -1;
}

/* An empty set that takes options. */
static void set_create(void)
{
    netburst_set_make(&set, "");
    EXPECT_EQUAL(PAPI_assign_eventset_component(set, 0), PAPI_OK);
}

static void add_and_start(const char *name)
{
    EXPECT_EQUAL(PAPI_add_named_event(set, name), PAPI_OK);
    EXPECT_EQUAL(PAPI_start(set), PAPI_OK);
}

static void first_use_on_each_cpu(void)
{
    netburst_begin(true);
    guest_user_become();
    start("PAPI_TOT_INS");
    EXPECT_EQUAL(count(), 0);
    happen_on_each_cpu(1000);
    EXPECT_EQUAL(count(), 1000 * netburst_cpu_count());
    netburst_set_free(&set);
}

/* The task sleeps when the set starts, so its counter's first use comes after the base is taken. */
static void first_use_by_an_attached_task(void)
{
    netburst_begin(true);
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        happen_on_each_cpu(77);
        _exit(0);
    }
    waitpid(child, NULL, WUNTRACED);
    set_create();
    EXPECT_EQUAL(PAPI_attach(set, child), PAPI_OK);
    add_and_start("TC_MISC");
    kill(child, SIGCONT);
    waitpid(child, NULL, 0);
    EXPECT_EQUAL(count(), 77 * netburst_cpu_count());
    netburst_set_free(&set);
}

static void starting_keeps_the_affinity(void)
{
    netburst_begin(true);
    start("PAPI_TOT_INS");
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    EXPECT(CPU_COUNT(&allowed) == 1 && CPU_ISSET(0, &allowed), "the thread was left elsewhere");
    netburst_set_free(&set);
}

static void rdpmc_allow(bool allowed)
{
    FILE *file = fopen("/sys/bus/event_source/devices/cpu/rdpmc", "we");
    EXPECT(file && fprintf(file, "%d\n", allowed) > 0 && fclose(file) == 0, "cannot set rdpmc");
}

/* The amounts pass 2^32. Returns the system calls that a hundred reads then take. */
static long exact_across_sleeps(bool rdpmc)
{
    netburst_begin(true);
    rdpmc_allow(rdpmc);
    netburst_begin(true);
    start("PAPI_TOT_INS");
    long long total = 0;
    for (long long amount = 1; amount < 20000000000; amount *= 7) {
        happen(amount);
        EXPECT_EQUAL(count(), total += amount);
        happen_on_each_cpu(amount);
        EXPECT_EQUAL(count(), total += amount * netburst_cpu_count());
    }
    const long before = kernel_reads_made();
    EXPECT(before >= 0, "the kernel does not count system calls");
    for (int i = 0; i < 100; i++)
        EXPECT_EQUAL(count(), total);
    const long made = kernel_reads_made() - before;
    netburst_set_free(&set);
    return made;
}

static void exact_by_read(void)
{
    EXPECT(exact_across_sleeps(false) >= 100, "the kernel was not asked");
}

static void exact_by_rdpmc(void)
{
    EXPECT(exact_across_sleeps(true) < 10, "the kernel was asked");
}

static void exact_over_many_starts(void)
{
    netburst_begin(true);
    EXPECT_EQUAL(netburst_set_make(&set, "perf::PAGE-FAULTS PAPI_BR_INS"), PAPI_OK);
    for (int i = 1; i <= 40; i++) {
        EXPECT_EQUAL(PAPI_start(set), PAPI_OK);
        happen(999);
        EXPECT_EQUAL(PAPI_reset(set), PAPI_OK);
        happen(i);
        if (i % 4 == 0)
            netburst_move(i / 4 % netburst_cpu_count());
        EXPECT_EQUAL(PAPI_stop(set, values), PAPI_OK);
        EXPECT_EQUAL(values[1], i);
    }
    netburst_set_free(&set);
}

/* Each amount names its counter. Counter 2 is not for use with Hyper-Threading. */
static void each_event_reads_its_own_counter(void)
{
    netburst_begin(false);
    static const int counters[] = {0, 4, 5, 8, 9, 12, 13, 16};
    start("PAPI_L2_TCM TC_MISC TC_MS_XFER MEMORY_CANCEL MEMORY_COMPLETE PAPI_TOT_INS PAPI_BR_INS "
          "PAPI_RES_STL");
    for (int cpu = 0; cpu < netburst_cpu_count(); cpu++) {
        netburst_move(cpu);
        for (int i = 0; i < 8; i++)
            netburst_add(counters[i] + (counters[i] == 16 ? 1 : 2) * cpu, 100 + counters[i]);
    }
    count();
    for (int i = 0; i < 8; i++)
        EXPECT_EQUAL(values[i], (100 + counters[i]) * netburst_cpu_count());
    netburst_set_free(&set);
}

static void a_markers_count_is_left_out(void)
{
    netburst_begin(true);
    start("PAPI_LD_INS");
    netburst_add(12, 40);
    netburst_add(13, 5000);
    EXPECT_EQUAL(count(), 40);
    netburst_set_free(&set);
}

/* Their counter is the watchdog's, where the driver would open them and count nothing. */
static void the_watchdogs_counter_is_refused(void)
{
    netburst_begin(true);
    EXPECT_EQUAL(netburst_set_make(&set, "PAPI_L2_TCM"), PAPI_ECNFLCT);
    EXPECT_EQUAL(PAPI_add_named_event(set, "GLOBAL_POWER_EVENTS"), PAPI_ECNFLCT);
    EXPECT_EQUAL(PAPI_add_named_event(set, "perf::CACHE-MISSES"), PAPI_ECNFLCT);
    EXPECT_EQUAL(PAPI_add_named_event(set, "perf::CYCLES"), PAPI_ECNFLCT);
    EXPECT_EQUAL(PAPI_add_named_event(set, "PAPI_TOT_CYC"), PAPI_ECNFLCT);
    add_and_start("GLOBAL_POWER_EVENTS:alias");
    happen_on_each_cpu(12);
    EXPECT_EQUAL(count(), 12 * netburst_cpu_count());
    netburst_set_free(&set);
}

static void cycles_count_beside_the_watchdog(void)
{
    netburst_begin(true);
    guest_user_become();
    start("GLOBAL_POWER_EVENTS:alias PAPI_TOT_INS");
    netburst_add(12, 30);
    netburst_add(13, 4000);
    usleep(1000);
    EXPECT_EQUAL(count(), 4000);
    EXPECT_EQUAL(values[1], 30);
    netburst_set_free(&set);
}

static void cycles_make_way_for_a_later_event(void)
{
    netburst_begin(false);
    start("GLOBAL_POWER_EVENTS:alias");
    happen(1);
    EXPECT_EQUAL(PAPI_stop(set, values), PAPI_OK);
    add_and_start("PAPI_L1_ICM");
    netburst_add(0, 5);
    netburst_add(12, 600);
    EXPECT_EQUAL(count(), 600);
    EXPECT_EQUAL(values[1], 5);
    netburst_set_free(&set);
}

static void happen_in_child(void)
{
    happen_on_each_cpu(50);
}

static void children_are_inherited(void)
{
    netburst_begin(true);
    set_create();
    PAPI_option_t option = {.inherit = {set, PAPI_INHERIT_ALL}};
    EXPECT_EQUAL(PAPI_set_opt(PAPI_INHERIT, &option), PAPI_OK);
    add_and_start("PAPI_TOT_INS");
    happen(3);
    suite_in_child(happen_in_child);
    EXPECT_EQUAL(count(), 3 + 50 * netburst_cpu_count());
    netburst_set_free(&set);
}

static void count_through_papi(void)
{
    netburst_begin(true);
    start("UOPS_RETIRED");
    happen_on_each_cpu(500);
    EXPECT_EQUAL(count(), 500 * netburst_cpu_count());
}

static void another_of_our_programs_does_no_harm(void)
{
    netburst_begin(true);
    start("PAPI_TOT_INS");
    happen(8);
    suite_in_child(count_through_papi);
    happen_on_each_cpu(1);
    EXPECT_EQUAL(count(), 8 + netburst_cpu_count());
    netburst_set_free(&set);
}

static int foreign_open(int pid, int cpu, uint64_t period)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_RAW, .config = UOPS_RETIRED_CODE, .sample_period = period};
    const int descriptor = guest_attr_open(attr, pid, cpu, -1);
    EXPECT(descriptor >= 0, "cannot open another user's event");
    return descriptor;
}

static void sample_elsewhere(void)
{
    foreign_open(0, -1, 1000000);
    happen_on_each_cpu(1);
}

static void a_sampler_spoils_only_the_interval_it_ran_in(void)
{
    netburst_begin(true);
    suite_in_child(sample_elsewhere);
    start("PAPI_TOT_INS");
    happen_on_each_cpu(9);
    EXPECT_EQUAL(count(), 9 * netburst_cpu_count());
    suite_in_child(sample_elsewhere);
    EXPECT_EQUAL(PAPI_read(set, values), PAPI_ECLOST);
    EXPECT_EQUAL(PAPI_stop(set, values), PAPI_ECLOST);
    EXPECT_EQUAL(PAPI_start(set), PAPI_OK);
    happen_on_each_cpu(2);
    EXPECT_EQUAL(count(), 2 * netburst_cpu_count());
    netburst_set_free(&set);
}

/* Left to itself, the driver would put both groups on the counter that each had last. */
static void no_other_group_shares_the_counter(void)
{
    netburst_begin(true);
    start("PAPI_TOT_INS");
    const uint64_t own_escr = netburst_msr(0x3b8);
    EXPECT_EQUAL(PAPI_stop(set, values), PAPI_OK);
    const int other = foreign_open(-1, 0, UINT64_C(1) << 62);
    EXPECT_EQUAL(PAPI_start(set), PAPI_OK);
    usleep(1000);
    EXPECT_EQUAL(netburst_msr(0x3b8), own_escr);
    happen(6);
    EXPECT_EQUAL(count(), 6);
    close(other);
    netburst_set_free(&set);
}

static int whole_cpu_add(void)
{
    set_create();
    PAPI_option_t option = {.granularity = {.eventset = set, .granularity = PAPI_GRN_SYS}};
    EXPECT_EQUAL(PAPI_set_opt(PAPI_GRANUL, &option), PAPI_OK);
    return PAPI_add_named_event(set, "PAPI_TOT_INS");
}

static void a_whole_cpu_needs_the_watchdog_off(void)
{
    netburst_begin(true);
    EXPECT_EQUAL(whole_cpu_add(), PAPI_ECNFLCT);
    netburst_set_free(&set);
    netburst_begin(false);
    EXPECT_EQUAL(whole_cpu_add(), PAPI_OK);
    EXPECT_EQUAL(PAPI_start(set), PAPI_OK);
    happen(21);
    usleep(1000);
    EXPECT_EQUAL(count(), 21);
    netburst_set_free(&set);
}

static void multiplexing_stops_at_one_group(void)
{
    netburst_begin(true);
    EXPECT_EQUAL(PAPI_multiplex_init(), PAPI_OK);
    set_create();
    EXPECT_EQUAL(PAPI_set_multiplex(set), PAPI_OK);
    EXPECT_EQUAL(PAPI_add_named_event(set, "PAPI_TOT_INS"), PAPI_OK);
    EXPECT_EQUAL(PAPI_add_named_event(set, "UOPS_RETIRED"), PAPI_ECNFLCT);
    add_and_start("PAPI_BR_INS");
    happen_on_each_cpu(15);
    EXPECT_EQUAL(count(), 15 * netburst_cpu_count());
    netburst_set_free(&set);
}

static volatile sig_atomic_t overflows;

static void overflow_note(int overflowing_set, void *address, long long vector, void *context)
{
    (void)overflowing_set, (void)address, (void)vector, (void)context;
    overflows++;
}

static void overflow_is_by_timer_only(void)
{
    netburst_begin(true);
    EXPECT_EQUAL(netburst_set_make(&set, "PAPI_TOT_INS"), PAPI_OK);
    EXPECT_EQUAL(PAPI_overflow(set, PAPI_TOT_INS, 1000, 0, overflow_note), PAPI_ENOSUPP);
    EXPECT_EQUAL(PAPI_overflow(set, PAPI_TOT_INS, 1000, PAPI_OVERFLOW_FORCE_SW, overflow_note),
                 PAPI_OK);
    EXPECT_EQUAL(PAPI_start(set), PAPI_OK);
    happen(1500);
    for (const time_t end = time(NULL) + 3; !overflows && time(NULL) < end;)
        loop_run(10000);
    EXPECT_EQUAL(overflows, 1);
    EXPECT_EQUAL(PAPI_stop(set, values), PAPI_OK);
    EXPECT_EQUAL(values[0], 1500);
    EXPECT_EQUAL(PAPI_overflow(set, PAPI_TOT_INS, 0, PAPI_OVERFLOW_FORCE_SW, overflow_note),
                 PAPI_OK);
    netburst_set_free(&set);
}

static void per_core_events_need_a_privilege(void)
{
    netburst_begin(false);
    PAPI_shutdown();
    guest_user_become();
    EXPECT_EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    EXPECT_EQUAL(netburst_set_make(&set, "PAGE_WALK_TYPE"),
                 netburst_cpu_count() == 1 ? PAPI_OK : PAPI_EPERM);
    netburst_set_free(&set);
}

SUITE(TEST(first_use_on_each_cpu), TEST(first_use_by_an_attached_task),
      TEST(starting_keeps_the_affinity), TEST(exact_by_read), TEST(exact_by_rdpmc),
      TEST(exact_over_many_starts), TEST(each_event_reads_its_own_counter),
      TEST(a_markers_count_is_left_out), TEST(the_watchdogs_counter_is_refused),
      TEST(cycles_count_beside_the_watchdog), TEST(cycles_make_way_for_a_later_event),
      TEST(children_are_inherited), TEST(another_of_our_programs_does_no_harm),
      TEST(a_sampler_spoils_only_the_interval_it_ran_in), TEST(no_other_group_shares_the_counter),
      TEST(a_whole_cpu_needs_the_watchdog_off), TEST(multiplexing_stops_at_one_group),
      TEST(overflow_is_by_timer_only), TEST(per_core_events_need_a_privilege))
