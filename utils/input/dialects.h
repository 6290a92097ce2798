/* Names as they stand in the lists of perf, of PAPI's high-level API, of TAU and of C programs. */
#ifndef PMUMAP_UTILS_INPUT_DIALECTS_H
#define PMUMAP_UTILS_INPUT_DIALECTS_H

#include "utils/item.h"

/*
 * Finds the item that a word of a list means. For a word that needs no counter, such as one of
 * TAU's timers, it succeeds with NULL.
 */
bool dialect_find(const struct target *target, const char *word, struct item **item,
                  struct refusal *why);

/* Whether this ':' or '^' ends the word, as in TAU_METRICS, and does not begin a mask. */
bool tau_separates(const char *word, const char *mark);

#endif
