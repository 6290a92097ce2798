/*
 * The counting engine. It knows perf_event, and neither processors nor PAPI.
 *
 * The kernel's counters only go up. Start, reset and write move a base, and a count is the total
 * now less that base. So a set that is used often can stay enabled, and be read in user space.
 */
#ifndef PMUMAP_COUNT_COUNTER_SET_H
#define PMUMAP_COUNT_COUNTER_SET_H

#include <sys/types.h>

#include "lib/model/event.h"
#include "lib/model/target.h"

/* When a stopped set stays enabled, by PMUMAP_HOLD. See hold.h. */
enum hold_policy {
    HOLD_AUTO,
    HOLD_NEVER,
    HOLD_ALWAYS,
};

/* What all the sets of one host share. It must outlive them, as must its target. */
struct engine {
    const struct target *target;
    enum hold_policy hold;
    bool user_reads; /* no setting keeps a thread from reading its own hardware counters */
    int signal;      /* raised at each overflow */
    _Atomic unsigned general_counters[MAX_CORE_PMUS]; /* 0 until the kernel has been asked */
};

/* Refuses a wrong PMUMAP_HOLD. */
bool engine_open(struct engine *engine, const struct target *target, struct refusal *why);

/* Refuses a host on which this process may count nothing at all. */
bool counting_is_permitted(struct refusal *why);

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
    bool inherit;
    bool multiplex;
};

#define COUNT_OWN_THREAD ((struct count_options){.levels = LEVEL_USER, .cpu = ANY_CPU})

struct set_member {
    const struct event *event; /* must outlive its place in the set */
    size_t slot;               /* where its count goes, below SET_MAX_EVENTS */
    uint64_t period;           /* of its overflows, or 0 */
};

/* Whether the event would count by itself. Asks the kernel only if in doubt. */
bool engine_probe_event(const struct engine *engine, const struct event *event,
                        struct refusal *why);

/* Whether the kernel lets us count at all with these options. */
bool engine_probe_options(const struct engine *engine, const struct count_options *options,
                          struct refusal *why);

struct counter_set;

struct counter_set *counter_set_create(struct engine *engine, struct refusal *why);
void counter_set_destroy(struct counter_set *set);

/* Destroys every thread's sets, and in a forked child closes what it has of its parent's. */
void counter_sets_destroy_all(void);

/* Makes a stopped set count these members, keeping what it can. Changes nothing if it fails. */
bool counter_set_update(struct counter_set *set, const struct set_member *members, size_t count,
                        const struct count_options *options, struct refusal *why);

enum read_outcome {
    READ_COUNTED,
    READ_TOO_EARLY, /* a multiplexed event awaits its first turn, and is given as 0 */
    READ_FAILED,
};

bool counter_set_start(struct counter_set *set, struct refusal *why);
bool counter_set_reset(struct counter_set *set, struct refusal *why);

/* Fills `counts`, by slot, up to the highest in use. Safe in a handler and from any thread. */
enum read_outcome counter_set_read(struct counter_set *set, long long *counts, struct refusal *why);

/* Reads and stops. The set is still running only after a refusal that is not REFUSAL_LOST. */
enum read_outcome counter_set_stop(struct counter_set *set, long long *counts, struct refusal *why);

/* In nanoseconds. Both are 0 for an event that does not take turns. */
struct turn_times {
    uint64_t enabled, running;
};

/* Fills `times`, by slot, for the interval that is running or has just been stopped. */
bool counter_set_times(struct counter_set *set, struct turn_times *times, struct refusal *why);

/* Ahead of a start that others may notice early: until it is done, every count reads 0. */
void counter_set_announce_start(struct counter_set *set);

/* After a reset: makes a slot go on from this value. */
void counter_set_offset(struct counter_set *set, size_t slot, long long value);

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
bool counter_set_pause(struct counter_set *set, int descriptor);
void counter_set_resume(struct counter_set *set);

#endif
