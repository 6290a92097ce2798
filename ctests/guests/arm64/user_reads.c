/* Reads without a system call. Needs kernel.perf_user_access=1. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/guests/arm64/instructions.h"
#include "ctests/support/workload.h"

/* The same instructions run between the two reads each time, so their difference never changes.
 * The kernel gives the size of the group and two times before the totals. */
__attribute__((noinline)) static long long lead_over_kernel(int set, int descriptor, int member)
{
    uint64_t words[3 + GENERAL_COUNTERS];
    long long counts[GENERAL_COUNTERS];
    if (read(descriptor, words, sizeof words) <= 0 || PAPI_read(set, counts) != PAPI_OK)
        return -1;
    return counts[member] - (long long)words[3 + member];
}

static void disturb(int turn)
{
    loop_run(2 + 2 * (turn * 7919 % 50000));
    if (turn % 3 == 0)
        sleep_times(1);
    if (turn % 5 == 0)
        fault_pages(2);
}

static void they_equal_the_kernels_read(void)
{
    papi_restart();
    EXPECT(PAPI_get_component_info(0)->fast_counter_read, "PAPI does not report fast reads");
    const int set = instructions_set(GENERAL_COUNTERS);
    const int leader = perf_descriptor(0);
    EXPECT_OK(PAPI_start(set));
    for (int i = 0; i < POLLS; i++)
        lead_over_kernel(set, leader, 0);
    for (int member = 0; member < GENERAL_COUNTERS; member++) {
        const long long lead = lead_over_kernel(set, leader, member);
        EXPECT_NEAR(lead, 0, OWN_INSTRUCTIONS);
        int differing = 0;
        for (int turn = 0; turn < 200; turn++) {
            disturb(turn);
            const long long now = lead_over_kernel(set, leader, member);
            /* A read that the timer interrupts starts again, which takes a few more. */
            EXPECT_NEAR(now, lead, OWN_INSTRUCTIONS / 4);
            differing += now != lead;
        }
        EXPECT(differing <= 2, "%d of 200 reads differ from the kernel's", differing);
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    set_discard(set);
}

static bool system_calls_forbid(void)
{
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    const struct sock_fprog program = {sizeof only_exit / sizeof *only_exit, only_exit};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

static bool counts_without_system_calls(void)
{
    papi_restart();
    const int set = SET_OF("PAPI_TOT_INS", "PAPI_TOT_CYC");
    set_poll(set);
    bool right = system_calls_forbid();
    for (int i = 0; right && i < POLLS; i++) {
        long long counts[2];
        right = PAPI_start(set) == PAPI_OK && PAPI_reset(set) == PAPI_OK &&
                PAPI_read(set, counts) == PAPI_OK && PAPI_accum(set, counts) == PAPI_OK &&
                PAPI_stop(set, counts) == PAPI_OK && loop_expect(set, LOOP / 10);
    }
    return right;
}

static void a_polled_set_makes_no_system_call(void)
{
    if (fork() == 0)
        _exit(!counts_without_system_calls());
    int status = -1;
    wait(&status);
    EXPECT_EQUAL(status, 0);
}

/* A system call takes over 2,000 instructions, so a mean below 1,000 shows that few make one. */
static void the_task_clock_keeps_them_fast(void)
{
    enum {
        READS = 20000
    };
    papi_restart();
    const int set = SET_OF("PAPI_TOT_INS", "PAPI_TOT_CYC", "perf::TASK-CLOCK");
    long long counts[3] = {0};
    EXPECT_OK(PAPI_start(set));
    for (int i = 0; i < READS; i++)
        PAPI_read(set, counts);
    EXPECT(counts[2] / READS < 1000, "a read takes %lld instructions", counts[2] / READS);
    for (int turn = 0; turn < 200; turn++) {
        const long long earlier = counts[2];
        disturb(turn);
        EXPECT_OK(PAPI_read(set, counts));
        EXPECT(counts[2] >= earlier, "the clock went from %lld to %lld", earlier, counts[2]);
    }
    EXPECT_OK(PAPI_stop(set, NULL));
    set_discard(set);
}

SUITE(TEST(they_equal_the_kernels_read), TEST(a_polled_set_makes_no_system_call),
      TEST(the_task_clock_keeps_them_fast))
