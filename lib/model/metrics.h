/*
 * Metrics: figures such as instructions per cycle, computed from counts and seconds.
 *
 *     events  --metric_terms_sum-->  terms  --metrics_evaluate-->  metrics
 *
 * metrics_resolve() says which events to count. A term is a count that a formula names: one event,
 * or an uncore event summed over its units and packages. To compute metrics later or elsewhere,
 * store the set's `processor`, and each run's seconds and terms under the terms' names.
 */
#ifndef PMUMAP_MODEL_METRICS_H
#define PMUMAP_MODEL_METRICS_H

#include "lib/model/target.h"

enum {
    METRICS_MAX = 2048,
    METRIC_MAX_EVENTS = 4096, /* in a set */
    METRIC_NO_PARENT = -1,
};

/* Whether one run can count these presets and events, or whether a record has them all. */
typedef bool metric_judge(const char *const *names, size_t count, void *context,
                          struct refusal *why);

/* Such a term has no event. It is a figure of wait4() for a whole command. */
#define RUSAGE_PREFIX "rusage::"

struct metric_request {
    const struct target *target;
    /* Groups and metrics, divided by commas or spaces, in any letter case. NULL: every group. */
    const char *names;
    bool lenient; /* a group or metric that cannot be had is left out, not refused */
    /*
     * NULL to count on the target. For stored counts, the `processor` of the set that they were
     * counted for, a map's name, or "" if that is unknown. The host is then not looked at, and
     * each event of the set is a term.
     */
    const char *recorded_on;
    const char *site_text; /* stored with the counts, to read in place of PMUMAP_METRICS; or NULL */
    bool has_rusage;       /* the caller gives the terms whose names begin with RUSAGE_PREFIX */
    metric_judge *judge;
    void (*warn)(const struct refusal *why); /* told of bad lines in PMUMAP_METRICS; or NULL */
    void *context;
};

struct metric_event {
    const char *name; /* as PAPI_add_named_event takes it */
    size_t term;
    double scale;      /* what one count adds to the term */
    bool in_every_run; /* the cycles or instructions that the other counts are divided by */
};

struct metric_term {
    const char *name;
    const char *unit;  /* "bytes", "Joules" or the like where sysfs gives one; otherwise "" */
    bool machine_wide; /* uncore: every process of a host sees the same count, so add none up */
    const struct uncore_event *addends;
    size_t addend_count;
};

struct metric {
    const char *name, *group, *unit;
    const char *second_group; /* which has it too; or NULL */
    const char *help;         /* how to read it, and what to try */
    const char *note;         /* what it leaves out on this processor, or "" */
    const char *formula;      /* for people; NULL if it is left out */
    const char *missing;      /* why it is left out, as a clause that follows "NAME: " */
    bool needs_rusage;        /* it is one of ours that only stat has, for a whole command */

    bool is_part; /* of a breakdown, in which the children of a metric add up to it */
    int parent;   /* a place in the set's metrics, or METRIC_NO_PARENT */
    unsigned depth;

    /* The places of the events that must share a run. A metric of other metrics may have none. */
    const size_t *events;
    size_t event_count;
    const struct metric_entry *entry; /* its definition */
};

struct metric_set {
    char processor[96]; /* the map's name and the traits that choose formulas, as in "skx+smt" */

    /* Those asked for, each parent before its children. Up to `needed_count` follow those that
     * they are computed from, whose events must share runs too. */
    struct metric *metrics;
    size_t count, needed_count;
    size_t *order; /* the places of all these, each after those that it is computed from */

    /* What the groups lack here. A whole group stands under its own name. */
    struct metric *left_out;
    size_t left_out_count;

    struct metric_term *terms;
    size_t term_count;
    struct metric_event *events; /* two may be the same to the kernel, under different names */
    size_t event_count;
};

/*
 * Reads the library's metrics and the file that PMUMAP_METRICS names. Refuses an unknown name with
 * REFUSAL_UNKNOWN, and a group of which nothing can be had, or a breakdown that would lack a part,
 * with the cause. The set does not refer to the request, and metrics_free() frees it.
 */
struct metric_set *metrics_resolve(const struct metric_request *request, struct refusal *why);
void metrics_free(struct metric_set *set);

/* From a count for each event to one for each term. NAN stands for what a run did not count. */
void metric_terms_sum(const struct metric_set *set, const double *event_counts, double *terms);

/* One run, multiplexed or not; or the sum of that run over threads and ranks. */
struct metric_run {
    const double *terms;
    double seconds; /* elapsed; NAN if unknown */
};

/*
 * Gives a value for each of the set's `count` metrics, from the first run that has all of its
 * terms. NAN is undefined: a divisor was 0, no run had the terms, or they cannot be right. In that
 * case `doubts`, unless it is NULL, gets the cause as a clause that follows "NAME: ", and else
 * NULL.
 */
void metrics_evaluate(const struct metric_set *set, const struct metric_run *runs, size_t run_count,
                      double *values, const char **doubts);

/* Neither letter case nor '-' for '_' makes a difference. */
bool metric_names_match(const char *one, const char *other);

/* Whether a metric is computed from this term, itself or through other metrics. */
bool metric_uses(const struct metric_set *set, size_t metric, size_t term);

/* A part's share of its whole breakdown, from 0 to 1, for drawing a bar. NAN if it has none. */
double metric_share(const struct metric_set *set, const double *values, size_t metric);

#endif
