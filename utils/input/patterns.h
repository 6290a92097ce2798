/* Names with * and ?, which stand for all the listed events and presets that match. */
#ifndef PMUMAP_UTILS_INPUT_PATTERNS_H
#define PMUMAP_UTILS_INPUT_PATTERNS_H

#include "utils/input/tokens.h"

bool is_pattern(const char *word);

/* Visits each match with what follows the pattern, such as ":u". Reports one that has none. */
enum status pattern_visit(const struct target *target, const struct tokens *words,
                          event_list_callback *visit, void *context);

#endif
