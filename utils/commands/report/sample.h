/* What a file says of one thread, process or core, in one region or interval. */
#ifndef PMUMAP_UTILS_COMMANDS_REPORT_SAMPLE_H
#define PMUMAP_UTILS_COMMANDS_REPORT_SAMPLE_H

#include "lib/model/definitions.h"

enum entry_kind {
    ENTRY_TIME,
    ENTRY_EVENT,
    ENTRY_METRIC,
    ENTRY_AGAIN, /* an event's count in a further pass, which only metrics use */
};

/* A text that is unknown is NULL, and a number NAN. */
struct entry {
    enum entry_kind kind;
    const char *name, *unit, *group, *parent;
    long double value;
    size_t pass; /* from 0 */
    double seconds, share;
    bool estimate;
    bool machine_wide; /* a host's processes all see this one count */
    bool has_no_sum;   /* a level, or another component's count, which processes may share */

    const char *formula; /* of an event that the user has defined, over these */
    size_t operand_count;
    double operands[DEFINITION_MAX_TERMS];
    double clock_rate;
};

/* Adds all but the value. `sums` has the entry's formula and clock rate from the start. */
void entry_sum(struct entry *sums, const struct entry *entry);

/* The entry's formula on its operands, each divided by `divisor`. */
double entry_evaluate(const struct entry *entry, double divisor);

/* A number that is unknown is -1. */
struct origin {
    const char *host, *scope;
    long rank, process, thread;
};

/* The metrics that `stat` was asked for, as struct metric_request has them. All NULL for none. */
struct stored_metrics {
    const char *names, *processor, *site_text;
};

/* The texts of `metrics` and the formulas come from summary_keep(). The others last until it is
 * added. */
struct sample {
    const char *region, *cpus;
    struct origin origin;
    double time; /* at the end of a timeline's interval; or NAN */
    double seconds, calls;
    struct stored_metrics metrics;
    size_t count;
    struct entry *entries;
};

#endif
