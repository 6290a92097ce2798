/*
 * How `pmumap stat --regions` and the measured program talk. The variable names a folder, in which
 * stat leaves its request. Each process that marks a region adds a file of records, and keeps it up
 * to date in mapped memory. So its finished calls are there however it ends.
 */
#ifndef PMUMAP_REGIONS_RECORDS_H
#define PMUMAP_REGIONS_RECORDS_H

#include <stdint.h>
#include <sys/types.h>

#include "lib/base/refusal.h"

#define REGIONS_VARIABLE "PMUMAP_REGIONS"
#define REGIONS_RECORDS_PREFIX "process-"

/* stat's side */

bool region_records_request(const char *folder, const char *const *events, size_t count,
                            bool marked_threads_only, struct refusal *why);

/* One thread's sums over the finished calls of one region. */
struct region_row {
    const char *name;
    const char *parent; /* the innermost region that encloses all those calls, or NULL */
    int thread;         /* numbered in the order of birth */
    /* The thread did not mark the region. The counts are of its work during the initial thread's
     * calls, with 0 for uncore events, and all else is that thread's. */
    bool is_team;
    bool is_open; /* one more call was begun */
    uint64_t calls, nanoseconds;
    uint64_t self_nanoseconds; /* outside the regions that it encloses */
    const int64_t *counts;
};

struct region_records {
    long rank, job_size, pid;
    const char *host;
    const char *fault;   /* the first thing that it could not count, or NULL */
    const char *warning; /* why team rows may lack a little, or NULL */
    enum {
        PROCESS_EXITED,
        PROCESS_CUT_SHORT, /* by a signal, _exit or exec */
        PROCESS_RUNNING,
    } end;
    size_t row_count;
    struct region_row *rows; /* by thread, and then in the order of first use */
    void *file;
};

/* NULL if the process's counts are missing. */
struct region_records *region_records_read(const char *path, size_t event_count,
                                           struct refusal *why);
void region_records_free(struct region_records *records);

/* Takes the reason of the next process that could make no file, if there is one. */
bool region_records_next_loss(char *reason, size_t size);

/* The program's side */

struct region_request {
    bool marked_threads_only;
    size_t event_count;
    const char **events;
    char *text;
};

bool region_request_read(const char *folder, struct region_request *request, struct refusal *why);

void region_request_free(struct region_request *request);

struct records;

enum {
    SUM_CALLS,
    SUM_NANOSECONDS,
    SUM_SELF_NANOSECONDS,
    SUM_COUNTS, /* and then one for each event */
};

/* As it is in the file, with the same widths on every host. Records are numbered from 1. */
struct record {
    uint32_t size; /* in bytes; 0 until it is whole */
    uint32_t number;
    uint32_t thread_id; /* the kernel's, in a record that only tells of a thread */
    uint32_t thread;    /* the number of that record, in any other */
    uint32_t marked;    /* in a team's row, the number of the initial thread's record */
    uint32_t parent;
    uint8_t is_open;
    uint8_t is_marked_by_others; /* so its team rows are void */
    uint8_t current;             /* which copy of the sums is whole */
    uint8_t unused[5];
    int64_t sums[]; /* twice, and then the name */
};

/* NULL if memory is short. If only the file cannot be had, it says so on standard error. */
struct records *records_create(const char *folder, size_t event_count);

/* For any thread. `head` gives the fields from thread_id to parent. NULL if memory is short. */
struct record *records_append(struct records *records, const struct record *head, const char *name);

/* The first of each kind stands. */
void records_note(struct records *records, bool is_fault, const char *text);

/* At exit. It takes no lock, since a signal handler may be calling exit(). */
void records_finish(struct records *records);

/* Adds SUM_COUNTS figures and the counts. A process that is killed meanwhile leaves the old sums.
 */
static inline void record_add(struct record *record, const long long *figures,
                              const long long *counts, size_t event_count)
{
    const size_t width = SUM_COUNTS + event_count;
    const int64_t *old = record->sums + (record->current ? width : 0);
    int64_t *next = record->sums + (record->current ? 0 : width);
    for (size_t i = 0; i < SUM_COUNTS; i++)
        next[i] = old[i] + figures[i];
    for (size_t i = 0; i < event_count; i++)
        next[SUM_COUNTS + i] = old[SUM_COUNTS + i] + counts[i];
    __atomic_store_n(&record->current, !record->current, __ATOMIC_RELEASE);
}

#endif
