/*
 * The sentinel is one more event, whose mapped page tells a thread that it has neither left its
 * CPU nor faulted since it last looked.
 *
 * The kernel changes the page's lock each time the thread comes back to a CPU, and moves the
 * ring's head at each fault. That slows both, so the sentinel disables itself after some faults,
 * we drop it when it saves no reads, and a new one is armed only once reads have paid for it.
 * Its mapping keeps it alive, so it takes none of the program's descriptors.
 */
#ifndef PMUMAP_COUNT_SENTINEL_H
#define PMUMAP_COUNT_SENTINEL_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct sentinel {
    struct perf_event_mmap_page *page; /* NULL unless it is armed */
    uint64_t saved_reads;              /* by this one */
    uint64_t saved_before;             /* as of its last review */
    unsigned kernel_reads;             /* since then */
    unsigned reads_without;
    unsigned setbacks; /* the sentinels in a row that did not pay */
};

enum watched_faults {
    NO_FAULTS,
    USER_FAULTS,
    ALL_FAULTS,
};

enum {
    FEWEST_READS_WITHOUT = 32 /* before one is armed, so a one-off measurement never pays for it */
};

/* Tells of a read through the kernel while there is none. False once it is time to arm one. */
static inline bool sentinel_can_wait(struct sentinel *sentinel)
{
    return ++sentinel->reads_without < (unsigned)FEWEST_READS_WITHOUT << 2 * sentinel->setbacks;
}

/* Tells of a read through the kernel in spite of it. False once it is time to drop it. */
bool sentinel_is_of_use(struct sentinel *sentinel);

void sentinel_arm(struct sentinel *sentinel, enum watched_faults watched);
void sentinel_drop(struct sentinel *sentinel, bool same_process);

/* It has disabled itself. */
bool sentinel_is_spent(uint64_t head);

static inline uint32_t sentinel_lock(const struct sentinel *sentinel)
{
    return __atomic_load_n(&sentinel->page->lock, __ATOMIC_RELAXED);
}

static inline uint64_t sentinel_head(const struct sentinel *sentinel)
{
    return __atomic_load_n(&sentinel->page->data_head, __ATOMIC_RELAXED);
}

#endif
