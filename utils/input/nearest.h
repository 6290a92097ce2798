/* Suggestions for a misspelt name. */
#ifndef PMUMAP_UTILS_INPUT_NEAREST_H
#define PMUMAP_UTILS_INPUT_NEAREST_H

#include "lib/model/target.h"

/* Adds the nearest names or masks to item_find()'s refusal of this text. False if none is near. */
bool nearest_suggest(const struct target *target, const char *text, struct refusal *why);

#endif
