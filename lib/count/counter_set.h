/* The counting engine. It knows perf_event, and neither processors nor PAPI. counter_set.c says
 * which thread may call what. */
#ifndef PMUMAP_COUNT_COUNTER_SET_H
#define PMUMAP_COUNT_COUNTER_SET_H

#include <sys/types.h>

#include "lib/model/event.h"
#include "lib/model/target.h"

/* Which stopped sets stay enabled, by PMUMAP_HOLD. */
enum hold_policy {
    HOLD_AUTO, /* those of software events that are started often */
    HOLD_NEVER,
    HOLD_ALWAYS,
};

/* What all the sets of one host share. It must outlive them, as must its target. */
struct engine {
    const struct target *target;
    enum hold_policy hold;
    bool user_reads; /* no setting keeps a thread from reading its own hardware counters */
    int signal;      /* raised at each overflow */
};

/* Refuses a wrong PMUMAP_HOLD. */
bool engine_open(struct engine *engine, const struct target *target, struct refusal *why);

enum level {
    LEVEL_USER = 1,
    LEVEL_KERNEL = 2,
    LEVEL_HYPERVISOR = 4,
};

enum {
    ANY_CPU = -1
};

struct count_options {
    unsigned levels; /* for the events that name none themselves */
    pid_t task;      /* 0: the thread that starts the set */
    int cpu;
    bool whole_cpu; /* every task on `cpu` */
    /* Every thread of the process `task`, or of the caller's: old, new and ended. They are attached
     * at the first start, which may so be refused. Forked children count only with `inherit`. */
    bool all_threads;
    bool inherit;
    bool multiplex;
};

#define COUNT_OWN_THREAD ((struct count_options){.levels = LEVEL_USER, .cpu = ANY_CPU})

struct set_member {
    const struct event *event; /* must outlive its place in the set */
    size_t slot;               /* where its count goes, below SET_MAX_EVENTS */
    uint64_t period;           /* of its overflows, or 0 */
    int group;                 /* 0, or as counter_set_group() has left it */
};

struct counter_set;

struct counter_set *counter_set_create(const struct engine *engine, struct refusal *why);
void counter_set_destroy(struct counter_set *set);

/* Destroys every thread's sets, and in a forked child closes what it has of its parent's. */
void counter_sets_destroy_all(void);

/* Makes a stopped set count these members, keeping what it can. Changes nothing if it fails. */
bool counter_set_update(struct counter_set *set, const struct set_member *members, size_t count,
                        const struct count_options *options, struct refusal *why);

/* After that, for the terms of a formula: if the set is multiplexed, the members in these two slots
 * take their turns together from now on, provided that they fit. */
void counter_set_group(struct counter_set *set, struct set_member *members, size_t count,
                       const struct count_options *options, size_t slot, size_t other_slot);

/* Ahead of a start that others may notice early: until it is done, every count reads 0. */
void counter_set_announce_start(struct counter_set *set);
bool counter_set_start(struct counter_set *set, struct refusal *why);

/* Make the counts of a running set go on from 0, or from these, by slot. NULL stands for zeros. */
bool counter_set_reset(struct counter_set *set, struct refusal *why);
bool counter_set_write(struct counter_set *set, const long long *counts, struct refusal *why);

/* Fills `counts`, by slot, up to the highest in use. REFUSAL_LOST if counts have been lost since
 * the last read; later ones lack those. */
bool counter_set_read(struct counter_set *set, long long *counts, struct refusal *why);

/* Reads and stops. REFUSAL_LOST if any count was lost since the last start or reset. After another
 * refusal, the set is still running. `counts` is NULL if registers_read() has just given them. */
bool counter_set_stop(struct counter_set *set, long long *counts, struct refusal *why);

/* For registers_read(), the quickest read. It lives as long as the set. NULL if its events would
 * never let it succeed. */
const struct registers *counter_set_registers(const struct counter_set *set);

/* In nanoseconds. All are 0 for an event that does not take turns. */
struct multiplex_times {
    uint64_t enabled, running;
    uint64_t scaled; /* what the count stands for, which in a short interval is not `enabled` */
};

/* Fills `times`, by slot, for the counts of the last read or stop. Only for whoever may stop it. */
void counter_set_times(struct counter_set *set, struct multiplex_times *times);

struct sample {
    size_t slot;
    uintptr_t address; /* 0 if the kernel recorded none in user mode */
};

/*
 * For the overflow handler. Takes the oldest sample that the signalling descriptor has left.
 * `first` says that this is the first call for this signal.
 */
bool counter_set_sample(struct counter_set *set, int descriptor, bool first, struct sample *sample);

/* Keep the handler out of the counts. Pausing fails if the descriptor is not the set's. */
bool counter_set_pause(struct counter_set *set, int descriptor, uintptr_t signal_address);
void counter_set_resume(struct counter_set *set);

#endif
