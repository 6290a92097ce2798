#include "ctests/hardware/pmu.h"

#include <err.h>
#include <glob.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "ctests/hardware/loop.h"
#include "ctests/support/host.h"
#include "ctests/support/workload.h"

#define DEVICES "/sys/bus/event_source/devices/"

enum {
    TRIAL = 100000,
    /* The tick of Debian's kernels. A faster one would bring the tests' lengths close to the
     * library's fixed times, and Linux 6.1 states 0 for all but one PMU of a hybrid. */
    SHORTEST_TURN_MS = 4,
#ifdef __aarch64__
    RETIRED_INSTRUCTIONS = 0x08,
    USER_READ_REQUEST = 2,
#else
    RETIRED_INSTRUCTIONS = 0xc0,
    USER_READ_REQUEST = 0,
#endif
};

struct pmu pmu;

struct perf_event_attr raw_event(unsigned type, unsigned long long config)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = type,
                                    .config = config,
                                    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                   PERF_FORMAT_TOTAL_TIME_RUNNING,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

struct reading raw_read(int descriptor)
{
    struct reading reading;
    if (read(descriptor, &reading, sizeof reading) != sizeof reading)
        return (struct reading){.count = -1};
    return reading;
}

static bool raw_group_add(struct raw_group *group, const struct perf_event_attr *attr, int pid,
                          int cpu, int leader)
{
    const int descriptor = (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader, 0);
    if (descriptor >= 0)
        group->descriptors[group->size++] = descriptor;
    return descriptor >= 0;
}

struct raw_group raw_group_open(struct perf_event_attr attr, int size)
{
    struct raw_group group = {.descriptors = {-1}};
    attr.disabled = 1;
    while (group.size < size && raw_group_add(&group, &attr, 0, -1, group.descriptors[0]))
        attr.disabled = 0;
    ioctl(group.descriptors[0], PERF_EVENT_IOC_ENABLE, 0);
    return group;
}

struct raw_group rivals_open(int count)
{
    struct raw_group rivals = {0};
    struct perf_event_attr attr = pmu.home->instructions;
    attr.pinned = 1;
    while (rivals.size < count) {
#ifdef __powerpc__
        /* The driver moves only a task's event to the fifth counter, so a CPU's must name it. */
        if (rivals.size == 4)
            attr.type = PERF_TYPE_RAW, attr.config = 0x500fa;
#endif
        if (!raw_group_add(&rivals, &attr, -1, pmu.home->cpu, -1))
            err(EXIT_FAILURE, "cannot open a rival event");
    }
    return rivals;
}

void raw_group_close(const struct raw_group *group)
{
    for (int i = group->size; i-- > 0;)
        close(group->descriptors[i]);
}

/* The kernel takes a group that would fit an empty PMU, so only running it tells. */
static int counters_for(struct perf_event_attr attr)
{
    attr.pinned = 0;
    for (int size = MOST_COUNTERS; size > 0; size--) {
        const struct raw_group group = raw_group_open(attr, size);
        const bool runs = raw_read(group.descriptors[0]).running > 0;
        raw_group_close(&group);
        if (runs)
            return group.size;
        size = group.size;
    }
    return 0;
}

static bool counts_the_loop(struct perf_event_attr attr)
{
    const int counter = raw_counter_open(attr);
    loop_run(TRIAL);
    const long long count = raw_read(counter).count;
    close(counter);
    return count >= TRIAL;
}

static long device_number(const char *device, const char *file, long absent)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, DEVICES "%s/%s", device, file);
    return host_number(path, absent);
}

/* The first CPU that we may use and on which the event counts. The thread is left there. */
static int cpu_counting(struct perf_event_attr attr)
{
    for (int n = 0; n == 0 || cpu_allowed(n) != cpu_allowed(0); n++) {
        run_on_cpu(cpu_allowed(n));
        if (counts_the_loop(attr))
            return cpu_allowed(n);
    }
    return -1;
}

static void kind_add(const char *name, struct perf_event_attr instructions)
{
    struct kind kind = {.instructions = instructions, .cpu = cpu_counting(instructions)};
    if (kind.cpu < 0 || pmu.kind_count == MOST_KINDS)
        return;
    snprintf(kind.pmu, sizeof kind.pmu, "%s", name);
    kind.counters = counters_for(instructions);
    if (pmu.kind_count == 0 || kind.counters < pmu.counters)
        pmu.counters = kind.counters;
    pmu.kinds[pmu.kind_count++] = kind;
}

static void kinds_find(struct perf_event_attr generic)
{
    glob_t found = {0};
    glob(DEVICES "*/cpus", 0, NULL, &found);
    for (size_t i = 0; found.gl_pathc > 1 && i < found.gl_pathc; i++) {
        const char *name = strtok(found.gl_pathv[i] + strlen(DEVICES), "/");
        kind_add(name, raw_event(device_number(name, "type", 0), RETIRED_INSTRUCTIONS));
    }
    if (found.gl_pathc == 1)
        kind_add(strtok(found.gl_pathv[0] + strlen(DEVICES), "/"), generic);
    if (found.gl_pathc == 0)
        kind_add("cpu", generic);
    globfree(&found);
}

static long long turn_measure(void)
{
    long long least = LLONG_MAX;
    for (int trial = 0; trial < 3; trial++) {
        struct timespec begin;
        struct timespec end;
        clock_gettime(CLOCK_MONOTONIC, &begin);
        loop_run(TRIAL);
        clock_gettime(CLOCK_MONOTONIC, &end);
        const long long spent =
            (end.tv_sec - begin.tv_sec) * 1000000000LL + end.tv_nsec - begin.tv_nsec;
        least = spent < least ? spent : least;
    }
    const long long stated = device_number(pmu.home->pmu, "perf_event_mux_interval_ms", 0);
    pmu.turn_ms = stated > SHORTEST_TURN_MS ? stated : SHORTEST_TURN_MS;
    return pmu.turn_ms * 1000 * TRIAL / least * 1000;
}

bool pmu_find(void)
{
    pmu = (struct pmu){0};
    if (!loop_is_written)
        return false;
#ifdef __powerpc__
    /* The sixth counter runs along with the fifth. When it overflows, QEMU freezes them all and
     * tells nobody. Using it clears it. */
    close(raw_counter_open(raw_event(PERF_TYPE_RAW, 0x600f4)));
#endif
    const struct perf_event_attr generic =
        raw_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    kinds_find(generic);
    for (int i = 0; i < pmu.kind_count && !pmu.home; i++) {
        run_on_cpu(pmu.kinds[i].cpu);
        if (counts_the_loop(generic))
            pmu.home = &pmu.kinds[i];
    }
    if (pmu.home)
        pmu.turn = turn_measure();
    return pmu.home != NULL;
}

/* At most one fixed counter counts instructions, and none counts branches. */
int pmu_general_counters(void)
{
    const int for_branches =
        counters_for(raw_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS));
    return for_branches == pmu.home->counters ? for_branches : pmu.home->counters - 1;
}

int pinned_counter_open(void)
{
    struct perf_event_attr attr = pmu.home->instructions;
    attr.pinned = 1;
    return raw_counter_open(attr);
}

/* The event's page after two turns of the loop, or zeros. */
static struct perf_event_mmap_page page_after_loop(struct perf_event_attr attr)
{
    struct perf_event_mmap_page copy = {0};
    const size_t size = 2 * (size_t)getpagesize();
    const int counter = raw_counter_open(attr);
    struct perf_event_mmap_page *page = mmap(NULL, size, PROT_READ, MAP_SHARED, counter, 0);
    if (page != MAP_FAILED) {
        loop_run(2 * pmu.turn);
        sleep_times(1);
        copy = *page;
        munmap(page, size);
    }
    close(counter);
    return copy;
}

bool pmu_interrupts(void)
{
    struct perf_event_attr attr = pmu.home->instructions;
    attr.sample_period = pmu.turn / 2;
    return page_after_loop(attr).data_head > 0;
}

bool pmu_allows_user_reads(void)
{
    struct perf_event_attr attr = pmu.home->instructions;
    attr.config1 = USER_READ_REQUEST;
    const struct perf_event_mmap_page page = page_after_loop(attr);
    return page.cap_user_rdpmc && page.index;
}

static void system_call_report(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    char text[64];
    const int length = snprintf(text, sizeof text, "system call %d was made; ", info->si_syscall);
    _exit(write(STDOUT_FILENO, text, length) < 0 ? 2 : 1);
}

#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

void system_calls_forbid(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(SYS_write),
        ALLOW(SYS_exit_group),
        ALLOW(SYS_sched_setaffinity),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    const struct sigaction action = {.sa_sigaction = system_call_report, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSYS, &action, NULL) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        err(EXIT_FAILURE, "cannot forbid system calls");
}
