/* Counts one preset on its kernels, through PAPI, on the CPU that the thread is bound to. */
#ifndef PMUMAP_UTILS_COMMANDS_VALIDATE_TRIAL_H
#define PMUMAP_UTILS_COMMANDS_VALIDATE_TRIAL_H

#include "utils/commands/validate/kernels.h"
#include "utils/commands/validate/outcome.h"
#include "utils/verdict.h"

/* One kernel. The counts are those of 2 * turns less those of turns. */
struct check {
    const struct kernel *kernel;
    bool moves;
    enum outcome outcome;
    long long expected, least, most;
    long long counts[REPEATS]; /* sorted */
};

struct trial {
    enum outcome outcome;
    char reason[1024]; /* empty if it is right */
    size_t check_count;
    struct check checks[KERNELS_MAX];
};

void trial_run(const struct scope *scope, struct item *item, struct kernels *kernels,
               struct trial *trial);

/* The check that decided; for a right preset, the first that moved it. NULL if it is untested. */
const struct check *trial_witness(const struct trial *trial);

/* Sets the outcome and its reason. */
__attribute__((format(printf, 3, 4))) void trial_conclude(struct trial *trial, enum outcome outcome,
                                                          const char *format, ...);

#endif
