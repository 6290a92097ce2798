/*
 * The sentinel is one more event, whose mapped page tells a thread that it has neither left its
 * CPU nor faulted since it last looked.
 *
 * The kernel changes the page's lock each time the thread comes back to a CPU, and moves the
 * ring's head at each fault. That makes a fault a sixth slower, so after a few the sentinel
 * disables itself, and it is armed again only once reads have paid for it.
 */
#ifndef PMUMAP_SENTINEL_H
#define PMUMAP_SENTINEL_H

#include "components/pmumap/counters/set.h"

bool sentinel_open(struct user_reads *user, const struct layout *layout);
void sentinel_close(struct user_reads *user, bool same_process);

/* Tells of a read that went to the kernel for want of an armed sentinel. */
void sentinel_note_read(struct user_reads *user, bool quiet);

static inline uint32_t sentinel_lock(const struct user_reads *user)
{
    return __atomic_load_n(&user->sentinel_page->lock, __ATOMIC_RELAXED);
}

static inline uint64_t sentinel_head(const struct user_reads *user)
{
    return __atomic_load_n(&user->sentinel_page->data_head, __ATOMIC_RELAXED);
}

static inline bool sentinel_is_armed(const struct user_reads *user, uint64_t head)
{
    return head < user->sentinel_spent_at;
}

#endif
