/* Items to count, which of them must be counted together, and their division into runs. */
#ifndef PMUMAP_UTILS_RUNS_H
#define PMUMAP_UTILS_RUNS_H

#include "utils/lookup.h"

/* It begins zeroed, but for the first two members. A place is one in the selection. */
struct runs {
    const struct scope *scope;
    json_t *left_out; /* an array; or NULL, and an event without its companion refuses the plan */
    struct selection selection;
    struct metric_set *metrics;              /* or NULL */
    size_t metric_places[METRIC_MAX_EVENTS]; /* of its events */
    size_t every_count, group_count, mention_count;
    size_t every[PLAN_MAX_MENTIONS]; /* in each run */
    struct plan_group groups[PLAN_MAX_ITEMS];
    size_t mentions[PLAN_MAX_MENTIONS]; /* what the groups point into */
    struct plan plan;
};

enum tie {
    TIE_EVERY_RUN,
    TIE_NEW_GROUP,
    TIE_LAST_GROUP,
};

/* False past the planner's limits. */
bool runs_tie(struct runs *runs, size_t place, enum tie tie);

/* Adds the events of `runs->metrics`, with a group for each metric. Reports a failure. */
enum status runs_select_metrics(struct runs *runs);

/* Finds the metrics first, and says what is left out. With `lenient`, only if that is all. */
enum status runs_add_metrics(struct runs *runs, const char *names, bool lenient);

void runs_leave_out(struct runs *runs, const char *name, const char *reason);

/* For items that can each be counted alone. Reports what cannot be met, and then returns false. */
bool runs_plan(struct runs *runs);

/* Gives the names in one run, in the user's order, and returns how many. */
size_t run_names(const struct runs *runs, size_t run, const char **names);

/* A line for each run, ready for PAPI_EVENTS. */
void run_print(FILE *out, const struct runs *runs, size_t run);
void runs_print(FILE *out, const struct runs *runs);

#endif
