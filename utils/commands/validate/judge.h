/* Judges events and metrics, by counting them through PAPI on kernels whose counts are known. */
#ifndef PMUMAP_UTILS_COMMANDS_VALIDATE_JUDGE_H
#define PMUMAP_UTILS_COMMANDS_VALIDATE_JUDGE_H

#include <jansson.h>

#include "utils/commands/validate/kernels.h"
#include "utils/verdict.h"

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

/* For each turn of the kernel. */
struct expectation {
    struct kernel *kernel;
    bool moves; /* the kernel is meant to move the count, and not to leave it alone */
    double count, least, most;
};

struct expectations {
    size_t count;
    struct expectation all[KERNELS_MAX];
};

/* `note` is the preset's, or NULL. Returns why it cannot be tested with these kernels, or NULL. */
const char *expectations_find(const char *name, const char *note, struct kernels *kernels,
                              struct expectations *expectations);

/* Sorts the counts, so that the median is in the middle. */
enum outcome outcome_of_counts(long long counts[REPEATS], long long least, long long most);

/* Works on one kind of core. Between judge_open() and judge_close(), the thread is bound to one. */
struct judge {
    const struct scope *scope;
    const char *core; /* the name of its PMU; NULL if all cores are of one kind */
    bool bound;       /* or else nothing is counted */
    struct hwloc_bitmap_s *binding_before;
    struct cache_sizes caches;
    struct kernels kernels;
    json_t *rows; /* by name, so that each event is counted once */
};

/* `pmu` is a place among the target's PMUs, which matters only on a hybrid. */
void judge_open(struct judge *judge, const struct scope *scope, size_t pmu);
void judge_close(struct judge *judge);

/* A row of validate's output, with its `checks`. The judge keeps the reference. */
json_t *judge_event(struct judge *judge, struct item *item);

/* Appends a row for the metric, or for each metric of the group. */
void judge_metrics(struct judge *judge, const char *name, json_t *rows);

enum outcome row_outcome(const json_t *row);

#endif
