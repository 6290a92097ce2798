#include "components/pmumap/counters/sentinel.h"

#include "components/pmumap/counters/kernel.h"

enum {
    SENTINEL_PAGES = 2,
    FAULTS_PER_ARMING = 32,
    QUIET_READS_PER_ARMING = 32,
};

static bool sentinel_arm(struct user_reads *user)
{
    user->quiet_reads = 0;
    /* The kernel disables a spent event a moment later. Doing it now keeps that from striking
     * after. */
    if (kernel_control(user->sentinel, PERF_EVENT_IOC_DISABLE, 0) < 0)
        return false;
    const uint64_t head = sentinel_head(user);
    if (kernel_control(user->sentinel, PERF_EVENT_IOC_REFRESH, FAULTS_PER_ARMING) < 0)
        return false;
    user->sentinel_spent_at = head + FAULTS_PER_ARMING * sizeof(struct perf_event_header);
    return true;
}

bool sentinel_open(struct user_reads *user, const struct layout *layout)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_period = 1,
        .disabled = 1,
        .exclude_kernel = 1,
    };
    /* A minor or a major fault is also a page fault, so one event watches for all three. */
    for (size_t i = 0; i < layout->counter_count; i++) {
        const struct counter *counter = &layout->counters[i];
        if (counter->kind != COUNTER_FAULTS)
            continue;
        attr.config = PERF_COUNT_SW_PAGE_FAULTS;
        if (!counter->request.attr.exclude_kernel)
            attr.exclude_kernel = 0;
    }
    user->sentinel = kernel_open(&attr, 0, -1, -1);
    if (user->sentinel < 0)
        return false;
    user->sentinel_page = kernel_map(user->sentinel, SENTINEL_PAGES);
    if (user->sentinel_page)
        return sentinel_arm(user);
    kernel_close(user->sentinel);
    return false;
}

void sentinel_close(struct user_reads *user, bool same_process)
{
    if (!user->sentinel_page)
        return;
    if (same_process)
        kernel_unmap(user->sentinel_page, SENTINEL_PAGES);
    kernel_close(user->sentinel);
    user->sentinel_page = NULL;
}

void sentinel_note_read(struct user_reads *user, bool quiet)
{
    if (quiet && ++user->quiet_reads == QUIET_READS_PER_ARMING)
        sentinel_arm(user);
}
