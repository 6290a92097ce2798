/* The metrics that a sample's events allow, and those metrics for the sum of such samples. */
#ifndef PMUMAP_UTILS_COMMANDS_REPORT_RECIPE_H
#define PMUMAP_UTILS_COMMANDS_REPORT_RECIPE_H

#include <jansson.h>

#include "lib/model/metrics.h"
#include "utils/commands/report/sample.h"

/* One for all the samples that have the same events in the same passes, and the same formulas. */
struct recipe {
    struct metric_set *set; /* NULL if the formulas cannot be read */
    bool is_stored;         /* the samples bring the metrics' values */
    size_t pass_count;
    size_t *terms;      /* by entry: its place among the set's terms, or SIZE_MAX */
    bool *machine_wide; /* by term */
    bool *uses;         /* by metric and term */
};

struct recipes {
    const struct target *target;
    const char *names; /* that the user has asked for; or NULL */
    size_t count;
    struct recipe **all;
    json_t *index;
};

const struct recipe *recipe_find(struct recipes *recipes, const struct sample *sample);
void recipes_free(struct recipes *recipes);

/* The sums of one recipe's samples. It begins zeroed, but for the recipe. */
struct pool {
    const struct recipe *recipe;
    size_t sample_count;
    double *terms;        /* by pass and term */
    struct entry *ratios; /* likewise, for the terms that have a formula; NULL if none has */
    double *seconds;      /* by pass: the sum, and then the longest */
    json_t *hosts;
};

void pool_add(struct pool *pool, const struct sample *sample);

/* Each metric, for all the samples side by side or for the mean sample. */
void pool_evaluate(const struct pool *pool, bool mean, double *values);
void pool_free(struct pool *pool);

/* Makes an entry for each metric of a recipe that is not stored, and returns how many. */
size_t recipe_apply(const struct recipe *recipe, const struct sample *sample,
                    struct entry *entries);

/* Adds the sample's host to a set, which may be NULL at first. */
void hosts_add(json_t **hosts, const struct sample *sample);

#endif
