/*
 * The one formula language, of presets, users' definitions and metrics:
 *     (PM_RUN_CYC - 0.5 * N1) / max(N2, 1)      infix, which people read
 *     N0|4|*|N1|+|                              postfix, which PAPI keeps
 * A name may hold '-', so after a name a minus sign needs a space before it.
 */
#ifndef PMUMAP_MODEL_FORMULA_H
#define PMUMAP_MODEL_FORMULA_H

#include <stddef.h>
#include <stdint.h>

#include "lib/base/refusal.h"

enum {
    FORMULA_MAX_NODES = 256,
    FORMULA_TEXT_SIZE = 4096,
};

enum formula_kind {
    FORMULA_NUMBER,
    FORMULA_TERM,       /* a count */
    FORMULA_CLOCK_RATE, /* in hertz; PAPI writes it # */
    FORMULA_ADD,        /* from here on, each has two operands */
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_KIND_COUNT,
};

/* A node, and the tree below it. Nodes lie in an array in postfix order, so the root is last. */
struct formula {
    enum formula_kind kind;
    unsigned size; /* nodes in the tree */
    union {
        double number;
        size_t index; /* of the term; else 0 */
    };
};

/* A stack of trees, on which a formula is built. It begins with a length of 0. */
struct formula_stack {
    size_t length;
    struct formula nodes[FORMULA_MAX_NODES];
};

static inline const struct formula *formula_top(const struct formula_stack *stack)
{
    return &stack->nodes[stack->length - 1];
}

/* Each refuses a full stack. The first pushes the clock rate, or an operator that joins the two top
 * trees. */
bool formula_push_kind(struct formula_stack *stack, enum formula_kind kind, struct refusal *why);
bool formula_push_term(struct formula_stack *stack, size_t term, struct refusal *why);
bool formula_push_number(struct formula_stack *stack, double number, struct refusal *why);

/* Pushes a copy of a tree, in which term n has become places[n]. NULL keeps the terms. */
bool formula_push_copy(struct formula_stack *stack, const struct formula *formula,
                       const size_t *places, struct refusal *why);

/* Says what the operands mean. Each function pushes one tree. */
struct formula_scope {
    bool (*numbered)(size_t number, void *context, struct refusal *why); /* N0...; or NULL */
    bool (*named)(const char *name, void *context, struct refusal *why);
    void *context;
};

enum formula_notation {
    FORMULA_INFIX,
    FORMULA_POSTFIX,
};

/* Pushes the tree of the text. */
bool formula_parse(struct formula_stack *stack, const char *text, enum formula_notation notation,
                   const struct formula_scope *scope, struct refusal *why);

/* Both write into FORMULA_TEXT_SIZE bytes. The infix has only the brackets that it needs. */
void formula_print(const struct formula *formula, const char *const *term_names, char *text);

/* Refuses what PAPI lacks: min, max, a deeper stack, and numbers that two ints cannot give. */
bool formula_print_postfix(const struct formula *formula, size_t depth, char *text,
                           struct refusal *why);

/*
 * NAN where the value is undefined: a divisor is 0, or `terms` is NULL. Allocates nothing, and
 * is safe in a signal handler.
 */
double formula_evaluate(const struct formula *formula, const double *terms, double clock_rate);

/* Whether it is a sum of its terms with whole weights. If so, `weights` receives them. */
bool formula_weights(const struct formula *formula, size_t term_count, int64_t *weights);

/* Whether the tree has a leaf of that kind and index. */
bool formula_mentions(const struct formula *formula, enum formula_kind kind, size_t index);

#endif
