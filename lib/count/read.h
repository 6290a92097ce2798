/* A reading of a layout's totals, by the cheapest way, and the checks that they lack nothing. */
#ifndef PMUMAP_COUNT_READ_H
#define PMUMAP_COUNT_READ_H

#include <string.h>

#include "lib/count/clock.h"
#include "lib/count/layout.h"
#include "lib/count/user_counter.h"

/*
 * Software events (software_read.c): whether the kernel's last totals of a thread's software events
 * still hold.
 *
 * One of the events has a mapped page, whose lock the kernel changes whenever the thread comes back
 * to a CPU. Until then the counts of switches stand still, and the clocks run on as the wall clock
 * does. A counter of faults has a sample period that never passes, but setting that period again
 * makes the next fault leave a record, which moves the head of the page's ring. So only the first
 * fault after a read costs anything, and no descriptor is opened beside the set's own.
 */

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

/* Setting the periods again takes system calls, which are made only once reads have saved as many.
 * One costs so much credit. A read that saves one earns half of that, and any other read 1. */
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

/*
 * Totals without a system call (user_read.c), for the thread that a set counts. Any doubt sends the
 * read to the kernel.
 *
 * A hardware counter's total is its register plus the offset on its page, for as long as the page's
 * lock stays the same. All else goes on from the last read through the kernel: the times of
 * multiplexed groups, the totals of those that wait, and software events.
 */

/* The commonest read, of one group of hardware events, needs only this. */
struct registers {
    _Atomic uintptr_t reader; /* reader_of_caller() of the owner while it may, or else NO_READER */
    struct counter *counters, *end;
};

#define NO_READER UINTPTR_MAX

/* Differs between threads, and in a forked child. A later thread may get an ended one's, but then
 * finds the pages changed. */
HOT uintptr_t reader_of_caller(void)
{
    return thread_pointer() + process_number();
}

struct user_read {
    struct registers registers;
    bool possible;
    bool in_registers;  /* `registers` serves the set */
    bool follows_pages; /* the pages tell all, so not even a switch needs the kernel */
    bool guarded;       /* registers are read in a restartable sequence; see user_counter.h */
    bool needs_time;

    /* Of the last read through the kernel. */
    bool holds;
    bool has_software, has_unknown_group;
    uint64_t time;
    struct software_read software;
};

/* Maps the pages that help. The counters must be disabled, and may never have run without them. */
void user_read_open(struct user_read *user, const struct layout *layout, bool is_hybrid);

/* Fills a reading, with times only if the set is multiplexed. */
bool user_read(struct user_read *user, const struct layout *layout, uint64_t *words);

/* Come before and after the owner's read through the kernel. */
void user_read_begin(struct user_read *user, const struct layout *layout);
void user_read_end(struct user_read *user, const struct layout *layout, uint64_t *words);

/* For a set that follows its pages: takes their new terms, unless they show a loss. */
bool user_read_renew(struct user_read *user, const struct layout *layout);

/* Not volatile, so that one instruction can load and compare it. */
HOT uint32_t page_lock(const struct counter *counter)
{
    atomic_signal_fence(memory_order_seq_cst);
    return counter->page->lock;
}

/* Gives `addend` plus the register. The addend and the lock must have been loaded before, since a
 * signal handler's read or reset may change them. */
HOT bool register_add(const struct counter *counter, uint32_t lock, uint64_t value,
                      uint64_t *addend)
{
    /* The register is signed, and the offset has its sign bit taken off. */
    *addend += (value & counter->mask) ^ counter->sign;
    return likely(page_lock(counter) == lock);
}

/* A group's pages change together, so the first shows whether its registers may be touched. */
HOT bool registers_are_current(const struct registers *registers)
{
    return likely(registers->counters->page->lock == registers->counters->lock);
}

HOT bool registers_are_ready(const struct registers *registers)
{
    return likely(atomic_load_explicit(&registers->reader, memory_order_relaxed) ==
                  reader_of_caller()) &&
           registers_are_current(registers);
}

/* Fills `counts` by slot. */
HOT bool registers_read(const struct registers *registers, long long *counts)
{
    if (!registers_are_ready(registers))
        return false;
    const struct counter *counter = registers->counters, *end = registers->end;
    user_counter_fence();
    do {
        const uint32_t lock = *(const volatile uint32_t *)&counter->lock;
        uint64_t count = counter->offset - counter->base;
        if (!register_add(counter, lock, user_counter_read(counter->number), &count))
            return false;
        counts[counter->slot] = (long long)count;
    } while (++counter < end);
    return true;
}

/* Moves the bases to now. Goes backward, so that the first event sees the least of us. */
HOT bool registers_rebase(const struct registers *registers)
{
    struct counter *counter = registers->end;
    const struct counter *first = registers->counters;
    user_counter_fence();
    do {
        counter--;
        uint64_t total = counter->offset;
        if (!register_add(counter, counter->lock, user_counter_read(counter->number), &total))
            return false;
        WRITE_ONCE(counter->base, total);
    } while (counter > first);
    user_counter_fence();
    return true;
}

/* Totals through the kernel (read.c) */

/* REFUSAL_LOST if a group has gone without its counters, and is not meant to. */
HOT bool totals_read_by_kernel(const struct layout *layout, uint64_t *words, struct refusal *why)
{
    FOR_EACH_GROUP (group, layout) {
        if (!group_read(group, words, why))
            return false;
        if (unlikely((int64_t)(group_time_missed(group, words) - READ_ONCE(group->missed)) > 0) &&
            group_must_run(group))
            return group_refuse_lost(group, why);
    }
    return true;
}

/* The same for a layout that its owner may read in user space. The owner gives `user`, whose later
 * reads then go on from this one. */
bool totals_read_anew(const struct layout *layout, struct user_read *user, uint64_t *words,
                      struct refusal *why);

/* Takes the time that the groups have missed so far as no loss. */
bool missed_time_accept(const struct layout *layout, struct refusal *why);

/* Refuses a forked child's read if the child lacks a descriptor or a ring. */
__attribute__((cold)) bool child_may_read(const struct layout *layout, struct refusal *why);

/* Refuses totals that have grown by `least_jump`, and by more than the time since the base allows.
 */
__attribute__((cold)) bool jumps_are_absent(const struct layout *layout, const uint64_t *words,
                                            uint64_t least_jump, uint64_t based_at,
                                            struct refusal *why);

/* Makes the counts of this reading 0, or else `values`, which are by slot. */
void bases_move(const struct layout *layout, const uint64_t *words, const long long *values);

/* Whatever value was written, a count wraps and does not overflow. */
HOT void counts_fill(const struct layout *layout, const uint64_t *words, long long *counts)
{
    if (likely(layout->one_counter_a_slot)) {
        FOR_EACH_COUNTER (counter, layout)
            counts[counter->slot] = (long long)(words[counter->word] - READ_ONCE(counter->base));
        return;
    }
    memset(counts, 0, layout->slot_count * sizeof *counts);
    FOR_EACH_COUNTER (counter, layout)
        if (counter->request.role == ROLE_MEMBER)
            __builtin_add_overflow(counts[counter->slot],
                                   words[counter->word] - READ_ONCE(counter->base),
                                   &counts[counter->slot]);
}

#endif
