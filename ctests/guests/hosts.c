/* The cases of hosts.sh and older_kernel.sh. */
#include <fcntl.h>

#include "ctests/hardware/loop.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

static void count_expect(int set)
{
    long long counts[8] = {0};
    EXPECT_OK(PAPI_start(set));
    loop_run(100000);
    EXPECT_OK(PAPI_stop(set, counts));
    for (int i = 0; i < PAPI_num_events(set); i++)
        EXPECT(counts[i] > 10000, "event %d counted %lld", i, counts[i]);
}

static void presets_count(void)
{
    papi_restart();
    count_expect(SET_OF("PAPI_TOT_INS", "PAPI_BR_MSP"));
}

/* A thread may be bound before PAPI's init, or after it. */
static void a_cpu_without_the_watchdog_has_all_counters(void)
{
    for (int cpu_at_init = 0; cpu_at_init <= 1; cpu_at_init++) {
        run_on_cpu(cpu_allowed(cpu_at_init));
        papi_restart();
        const int set = SET_OF("PAPI_DP_OPS");
        if (cpu_at_init == 0)
            EXPECT_EQUAL(PAPI_add_event(set, PAPI_TOT_CYC), PAPI_ECNFLCT);
        run_on_cpu(cpu_allowed(1));
        EXPECT_OK(PAPI_add_event(set, PAPI_TOT_CYC));
        count_expect(set);
    }
}

/* The general counter that has L1D:REPLACEMENT, which counts only on the first four, or -1. */
static int replacements_counter(int registers)
{
    for (int n = 0; n < 8; n++) {
        uint64_t select = 0;
        if (pread(registers, &select, sizeof select, 0x186 + n) == sizeof select &&
            select >> 22 & 1 && (select & 0xff) == 0x51)
            return n;
    }
    return -1;
}

static void an_event_keeps_to_its_counters_though_the_kernel_does_not_know_them(void)
{
    const int registers = open("/dev/cpu/0/msr", O_RDONLY);
    papi_restart();
    EXPECT_OK(PAPI_multiplex_init());
    for (int multiplexed = false; multiplexed <= true; multiplexed++) {
        const int set = SET_OF("PAPI_DP_OPS", "PAPI_L1_DCM");
        if (multiplexed) {
            EXPECT_OK(PAPI_set_multiplex(set));
            EXPECT_OK(PAPI_add_event(set, PAPI_SP_OPS));
        }
        int highest = -1;
        EXPECT_OK(PAPI_start(set));
        for (int look = 0; look < 40; look++) {
            const int counter = replacements_counter(registers);
            highest = counter > highest ? counter : highest;
            loop_run(150000);
        }
        EXPECT_OK(PAPI_stop(set, NULL));
        EXPECT(highest >= 0 && highest < 4, "it was on PMC%d", highest);
        set_discard(set);
    }
    close(registers);
}

SUITE(TEST(presets_count), TEST(a_cpu_without_the_watchdog_has_all_counters),
      TEST(an_event_keeps_to_its_counters_though_the_kernel_does_not_know_them))
