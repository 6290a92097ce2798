/* A simulated PMU behind the system-call seam. Linked in place of lib/count/kernel.c. */
#ifndef PMUMAP_TEST_FAKE_KERNEL_H
#define PMUMAP_TEST_FAKE_KERNEL_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct fake_event {
    struct perf_event_attr attr;
    pid_t pid;
    int cpu;
    struct fake_event *leader; /* itself, for a leader */
    bool open;
    bool enabled;
    bool failed; /* pinned, and found no room */
    unsigned long long id, count, time_enabled, time_running;
};

struct fake_kernel {
    unsigned counters; /* a group with more hardware events than this is refused */
    unsigned held;     /* of those, how many someone else has; opening does not notice */
    unsigned
        dead_counter; /* the n-th event of a group runs and stays at 0, and others count at once */
    bool elsewhere;   /* the thread is on another kind of core */
    int (*judge)(const struct perf_event_attr *attr); /* an errno to refuse with, or 0 */

    size_t opened; /* `events` has every one that was opened, in that order */
    struct fake_event events[4096];
};

extern struct fake_kernel fake_kernel;

void fake_kernel_reset(unsigned counters);

/* Lets time pass. Each millisecond on a counter adds fake_rate() to an event. */
void fake_kernel_run(unsigned milliseconds);
unsigned long long fake_rate(const struct perf_event_attr *attr);

const struct fake_event *last_opened(void);

size_t fake_kernel_open_events(void);
size_t fake_kernel_open_groups(void);

#endif
