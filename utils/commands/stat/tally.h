/* The counts of `pmumap stat`, summed by topology and printed. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_TALLY_H
#define PMUMAP_UTILS_COMMANDS_STAT_TALLY_H

#include <hwloc.h>

#include "utils/measurement.h"
#include "utils/output/output.h"
#include "utils/verdict.h"

struct tally {
    char *const *argv;
    struct selection selection;
    struct plan plan;
    size_t passes_done;
    bool estimated;
    int status;
    double seconds;

    hwloc_const_cpuset_t cpus;  /* those counted CPU-wide, or NULL */
    hwloc_obj_type_t level;     /* by which they are summed */
    struct item_counts *counts; /* a row of the selection for each of the CPUs, or one row */
};

size_t tally_row_count(const struct tally *tally);

/* Files the counts of the next pass, whose rows hold only its own events. */
void tally_add(struct tally *tally, const struct item_counts *counts);

void tally_print(FILE *out, enum format format, const struct tally *tally);

#endif
