/* The definitions of metrics that apply to one processor, as text: the library's and a site's. */
#ifndef PMUMAP_MODEL_METRIC_TABLE_H
#define PMUMAP_MODEL_METRIC_TABLE_H

#include "lib/model/metric_request.h"

/* Also the first letter of a record in the registry's `metrics`. */
enum metric_row_kind {
    RECORD_PROCESSORS = 'P',   /* the rows below apply to these; to all if it names none */
    RECORD_GROUP = 'G',        /* the rows below belong to it */
    RECORD_METRIC = 'M',       /* other formulas take its value, from whichever run gave it */
    RECORD_ABBREVIATION = 'A', /* other formulas take its formula, and so count its terms */
    RECORD_REFUSAL = 'R',      /* `help` says why a metric or group has no further formula */
};

/* Each overrides those before it. */
enum metric_origin {
    ORIGIN_ANY_PROCESSOR,
    ORIGIN_PROCESSOR,
    ORIGIN_SITE,
};

/* A name's rows are alternatives. An empty field leaves what an earlier row has said. */
struct metric_row {
    enum metric_row_kind kind;
    const char *name, *parent, *unit, *formula, *help, *group;
    enum metric_origin origin;
    size_t line; /* in the site's file */
    struct metric_row *next;
};

/* What the rows of one name say together. The top of a breakdown has its group as its parent. */
struct metric_entry {
    const char *name, *parent, *unit, *help, *group;
    bool is_abbreviation;
    bool is_sites;           /* the library has no such name */
    struct metric_row *rows; /* those with a formula or a refusal, in the order they are tried */
};

struct metric_table {
    const struct registry *registry;
    const struct map *map;        /* or NULL */
    const char *processor;        /* its name and traits */
    const char *path;             /* of the site's file, */
    char *text;                   /* into which its rows point */
    struct refusal first_skipped; /* of its lines; or empty */
    size_t entry_count, row_count;
    struct metric_entry entries[METRICS_MAX];
    struct metric_row rows[METRICS_MAX];
};

/* Fills a zeroed table with the library's rows. It keeps `processor`. */
void metric_table_load(struct metric_table *table, const struct registry *registry,
                       const char *processor);

/* Whether a word such as "skx" or "skx+smt" names the table's processor. */
bool metric_table_is_for(const struct metric_table *table, const char *word, size_t length);

void metric_table_add(struct metric_table *table, struct metric_row row);

/* NULL if there is none. */
const struct metric_entry *metric_table_find(const struct metric_table *table, const char *name);

/* The group's own spelling of its name, or NULL. */
const char *metric_table_group(const struct metric_table *table, const char *name);

/* Neither letter case nor '-' for '_' makes a difference. */
bool metric_names_match(const char *one, const char *other);

/* Writes the target's map and traits, each trait after a '+'. */
void metric_processor_describe(const struct target *target, char *text, size_t size);

/* The map that such a text names, or NULL. */
const struct map *metric_processor_map(const struct registry *registry, const char *processor);

#endif
