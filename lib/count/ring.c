/* Reads the records in a counter's ring. */
#include "lib/count/clock.h"
#include "lib/count/counter.h"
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
    ring->mapping =
        mapping_create(descriptor, for_overflows ? OVERFLOW_PAGES : SWITCH_PAGES, MAPPING_NEEDED);
    return ring->mapping != NULL;
}

static uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->mapping->page->data_head, __ATOMIC_ACQUIRE);
}

bool ring_is_empty(const struct ring *ring)
{
    return ring->tail == ring_head(ring);
}

static const void *ring_at(const struct ring *ring, uint64_t position)
{
    const struct perf_event_mmap_page *page = ring->mapping->page;
    return (const char *)page + page->data_offset + (position & (page->data_size - 1));
}

/* The position, or else the oldest after it that has not been overwritten. */
static uint64_t ring_intact_from(const struct ring *ring, uint64_t position, uint64_t head)
{
    const uint64_t size = ring->mapping->page->data_size;
    return head - position > size ? head - size : position;
}

static uintptr_t sample_address(const struct cell *cell)
{
    const bool in_user_mode =
        (cell->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    return in_user_mode ? (uintptr_t)cell->address : 0;
}

bool ring_take_sample(struct ring *ring, uintptr_t *address)
{
    const uint64_t head = ring_head(ring);
    for (uint64_t at = ring_intact_from(ring, ring->tail, head); at < head;) {
        const struct cell *cell = ring_at(ring, at);
        at += sizeof *cell;
        atomic_store_explicit(&ring->tail, at, memory_order_relaxed);
        if (cell_begins(cell, PERF_RECORD_SAMPLE, 1)) {
            *address = sample_address(cell);
            return true;
        }
    }
    return false;
}

int ring_peek_samples(const struct ring *ring, uintptr_t *address)
{
    const uint64_t tail = ring->tail;
    const uint64_t head = ring_head(ring);
    int samples = 0;
    for (uint64_t at = ring_intact_from(ring, tail, head); at < head && samples < 2;
         at += sizeof(struct cell)) {
        const struct cell *cell = ring_at(ring, at);
        if (cell_begins(cell, PERF_RECORD_SAMPLE, 1) && ++samples == 1)
            *address = sample_address(cell);
    }
    return samples;
}

uint64_t ring_time_throttled(struct ring *ring, bool forget)
{
    uint64_t searched = ring->searched;
    const uint64_t head = ring_head(ring);
    uint64_t stop = head;
    uint64_t stop_time = 0;
    uint64_t time = 0;
    for (uint64_t at = ring_intact_from(ring, searched, head); at < head;
         at += sizeof(struct cell)) {
        const struct cell *cell = ring_at(ring, at);
        if (cell_begins(cell, PERF_RECORD_THROTTLE, 2)) {
            stop = at;
            stop_time = cell->time;
        } else if (cell_begins(cell, PERF_RECORD_UNTHROTTLE, 2) && stop != head) {
            time += cell->time - stop_time;
            stop = head;
        }
    }
    if (stop != head)
        time += clock_now() - stop_time;
    /* The overflow handler may have come between, and has then judged these records. */
    const uint64_t next = forget ? head : stop;
    return atomic_compare_exchange_strong(&ring->searched, &searched, next) ? time : 0;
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

void switch_log_restart(struct ring *ring)
{
    ring->tail = ring_head(ring);
}

uint64_t switch_log_count(const struct ring *ring)
{
    const uint64_t tail = ring->tail;
    uint64_t head = 0;
    bool left = false;
    /* Records alternate, so the last tells how many were departures, even if the ring wrapped. */
    do {
        head = ring_head(ring);
        const struct perf_event_header *last = ring_at(ring, head - sizeof *last);
        left = head != tail && READ_ONCE(last->misc) & PERF_RECORD_MISC_SWITCH_OUT;
        atomic_thread_fence(memory_order_acquire);
    } while (head != ring_head(ring));
    return ((head - tail) / sizeof(struct perf_event_header) + left) / 2;
}
