/* Chooses for each metric the first of its formulas that can be counted, and parses it. */
#ifndef PMUMAP_MODEL_METRIC_FORMULA_H
#define PMUMAP_MODEL_METRIC_FORMULA_H

#include "lib/model/formula.h"
#include "lib/model/metric_table.h"

enum {
    METRIC_MAX_OPERANDS = FORMULA_MAX_NODES / 2,
};

/* What a FORMULA_TERM of a metric's formula stands for. */
struct metric_operand {
    enum {
        OPERAND_SECONDS,
        OPERAND_TERM,
        OPERAND_METRIC
    } kind;
    const char *name;
    size_t place; /* of a metric, among the table's entries; of a term, in the set that has it */
    struct metric_term term;
    const struct metric_event *events; /* of a term */
    size_t event_count;
};

struct metric_formula {
    bool begun;
    const struct formula *root; /* NULL if it cannot be had, */
    struct refusal *why;        /* for this reason */
    struct metric_operand *operands;
    size_t operand_count;
};

/* All zero but for the request and the table, at first. */
struct metric_formulas {
    const struct metric_request *request;
    struct metric_table table;
    struct metric_formula of_entry[METRICS_MAX];
    unsigned depth;
    struct metric_block *blocks;
    bool out_of_memory;
};

/* The same answer each time. NULL, with a reason that has no subject of its own, if it has none. */
struct metric_formula *metric_formula_get(struct metric_formulas *formulas,
                                          const struct metric_entry *entry, struct refusal *why);

/*
 * A copy that lasts until metric_formulas_free(). If there is no room, both set `out_of_memory`,
 * and return NULL and "" in turn.
 */
void *metric_formulas_keep(struct metric_formulas *formulas, const void *bytes, size_t size);
const char *metric_formulas_keep_text(struct metric_formulas *formulas, const char *text);

void metric_formulas_free(struct metric_formulas *formulas);

#endif
