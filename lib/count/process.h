/* Which thread of which process is calling, and what that process owns. A fork makes a new one. */
#ifndef PMUMAP_COUNT_PROCESS_H
#define PMUMAP_COUNT_PROCESS_H

#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "lib/base/refusal.h"

/* Unlike thread ids, these are not used twice. Neither is ever 0. */
struct identity {
    _Atomic uintptr_t process; /* one more than its parent's */
    _Atomic uintptr_t thread;
};

struct counter_set;
struct mapping;
struct regions;

/* A forked child finds all of this zeroed, and so never sees a list that is half changed. */
struct process_state {
    _Atomic uintptr_t process;
    pthread_mutex_t lock; /* for the two lists */
    LIST_HEAD(, counter_set) sets;
    LIST_HEAD(, mapping) software_mappings;
    _Atomic unsigned sets_of_other_tasks; /* running ones, with hardware events */
    _Atomic size_t optional_pages;
    struct regions *_Atomic regions; /* see lib/regions */
};

extern __attribute__((visibility("hidden"))) struct process_state *process_state;
extern __attribute__((visibility("hidden"))) pthread_key_t process_thread_key;

/* Must have succeeded before anything else here is used. */
bool process_prepare(void);

void identity_set_to_caller(struct identity *identity);

static inline uintptr_t process_number(void)
{
    return atomic_load_explicit(&process_state->process, memory_order_relaxed);
}

static inline bool identity_shares_process(const struct identity *identity)
{
    return atomic_load_explicit(&identity->process, memory_order_relaxed) == process_number();
}

static inline bool identity_is_caller(const struct identity *identity)
{
    return atomic_load_explicit(&identity->thread, memory_order_relaxed) ==
               (uintptr_t)pthread_getspecific(process_thread_key) &&
           identity_shares_process(identity);
}

/* Fails, without waiting, in a signal handler that interrupted the holder. */
bool process_lock(void);
void process_unlock(bool locked);

/*
 * Notes a descriptor as ours, and returns the kernel's id for its event. The program may close it
 * and open a file of its own under that number, so from then on only the id tells.
 */
uint64_t descriptor_claim(int descriptor);
bool descriptor_has_id(int descriptor, uint64_t id);
void descriptor_close(int descriptor, uint64_t id);

/* Closes the descriptors that are still ours. For when the process has no set left. */
void descriptors_close_inherited(void);

/* An event's pages count as locked memory, of which a user has little. */
enum mapping_use {
    MAPPING_NEEDED,   /* a count or a sample depends on it */
    MAPPING_HARDWARE, /* it only saves time. With these, such pages take at most half */
    MAPPING_SOFTWARE, /* the same, up to a quarter. It turns to zeros if a needed one lacks room */
};

struct mapping {
    struct perf_event_mmap_page *page;
    size_t pages;
    enum mapping_use use;
    LIST_ENTRY(mapping) link;
};

/* NULL if there is no room. */
struct mapping *mapping_create(int descriptor, size_t pages, enum mapping_use use);

/* A forked child has no such mappings, and may have put others at their addresses. */
void mapping_destroy(struct mapping *mapping, bool same_process);

/* Puts a needed mapping at the address of another in one step, and destroys what is left of it. */
bool mapping_replace(struct mapping *mapping, struct mapping *replacement);

/* For moving the calling thread from CPU to CPU, and then back to where it was. */
struct affinity {
    cpu_set_t allowed;
    int cpu;
};

bool affinity_save(struct affinity *affinity, struct refusal *why);
bool affinity_restore(const struct affinity *affinity, struct refusal *why);

/* Does nothing if the CPU is offline, or outside our cpuset. */
void thread_move_to(size_t cpu);

#endif
