#include "lib/count/sentinel.h"

#include "lib/count/kernel.h"

#define RECORD_SIZE sizeof(struct perf_event_header)

enum {
    SENTINEL_PAGES = 2,
    FAULTS_PER_ARMING = 32,
    VAIN_READS_PER_ARMING = 32,
    FEWEST_QUIET_READS = 32,
    MOST_QUIET_READS = 512,
};

static bool sentinel_disarm(struct sentinel *sentinel)
{
    sentinel->enabled = false;
    sentinel->vain_reads = sentinel->quiet_reads = 0;
    return kernel_control(sentinel->descriptor, PERF_EVENT_IOC_DISABLE, 0) == 0;
}

static bool sentinel_arm(struct sentinel *sentinel)
{
    /* The kernel disables a spent event a moment later, which must not strike after the refresh. */
    if (!sentinel_disarm(sentinel))
        return false;
    /* A refresh adds to what is left of the last one. */
    const uint64_t head = sentinel_head(sentinel);
    const uint64_t left = head < sentinel->spent_at ? (sentinel->spent_at - head) / RECORD_SIZE : 0;
    const uintptr_t more = (uintptr_t)(FAULTS_PER_ARMING - left);
    if (kernel_control(sentinel->descriptor, PERF_EVENT_IOC_REFRESH, more) < 0)
        return false;
    sentinel->spent_at = head + FAULTS_PER_ARMING * RECORD_SIZE;
    sentinel->enabled = true;
    return true;
}

bool sentinel_open(struct sentinel *sentinel, enum watched_faults watched)
{
    /* A minor or a major fault is also a page fault, so one event watches for all three. */
    const struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = watched == NO_FAULTS ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = 1,
        .disabled = 1,
        .pinned = 1, /* like the set, so that a switch handles both in one pass */
        .exclude_kernel = watched != ALL_FAULTS,
    };
    *sentinel = (struct sentinel){.descriptor = kernel_open(&attr, 0, -1, -1),
                                  .quiet_reads_wanted = FEWEST_QUIET_READS};
    if (sentinel->descriptor < 0)
        return false;
    sentinel->page = kernel_map(sentinel->descriptor, SENTINEL_PAGES);
    if (sentinel->page)
        return sentinel_arm(sentinel);
    kernel_close(sentinel->descriptor);
    return false;
}

void sentinel_close(struct sentinel *sentinel, bool same_process)
{
    if (!sentinel->page)
        return;
    if (same_process) {
        sentinel_disarm(sentinel); /* a child may hold its descriptor */
        kernel_unmap(sentinel->page, SENTINEL_PAGES);
    }
    kernel_close(sentinel->descriptor);
    sentinel->page = NULL;
}

void sentinel_note_armed_read(struct sentinel *sentinel, bool saved_reads_since_last)
{
    if (saved_reads_since_last) {
        sentinel->vain_reads = 0;
        sentinel->quiet_reads_wanted = FEWEST_QUIET_READS;
    } else if (++sentinel->vain_reads == VAIN_READS_PER_ARMING) {
        sentinel_disarm(sentinel);
        if (sentinel->quiet_reads_wanted < MOST_QUIET_READS)
            sentinel->quiet_reads_wanted *= 2;
    }
}

void sentinel_note_unarmed_read(struct sentinel *sentinel, bool no_fault_since_last)
{
    if (no_fault_since_last && ++sentinel->quiet_reads == sentinel->quiet_reads_wanted)
        sentinel_arm(sentinel);
}
