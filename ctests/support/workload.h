/* Work with a known number of events, and ways to watch the process do it. */
#ifndef PMUMAP_TEST_WORKLOAD_H
#define PMUMAP_TEST_WORKLOAD_H

#include <stdbool.h>
#include <stddef.h>

/* Exactly this many page faults, in user mode or in the kernel. */
void fault_pages(size_t count);
void fault_pages_in_kernel(size_t count);

/* Keeps the thread on a CPU for this long. */
void spin(long microseconds);
void sleep_times(int count);

/* By the scheduler's own books. A sleep that is over before it begins makes none. */
long switches_so_far(void);

/* The thread's calls of read(), or -1 if the kernel does not count them. */
long kernel_reads_made(void);

/* The n-th CPU that the process could use at its start, wrapping around. */
int cpu_allowed(int n);
void run_on_cpu(int cpu);
void run_anywhere(void);

/* Whether new threads can inherit an event that forked children do not, as from Linux 5.13. */
bool kernel_follows_threads(void);

int perf_descriptor_count(void);
/* The n-th, by number. -1 past the last. */
int perf_descriptor(int n);
int perf_mapping_count(void);

#endif
