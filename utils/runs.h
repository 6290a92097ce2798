/* Divides a user's items into runs, and names those. */
#ifndef PMUMAP_UTILS_RUNS_H
#define PMUMAP_UTILS_RUNS_H

#include <stdio.h>

#include "utils/verdict.h"

/*
 * For items that can each be counted alone. Of `wishes`, only the groups, `every` and leave_out()
 * with its context are read. Reports what cannot be met, and then returns false.
 */
bool runs_plan(const struct scope *scope, const struct selection *selection,
               struct plan_request wishes, struct plan *plan);

/* Gives the names in one run, in the user's order, and returns how many. */
size_t run_names(const struct selection *selection, const struct plan *plan, size_t run,
                 const char **names);

/* A line for each run, ready for PAPI_EVENTS. */
void run_print(FILE *out, const char *const *names, size_t count);
void runs_print(FILE *out, const struct selection *selection, const struct plan *plan);

#endif
