/* Which ranks of a job have given no counts. */
#ifndef PMUMAP_UTILS_RANKS_H
#define PMUMAP_UTILS_RANKS_H

#include <jansson.h>
#include <stdio.h>

#include "utils/results/output.h"

struct seen_rank {
    long size, rank;
};

struct rank_gap {
    long first, last;
};

/* It begins zeroed. */
struct ranks {
    size_t seen_count, gap_count;
    struct seen_rank *seen;
    struct rank_gap *gaps;
};

/* A rank that has counts. With a size of 0, which is unknown, the highest rank ends the job. */
void ranks_note(struct ranks *ranks, long rank, long size);

void ranks_note_gap(struct ranks *ranks, long first, long last);

/* Notes the gaps among the ranks seen, and forgets those. Jobs of different sizes are kept apart.
 */
void ranks_find_gaps(struct ranks *ranks);

/* An array of [first, last] pairs, in order and apart from each other. */
json_t *ranks_missing(struct ranks *ranks);

void ranks_free(struct ranks *ranks);

/* These take the result of ranks_missing(), and say nothing if it is empty. */
enum status missing_ranks_complain(const json_t *missing, const char *advice);
void missing_ranks_print(FILE *out, const json_t *missing);

/* The sentence that missing_ranks_print() prints, in a cell of CELL_SIZE. */
void missing_ranks_describe(const json_t *missing, char *cell);

#endif
