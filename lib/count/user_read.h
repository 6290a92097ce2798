/*
 * Totals without a system call, for the thread that a set counts. Any doubt sends the read to the
 * kernel.
 *
 * A hardware counter's total is its register plus the offset on its page, for as long as the page's
 * lock stays the same. All else goes on from the last read through the kernel: the times of
 * multiplexed groups, the totals of those that wait, and software events (software_read.h).
 */
#ifndef PMUMAP_COUNT_USER_READ_H
#define PMUMAP_COUNT_USER_READ_H

#include "lib/count/software_read.h"
#include "lib/count/user_counter.h"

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

#endif
