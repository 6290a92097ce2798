/* Suggestions for a misspelt name. */
#ifndef PMUMAP_UTILS_INPUT_NEAREST_H
#define PMUMAP_UTILS_INPUT_NEAREST_H

#include "lib/model/target.h"

/* Adds the nearest names or masks to item_find()'s refusal of this text, if any are near. */
void nearest_suggest(const struct target *target, const char *text, struct refusal *why);

#endif
