/* Facts of this machine, asked of the kernel itself. Only these decide whether a test can run. */
#ifndef PMUMAP_TEST_HOST_H
#define PMUMAP_TEST_HOST_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A running counter of the calling thread, or -1. */
static inline int raw_counter_open(struct perf_event_attr attr)
{
    attr.size = sizeof attr;
    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static inline bool host_opens(struct perf_event_attr attr, int pid, int cpu)
{
    attr.size = sizeof attr;
    const int descriptor = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
    return descriptor >= 0 && close(descriptor) == 0;
}

/* The number that a file begins with, or `absent`. */
static inline long host_number(const char *path, long absent)
{
    char text[32];
    FILE *file = fopen(path, "re");
    const bool found = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    return found ? strtol(text, NULL, 10) : absent;
}

static inline long host_paranoia(void)
{
    return host_number("/proc/sys/kernel/perf_event_paranoid", 3);
}

static inline bool host_counts(void)
{
    return host_opens((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1}, 0,
                      -1);
}

static inline bool host_counts_kernel(void)
{
    return host_opens((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, 0, -1);
}

static inline bool host_counts_cpus(void)
{
    return host_opens((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, -1, 0);
}

/* Some drivers take no exclude bit, and others need one from an ordinary user. */
static inline bool host_counts_cycles(void)
{
    return host_opens((struct perf_event_attr){.exclude_kernel = 1, .exclude_hv = 1}, 0, -1) ||
           host_opens((struct perf_event_attr){0}, 0, -1);
}

static inline bool host_counts_tsc(void)
{
    const long type = host_number("/sys/bus/event_source/devices/msr/type", -1);
    return type >= 0 && host_opens((struct perf_event_attr){.type = (uint32_t)type}, 0, -1);
}

/* For good. Locked pages are charged to the user, so root becomes one that no other test is. */
static inline bool user_become_ordinary(void)
{
    const uid_t user = 50000 + (uid_t)getpid() % 10000;
    return geteuid() != 0 || (setgid(user) == 0 && setuid(user) == 0);
}

#endif
