/* What each preset should count on which kernels, and how far a right one may be off. */
#ifndef PMUMAP_UTILS_COMMANDS_VALIDATE_EXPECTATIONS_H
#define PMUMAP_UTILS_COMMANDS_VALIDATE_EXPECTATIONS_H

#include "utils/commands/validate/kernels.h"

/* For each turn of the kernel. */
struct expectation {
    struct kernel *kernel;
    bool moves; /* the kernel is meant to move the count, and not to leave it alone */
    double count, least, most;
};

struct expectations {
    size_t count;
    struct expectation all[KERNELS_MAX];
};

/* `note` is the preset's, or NULL. Returns why it cannot be tested with these kernels, or NULL. */
const char *expectations_find(const char *name, const char *note, struct kernels *kernels,
                              struct expectations *expectations);

#endif
