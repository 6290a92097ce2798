/* From the counts of a set's native events, by slot, to the values of the events as they were
 * added. */
#ifndef PMUMAP_PERF_EVENT_COLUMNS_H
#define PMUMAP_PERF_EVENT_COLUMNS_H

#include "components/pmumap/compat/papi_internals.h"
#include "lib/model/definitions.h"

struct column_term {
    uint64_t weight;
    uint32_t slot;
    bool last; /* of its column */
};

/* A column that takes more than a weighted sum. */
struct column_formula {
    const struct definition *definition;
    const EventInfo_t *event;
    size_t column;
    bool never_negative; /* a preset whose terms are estimates */
};

enum {
    FEW_SLOTS = 32
};

struct columns {
    bool summed; /* every column is a sum, and there are at most FEW_SLOTS slots */
    bool plain;  /* each column is the slot of its own number, and there are no other slots */
    size_t slot_count;
    long long *counts;                    /* by slot, for the framework's own reads */
    long long *last_counts, *last_values; /* room for a stop or an accum */
    struct column_term *terms;
    const struct column_term *terms_end;
    struct column_formula *formulas;
    size_t formula_count;
};

bool columns_build(struct columns *columns, const EventSetInfo_t *info, bool multiplexed,
                   struct refusal *why);
void columns_free(struct columns *columns);

/* Fills the columns that are sums. Whole numbers, so that no count is rounded. */
static inline void columns_sum(const struct columns *columns, const long long *counts,
                               long long *values)
{
    const struct column_term *term = columns->terms;
    const struct column_term *end = columns->terms_end;
    uint64_t sum = 0;
    do {
        sum += term->weight * (uint64_t)counts[term->slot];
        if (term->last) {
            *values++ = (long long)sum;
            sum = 0;
        }
    } while (++term < end);
}

/* Fills them all. One that has no value in 63 bits gets -1, and is refused. */
bool columns_evaluate(const struct columns *columns, const long long *counts, long long *values,
                      struct refusal *why);

#endif
