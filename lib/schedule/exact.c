/*
 * Sets of items are bit masks. The sets that k + 1 runs cover are the unions of one that k runs
 * cover and one that fits. All unions come at once from a product of sums over subsets, so the
 * time is the same for any input. A set is such a union in at most 3^20 ways, which 32 bits hold.
 */
#include <stdlib.h>

#include "lib/schedule/partition.h"

struct tables {
    uint32_t size;
    uint8_t *runs;     /* the fewest for each set; 0 while unknown */
    uint32_t *fitting; /* how many subsets of each set fit */
    uint32_t *unions;
};

static size_t members_of(uint32_t set, size_t *members)
{
    size_t count = 0;
    for (; set; set &= set - 1)
        members[count++] = (size_t)__builtin_ctz(set);
    return count;
}

static bool parts_fit(const struct tables *tables, uint32_t set)
{
    for (uint32_t rest = set; rest; rest &= rest - 1)
        if (tables->runs[set & ~(rest & -rest)] != 1)
            return false;
    return true;
}

static bool single_runs_find(struct partition *partition, struct tables *tables)
{
    tables->runs[0] = 1;
    for (uint32_t set = 1; set < tables->size; set++) {
        size_t members[PARTITION_EXACT_ITEMS];
        if (!parts_fit(tables, set))
            continue;
        if (partition->questions_left <= 0)
            return false;
        tables->runs[set] = partition_ask(partition, members, members_of(set, members));
    }
    return true;
}

/* With sign 1, each entry becomes the sum over its subsets. Sign -1 undoes that. */
static void subsets_sum(uint32_t *values, uint32_t size, int sign)
{
    for (uint32_t bit = 1; bit < size; bit <<= 1)
        for (uint32_t block = 0; block < size; block += 2 * bit)
            for (uint32_t set = block; set < block + bit; set++)
                values[set + bit] += (uint32_t)sign * values[set];
}

static void covered_count(const struct tables *tables, uint32_t *counts)
{
    for (uint32_t set = 0; set < tables->size; set++)
        counts[set] = tables->runs[set] != 0;
    subsets_sum(counts, tables->size, 1);
}

static void level_add(struct tables *tables, uint8_t runs)
{
    covered_count(tables, tables->unions);
    for (uint32_t set = 0; set < tables->size; set++)
        tables->unions[set] *= tables->fitting[set];
    subsets_sum(tables->unions, tables->size, -1);
    for (uint32_t set = 0; set < tables->size; set++)
        if (tables->unions[set] && !tables->runs[set])
            tables->runs[set] = runs;
}

/* A part of the set that fits and leaves a rest of one run fewer. */
static uint32_t run_pick(const struct tables *tables, uint32_t set)
{
    uint32_t run = set;
    while (tables->runs[run] != 1 ||
           (run != set && tables->runs[set & ~run] != tables->runs[set] - 1))
        run = (run - 1) & set;
    return run;
}

static void plan_read(const struct tables *tables, struct plan *plan)
{
    plan->run_count = 0;
    for (uint32_t left = tables->size - 1; left; plan->run_count++) {
        const uint32_t run = run_pick(tables, left);
        for (uint32_t rest = run; rest; rest &= rest - 1)
            plan->run_of[__builtin_ctz(rest)] = plan->run_count;
        left &= ~run;
    }
}

static void plan_shorten(struct tables *tables, struct plan *plan)
{
    const uint32_t all = tables->size - 1;
    covered_count(tables, tables->fitting);
    for (uint8_t runs = 2; runs < (uint8_t)plan->run_count && !tables->runs[all]; runs++)
        level_add(tables, runs);
    if (tables->runs[all])
        plan_read(tables, plan);
    plan->lower_bound = plan->run_count;
}

bool partition_solve(struct partition *partition)
{
    struct tables tables = {.size = UINT32_C(1) << partition->item_count};
    tables.runs = calloc(tables.size, sizeof *tables.runs);
    tables.fitting = calloc(tables.size, sizeof *tables.fitting);
    tables.unions = calloc(tables.size, sizeof *tables.unions);
    const bool allocated = tables.runs && tables.fitting && tables.unions;
    if (allocated && single_runs_find(partition, &tables))
        plan_shorten(&tables, partition->plan);
    free(tables.runs);
    free(tables.fitting);
    free(tables.unions);
    return allocated;
}
