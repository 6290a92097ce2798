/* Judges events and metrics, by counting them through PAPI on kernels whose counts are known. */
#ifndef PMUMAP_UTILS_COMMANDS_VALIDATE_JUDGE_H
#define PMUMAP_UTILS_COMMANDS_VALIDATE_JUDGE_H

#include <jansson.h>

#include "utils/commands/validate/kernels.h"
#include "utils/lookup.h"

enum {
    REPEATS = 5
};

/* From the best to the worst. A name gets the worst outcome of its kernels. */
enum outcome {
    OUTCOME_RIGHT,
    OUTCOME_UNTESTED,
    OUTCOME_NOISY,
    OUTCOME_WRONG,
    OUTCOME_COUNT,
};

/* expectations.c */

/* What an expectation's numbers stand for. */
enum measure {
    MEASURE_COUNT, /* events in each turn of the kernel */
    MEASURE_RATE,  /* bytes or operations in each turn, which a metric gives in billions a second */
    MEASURE_VALUE, /* the metric's value itself */
};

struct expectation {
    struct kernel *kernel;
    bool moves; /* the kernel is meant to move the count, and not to leave it alone */
    enum measure measure;
    const char *leaders; /* for topdown, the parts that should lead; the value is then their lead */
    double count, least, most;
};

struct expectations {
    size_t count;
    struct expectation all[KERNELS_MAX];
};

/* `note` is the preset's, or NULL. Returns why it cannot be tested with these kernels, or NULL. */
const char *expectations_find(const char *name, const char *note, struct kernels *kernels,
                              struct expectations *expectations);

static inline bool metric_is_top_part(const struct metric *metric)
{
    return metric->is_part && metric->depth == 0;
}

/* The sum of the leaders' shares less the largest other share. Also names the largest of all. */
double topdown_margin(const struct metric_set *set, const double *values, const char *leaders,
                      const char **largest);

/* Sorts the values, so that the median is in the middle. An undefined one becomes -INFINITY. */
enum outcome outcome_of_repeats(double values[REPEATS], double least, double most);

/* judge.c */

/* Works on one kind of core. Between judge_open() and judge_close(), the thread is bound to one. */
struct judge {
    const struct scope *scope;
    size_t pmu;       /* its place among the target's */
    const char *core; /* the name of that PMU; NULL if all cores are of one kind */
    bool bound;       /* or else nothing is counted */
    struct hwloc_bitmap_s *binding_before;
    struct cache_sizes caches;
    struct kernels kernels;
    json_t *rows;       /* by name, so that each event is counted once */
    bool quick;         /* an event meets only the first kernel that should move it */
    char at_zero[2048]; /* lists the presets and metrics that are wrong for events at 0 */
};

void judge_open(struct judge *judge, const struct scope *scope, size_t pmu);
void judge_close(struct judge *judge);

/* A row of validate's output, with its `checks`. The judge keeps the reference. */
json_t *judge_event(struct judge *judge, struct item *item);

/* A new row that says how many counters count, of as many as an event set can fill. */
json_t *judge_counters(struct judge *judge);

const char *outcome_name(enum outcome outcome);
json_t *row_create(const struct judge *judge, const char *name);
enum outcome row_outcome(const json_t *row);

/* Sets the verdict and its reason, unless the row has a worse one. Returns the row. */
__attribute__((format(printf, 3, 4))) json_t *row_conclude(json_t *row, enum outcome outcome,
                                                           const char *format, ...);

/*
 * If the row is wrong, blames those of these items that this core counts and that never `moved`.
 * If they are at least `enough`, the row's name joins the judge's `at_zero`.
 */
void row_blame_zeros(struct judge *judge, json_t *row, struct item *const *items, const bool *moved,
                     size_t count, size_t enough);

/* One expectation, and what was measured. */
struct check {
    const struct expectation *expectation;
    double values[REPEATS];
    bool machine_wide;   /* other programs add to the values */
    const char *largest; /* of topdown's parts */
    enum outcome outcome;
    double expected, least, most;
};

/* Fills the check's values once. It and the next two return PAPI's error code. */
typedef int check_round(void *subject, struct check *check);

int event_set_create(int *set);
int kernel_count(int set, struct kernel *kernel, unsigned long turns, long long *counts);
void event_set_destroy(int set);

/* Makes each check and records it in the row, unless `error` says that PAPI has already failed. */
void checks_run(const struct expectations *expectations, check_round *round, void *subject,
                int error, json_t *row);

/* judge_metrics.c */

/* Whether the name is that of a metric or a group, and one that this host can count. */
bool metrics_can_count(const struct scope *scope, const char *name);

/* Appends a row for the metric, or for each metric of the group. */
void judge_metrics(struct judge *judge, const char *name, json_t *rows);

#endif
