/*
 * Whether the kernel's last totals of a thread's software events still hold.
 *
 * One of the events has a mapped page, whose lock the kernel changes whenever the thread comes back
 * to a CPU. Until then the counts of switches stand still, and the clocks run on as the wall clock
 * does. A counter of faults has a sample period that never passes, but setting that period again
 * makes the next fault leave a record, which moves the head of the page's ring. So only the first
 * fault after a read costs anything, and no descriptor is opened beside the set's own.
 */
#ifndef PMUMAP_COUNT_SOFTWARE_READ_H
#define PMUMAP_COUNT_SOFTWARE_READ_H

#include "lib/count/clock.h"
#include "lib/count/layout.h"

/* prctl() can disable the events, and nothing on the page shows that. */
#define CLOCK_LIFE MILLISECONDS

struct software_read {
    const volatile struct perf_event_mmap_page *page; /* NULL: the kernel must be asked */
    uint32_t lock;
    uint64_t head;

    unsigned fault_counters;
    bool periods_are_set; /* since the page had that lock and head */
    uint64_t credit;      /* what reads have earned toward the work of keeping this */

    const struct counter *clock; /* one of the set's, or NULL */
    uint64_t began_at, ended_at; /* the last read through the kernel */
    uint64_t clock_total;
    uint64_t quickest_read;
};

/* For a layout whose counters are disabled. */
void software_read_open(struct software_read *software, const struct layout *layout);

/* Come before and after a read through the kernel. Both must succeed for its totals to hold. */
bool software_read_begin(struct software_read *software, const struct layout *layout);
bool software_read_end(struct software_read *software, const uint64_t *words, uint64_t now);

/* A system call is worth so much credit. A read that saves one earns half, and any other 1. */
enum {
    SYSTEM_CALL_CREDIT = 16
};

/* `now` must be taken first, so that a switch before it shows. */
static inline bool software_read_holds(struct software_read *software, uint64_t now)
{
    const volatile struct perf_event_mmap_page *page = software->page;
    if (unlikely(page->lock != software->lock || page->data_head != software->head ||
                 (software->clock && now - software->ended_at > CLOCK_LIFE)))
        return false;
    software->credit += SYSTEM_CALL_CREDIT / 2;
    return true;
}

#endif
