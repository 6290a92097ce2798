#include "ctests/guests/p4/netburst.h"

#include <err.h>
#include <fcntl.h>
#include <papi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctests/guests/support/guest.h"

enum {
    MAX_CPUS = 2,
    CCCR_ENABLE = 1 << 12,
    COUNTER_BITS = 40,
};

static int msr_files[MAX_CPUS];
static int cpu_count;
static bool watchdog_on;

static void msr_files_open(void)
{
    cpu_count = (int)sysconf(_SC_NPROCESSORS_ONLN);
    if (cpu_count > MAX_CPUS)
        errx(EXIT_FAILURE, "this test is for one core");
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        char path[32];
        snprintf(path, sizeof path, "/dev/cpu/%d/msr", cpu);
        if ((msr_files[cpu] = open(path, O_RDWR | O_CLOEXEC)) < 0)
            err(EXIT_FAILURE, "%s", path);
    }
}

void netburst_begin(bool watchdog)
{
    guest_root_restore();
    if (PAPI_is_initialized())
        PAPI_shutdown();
    /* This ends the program outside a guest, before any MSR is touched. */
    guest_sysctl_set("kernel/nmi_watchdog", watchdog);
    watchdog_on = watchdog;
    if (!cpu_count)
        msr_files_open();
    /* A task switch in the midst of netburst_add() would reload the counter. */
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) != 0)
        err(EXIT_FAILURE, "SCHED_FIFO");
    netburst_move(0);
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        errx(EXIT_FAILURE, "PAPI does not start");
}

int netburst_cpu_count(void)
{
    return cpu_count;
}

void netburst_move(int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        err(EXIT_FAILURE, "cannot move to CPU %d", cpu);
}

uint64_t netburst_msr(unsigned address)
{
    uint64_t value;
    if (pread(msr_files[sched_getcpu()], &value, sizeof value, address) != sizeof value)
        err(EXIT_FAILURE, "cannot read MSR %#x", address);
    return value;
}

uint32_t netburst_running(void)
{
    uint32_t running = 0;
    for (unsigned counter = 0; counter < NETBURST_COUNTERS; counter++)
        if (netburst_msr(MSR_CCCR + counter) & CCCR_ENABLE)
            running |= 1U << counter;
    return watchdog_on ? running & ~(1U << 2 * sched_getcpu()) : running;
}

void netburst_add(int counter, uint64_t amount)
{
    const unsigned address = MSR_COUNTER + counter;
    const uint64_t value = (netburst_msr(address) + amount) & ((UINT64_C(1) << COUNTER_BITS) - 1);
    if (pwrite(msr_files[sched_getcpu()], &value, sizeof value, address) != sizeof value)
        err(EXIT_FAILURE, "cannot write MSR %#x", address);
}

int netburst_set_make(int *set, const char *names)
{
    *set = PAPI_NULL;
    int status = PAPI_create_eventset(set);
    char copy[1024];
    snprintf(copy, sizeof copy, "%s", names);
    for (char *rest = copy, *name; status == PAPI_OK && (name = strsep(&rest, " "));)
        if (*name)
            status = PAPI_add_named_event(*set, name);
    return status;
}

void netburst_set_free(int *set)
{
    int state = 0;
    long long values[NETBURST_COUNTERS];
    if (PAPI_state(*set, &state) == PAPI_OK && (state & PAPI_RUNNING))
        PAPI_stop(*set, values);
    if (PAPI_cleanup_eventset(*set) != PAPI_OK || PAPI_destroy_eventset(set) != PAPI_OK)
        errx(EXIT_FAILURE, "cannot free an event set");
}
