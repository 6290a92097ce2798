#include "lib/count/switch_log.h"

#include <stdlib.h>

#include "lib/count/kernel.h"

enum {
    LOG_PAGES = 2
};

struct switch_log {
    struct perf_event_mmap_page *page;
    uint64_t head;
    uint64_t total;
};

bool switch_log_replaces(struct perf_event_attr *attr, pid_t pid, int signal)
{
    /* The kernel maps no ring for an inherited event. */
    if (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_CONTEXT_SWITCHES ||
        attr->inherit || pid < 0 || signal)
        return false;
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->context_switch = 1;
    attr->exclude_kernel = 1;
    return true;
}

struct switch_log *switch_log_map(int descriptor)
{
    struct switch_log *log = calloc(1, sizeof *log);
    if (log)
        log->page = kernel_map(descriptor, LOG_PAGES);
    if (log && log->page)
        return log;
    free(log);
    return NULL;
}

void switch_log_free(struct switch_log *log, bool mapped)
{
    if (log && mapped)
        kernel_unmap(log->page, LOG_PAGES);
    free(log);
}

uint64_t switch_log_total(struct switch_log *log, bool advance)
{
    const struct perf_event_mmap_page *page = log->page;
    const uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    const uint64_t records = (head - log->head) / sizeof(struct perf_event_header);
    if (records == 0)
        return log->total;

    /* Records alternate, so the last one tells how many were departures, even if the ring wrapped.
     */
    const struct perf_event_header *ring = (const void *)((const char *)page + page->data_offset);
    const uint64_t last = (head - sizeof *ring) % page->data_size / sizeof *ring;
    const bool left = ring[last].misc & PERF_RECORD_MISC_SWITCH_OUT;
    const uint64_t total = log->total + (records + left) / 2;
    if (advance) {
        log->head = head;
        log->total = total;
    }
    return total;
}
