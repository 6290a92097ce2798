/* The verdicts as rows, and as a table, CSV or a document for a bug report. */
#ifndef PMUMAP_UTILS_COMMANDS_VALIDATE_RESULTS_H
#define PMUMAP_UTILS_COMMANDS_VALIDATE_RESULTS_H

#include "utils/commands/validate/cores.h"
#include "utils/commands/validate/trial.h"
#include "utils/output/output.h"

struct results {
    size_t core_count;
    struct core cores[MAX_CORE_PMUS];
    json_t *rows; /* an array */
    size_t totals[OUTCOME_COUNT];
};

void results_add(struct results *results, const char *name, const struct core *core,
                 const struct trial *trial);

/* Releases the rows. */
void results_print(struct results *results, const struct target *target, enum format format);

#endif
