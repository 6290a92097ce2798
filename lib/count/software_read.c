/* Tells when software events may have moved; read.h says how. */
#include "lib/count/read.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 2,
    MOST_CREDIT = 64 * SYSTEM_CALL_CREDIT,
};

static bool period_set(int descriptor)
{
    const uint64_t period = ENDLESS_PERIOD;
    return kernel_control(descriptor, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period) == 0;
}

/* Linux has always done this, but its manual does not promise it. */
static bool period_brings_a_record(void)
{
    static _Atomic bool seen;
    if (seen)
        return true;
    const struct perf_event_attr attr = {.size = sizeof attr,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .sample_period = ENDLESS_PERIOD,
                                         .exclude_kernel = 1};
    const int descriptor = kernel_open(&attr, 0, ANY_CPU, -1);
    if (descriptor < 0)
        return false;
    struct perf_event_mmap_page *page = kernel_map(descriptor, PAGES);
    char *memory = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* A switch between the two steps spoils a try. */
    for (int tries = 0; page && memory != MAP_FAILED && !seen && tries < 8; tries++) {
        madvise(memory, 1, MADV_DONTNEED);
        seen = period_set(descriptor) && !READ_ONCE(*memory) && READ_ONCE(page->data_head) > 0;
    }
    if (memory != MAP_FAILED)
        munmap(memory, 1);
    if (page)
        kernel_unmap(page, PAGES);
    kernel_close(descriptor);
    return seen;
}

/* A minor or a major fault is also a page fault, so one counter of those can watch for all three.
 */
static bool watches_faults(const struct layout *layout, const struct counter *counter)
{
    const struct perf_event_attr *own = &counter->request.attr;
    for (const struct counter *earlier = layout->counters; earlier < counter; earlier++) {
        const struct perf_event_attr *attr = &earlier->request.attr;
        if (earlier->kind == COUNTER_FAULTS && attr->config == PERF_COUNT_SW_PAGE_FAULTS &&
            attr->exclude_user <= own->exclude_user && attr->exclude_kernel <= own->exclude_kernel)
            return false;
    }
    return counter->kind == COUNTER_FAULTS;
}

/* Sends the records of all faults to the ring of `mapped`. That may be done only once for each, as
 * the kernel sleeps to do it again. */
static bool faults_redirect(const struct layout *layout, const struct counter *mapped)
{
    FOR_EACH_COUNTER (counter, layout) {
        struct handle *handle = &counter->handle;
        if (handle->records_faults || !watches_faults(layout, counter))
            continue;
        handle->records_faults =
            counter == mapped || kernel_control(handle->descriptor, PERF_EVENT_IOC_SET_OUTPUT,
                                                (uintptr_t)mapped->handle.descriptor) == 0;
        if (!handle->records_faults)
            return false;
    }
    return period_brings_a_record();
}

void software_read_open(struct software_read *software, const struct layout *layout)
{
    *software = (struct software_read){.quickest_read = UINT64_MAX};
    struct counter *mapped = NULL;
    const struct mapping *log = NULL;
    FOR_EACH_COUNTER (counter, layout) {
        if (counter->kind == COUNTER_OTHER)
            return;
        if (counter->handle.logs_switches)
            log = counter->handle.ring.mapping;
        else if (!mapped && counter->kind != COUNTER_HARDWARE)
            mapped = counter;
        software->fault_counters += watches_faults(layout, counter);
        if (counter->kind == COUNTER_CLOCK)
            software->clock = counter;
    }
    if (log && !software->fault_counters) {
        software->page = log->page;
    } else if (mapped) {
        struct handle *handle = &mapped->handle;
        if (!handle->mapping)
            handle->mapping = mapping_create(handle->descriptor, PAGES, MAPPING_SOFTWARE);
        if (handle->mapping && (!software->fault_counters || faults_redirect(layout, mapped)))
            software->page = handle->mapping->page;
    }
}

static bool periods_set(const struct layout *layout)
{
    const int callers_errno = errno;
    bool set = true;
    FOR_EACH_COUNTER (counter, layout)
        set = set && (!counter->handle.records_faults || period_set(counter->handle.descriptor));
    errno = callers_errno;
    return set;
}

/* Reads must have earned what this one would cost more. So a program whose reads come too far apart
 * to save any, or with faults between them all, pays next to nothing. */
static uint64_t price_of(const struct software_read *software)
{
    const uint64_t timing = 7; /* odd, so that reads and resets in turn both get a try */
    return (software->clock ? timing : 0) +
           (software->periods_are_set ? 0 : software->fault_counters * SYSTEM_CALL_CREDIT);
}

/* The page is noted first, so whatever happens during the read shows later. */
bool software_read_begin(struct software_read *software, const struct layout *layout)
{
    if (++software->credit < price_of(software))
        return false;
    const uint32_t lock = software->page->lock;
    const uint64_t head = software->page->data_head;
    software->periods_are_set &= lock == software->lock && head == software->head;
    software->lock = lock;
    software->head = head;
    if (lock == 0 || software->credit < price_of(software)) /* 0: the mapping has been revoked */
        return false;
    const uint64_t left = software->credit - price_of(software);
    software->credit = left < MOST_CREDIT ? left : MOST_CREDIT;
    software->periods_are_set = software->periods_are_set || periods_set(layout);
    if (software->clock)
        software->began_at = clock_now();
    return software->periods_are_set;
}

bool software_read_end(struct software_read *software, const uint64_t *words, uint64_t now)
{
    if (!software->clock)
        return true;
    /* A clock that has not kept up with the wall clock since the last read may be disabled. */
    const uint64_t gap = software->began_at - software->ended_at;
    const uint64_t total = words[software->clock->word];
    const bool runs = total - software->clock_total > gap - gap / 512;
    software->clock_total = total;
    software->ended_at = now;

    /* The kernel took its time somewhere in the read. After a slow one, ours would lag too far. */
    const uint64_t duration = now - software->began_at;
    if (duration < software->quickest_read)
        software->quickest_read = duration;
    return runs && duration <= software->quickest_read / 8 * 9 + MICROSECONDS / 2;
}
