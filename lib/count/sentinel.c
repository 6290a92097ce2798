#include "lib/count/sentinel.h"

#include "lib/count/kernel.h"
#include "lib/count/process.h"

enum {
    SENTINEL_PAGES = 2,
    LOCKED_MEMORY_PARTS = 4,
    FAULTS_PER_SENTINEL = 128,
    KERNEL_READS_PER_REVIEW = 16, /* it must have saved as many */
    READS_THAT_PAY = 128,         /* arming and dropping one costs nearly as much as these */
    MOST_SETBACKS = 3,
};

bool sentinel_is_spent(uint64_t head)
{
    return head >= FAULTS_PER_SENTINEL * sizeof(struct perf_event_header);
}

bool sentinel_is_of_use(struct sentinel *sentinel)
{
    if (++sentinel->kernel_reads == KERNEL_READS_PER_REVIEW) {
        if (sentinel->saved_reads - sentinel->saved_before < KERNEL_READS_PER_REVIEW)
            return false;
        sentinel->kernel_reads = 0;
        sentinel->saved_before = sentinel->saved_reads;
    }
    return !sentinel_is_spent(sentinel_head(sentinel));
}

static void sentinel_forget(struct sentinel *sentinel)
{
    const unsigned setbacks = sentinel->setbacks + (sentinel->setbacks < MOST_SETBACKS);
    *sentinel =
        (struct sentinel){.setbacks = sentinel->saved_reads < READS_THAT_PAY ? setbacks : 0};
}

void sentinel_arm(struct sentinel *sentinel, enum watched_faults watched)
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
    const int descriptor = kernel_open(&attr, 0, -1, -1);
    if (descriptor >= 0) {
        sentinel->page = optional_pages_map(descriptor, SENTINEL_PAGES, LOCKED_MEMORY_PARTS);
        const bool armed = sentinel->page && kernel_control(descriptor, PERF_EVENT_IOC_REFRESH,
                                                            FAULTS_PER_SENTINEL) == 0;
        kernel_close(descriptor);
        if (armed)
            return;
    }
    if (sentinel->page)
        optional_pages_unmap(sentinel->page, SENTINEL_PAGES);
    sentinel_forget(sentinel);
}

void sentinel_drop(struct sentinel *sentinel, bool same_process)
{
    if (!sentinel->page)
        return;
    if (same_process)
        optional_pages_unmap(sentinel->page, SENTINEL_PAGES);
    sentinel_forget(sentinel);
}
