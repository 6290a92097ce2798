/* What stat prints. doc/report.md describes the JSON, which later releases must keep reading. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_RESULTS_H
#define PMUMAP_UTILS_COMMANDS_STAT_RESULTS_H

#include "utils/commands/stat/figures.h"
#include "utils/ranks.h"
#include "utils/results/output.h"

struct results {
    struct output_file file;
    enum format format;
    struct figures figures;
    json_t *host, *rank;
    struct ranks ranks;   /* of a job that the command has started, with --regions */
    size_t row_count;     /* printed so far, of the timeline or the counts */
    const char *unserved; /* a line whose multiplexed events have had no turn; or NULL */
};

/* How the command went. */
struct ending {
    int status;
    size_t passes;
    json_t *missing_ranks; /* in any pass, from ranks_missing() */
    struct spread seconds; /* of all its passes together, over the repeats */
};

bool results_open(struct results *results, const struct job *job, const char *path,
                  enum format format, struct refusal *why);

/* Prints one interval of a timeline, which ended at that time. */
void results_stream(struct results *results, const struct tally *interval, double time);

void results_write(struct results *results, const struct tally *tally, const struct ending *ending);

/* Fails if any write has. */
bool results_close(struct results *results, bool keep, struct refusal *why);

#endif
