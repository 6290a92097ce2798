/*
 * The instruction that reads a hardware counter from user space, on each architecture. It neither
 * waits for the instructions before it nor holds up those after it, so a fence must do that.
 */
#ifndef PMUMAP_COUNT_USER_COUNTER_H
#define PMUMAP_COUNT_USER_COUNTER_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/base/host_files.h"

/*
 * On a hybrid, a thread that moves between looking at a counter's page and reading its register
 * can ask for one that its new core lacks, and be killed. A guarded read does both in a restartable
 * sequence, which the kernel abandons if the thread leaves its CPU.
 */
#if (defined(__x86_64__) || defined(__aarch64__)) && __has_include(<sys/rseq.h>)
#include <sys/rseq.h>

/* Label 0 describes the sequence from 1 to 2, which is abandoned to 3. */
#define SEQUENCE_DESCRIPTOR                                                                        \
    ".pushsection .data.rel.ro, \"aw\"\n"                                                          \
    ".balign 32\n"                                                                                 \
    "0: .quad 0, 1f, 2f - 1f, 3f\n"                                                                \
    ".popsection\n"

static inline volatile struct rseq *thread_rseq(void)
{
    return (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
}
#endif

#if defined(__x86_64__) || defined(__i386__)

static inline bool user_counter_allowed(const char *pmu)
{
#ifdef __i386__
    if (!__builtin_cpu_supports("sse2")) /* which brought lfence */
        return false;
#endif
    /* Only root may read the setting. It is on by default, and the page has the last word. */
    return host_file_number(1, PMU_DIRECTORY "/%s/rdpmc", pmu) > 0;
}

static inline void user_counter_ask(struct perf_event_attr *attr)
{
    (void)attr;
}

/* Intel's top-down ratios are no count. */
static inline bool user_counter_exists(uint32_t number)
{
    return !(number & UINT32_C(1) << 29);
}

static inline void user_counter_fence(void)
{
    __asm__ volatile("lfence" : : : "memory");
}

/* GCC has no builtin for it on x86 before release 11. */
static inline uintptr_t thread_pointer(void)
{
    uintptr_t pointer = 0;
#ifdef __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
    __asm__("mov %%gs:0, %0" : "=r"(pointer));
#endif
    return pointer;
}

static inline uint64_t user_counter_read(uint32_t number)
{
    unsigned long low = 0;
    unsigned long high = 0;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (uint64_t)high << 32 | low;
}

#if defined(__x86_64__) && defined(RSEQ_SIG)
#define USER_COUNTER_GUARDED

static inline bool user_counter_read_guarded(uint32_t number, const volatile uint32_t *lock,
                                             uint32_t expected, uint64_t *value)
{
    uint64_t low = 0;
    uint64_t high = 0;
    uint32_t done = 0;
    __asm__ volatile(
        SEQUENCE_DESCRIPTOR "leaq 0b(%%rip), %%rax\n"
                            "movq %%rax, %[sequence]\n"
                            "1: cmpl %[expected], %[lock]\n"
                            "jne 3f\n"
                            "rdpmc\n"
                            "2: incl %[done]\n"
                            "jmp 3f\n"
                            ".long %c[signature]\n"
                            "3: movq $0, %[sequence]"
        : "=&a"(low), "=&d"(high), [done] "+r"(done), [sequence] "=m"(thread_rseq()->rseq_cs)
        : "c"(number), [expected] "r"(expected), [lock] "m"(*lock), [signature] "i"(RSEQ_SIG)
        : "memory", "cc");
    *value = high << 32 | low;
    return done;
}
#endif

#elif defined(__aarch64__)

static inline bool user_counter_allowed(const char *pmu)
{
    (void)pmu;
    return host_file_number(0, "/proc/sys/kernel/perf_user_access") > 0;
}

static inline void user_counter_ask(struct perf_event_attr *attr)
{
    attr->config1 |= 2; /* the driver's "rdpmc" format bit */
}

static inline bool user_counter_exists(uint32_t number)
{
    return number < 32;
}

static inline void user_counter_fence(void)
{
    __asm__ volatile("isb" : : : "memory");
}

static inline uintptr_t thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

/* A register's name is part of the instruction, so each counter needs its own. */
#define EVENT_COUNTER(X, number) X(number, "pmevcntr" #number "_el0")
#define FIVE_COUNTERS(X, a, b, c, d, e)                                                            \
    EVENT_COUNTER(X, a)                                                                            \
    EVENT_COUNTER(X, b) EVENT_COUNTER(X, c) EVENT_COUNTER(X, d) EVENT_COUNTER(X, e)
#define ALL_COUNTERS(X)                                                                            \
    FIVE_COUNTERS(X, 0, 1, 2, 3, 4)                                                                \
    FIVE_COUNTERS(X, 5, 6, 7, 8, 9)                                                                \
    FIVE_COUNTERS(X, 10, 11, 12, 13, 14)                                                           \
    FIVE_COUNTERS(X, 15, 16, 17, 18, 19)                                                           \
    FIVE_COUNTERS(X, 20, 21, 22, 23, 24)                                                           \
    FIVE_COUNTERS(X, 25, 26, 27, 28, 29)                                                           \
    EVENT_COUNTER(X, 30) X(31, "pmccntr_el0")

#define READ_CASE(number, name)                                                                    \
    case number:                                                                                   \
        __asm__ volatile("mrs %0, " name : "=r"(value) : : "memory");                              \
        break;

__attribute__((always_inline)) static inline uint64_t user_counter_read(uint32_t number)
{
    uint64_t value = 0;
    switch (number % 32) {
        ALL_COUNTERS(READ_CASE)
    }
    return value;
}

#ifdef RSEQ_SIG
#define USER_COUNTER_GUARDED

#define GUARDED_READ_CASE(number, name)                                                            \
    case number:                                                                                   \
        __asm__ volatile(                                                                          \
            SEQUENCE_DESCRIPTOR "adrp %[value], 0b\n"                                              \
                                "add %[value], %[value], :lo12:0b\n"                               \
                                "str %[value], %[sequence]\n"                                      \
                                "1: ldr %w[value], %[lock]\n"                                      \
                                "cmp %w[value], %w[expected]\n"                                    \
                                "b.ne 3f\n"                                                        \
                                "mrs %[value], " name "\n"                                         \
                                "2: mov %w[done], 1\n"                                             \
                                "b 3f\n"                                                           \
                                ".inst %c[signature]\n"                                            \
                                "3: str xzr, %[sequence]"                                          \
            : [value] "=&r"(*value), [done] "+r"(done), [sequence] "=Q"(thread_rseq()->rseq_cs)    \
            :                                                                                      \
            [expected] "r"(expected), [lock] "Q"(*lock), [signature] "i"((uint64_t)RSEQ_SIG_CODE)  \
            : "memory", "cc");                                                                     \
        break;

static inline bool user_counter_read_guarded(uint32_t number, const volatile uint32_t *lock,
                                             uint32_t expected, uint64_t *value)
{
    uint32_t done = 0;
    switch (number % 32) {
        ALL_COUNTERS(GUARDED_READ_CASE)
    }
    return done;
}
#endif

#else

static inline bool user_counter_allowed(const char *pmu)
{
    (void)pmu;
    return false;
}

static inline void user_counter_ask(struct perf_event_attr *attr)
{
    (void)attr;
}

static inline bool user_counter_exists(uint32_t number)
{
    (void)number;
    return false;
}

static inline void user_counter_fence(void)
{
}

static inline uintptr_t thread_pointer(void)
{
    return 0;
}

static inline uint64_t user_counter_read(uint32_t number)
{
    (void)number;
    return 0;
}

#endif

#ifdef USER_COUNTER_GUARDED

static inline bool user_counter_has_guard(void)
{
    return __rseq_size > 0 && (int32_t)thread_rseq()->cpu_id >= 0;
}

#else

static inline bool user_counter_has_guard(void)
{
    return false;
}

static inline bool user_counter_read_guarded(uint32_t number, const volatile uint32_t *lock,
                                             uint32_t expected, uint64_t *value)
{
    (void)number, (void)lock, (void)expected, (void)value;
    return false;
}

#endif
#endif
