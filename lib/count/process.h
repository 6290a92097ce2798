/* Which thread of which process is calling. A fork makes a new one of both. */
#ifndef PMUMAP_COUNT_PROCESS_H
#define PMUMAP_COUNT_PROCESS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Unlike thread ids, these are never used twice. */
struct identity {
    uint64_t process;
    uint64_t thread;
};

struct counter_set;
LIST_HEAD(counter_sets, counter_set);

/* A forked child finds all of this zeroed: no process, an open lock and no resident set. */
struct process_state {
    _Atomic uint64_t process;
    pthread_mutex_t lock;
    struct counter_sets residents;
};

extern struct process_state *process_state;
extern _Thread_local uint64_t process_thread;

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

#endif
