/* One run of the measured command, with one set of events. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_PASS_H
#define PMUMAP_UTILS_COMMANDS_STAT_PASS_H

#include <hwloc.h>

#include "utils/measurement.h"

struct pass {
    const struct target *target;
    char *const *argv;
    hwloc_const_cpuset_t binding; /* or NULL */
    hwloc_const_cpuset_t cpus;    /* to count CPU-wide; NULL to count the command */
    bool multiplex;
    const struct item *const *items;
    size_t item_count;
};

struct outcome {
    int status; /* the command's, or 0 if it was not tried */
    bool signalled;
    double seconds;
};

/* `counts` receives a row of the items for each CPU in turn, or one for the command. */
bool pass_run(const struct pass *pass, struct item_counts *counts, struct outcome *outcome,
              struct refusal *why);

#endif
