/*
 * The one model of results, which stat fills from a run and report from files.
 *
 *     quantity   what is measured: a time, an event or a metric
 *     schema     a list of quantities, and the formulas that give some of them from the others
 *     sample     a value for each quantity of a schema, at one place: a process, thread or core, in
 *                a region or an interval
 *     sum        samples of one schema, added up: over repeats, or over ranks and threads
 *     summary    a section for each region or interval, with the sums of its samples
 *     row        one quantity of one section, as it is printed
 *
 * Every text in these comes from text_keep(), so equal texts are equal pointers. What is unknown is
 * NULL, NAN or -1.
 */
#ifndef PMUMAP_UTILS_RESULTS_RESULTS_H
#define PMUMAP_UTILS_RESULTS_RESULTS_H

#include <math.h>

#include "lib/model/definitions.h"
#include "lib/model/metrics.h"
#include "utils/results/output.h"

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

/* sample.c */

enum kind {
    KIND_TIME,
    KIND_EVENT,
    KIND_METRIC,
    KIND_OPERAND,    /* a count in the formula of the event before it */
    KIND_CLOCK_RATE, /* follows those operands */
};

struct quantity {
    enum kind kind;
    const char *name, *unit;
    const char *group, *parent; /* of a metric. The top of a breakdown has its group as parent */
    const char *formula;        /* of a defined event that is no sum, over N0, N1 and so on */
    unsigned operand_count;
    unsigned pass;     /* from 0 */
    bool again;        /* an event's count in a further pass, which only metrics use */
    bool machine_wide; /* a host's processes all see this one count */
    bool has_no_sum;   /* a level, or another component's count, which processes may share */
    bool is_timer;     /* PAPI's "cycles", which is a clock and no event */
    bool asked;        /* the user named it */

    /* The schema works these out. */
    const char *key;              /* the same for all spellings of an event */
    unsigned twin;                /* how many before it have that key */
    unsigned depth;               /* in a breakdown */
    int metric;                   /* its place in the schema's metrics, or -1 */
    struct formula_stack *parsed; /* the formula */
};

struct value {
    long double number;    /* NAN if it is undefined */
    double seconds, calls; /* of the pass that counted it */
    double share;          /* of that time, in which it had a counter */
    double stddev;         /* of one run, with -r */
    const char *reason;    /* why it is undefined */
    bool present;          /* false if its pass did not reach this place */
    bool estimate;
    bool impossible; /* its counts cannot be right */
};

/* Every schema begins with these times. */
enum {
    AT_SECONDS,
    AT_CALLS,
    AT_SELF, /* the seconds in which a region was the innermost */
    TIME_COUNT,
};

/* Quantities and their values, while a reader collects them. It begins zeroed. */
struct collected {
    size_t count, capacity;
    struct quantity *quantities;
    struct value *values;
};

/* Leaves only the times. */
void collected_restart(struct collected *collected);

/* Returns the new value, which is not present. It stays in place until the next is added. */
struct value *collected_add(struct collected *collected, struct quantity quantity);
void collected_free(struct collected *collected);

/* An exact value. It is not present if it is NAN. */
struct value value_of_time(double number);

/* The metrics that a file asks for, as struct metric_request has them. */
struct stored_metrics {
    const char *names, *processor, *site_text;
};

struct schema {
    size_t count, collected_count; /* the metrics that were not collected come last */
    struct quantity *quantities;
    size_t pass_count;
    struct stored_metrics stored;
    struct metric_set *metrics; /* or NULL */
    size_t addend_count;
    struct addend *addends; /* which events make up each term of the metrics */
    bool *uses;             /* by metric and term */
};

/* For a run. It takes the metrics over, whose terms are among the quantities by name. */
struct schema *schema_make(const struct collected *collected, struct metric_set *metrics);
void schema_free(struct schema *schema);

/* The schemas of files. It begins zeroed, but for the first two members. */
struct schemas {
    const struct target *target;
    const char *metric_names; /* to compute in place of the files' own; or NULL */
    size_t count;
    struct schema **all;
};

/* Makes a schema the first time. Without names, it has each metric that its events allow. */
const struct schema *schema_find(struct schemas *schemas, const struct collected *collected,
                                 struct stored_metrics stored);
void schemas_free(struct schemas *schemas);

/* Applies the formulas. A metric that was collected keeps its value, unless `anew` is given. */
void schema_compute(const struct schema *schema, struct value *values, bool anew);

/* Whether two schemas mean the same by these. */
bool quantities_match(const struct quantity *one, const struct quantity *other);

struct place {
    const char *region, *parent_region;
    const char *host;
    long rank, process, thread;
    const char *thread_name;
    const char *scope, *cpus; /* such as "core:0", and its CPUs */
    bool is_team;             /* the thread worked in a region that another one marked */
    double time;              /* at the end of a timeline's interval */
};

#define NO_PLACE ((struct place){.rank = -1, .process = -1, .thread = -1, .time = NAN})

/* Such as "rank 3 thread 1 on node7". */
const char *place_describe(const struct place *place);

struct result_sample {
    const struct schema *schema;
    struct place place;
    struct value *values;
};

/* spellings.c: for stored counts of the processor that a set of metrics names, or of an unknown */

const char *event_key(const struct target *host, const char *processor, const char *name);

/* Gives the keys and weights of the events that a preset sums, and returns how many. */
size_t preset_addends(const struct target *host, const char *processor, const char *name,
                      const char **keys, double *weights);

/* sum.c */

/* How one quantity varies among samples. */
struct range {
    long double least, most;
    const char *least_at, *most_at;
    double longest; /* of their seconds */
    double squares; /* of their distances from the mean */
    unsigned present, defined;
};

/* Adds a value, or a sum of them, to another. */
void value_merge(struct value *sum, struct range *range, const struct value *value,
                 const struct range *other);

/* The mean of such a sum, or its total: for seconds the longest, and a machine-wide count once for
 * each host. */
struct value value_evaluate(const struct quantity *quantity, struct value sum,
                            const struct range *range, size_t hosts, bool mean);

/* It begins zeroed, but for the first three members. */
struct sum {
    const struct schema *schema;
    bool as_rates; /* the ranges of events are of counts a second */
    bool keeps_points;
    size_t count;
    struct value *values; /* the defined ones, added up */
    struct range *ranges; /* NULL for one sample, so that many regions take little memory */
    const char *first_at;
    json_t *hosts; /* of machine-wide counts */
    float *points; /* for each sample: its rank, and then its values */
};

void sum_add(struct sum *sum, const struct result_sample *sample);
struct range sum_range(const struct sum *sum, size_t quantity);

/* The values of the mean sample, or of all side by side. Formulas are applied to those, so no ratio
 * is ever averaged. */
void sum_evaluate(const struct sum *sum, bool mean, struct value *values);
void sum_free(struct sum *sum);

/* job.c: whose counts these are, and whose are missing. A job begins zeroed. */

struct job {
    json_t *runs;   /* the files' commands, and how they ended */
    json_t *faults; /* sentences on what the counts lack */
    size_t rank_count, gap_count, document_count;
    struct job_rank {
        long size, rank;
    } * ranks;
    struct rank_gap *gaps;
    struct document *documents;
};

/* What a stored document says of the run that wrote it. */
struct document {
    size_t number;
    const char *path, *folder, *host;
    const char *program; /* the first word of its command */
    const char *launch;  /* the launcher's name for the job */
    long proxy;          /* as in struct launcher */
    long pid;            /* of a file of the high-level API, where a rank may have several */
    long named_rank;     /* in the name of a file of stock PAPI, where it may be no rank */
    double started, ended;
    uint64_t hash;                 /* of its places and counts; 0 if it has none */
    size_t first_rank, rank_count; /* among the job's */
};

/* Counts the documents that have these facts, which it takes over. */
void job_note_run(struct job *job, json_t *facts, double seconds);
void job_note_document(struct job *job, const struct document *document);
void job_note_fault(struct job *job, const char *sentence);

/* A rank that has counts. With a size of 0, which is unknown, the highest rank ends the job. */
void job_note_rank(struct job *job, long rank, long size);
void job_note_gap(struct job *job, long first, long last);

/* After the last document. With `must_be_one`, reports those that are not of the newest's job. */
enum status job_complete(struct job *job, bool must_be_one);

/* Notes the gaps among the ranks, and forgets those. */
void job_find_gaps(struct job *job);

/* An array of [first, last] pairs, in order. */
json_t *job_missing_ranks(const struct job *job);

/* Sentences for the head of a report: what ran, and what the counts lack. */
json_t *job_describe(const struct job *job, const char *label);
json_t *job_warnings(const struct job *job);

/* Names the missing ranks on standard error. STATUS_NO if the counts lack anything. */
enum status job_complain(const struct job *job, const char *advice);
void job_free(struct job *job);

/* summary.c */

/* A region or the whole run; a part of that, such as one rank or core; or a timeline's interval. */
struct section {
    const char *region, *part, *cpus;
    double time;
    long rank; /* of a part's first sample */
    size_t sample_count, sum_count;
    struct sum *sums;
    const struct section *baseline; /* the same section of the run that it is compared with */

    /* In the tree, the children of a region are its parts, and then the regions inside it. */
    struct section *parent, *first_child, *next_sibling;
    bool is_placed, has_children;
    size_t number; /* its place among the summary's */
    unsigned depth;
    double weight; /* the seconds by which it is sorted */
};

enum parts {
    PARTS_NONE, /* but for the cores or packages of CPU-wide counts */
    PARTS_RANK,
    PARTS_THREAD,
    PARTS_HOST,
};

/* It begins zeroed, but for the first two members. */
struct summary {
    enum parts parts;
    bool keeps_points; /* for row_profile() */
    const struct summary *baseline;
    struct job job;
    size_t count;
    struct section **sections; /* in the order in which they came */
    json_t *index;

    /* From summary_arrange(). Both end with NULL. */
    struct section **tree;      /* each after its parent, and the longest first */
    struct section **intervals; /* by time */
    double seconds;             /* of all the outermost regions */
    double self_seconds;        /* of all regions */
    bool has_spread;            /* several ranks or threads have timed a section */
};

/* Reads "rank", "thread" or "host". */
enum parts parts_parse(const char *text);

void summary_add(struct summary *summary, const struct result_sample *sample);

/* Notes that a thread began a region inside that one, or with NULL inside none. In the tree, a
 * region stands below the innermost one that encloses all its calls. */
void summary_enclose(struct summary *summary, long thread, const char *region, const char *parent);

/* Pairs the sections, and adds those that only the baseline has. */
void summary_compare(struct summary *summary, const struct summary *baseline);
void summary_arrange(struct summary *summary);
void summary_free(struct summary *summary);

struct row {
    const struct schema *schema;
    const struct quantity *quantity;
    const char *processor; /* whose formula a metric has */
    bool is_ambiguous;     /* another row has that metric, for other samples */
    struct value total;
    long double mean;
    struct range range; /* `present` is 0 if only the baseline has the row */
    double bar;         /* a part's share of its breakdown, from 0 to 1 */

    /* With a baseline. */
    bool was_present;
    long double before;
    double change, spread; /* in percent of `before` */
};

/* For the caller to free. The last has no quantity. */
struct row *section_rows(const struct section *section);

/* NULL if there is none. */
const struct row *row_find(const struct row *rows, enum kind kind, const char *name);

/* How far the greatest sample lies above the mean, in percent. */
double row_imbalance(const struct row *row);

/* Sorts the samples by rank into at most so many bins, and returns how many. */
size_t row_profile(const struct section *section, const struct row *row, size_t most_bins,
                   struct range *bins);

#endif
