/* From a place's counts to the lines that stat prints: events, the metrics' terms, and metrics. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_FIGURES_H
#define PMUMAP_UTILS_COMMANDS_STAT_FIGURES_H

#include "utils/commands/stat/tally.h"

#define NO_PASS SIZE_MAX
#define NO_TERM SIZE_MAX

struct line {
    const char *name;
    char *unit;
    const struct item *item;     /* that the user named; or NULL */
    size_t term;                 /* of the metrics, or NO_TERM */
    const struct metric *metric; /* or NULL */
    bool *uses;                  /* of a metric: by term */
    bool machine_wide;
    const struct definition *ratio; /* an event's, if its formula is no sum; or NULL */
    size_t selected;                /* that event's place in the selection */

    /* At the place that was last worked out. With repeats, these come from the mean counts. */
    size_t pass;       /* NO_PASS if none has counted it */
    long double value; /* NAN if it is undefined */
    double share;      /* of the time, in which it was counted */
    double bar;        /* a part's share of its breakdown; or NAN */
};

struct figures {
    const struct job *job;
    size_t count;
    struct line *lines;
    struct metric_run *runs; /* by pass: the terms and seconds at the last place */
    double *terms, *term_shares;
    uint16_t *columns; /* by pass and place in the selection: where the pass has it, from 1 */
};

void figures_prepare(struct figures *figures, const struct job *job);
void figures_work_out(struct figures *figures, const struct place *place);
void figures_free(struct figures *figures);

/* The mean counts of a ratio's terms, in a pass that has counted it. */
void figures_operands(const struct figures *figures, const struct place *place,
                      const struct line *line, size_t pass, double *operands);

/* Notes one repeat's values in the spreads of the sums' places. */
void figures_note_repeat(struct figures *figures, const struct tally *repeat, struct tally *sums);

/* Passes over an undefined value. */
void spread_add(struct spread *spread, double value);

/* The sample's standard deviation; NAN for fewer than two values. */
double spread_deviation(const struct spread *spread);

#endif
