#include "lib/count/ring.h"

#include "lib/count/clock.h"
#include "lib/count/kernel.h"

enum {
    SWITCH_PAGES = 1 + 1,
    OVERFLOW_PAGES = 1 + 2, /* holds more samples than the kernel allows in one tick */
};

/* A sample fills one cell, and a record of throttling two. */
struct cell {
    struct perf_event_header header;
    union {
        uint64_t address, time;
    };
};

static bool cell_begins(const struct cell *cell, uint32_t type, size_t cells)
{
    return cell->header.type == type && cell->header.size == cells * sizeof *cell;
}

bool ring_map(struct ring *ring, int descriptor, bool for_overflows)
{
    *ring = (struct ring){.pages = for_overflows ? OVERFLOW_PAGES : SWITCH_PAGES};
    ring->page = kernel_map(descriptor, ring->pages);
    return ring->page != NULL;
}

void ring_unmap(struct ring *ring, bool same_process)
{
    if (ring->page && same_process)
        kernel_unmap(ring->page, ring->pages);
    ring->page = NULL;
}

static uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

bool ring_is_empty(const struct ring *ring)
{
    return ring->tail == ring_head(ring);
}

static const void *ring_at(const struct ring *ring, uint64_t position)
{
    const struct perf_event_mmap_page *page = ring->page;
    return (const char *)page + page->data_offset + (position & (page->data_size - 1));
}

/* The position, or else the oldest after it that has not been overwritten. */
static uint64_t ring_intact_from(const struct ring *ring, uint64_t position, uint64_t head)
{
    return head - position > ring->page->data_size ? head - ring->page->data_size : position;
}

bool ring_take_sample(struct ring *ring, uintptr_t *address)
{
    const uint64_t head = ring_head(ring);
    for (ring->tail = ring_intact_from(ring, ring->tail, head); ring->tail < head;) {
        const struct cell *cell = ring_at(ring, ring->tail);
        ring->tail += sizeof *cell;
        if (!cell_begins(cell, PERF_RECORD_SAMPLE, 1))
            continue;
        const bool in_user_mode =
            (cell->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
        *address = in_user_mode ? (uintptr_t)cell->address : 0;
        return true;
    }
    return false;
}

bool ring_is_behind(const struct ring *ring)
{
    const uint64_t head = ring_head(ring);
    int samples = 0;
    for (uint64_t at = ring_intact_from(ring, ring->tail, head); at < head && samples < 2;
         at += sizeof(struct cell))
        samples += cell_begins(ring_at(ring, at), PERF_RECORD_SAMPLE, 1);
    return samples == 2;
}

enum throttling ring_throttling(struct ring *ring, bool forget)
{
    /* A tick may come, and lift the throttling, on the kernel's way to a prompt handler. */
    const uint64_t way_to_handler = 250 * MICROSECONDS;
    const uint64_t head = ring_head(ring);
    uint64_t stop = head;
    uint64_t stop_time = 0;
    bool lost = false;
    for (uint64_t at = ring_intact_from(ring, ring->searched, head); at < head;
         at += sizeof(struct cell)) {
        const struct cell *cell = ring_at(ring, at);
        if (cell_begins(cell, PERF_RECORD_THROTTLE, 2)) {
            stop = at;
            stop_time = cell->time;
        } else if (cell_begins(cell, PERF_RECORD_UNTHROTTLE, 2) && stop != head) {
            lost |= cell->time - stop_time > way_to_handler;
            stop = head;
        }
    }
    ring->searched = forget ? head : stop;
    if (lost)
        return THROTTLING_COST_COUNTS;
    return stop == head ? THROTTLING_NONE : THROTTLING_LASTS;
}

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

uint64_t ring_count_switches(struct ring *ring, bool advance)
{
    const uint64_t head = ring_head(ring);
    const uint64_t records = (head - ring->tail) / sizeof(struct perf_event_header);
    if (records == 0)
        return ring->switches;

    /* Records alternate, so the last tells how many were departures, even if the ring wrapped. */
    const struct perf_event_header *last = ring_at(ring, head - sizeof *last);
    const bool left = last->misc & PERF_RECORD_MISC_SWITCH_OUT;
    const uint64_t switches = ring->switches + (records + left) / 2;
    if (advance) {
        ring->tail = head;
        ring->switches = switches;
    }
    return switches;
}
