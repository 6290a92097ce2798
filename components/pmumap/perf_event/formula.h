/* The formulas of derived events, in the postfix form that the core evaluates: "N0|4|*|N1|+|". */
#ifndef PMUMAP_PERF_EVENT_FORMULA_H
#define PMUMAP_PERF_EVENT_FORMULA_H

#include <stdbool.h>
#include <stddef.h>

struct formula {
    char text[256];
};

/* Each returns false for a formula that is malformed, or too long or too deep for the core. */
bool formula_from_infix(struct formula *formula, const char *infix);

/* What one of the core's other derivations, such as DERIVED_SUB, does with so many terms. */
bool formula_from_derivation(struct formula *formula, int derivation, size_t term_count);

/* Puts terms[k] in the place of each Nk. With no `terms`, it only checks and tidies the text. */
bool formula_substitute(struct formula *formula, const char *postfix, const struct formula *terms,
                        size_t term_count);

#endif
