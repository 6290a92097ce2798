/* What the two halves of the high-level API share: the events that its regions count. */
#ifndef PMUMAP_ENTRY_HIGH_LEVEL_H
#define PMUMAP_ENTRY_HIGH_LEVEL_H

#include "components/pmumap/entry/entry.h"
#include "lib/model/definitions.h"
#include "lib/regions/regions.h"

/* One event of one set. */
struct region_column {
    const char *name; /* by which each thread adds it */
    int code;         /* while the events are chosen */
    size_t set, position;
    bool is_instant;
    bool is_real;                       /* its counts are the bits of doubles */
    const struct definition *formula;   /* if its value is not the growth of its count */
    size_t terms[DEFINITION_MAX_TERMS]; /* a formula's positions in its set */
};

struct region_set {
    int component;
    bool is_multiplexed;
    size_t first, count; /* among a call's counts */
};

/* Chosen once, and then kept across forks and shutdowns. */
struct region_events {
    const char *stat_folder; /* NULL unless stat is measuring */
    bool marked_threads_only;
    bool all_grow; /* every column's value is the growth of its count */
    size_t set_count, column_count;
    struct region_set *sets;
    struct region_column *columns;
    struct file_facts facts;
};

/* Both need PAPI initialised. The first counts what it can, and says what it cannot. */
bool region_events_from_environment(struct region_events *events, struct regions *regions);
bool region_events_from_stat(struct region_events *events, struct refusal *why);

/* An empty event set of that kind. */
int region_set_create(const struct region_set *set, int *handle);

/* Why a call of PAPI's has failed. `reports` is report_count() before it. */
const char *outcome_reason(int outcome, unsigned reports);

#endif
