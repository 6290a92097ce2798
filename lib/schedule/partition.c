/* First fit, then emptying one run after another through chains of displaced items. */
#include <stdlib.h>
#include <string.h>

#include "lib/schedule/planner.h"

enum {
    FRUITLESS_ROUNDS = 200
};

struct run {
    size_t count;
    size_t items[SET_MAX_EVENTS];
};

struct search {
    struct partition *partition;
    struct packing *packing;
    long first_fit_cost;
    unsigned short random[3];
    size_t queue[PLAN_MAX_ITEMS];
    bool reached[PLAN_MAX_ITEMS];
    size_t displacer[PLAN_MAX_ITEMS]; /* who would take an item's place; itself for the first */
    struct run runs[];
};

static void item_join(struct search *search, size_t item, size_t run)
{
    search->runs[run].items[search->runs[run].count++] = item;
    search->packing->run_of[item] = run;
}

static void item_leave(struct search *search, size_t item)
{
    struct run *run = &search->runs[search->packing->run_of[item]];
    size_t place = 0;
    while (run->items[place] != item)
        place++;
    run->items[place] = run->items[--run->count];
}

/* Whether the run fits with the item at this place, which may be the one past its end. */
static bool run_takes(struct search *search, struct run *run, size_t place, size_t item)
{
    if (place == SET_MAX_EVENTS)
        return false;
    const size_t displaced = run->items[place];
    run->items[place] = item;
    const bool fits =
        partition_ask(search->partition, run->items, run->count + (place == run->count));
    run->items[place] = displaced;
    return fits;
}

static void first_fit(struct search *search, const size_t *order, size_t apart)
{
    const long questions_before = search->partition->questions_left;
    search->packing->run_count = 0;
    for (size_t i = 0; i < search->partition->item_count; i++) {
        size_t run = i < apart ? i : 0;
        while (run < search->packing->run_count &&
               !run_takes(search, &search->runs[run], search->runs[run].count, order[i]))
            run++;
        if (run == search->packing->run_count)
            search->runs[search->packing->run_count++].count = 0;
        item_join(search, order[i], run);
    }
    search->first_fit_cost = questions_before - search->partition->questions_left;
}

/* A chain changes each run once, so that every answer it rests on stays true. */
static bool chain_crosses(const struct search *search, size_t item, size_t run)
{
    while (search->packing->run_of[item] != run && search->displacer[item] != item)
        item = search->displacer[item];
    return search->packing->run_of[item] == run;
}

static void chain_shift(struct search *search, size_t item, size_t run)
{
    const size_t vacated = search->packing->run_of[item];
    item_leave(search, item);
    item_join(search, item, run);
    if (search->displacer[item] != item)
        chain_shift(search, search->displacer[item], vacated);
}

/* Extends a chain to the item, and carries the chain out if some run has room for that item. */
static bool chain_ends_with(struct search *search, size_t item, size_t displacer)
{
    search->reached[item] = true;
    search->displacer[item] = displacer;
    for (size_t run = 0; run < search->packing->run_count; run++) {
        if (!chain_crosses(search, item, run) &&
            run_takes(search, &search->runs[run], search->runs[run].count, item)) {
            chain_shift(search, item, run);
            return true;
        }
    }
    return false;
}

/* Moves an item out of its run, by the shortest chain. */
static bool item_relocate(struct search *search, size_t first)
{
    memset(search->reached, 0, search->partition->item_count * sizeof *search->reached);
    if (chain_ends_with(search, first, first))
        return true;
    size_t queued = 0;
    search->queue[queued++] = first;
    for (size_t next = 0; next < queued; next++) {
        const size_t item = search->queue[next];
        for (size_t r = 0; r < search->packing->run_count; r++) {
            struct run *run = &search->runs[r];
            if (search->partition->questions_left <= 0)
                return false;
            if (chain_crosses(search, item, r))
                continue;
            for (size_t place = 0; place < run->count; place++) {
                const size_t other = run->items[place];
                if (search->reached[other] || !run_takes(search, run, place, item))
                    continue;
                if (chain_ends_with(search, other, item))
                    return true;
                search->queue[queued++] = other;
            }
        }
    }
    return false;
}

static void run_dissolve(struct search *search, size_t number)
{
    struct run *run = &search->runs[number];
    while (run->count > 0)
        if (!item_relocate(search, run->items[0]))
            return;
    *run = search->runs[--search->packing->run_count];
    for (size_t i = 0; i < run->count; i++)
        search->packing->run_of[run->items[i]] = number;
}

static size_t smallest_run(const struct search *search)
{
    size_t smallest = 0;
    for (size_t run = 1; run < search->packing->run_count; run++)
        if (search->runs[run].count <= search->runs[smallest].count)
            smallest = run;
    return smallest;
}

static size_t random_run(struct search *search, size_t run_count)
{
    return (size_t)nrand48(search->random) % run_count;
}

/* First fit over whole runs in another order gives another plan, and never a longer one. */
static void runs_repack(struct search *search)
{
    size_t ordered = 0;
    for (size_t left = search->packing->run_count; left > 0; left--) {
        struct run *run = &search->runs[random_run(search, left)];
        memcpy(&search->queue[ordered], run->items, run->count * sizeof *run->items);
        ordered += run->count;
        *run = search->runs[left - 1];
    }
    first_fit(search, search->queue, 0);
}

static void packing_shorten(struct search *search)
{
    const struct packing *packing = search->packing;
    unsigned fruitless = 0;
    while (packing->run_count > packing->lower_bound && fruitless < FRUITLESS_ROUNDS &&
           search->partition->questions_left > 0) {
        const size_t before = packing->run_count;
        run_dissolve(search,
                     fruitless % 2 ? random_run(search, packing->run_count) : smallest_run(search));
        if (packing->run_count == before &&
            search->partition->questions_left > search->first_fit_cost)
            runs_repack(search);
        fruitless = packing->run_count == before ? fruitless + 1 : 0;
    }
}

bool partition_search(struct partition *partition, const size_t *order, size_t apart)
{
    struct search *search = calloc(1, sizeof *search + partition->item_count * sizeof(struct run));
    if (!search)
        return false;
    search->partition = partition;
    search->packing = partition->packing;
    first_fit(search, order, apart);
    /* Had all fitted together, first fit would not have opened a second run. */
    if (search->packing->run_count > 1 && search->packing->lower_bound < 2)
        search->packing->lower_bound = 2;
    packing_shorten(search);
    free(search);
    return true;
}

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

/*
 * Marks the sets that take this many runs: each is the union of one that takes fewer and one that
 * fits. The product of two sums over subsets counts such pairs, of which a set has at most 3^20,
 * so 32 bits hold them.
 */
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

static void packing_read(const struct tables *tables, struct packing *packing)
{
    packing->run_count = 0;
    for (uint32_t left = tables->size - 1; left; packing->run_count++) {
        const uint32_t run = run_pick(tables, left);
        for (uint32_t rest = run; rest; rest &= rest - 1)
            packing->run_of[__builtin_ctz(rest)] = packing->run_count;
        left &= ~run;
    }
}

static void packing_from_tables(struct tables *tables, struct packing *packing)
{
    const uint32_t all = tables->size - 1;
    covered_count(tables, tables->fitting);
    for (uint8_t runs = 2; runs < (uint8_t)packing->run_count && !tables->runs[all]; runs++)
        level_add(tables, runs);
    if (tables->runs[all])
        packing_read(tables, packing);
    packing->lower_bound = packing->run_count;
}

bool partition_solve(struct partition *partition)
{
    struct tables tables = {.size = UINT32_C(1) << partition->item_count};
    tables.runs = calloc(tables.size, sizeof *tables.runs);
    tables.fitting = calloc(tables.size, sizeof *tables.fitting);
    tables.unions = calloc(tables.size, sizeof *tables.unions);
    const bool allocated = tables.runs && tables.fitting && tables.unions;
    if (allocated && single_runs_find(partition, &tables))
        packing_from_tables(&tables, partition->packing);
    free(tables.runs);
    free(tables.fitting);
    free(tables.unions);
    return allocated;
}
