/* The lines of Linux's perf that count the same as we do, or find the functions that cause it. */
#ifndef PMUMAP_UTILS_COMMANDS_PERF_SPELLING_H
#define PMUMAP_UTILS_COMMANDS_PERF_SPELLING_H

#include "lib/model/item.h"
#include "utils/results/output.h"

/* The events to sample. It begins empty. */
struct perf_record {
    char leader[EVENT_NAME_SIZE], followers[CELL_SIZE], events[CELL_SIZE];
};

/* Adds those of the item's events that follow a task, unless they are there. */
void perf_record_add(const struct target *target, const struct item *item,
                     struct perf_record *record);

/* Each is null if there is no event. */
json_t *perf_record_line(const struct perf_record *record);
json_t *perf_stat_line(const struct target *target, const struct item *item);

#endif
