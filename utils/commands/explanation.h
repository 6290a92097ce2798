/* All that is known of an event or a preset. */
#ifndef PMUMAP_UTILS_COMMANDS_EXPLANATION_H
#define PMUMAP_UTILS_COMMANDS_EXPLANATION_H

#include <jansson.h>

#include "utils/verdict.h"

/* An object whose members are each one cell, or the rows of a table. */
json_t *explanation_make(const struct target *target, struct item *item);

#endif
