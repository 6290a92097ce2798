/* What the writer and the reader of `stat --json` share. doc/report.md describes the format. */
#ifndef PMUMAP_UTILS_OUTPUT_STORED_H
#define PMUMAP_UTILS_OUTPUT_STORED_H

#include <jansson.h>

#include "lib/model/metrics.h"

#define STORED_FORMAT "pmumap-stat"

/* Release 0.1 wrote version 1, which bears no number. A new member needs no new version. */
enum {
    STORED_VERSION = 2
};

static inline json_t *value_of_rank(long rank)
{
    return rank < 0 ? json_null() : json_integer(rank);
}

/* The top of a breakdown has its group as its parent. NULL for a metric that is in none. */
static inline const char *metric_parent_name(const struct metric_set *set,
                                             const struct metric *metric)
{
    if (metric->parent != METRIC_NO_PARENT)
        return set->metrics[metric->parent].name;
    return metric->is_part ? metric->group : NULL;
}

#endif
