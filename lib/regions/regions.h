/*
 * The regions that a process's threads mark. Their client reads the counters; this keeps the calls.
 * Under `pmumap stat` they are summed as they end (records.h), and the initial thread's include the
 * other threads' work (team.h). Otherwise each call is kept, for PAPI's files.
 *
 * Only a thread itself changes its calls. Nothing here is freed, so whoever calls exit() can read
 * the finished ones without a lock. A forked child begins with nothing.
 */
#ifndef PMUMAP_REGIONS_REGIONS_H
#define PMUMAP_REGIONS_REGIONS_H

#include <limits.h>

#include "lib/count/process.h"
#include "lib/regions/records.h"

/* A call's values, and a reading's. */
enum {
    VALUE_CYCLES, /* of PAPI's timer */
    VALUE_NANOSECONDS,
    VALUE_COUNTS, /* and then one for each column */
};

/* What one thread has of one name. */
struct region {
    const char *name;
    unsigned depth; /* its open calls */
    char *phrase;   /* its name as PAPI's file has it, once that is being written */

    /* Under stat. */
    struct record *record;
    struct region *parent;            /* the innermost that has enclosed all its calls */
    long long figures[SUM_COUNTS];    /* of a recursion's calls, until the outermost ends */
    struct team_row *unfinished_rows; /* other threads' work during the open call */
};

enum call_state {
    CALL_OPEN,
    CALL_LOST, /* it has no counts, and ends without a trace */
    CALL_FINISHED,
};

struct call {
    struct region *region;
    struct call *outer;
    struct call *next; /* in the order of their begins; or the next reading, or spare call */
    union {
        struct call *readings;       /* of PAPI_hl_read, the latest first */
        long long inner_nanoseconds; /* under stat */
    };
    uint32_t number;
    uint8_t state;
    bool is_outermost;  /* of its region's open calls */
    long long values[]; /* as they were at its begin, and once it is finished, their growth */
};

struct region_thread {
    struct regions *process;
    struct region_thread *next;
    pid_t id;
    uint32_t record;   /* its number among the records */
    struct team *team; /* only in the initial thread */
    void *regions;     /* a tree, by name */
    struct call *open; /* the innermost */
    struct call *first, **last, *spare;
    uint32_t call_count;
    char *room, *room_end;
};

/* A mutex whose holder cannot be cancelled, as it would be at a read() or a close(). Begins zeroed.
 */
struct guard {
    pthread_mutex_t mutex;
    int cancellation;
};

void guard_lock(struct guard *guard);
void guard_unlock(struct guard *guard);

struct regions {
    struct guard client_lock; /* not used here */
    size_t column_count;
    struct records *records; /* NULL unless stat is measuring */
    struct team *team;       /* the same */
    struct region_thread *_Atomic threads;
    struct guard lock; /* for these two trees */
    void *names, *complaints;
};

/* The calling process's, which are made if need be. NULL if memory is short. */
struct regions *regions_get(void);

/* Adds the calling thread. The struct is the client's, and must be zeroed and never be freed. */
bool regions_add_thread(struct regions *regions, struct region_thread *thread);

/* Says what cannot be counted or written: to stat, or else once on standard error. */
__attribute__((format(printf, 2, 3), cold)) void regions_complain(struct regions *regions,
                                                                  const char *format, ...);

/* Notes the time, and leaves the other values to the caller. NULL if memory is short. */
struct call *call_begin(struct region_thread *thread, const char *name);

/* The innermost open call of a region, or NULL. */
struct call *call_find(const struct region_thread *thread, const char *name);

/* Room for the values of a reading. NULL if memory is short. */
long long *call_add_reading(struct region_thread *thread, struct call *call);

/* Once its values are their growth. `now` is the time of its end. */
void call_end(struct region_thread *thread, struct call *call, uint64_t now);

/* PAPI's files (papi_files.c) */

struct file_event {
    const char *name, *component;
    size_t column;
    bool is_instant, is_estimate, has_no_sum, is_machine_wide;
    const char *term; /* of a metric, if that has another name or a scale; or NULL */
    double scale;
};

/* All texts are copies, which outlive PAPI_shutdown. Those after `cpu` may be NULL. */
struct file_facts {
    const char *version, *papi_version, *cpu;
    const char *map, *processor, *metrics, *metric_definitions;
    int max_megahertz, min_megahertz;
    uint64_t rotation_nanoseconds; /* in which each multiplexed event has a turn */
    size_t event_count;
    struct file_event *events;
    char folder[PATH_MAX];
};

/* Chooses the folder, and moves an earlier run's out of its way. */
void papi_folder_prepare(struct regions *regions, struct file_facts *facts);

/* At exit. */
void papi_file_write(struct regions *regions, const struct file_facts *facts);

#endif
