/* What the parts of `pmumap stat` share. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_STAT_H
#define PMUMAP_UTILS_COMMANDS_STAT_STAT_H

#include <hwloc.h>
#include <sys/resource.h>

#include "utils/input/lists.h"
#include "utils/measurement.h"
#include "utils/results/print.h"
#include "utils/runs.h"

/* What stat prints as one event: a name of the user's, or a term of the metrics. An uncore event is
 * the sum of several items, one for each unit and package. A term from wait4() has none. */
struct stat_event {
    const char *name, *unit;
    bool asked, is_term;
    size_t count;
    size_t *places; /* in the selection */
    double *scales;
};

struct session {
    /* From the command line. */
    char *const *argv;         /* empty only with `pid` */
    pid_t pid;                 /* to count in place of the command; or 0 */
    hwloc_cpuset_t binding;    /* or NULL */
    hwloc_const_cpuset_t cpus; /* those to count CPU-wide, or NULL */
    hwloc_obj_type_t level;    /* by which they are summed */
    enum parts parts;
    bool regions, marked_threads;
    unsigned repeats;  /* 0 without -r */
    uint64_t interval; /* of a timeline, in nanoseconds; or 0 */
    bool multiplex, multiplex_asked;

    /* What that comes to. */
    struct runs runs;
    size_t event_count;
    struct stat_event *events;
    const char *metric_names;

    /* The results. */
    struct schema *schema;
    size_t *event_of; /* by quantity */
    struct place own; /* stat's host and rank */
    size_t tally_count;
    struct tally *tallies;
    json_t *index;
    struct job job;
    struct output_file file;
    struct writer writer;
    double started;
};

/* options.c: fills a zeroed session, and reports what is wrong */
enum status options_read(struct session *session, struct invocation *invocation);

/* stat.c: prints one interval of a timeline */
void interval_print(struct session *session, const struct result_sample *sample);

/* tally.c: from the counts of passes and repeats to samples */

struct pass_items {
    size_t number, count;
    const struct item *items[PLAN_MAX_ITEMS];
    uint16_t columns[PLAN_MAX_ITEMS]; /* by place in the selection: where it is here, from 1 */
};

void pass_items_find(const struct session *session, size_t pass, struct pass_items *items);

/* What one pass has counted at one place. */
struct pass_counts {
    const struct pass_items *items;
    const struct item_counts *counts; /* of those */
    double seconds, self_seconds, calls;
    const struct rusage *usage; /* of the whole command */
};

/* The counts at one place. */
struct tally {
    struct result_sample sample; /* of this repeat, and in the end the mean of all */
    struct sum repeats;          /* with -r */
    struct value idle; /* for a thread of a team: the count of a pass in which it did no work */
};

void tallies_prepare(struct session *session);

/* An interval of a timeline is printed at once, and not kept. */
void tally_add(struct session *session, const struct place *place,
               const struct pass_counts *counts);

/* Keeps so many passes of this repeat, which has that many before it. */
void tallies_end_repeat(struct session *session, size_t passes, size_t earlier_repeats);
void tallies_finish(struct session *session);
void tallies_free(struct session *session);

/* child.c: the measured command, which is held back until its counters run */

#define NO_DEADLINE UINT64_MAX

/* `begin` may be told of a thread twice, but always before it runs. */
struct tracer {
    void (*begin)(pid_t thread, void *context);
    void (*end)(pid_t thread, void *context);
    void *context;
};

struct child {
    pid_t pid; /* 0 if there is none */
    int socket;
    bool is_traced, ended, signalled;
    int status; /* as the shell would give it */
    int error;  /* the errno that kept it from starting, once it has ended; or 0 */
    struct rusage usage;
};

/* From here on, Ctrl-C and a batch system's signals reach the command, and do not end stat. */
void signals_hold(void);

/* Whether a signal has come that asks for an end. */
bool is_interrupted(void);

/* Waits for a signal, at most until that time of clock_now(), and passes it on to the child. */
void signal_await(const struct child *child, uint64_t deadline);

bool child_prepare(struct child *child, char *const *argv, struct refusal *why);
bool child_trace(struct child *child, struct refusal *why);
void child_release(struct child *child);

/* Returns whether it has ended, and does not wait. `tracer` may be NULL. */
bool child_poll(struct child *child, const struct tracer *tracer);

/* Waits for its end. If it has not been released, the command is not run. */
void child_finish(struct child *child);

/* watch.c: notices the tasks whose counts are cut short. A watch begins zeroed. */

struct watch {
    pid_t process;
    size_t count;
    struct log *logs;
    bool lost_process;
    const char *lost_child; /* the name of the first */
};

/* What cannot be opened goes unwatched. A log raises SIGIO when it should be read. */
void watch_open(struct watch *watch, pid_t process);
void watch_read(struct watch *watch);

/* Once the process has ended: whether any of its descendants has not. */
bool watch_sees_children(const struct watch *watch);
void watch_close(struct watch *watch);

/* pass.c: one run of the command, with one set of events */

struct outcome {
    int status; /* the command's, or 0 if it was not tried */
    bool signalled;
    double seconds;
};

/* Adds its counts to the tallies, unless it fails. */
bool pass_run(struct session *session, size_t number, struct outcome *outcome, struct refusal *why);

/* regions.c: has the command's libpapi count its high-level regions */

#define REGIONS_REMOTE_NEEDS                                                                       \
    "A rank on another host must share the current folder, and receive PMUMAP_REGIONS"

struct records_folder {
    const struct pass_items *items;
    struct measurement measurement; /* which is never opened */
    char folder[PATH_MAX];
};

/* For the next command that is started. Whatever it returns, regions_remove() follows. */
bool regions_prepare(struct records_folder *regions, const struct session *session,
                     const struct pass_items *items, struct refusal *why);

/* Notes in the session's job the processes and ranks whose counts are missing. */
bool regions_collect(const struct records_folder *regions, struct session *session, pid_t command,
                     struct refusal *why);
void regions_remove(struct records_folder *regions);

/* components.c: what only a running PAPI knows */

/* The item for an event of another component, or NULL. */
struct item *component_item_find(const char *name);
const char *component_item_unit(const struct item *item);

/* Both pass over the items of our own component. After a failure, nothing more can be counted. */
bool components_start(const struct item *const *items, size_t count, struct refusal *why);
bool components_read(const struct item *const *items, bool stop, struct item_counts *counts,
                     struct refusal *why);

/* In hertz, or NAN. */
double papi_clock_rate(void);

#endif
