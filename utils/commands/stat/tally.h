/* The counts of `pmumap stat`, by place and pass. A place is the command, a core, a thread, or a
 * region of a thread. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_TALLY_H
#define PMUMAP_UTILS_COMMANDS_STAT_TALLY_H

#include "utils/commands/stat/job.h"
#include "utils/measurement.h"

/* One pass at one place, summed over the repeats that had it. */
struct run {
    unsigned repeats;
    double seconds;
    uint64_t calls;
    struct item_counts *counts; /* of the pass's items */
};

/* Welford's sums, over the repeats. */
struct spread {
    unsigned count;
    double mean, squares;
};

struct place {
    json_t *labels;
    struct run *runs;       /* by pass */
    struct spread *spreads; /* by line of the output; or NULL */
};

/* It begins zeroed, but for the job. */
struct tally {
    const struct job *job;
    size_t count;
    struct place *places;
    json_t *index;
};

/* Finds or adds the place with these labels, which it takes over. */
struct place *tally_place(struct tally *tally, json_t *labels);

/* The same for one of its passes, to which it adds the seconds and calls. */
struct run *tally_run(struct tally *tally, json_t *labels, size_t pass, double seconds,
                      uint64_t calls);

void run_add(struct run *run, const struct pass_items *items, const struct item_counts *counts);

/* Adds one repeat to the sums of those before. */
void tally_merge(struct tally *sums, const struct tally *repeat);

void tally_drop_pass(struct tally *tally, size_t pass);
void tally_clear(struct tally *tally);

#endif
