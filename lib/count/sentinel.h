/*
 * The sentinel is one more event, whose mapped page tells a thread that it has neither left its
 * CPU nor faulted since it last looked.
 *
 * The kernel changes the page's lock each time the thread comes back to a CPU, and moves the
 * ring's head at each fault. That slows both, so the sentinel disables itself after a few faults,
 * we disable it when it saves no reads, and it is armed again only once reads have paid for it.
 */
#ifndef PMUMAP_COUNT_SENTINEL_H
#define PMUMAP_COUNT_SENTINEL_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct sentinel {
    struct perf_event_mmap_page *page;
    int descriptor;
    bool enabled;
    uint64_t spent_at; /* the ring's head once it has disabled itself */
    unsigned vain_reads;
    unsigned quiet_reads;
    unsigned quiet_reads_wanted;
};

enum watched_faults {
    NO_FAULTS,
    USER_FAULTS,
    ALL_FAULTS,
};

bool sentinel_open(struct sentinel *sentinel, enum watched_faults watched);
void sentinel_close(struct sentinel *sentinel, bool same_process);

/* Each tells of a read that went to the kernel. */
void sentinel_note_armed_read(struct sentinel *sentinel, bool saved_reads_since_last);
void sentinel_note_unarmed_read(struct sentinel *sentinel, bool no_fault_since_last);

static inline uint32_t sentinel_lock(const struct sentinel *sentinel)
{
    return __atomic_load_n(&sentinel->page->lock, __ATOMIC_RELAXED);
}

static inline uint64_t sentinel_head(const struct sentinel *sentinel)
{
    return __atomic_load_n(&sentinel->page->data_head, __ATOMIC_RELAXED);
}

static inline bool sentinel_is_armed(const struct sentinel *sentinel, uint64_t head)
{
    return sentinel->enabled && head < sentinel->spent_at;
}

#endif
