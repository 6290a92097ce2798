/* Every perf_event system call. Each returns -1, or NULL, and sets errno on failure. */
#ifndef PMUMAP_COUNT_KERNEL_H
#define PMUMAP_COUNT_KERNEL_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The descriptor closes on exec. */
int kernel_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader);
void kernel_close(int descriptor);
/* Puts another event behind a descriptor in one step, and closes that event's own descriptor. */
int kernel_replace(int descriptor, int replacement);
ssize_t kernel_read(int descriptor, void *buffer, size_t size);
int kernel_control(int descriptor, unsigned long request, uintptr_t argument);

/* Has each overflow raise the signal in the calling thread. */
int kernel_signal(int descriptor, int signal);

/* Maps the event's own page, and a ring of `pages - 1`, which the kernel overwrites at will. */
struct perf_event_mmap_page *kernel_map(int descriptor, size_t pages);
void kernel_unmap(struct perf_event_mmap_page *page, size_t pages);

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define HOT __attribute__((always_inline)) static inline
#define OUT_OF_LINE __attribute__((noinline)) static

/* For a plain field that one thread writes while others read it. */
#define READ_ONCE(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define WRITE_ONCE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

#endif
