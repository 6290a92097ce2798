/* What `pmumap stat` is to count, and how: the command line, checked and planned. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_JOB_H
#define PMUMAP_UTILS_COMMANDS_STAT_JOB_H

#include <hwloc.h>

#include "utils/command.h"
#include "utils/metrics.h"

struct job {
    struct scope scope;
    char *const *argv;      /* empty only with `pid` */
    pid_t pid;              /* to count in place of the command; or 0 */
    hwloc_cpuset_t binding; /* or NULL */

    hwloc_const_cpuset_t cpus; /* those to count CPU-wide, or NULL */
    hwloc_obj_type_t level;    /* by which they are summed */
    bool per_thread, regions;
    unsigned repeats;  /* 0 without -r */
    uint64_t interval; /* of a timeline, in nanoseconds; or 0 */

    struct selection selection; /* the user's own events, and then the metrics' */
    size_t named_count;
    const char *metric_names;
    struct metric_set *metrics; /* or NULL */
    struct metric_items metric_items;

    struct plan plan;
    bool multiplex, multiplex_asked;
};

/* Fills a zeroed job, and reports what is wrong. */
enum status job_read(struct job *job, const struct invocation *invocation);
void job_free(struct job *job);

/* The items of one pass, and their places in the selection. */
struct pass_items {
    size_t count;
    size_t places[PLAN_MAX_ITEMS];
    const struct item *items[PLAN_MAX_ITEMS];
};

void job_pass_items(const struct job *job, size_t pass, struct pass_items *items);

#endif
