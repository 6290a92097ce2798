/* What the scheduler cannot know is tried on the host's kernel, through PAPI. */
#ifndef PMUMAP_UTILS_VERDICT_KERNEL_H
#define PMUMAP_UTILS_VERDICT_KERNEL_H

#include "utils/verdict.h"

/* Whether the item may clash in a way that the scheduler does not see. */
bool needs_kernel(const struct target *target, const struct item *item);

bool kernel_accepts(const struct target *target, const struct item *const *items, size_t count,
                    struct refusal *why);

/* For a set that the scheduler accepts. */
bool kernel_judges(const struct target *target, const struct selection *selection,
                   struct verdict *verdict);

#endif
