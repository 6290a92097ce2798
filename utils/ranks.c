#include "utils/ranks.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "utils/results/output.h"

enum {
    GAPS_SHOWN = 20
};

void ranks_note(struct ranks *ranks, long rank, long size)
{
    if (rank < 0)
        return;
    ranks->seen = array_grow(ranks->seen, ranks->seen_count, sizeof *ranks->seen);
    ranks->seen[ranks->seen_count++] = (struct seen_rank){size, rank};
}

void ranks_note_gap(struct ranks *ranks, long first, long last)
{
    if (first < 0 || first > last)
        return;
    ranks->gaps = array_grow(ranks->gaps, ranks->gap_count, sizeof *ranks->gaps);
    ranks->gaps[ranks->gap_count++] = (struct rank_gap){first, last};
}

static int numbers_compare(long one, long other)
{
    return (one > other) - (one < other);
}

static int seen_compare(const void *first, const void *second)
{
    const struct seen_rank *one = first, *other = second;
    return one->size != other->size ? numbers_compare(one->size, other->size)
                                    : numbers_compare(one->rank, other->rank);
}

void ranks_find_gaps(struct ranks *ranks)
{
    if (ranks->seen_count > 1)
        qsort(ranks->seen, ranks->seen_count, sizeof *ranks->seen, seen_compare);
    for (size_t i = 0; i < ranks->seen_count; i++) {
        const struct seen_rank *seen = &ranks->seen[i];
        const long before = i > 0 && seen[-1].size == seen->size ? seen[-1].rank : -1;
        ranks_note_gap(ranks, before + 1, seen->rank - 1);
        if (i + 1 == ranks->seen_count || seen[1].size != seen->size)
            ranks_note_gap(ranks, seen->rank + 1, seen->size - 1);
    }
    ranks->seen_count = 0;
}

static int gaps_compare(const void *one, const void *other)
{
    return numbers_compare(((const struct rank_gap *)one)->first,
                           ((const struct rank_gap *)other)->first);
}

json_t *ranks_missing(struct ranks *ranks)
{
    ranks_find_gaps(ranks);
    if (ranks->gap_count > 1)
        qsort(ranks->gaps, ranks->gap_count, sizeof *ranks->gaps, gaps_compare);
    json_t *missing = json_array();
    for (size_t i = 0; i < ranks->gap_count;) {
        struct rank_gap joined = ranks->gaps[i];
        for (; i < ranks->gap_count && ranks->gaps[i].first <= joined.last + 1; i++)
            if (ranks->gaps[i].last > joined.last)
                joined.last = ranks->gaps[i].last;
        json_array_append_new(missing,
                              json_pack("[II]", (json_int_t)joined.first, (json_int_t)joined.last));
    }
    return missing;
}

void ranks_free(struct ranks *ranks)
{
    free(ranks->seen);
    free(ranks->gaps);
}

/* Such as "ranks 1, 4-7". */
static void gaps_name(const json_t *missing, char *cell)
{
    char list[CELL_SIZE / 2] = "";
    long long count = 0;
    for (size_t i = 0; i < json_array_size(missing); i++) {
        const json_t *gap = json_array_get(missing, i);
        const long long first = json_integer_value(json_array_get(gap, 0)),
                        last = json_integer_value(json_array_get(gap, 1));
        count += last - first + 1;
        if (i < GAPS_SHOWN)
            text_append(list, sizeof list, "%s%lld", i ? ", " : "", first);
        if (i < GAPS_SHOWN && last > first)
            text_append(list, sizeof list, "-%lld", last);
    }
    if (json_array_size(missing) > GAPS_SHOWN)
        text_append(list, sizeof list, " and more (%lld in all)", count);
    cell[0] = '\0';
    text_append(cell, CELL_SIZE, "rank%s %s", count > 1 ? "s" : "", list);
}

enum status missing_ranks_complain(const json_t *missing, const char *advice)
{
    if (json_array_size(missing) == 0)
        return STATUS_YES;
    char names[CELL_SIZE];
    gaps_name(missing, names);
    return complain(STATUS_NO, "the counts of %s are missing; %s", names, advice);
}

void missing_ranks_describe(const json_t *missing, char *cell)
{
    char names[CELL_SIZE];
    gaps_name(missing, names);
    cell[0] = '\0';
    if (json_array_size(missing) > 0)
        text_append(cell, CELL_SIZE, "This is not the whole job: it lacks %s.", names);
}

void missing_ranks_print(FILE *out, const json_t *missing)
{
    char cell[CELL_SIZE];
    missing_ranks_describe(missing, cell);
    if (*cell)
        paragraph_print(out, "%s", cell);
}
