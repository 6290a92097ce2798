/* The processor's counters, asked through perf_event itself. Nothing here goes through PAPI. */
#ifndef PMUMAP_TEST_PMU_H
#define PMUMAP_TEST_PMU_H

#include <linux/perf_event.h>
#include <stdbool.h>

enum {
    MOST_KINDS = 4,
    MOST_COUNTERS = 33
};

/* A kind of core. Only a hybrid processor has several, and gives them names. */
struct kind {
    char pmu[64];
    int cpu; /* the first one that this process may use */
    struct perf_event_attr instructions;
    int counters; /* that can count instructions at once, as things stand */
};

extern struct pmu {
    struct kind kinds[MOST_KINDS];
    int kind_count;
    const struct kind *home; /* where the kernel's generic events count */
    int counters;            /* the fewest of any kind */
    long long turn_ms;       /* the length of a turn of multiplexing, but at least 4 ms */
    long long turn;          /* instructions of the loop in that time */
} pmu;

/* Fills `pmu` in and binds the thread to the home CPU. False if no instructions are counted. */
bool pmu_find(void);

/* Counts the thread's instructions at home, ahead of any multiplexed event. */
int pinned_counter_open(void);

/* These three ask about the home CPU. */
int pmu_general_counters(void);
bool pmu_interrupts(void);
bool pmu_allows_user_reads(void);

/* Counting user mode only. */
struct perf_event_attr raw_event(unsigned type, unsigned long long config);

struct reading {
    long long count, enabled, running;
};

/* The count is -1 if the kernel has thrown a pinned event off. */
struct reading raw_read(int descriptor);

/* A running group of the calling thread, as large as the kernel takes up to `size`. */
struct raw_group {
    int size;
    int descriptors[MOST_COUNTERS];
};

struct raw_group raw_group_open(struct perf_event_attr attr, int size);

/* Events that each take a counter of the home CPU, ahead of any task's. They need privilege. */
struct raw_group rivals_open(int count);

void raw_group_close(const struct raw_group *group);

/* From here on, any system call ends the process, but those that print, exit or move it. */
void system_calls_forbid(void);

#endif
