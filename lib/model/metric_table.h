/* The metrics that are defined for one processor, by the library and by a site. */
#ifndef PMUMAP_MODEL_METRIC_TABLE_H
#define PMUMAP_MODEL_METRIC_TABLE_H

#include "lib/base/arena.h"
#include "lib/model/formula.h"
#include "lib/model/lines.h"
#include "lib/model/metrics.h"

enum {
    METRIC_MAX_OPERANDS = FORMULA_MAX_NODES / 2,
};

/* A line that gives a name a formula, or says why it has no further one. */
struct metric_row {
    const char *formula, *reason;
    size_t line;                   /* in the site's file; 0 for one of ours */
    const struct metric_row *next; /* the earlier line, which is tried next */
};

/* What a FORMULA_TERM of a metric's formula stands for: a metric, a term, or else the seconds. */
struct metric_operand {
    const char *name;
    struct metric_entry *metric;
    struct metric_term *term;
    size_t place; /* of the term, in the set */
};

/* The values that a metric can have. */
struct metric_range {
    double least, most;
    const char *cause; /* the likely one of any other value; NULL if it has no range */
    bool of_counts;    /* another value also condemns the counts that it comes from */
};

/* What the lines of one name say together. The top of a breakdown has its group as its parent. */
struct metric_entry {
    const char *name, *parent, *unit, *help, *note, *group;
    const char *second_group; /* which has it too; or NULL */
    enum {
        ENTRY_UNDEFINED,
        ENTRY_METRIC,      /* other formulas take its value, from whichever run gave it */
        ENTRY_ABBREVIATION /* other formulas take its formula, and so count its terms */
    } kind;
    bool is_sites;              /* a site has made it */
    bool is_hidden;             /* a site uses the name for another thing */
    struct metric_entry *hides; /* ours of that name, which our formulas still mean; or NULL */
    const struct metric_row *rows;
    struct metric_range range;

    /* Set by metric_formula_choose(). */
    bool begun, needs_rusage;
    const struct formula *root; /* NULL if it cannot be had, */
    const struct refusal *why;  /* for this reason */
    struct metric_operand *operands;
    size_t operand_count;

    struct metric *metric; /* in the set, or NULL */
};

/* One of our metrics in percent. Its range allows for the error of estimates. */
static inline bool entry_is_share(const struct metric_entry *entry)
{
    return strcmp(entry->unit, "%") == 0 && !entry->rows->line;
}

struct metric_table {
    struct lines lines;
    const struct metric_request *request;
    struct metric_range shares;                   /* for those that have none */
    size_t site_rows, generic_count, entry_count; /* those for every processor come first */
    unsigned depth;
    struct arena arena; /* has all that the table and its set point to */
    struct metric_entry entries[METRICS_MAX];
};

/* Fills a table that is zeroed but for its request. `processor` is as in struct metric_set. */
bool metric_table_load(struct metric_table *table, const char *processor, struct refusal *why);

/* NULL if there is none. */
struct metric_entry *metric_table_find(struct metric_table *table, const char *name);

/* The group's own spelling of its name, or NULL. */
const char *metric_table_group(const struct metric_table *table, const char *name);

/*
 * Parses the first of the entry's formulas that can be counted. It gives the same answer each time,
 * and its reason has no subject of its own.
 */
bool metric_formula_choose(struct metric_table *table, struct metric_entry *entry,
                           struct refusal *why);

#endif
