/* The instruction that reads a hardware counter from user space, on each architecture. */
#ifndef PMUMAP_COUNT_USER_COUNTER_H
#define PMUMAP_COUNT_USER_COUNTER_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/host_files.h"

#if defined(__x86_64__) || defined(__i386__)

static inline bool user_counter_allowed(void)
{
    return host_file_number(0, PMU_DIRECTORY "/cpu/rdpmc") > 0 ||
           host_file_number(0, PMU_DIRECTORY "/cpu_core/rdpmc") > 0;
}

static inline void user_counter_ask(struct perf_event_attr *attr)
{
    (void)attr;
}

static inline bool user_counter_read(uint32_t number, uint64_t *value)
{
    const uint32_t packed_metrics = UINT32_C(1) << 29; /* Intel's top-down ratios are no count */
    if (number & packed_metrics)
        return false;
    uint32_t low = 0;
    uint32_t high = 0;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    *value = (uint64_t)high << 32 | low;
    return true;
}

#elif defined(__aarch64__)

static inline bool user_counter_allowed(void)
{
    return host_file_number(0, "/proc/sys/kernel/perf_user_access") > 0;
}

static inline void user_counter_ask(struct perf_event_attr *attr)
{
    attr->config1 |= 2; /* the driver's "rdpmc" format bit */
}

/* A register's name is part of the instruction, so each counter needs its own. */
#define READ_REGISTER(number, name)                                                                \
    case number:                                                                                   \
        __asm__ volatile("mrs %0, " name : "=r"(*value) : : "memory");                             \
        return true;
#define READ_COUNTER(number) READ_REGISTER(number, "pmevcntr" #number "_el0")
#define READ_FIVE(a, b, c, d, e)                                                                   \
    READ_COUNTER(a) READ_COUNTER(b) READ_COUNTER(c) READ_COUNTER(d) READ_COUNTER(e)

static inline bool user_counter_read(uint32_t number, uint64_t *value)
{
    switch (number) {
        READ_FIVE(0, 1, 2, 3, 4)
        READ_FIVE(5, 6, 7, 8, 9)
        READ_FIVE(10, 11, 12, 13, 14)
        READ_FIVE(15, 16, 17, 18, 19)
        READ_FIVE(20, 21, 22, 23, 24)
        READ_FIVE(25, 26, 27, 28, 29)
        READ_COUNTER(30)
        READ_REGISTER(31, "pmccntr_el0")
    default:
        return false;
    }
}

#else

static inline bool user_counter_allowed(void)
{
    return false;
}

static inline void user_counter_ask(struct perf_event_attr *attr)
{
    (void)attr;
}

static inline bool user_counter_read(uint32_t number, uint64_t *value)
{
    (void)number, (void)value;
    return false;
}

#endif
#endif
