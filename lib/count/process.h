/* Which thread of which process is calling, and what that process owns. A fork makes a new one. */
#ifndef PMUMAP_COUNT_PROCESS_H
#define PMUMAP_COUNT_PROCESS_H

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Unlike thread ids, these are not used twice. Neither is ever 0. */
struct identity {
    uintptr_t process;
    uintptr_t thread;
};

struct counter_set;
LIST_HEAD(counter_sets, counter_set);

/* A forked child finds all of this zeroed, and so never sees a list that is half changed. */
struct process_state {
    _Atomic uintptr_t process;
    pthread_mutex_t lock; /* for the two lists */
    struct counter_sets sets;
    struct counter_sets holders;
    _Atomic unsigned roaming_sets; /* running ones that may need any thread's hardware counters */
    _Atomic size_t optional_pages;
    /* 1 or -1, once it is known. It is learnt inside an interval, where the first touch of a
     * static variable's page would be counted as the program's fault. */
    _Atomic int clock_invariance;
};

extern __attribute__((visibility("hidden"))) struct process_state *process_state;
extern __attribute__((visibility("hidden"))) _Thread_local uintptr_t process_thread;

/* Must have succeeded before anything else here is used. */
bool process_prepare(void);

struct identity identity_of_caller(void);

static inline bool identity_shares_process(const struct identity *identity)
{
    return identity->process == atomic_load_explicit(&process_state->process, memory_order_relaxed);
}

static inline bool identity_is_caller(const struct identity *identity)
{
    return identity->thread == process_thread && identity_shares_process(identity);
}

/* Fails, without waiting, in a signal handler that interrupted the holder. */
bool process_lock(void);
void process_unlock(void);

/*
 * Notes a descriptor as ours, and returns the kernel's id for its event. A child may have closed
 * what it inherited and opened files of its own, so there only the id tells.
 */
uint64_t descriptor_claim(int descriptor);
bool descriptor_has_id(int descriptor, uint64_t id);
void descriptor_close(int descriptor, uint64_t id, bool same_process);

/* Closes the descriptors that are still ours. For when the process has no set left. */
void descriptors_close_inherited(void);

/* Learns how much memory the process may lock. It reads files, so it must come before a count. */
void optional_pages_prepare(void);

/* Maps pages that only save time, unless such pages would then take more than one part in `parts`
 * of the memory that the process may lock. */
struct perf_event_mmap_page *optional_pages_map(int descriptor, size_t pages, unsigned parts);
void optional_pages_unmap(struct perf_event_mmap_page *page, size_t pages);

#endif
