/* The metrics that a command line names, and the items to count for them. */
#ifndef PMUMAP_UTILS_METRICS_H
#define PMUMAP_UTILS_METRICS_H

#include <jansson.h>

#include "lib/model/metrics.h"
#include "utils/item.h"
#include "utils/results/output.h"

/* metrics_resolve() with the command's verdicts. Bad lines of PMUMAP_METRICS are reported once. */
struct metric_set *metrics_find(const struct scope *scope, const char *names, bool lenient,
                                struct refusal *why);

/* Reports a refusal of metrics_find(): a bad name or file is bad input, and the rest is a no. */
enum status metrics_complain(const struct refusal *why);

/* Whether it names a metric or a group. A site's file that cannot be read ends the program. */
bool metrics_have_name(const struct scope *scope, const char *name);

/* Says what the groups lack here, with one line for each reason. */
void metrics_report_left_out(const struct metric_set *set);

/* Where a set's events stand in a selection, and what a plan of that selection must respect. */
struct metric_items {
    size_t places[METRIC_MAX_EVENTS]; /* by event */
    struct plan_group every;
    struct plan_group groups[METRICS_MAX];
    size_t group_count;
    size_t mentions[PLAN_MAX_MENTIONS], mention_count; /* what `every` and `groups` point into */
};

/* Adds the set's events to the selection, unless they are there. Reports a failure. */
enum status metrics_select(const struct scope *scope, const struct metric_set *set,
                           struct selection *selection, struct metric_items *items);

/* What `list` and `explain` say of a metric of the set, or of one that it leaves out. */
json_t *metric_facts(const struct scope *scope, const struct metric_set *set,
                     const struct metric *metric);

#endif
