/* The threads of a process, which may come and go while they are listed. Process 0 is the caller's.
 */
#ifndef PMUMAP_COUNT_THREADS_H
#define PMUMAP_COUNT_THREADS_H

#include <sys/types.h>

#include "lib/base/refusal.h"

struct thread_list {
    pid_t *ids; /* in rising order; the caller frees them */
    size_t count;
};

/* For qsort() and the like, of anything that begins with a thread's id. */
int thread_ids_compare(const void *one, const void *other);

bool threads_list(pid_t process, struct thread_list *list, struct refusal *why);

/* A thread that is ending is still listed, but no event can be opened for it. */
bool thread_is_alive(pid_t process, pid_t thread);

/*
 * Calls `open` for each thread, to give it events that new threads inherit. A thread that was born
 * meanwhile may have them or not, so then it calls `close_all` and begins again. An `open` that
 * fails must leave nothing behind, and is passed over if its thread has ended.
 */
bool threads_attach(pid_t process, bool (*open)(pid_t thread, void *context, struct refusal *why),
                    void (*close_all)(void *context), void *context, struct refusal *why);

#endif
