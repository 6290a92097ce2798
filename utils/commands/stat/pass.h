/* One run of the measured command, with one set of events. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_PASS_H
#define PMUMAP_UTILS_COMMANDS_STAT_PASS_H

#include "utils/commands/stat/results.h"

struct outcome {
    int status; /* the command's, or 0 if it was not tried */
    bool signalled;
    double seconds;
};

/* Files the counts in the tally, unless it fails. Streams a timeline to the results. */
bool pass_run(size_t number, struct tally *tally, struct results *results, struct outcome *outcome,
              struct refusal *why);

#endif
