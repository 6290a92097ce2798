/* Packs bundles into few runs, and finds a number of runs that no plan can go below. */
#include <stdlib.h>
#include <string.h>

#include "lib/schedule/planner.h"

/* Budgets in questions. Those to the scheduler last a fraction of a second. */
enum {
    SEARCH_QUESTIONS = 2000000,
    EXACT_QUESTIONS = 8 << PARTITION_EXACT_ITEMS, /* covers every subset */
    HARDNESS_QUESTIONS = 1 << 20,
    KERNEL_QUESTIONS = 5000,
    KERNEL_EXACT_QUESTIONS = 9000, /* covers every subset of 12 */
    KERNEL_REFUSALS = 100000,
};

/* A distinct event. It is in the run being judged if it has that question's number. */
struct distinct_event {
    const struct event *event;
    size_t mark;
};

struct packer {
    const struct plan_request *request;
    const struct bundles *bundles;
    size_t native_count;
    struct distinct_event *natives;
    struct distinct_event **terms;         /* of each item in turn */
    size_t first_term[PLAN_MAX_ITEMS + 1]; /* by item */
    size_t mark, item_marks[PLAN_MAX_ITEMS];

    /* The run being judged. Only the events that take a counter are kept. */
    size_t item_count, event_count;
    size_t items[SET_MAX_EVENTS];
    const struct event *events[SET_MAX_EVENTS];
    struct event_list list;

    size_t hardness[PLAN_MAX_ITEMS], order[PLAN_MAX_ITEMS];
    size_t refusals[PLAN_MAX_ITEMS]; /* by the kernel, of runs that begin with this bundle */
};

static int native_compare(const void *left, const void *right)
{
    const uintptr_t one = (uintptr_t)((const struct distinct_event *)left)->event;
    const uintptr_t other = (uintptr_t)((const struct distinct_event *)right)->event;
    return (one > other) - (one < other);
}

static bool natives_index(struct packer *packer)
{
    const struct plan_item *items = packer->request->items;
    const size_t item_count = packer->request->item_count;
    for (size_t i = 0; i < item_count; i++)
        packer->first_term[i + 1] = packer->first_term[i] + items[i].count;
    const size_t term_count = packer->first_term[item_count];
    struct distinct_event *natives = packer->natives = calloc(term_count + 1, sizeof *natives);
    packer->terms = calloc(term_count + 1, sizeof(struct distinct_event *));
    if (!natives || !packer->terms)
        return false;

    for (size_t i = 0; i < item_count; i++)
        for (size_t n = 0; n < items[i].count; n++)
            natives[packer->first_term[i] + n].event = items[i].events[n];
    qsort(natives, term_count, sizeof *natives, native_compare);
    for (size_t i = 0; i < term_count; i++)
        if (i == 0 || natives[i].event != natives[packer->native_count - 1].event)
            natives[packer->native_count++] = natives[i];
    for (size_t i = 0; i < item_count; i++)
        for (size_t n = 0; n < items[i].count; n++)
            packer->terms[packer->first_term[i] + n] =
                bsearch(&(struct distinct_event){.event = items[i].events[n]}, natives,
                        packer->native_count, sizeof *natives, native_compare);
    return true;
}

static inline bool run_gather(struct packer *packer, const struct plan_group *bundle)
{
    for (size_t i = 0; i < bundle->count; i++) {
        const size_t item = bundle->items[i];
        if (packer->item_marks[item] == packer->mark)
            continue;
        if (packer->item_count == SET_MAX_EVENTS)
            return false;
        packer->item_marks[item] = packer->mark;
        packer->items[packer->item_count++] = item;
        for (size_t n = packer->first_term[item]; n < packer->first_term[item + 1]; n++) {
            struct distinct_event *native = packer->terms[n];
            if (native->mark == packer->mark)
                continue;
            if (packer->event_count++ == SET_MAX_EVENTS)
                return false;
            native->mark = packer->mark;
            if (native->event->alternative_count > 0)
                packer->events[packer->list.count++] = native->event;
        }
    }
    return true;
}

static bool scheduler_accepts(struct packer *packer, const size_t *bundles, size_t count)
{
    packer->mark++;
    packer->item_count = packer->event_count = packer->list.count = 0;
    run_gather(packer, &packer->bundles->every);
    for (size_t i = 0; i < count; i++)
        if (!run_gather(packer, &packer->bundles->groups[bundles[i]]))
            return false;
    return schedule_fit(packer->request->target, &packer->list, NULL);
}

/* In a long list, a run that the kernel has often refused to add to passes for full. */
static bool run_fits(const size_t *bundles, size_t count, void *context)
{
    struct packer *packer = context;
    const struct plan_request *request = packer->request;
    if (!request->confirm)
        return scheduler_accepts(packer, bundles, count);
    const size_t total = packer->bundles->count;
    const size_t most_refusals = total > PARTITION_EXACT_ITEMS ? KERNEL_REFUSALS / total : SIZE_MAX;
    if (packer->refusals[bundles[0]] > most_refusals || !scheduler_accepts(packer, bundles, count))
        return false;
    struct refusal unheard;
    const bool fits = count == 1 || request->confirm(packer->items, packer->item_count,
                                                     request->context, &unheard);
    packer->refusals[bundles[0]] += !fits;
    return fits;
}

static bool pair_conflicts(struct packer *packer, size_t one, size_t other)
{
    return !scheduler_accepts(packer, (size_t[]){one, other}, 2);
}

static int harder_first(const void *left, const void *right, void *context)
{
    const size_t one = *(const size_t *)left, other = *(const size_t *)right;
    const size_t *hardness = context;
    if (hardness[one] != hardness[other])
        return hardness[one] > hardness[other] ? -1 : 1;
    return one < other ? -1 : 1;
}

/*
 * A bundle is hard to place if it conflicts with many others, or else if it has many events. In a
 * long list the others are a sample.
 */
static void bundles_order(struct packer *packer)
{
    const size_t count = packer->bundles->count;
    const size_t sample = count * count > HARDNESS_QUESTIONS ? HARDNESS_QUESTIONS / count : count;
    for (size_t i = 0; i < count; i++) {
        packer->order[i] = i;
        scheduler_accepts(packer, &i, 1);
        packer->hardness[i] = packer->event_count;
        for (size_t n = 0; packer->list.count > 0 && n < sample; n++)
            packer->hardness[i] +=
                pair_conflicts(packer, i, n * count / sample) ? SET_MAX_EVENTS : 0;
    }
    qsort_r(packer->order, count, sizeof *packer->order, harder_first, packer->hardness);
}

/* Moves bundles that all conflict with each other to the front, and returns how many. */
static size_t clique_find(struct packer *packer)
{
    size_t *order = packer->order;
    size_t size = 0;
    for (size_t i = 0; i < packer->bundles->count; i++) {
        const size_t bundle = order[i];
        size_t left = size;
        while (left > 0 && pair_conflicts(packer, order[left - 1], bundle))
            left--;
        if (left > 0)
            continue;
        memmove(&order[size + 1], &order[size], (i - size) * sizeof *order);
        order[size++] = bundle;
    }
    return size;
}

static size_t larger(size_t one, size_t other)
{
    return one > other ? one : other;
}

/* How many counters the events of one PMU take, by those that they may use. */
struct demand {
    uint32_t counters;
    size_t in_every_run, in_one_run;
};

struct demands {
    size_t count;
    struct demand kinds[PLAN_MAX_ITEMS];
};

/* Leaving out the events for which there is no room only weakens the bound. */
static void demand_note(struct demands *demands, const struct event *event, uint32_t counters,
                        bool in_every_run)
{
    bool paired = true;
    for (unsigned n = 0; n < event->alternative_count; n++)
        paired &= event->alternatives[n].paired;
    counters |= paired ? counters << 1 : 0;
    size_t place = 0;
    while (place < demands->count && demands->kinds[place].counters != counters)
        place++;
    if (!counters || place == PLAN_MAX_ITEMS)
        return;
    if (place == demands->count)
        demands->kinds[demands->count++] = (struct demand){.counters = counters};
    struct demand *kind = &demands->kinds[place];
    *(in_every_run ? &kind->in_every_run : &kind->in_one_run) += paired ? 2 : 1;
}

static size_t runs_needed(size_t events, size_t room, size_t taken)
{
    return room > taken ? (events + room - taken - 1) / (room - taken) : 0;
}

/* The runs that it takes to serve the events which can use no counters but these. */
static size_t confined_runs(const struct demands *demands, uint32_t counters)
{
    size_t confined = 0, taken = 0;
    for (const struct demand *kind = demands->kinds; kind < demands->kinds + demands->count;
         kind++) {
        confined += kind->counters & ~counters ? 0 : kind->in_one_run;
        taken += kind->counters & ~counters ? 0 : kind->in_every_run;
    }
    return runs_needed(confined, (size_t)__builtin_popcount(counters), taken);
}

/* Marks the events of the bundles, and then with the next mark those of every run. */
static void natives_mark(struct packer *packer)
{
    const size_t mark = ++packer->mark;
    for (size_t i = 0; i < packer->bundles->mention_count; i++) {
        const size_t item = packer->bundles->mentions[i];
        for (size_t n = packer->first_term[item]; n < packer->first_term[item + 1]; n++)
            packer->terms[n]->mark = mark;
    }
    scheduler_accepts(packer, NULL, 0);
}

static size_t counter_bound(const struct packer *packer, size_t pmu)
{
    struct demands demands;
    demands.count = 0;
    for (const struct distinct_event *native = packer->natives;
         native < packer->natives + packer->native_count; native++)
        if (native->mark + 1 >= packer->mark)
            demand_note(&demands, native->event,
                        schedule_counters(native->event, pmu, packer->list.cpu_wide),
                        native->mark == packer->mark);
    size_t bound = 0;
    uint32_t all = 0;
    for (size_t i = 0; i < demands.count; i++) {
        bound = larger(bound, confined_runs(&demands, demands.kinds[i].counters));
        all |= demands.kinds[i].counters;
    }
    return larger(bound, confined_runs(&demands, all));
}

static size_t capacity_bound(struct packer *packer)
{
    natives_mark(packer);
    size_t in_one_run = 0;
    for (size_t i = 0; i < packer->native_count; i++)
        in_one_run += packer->natives[i].mark + 1 == packer->mark;
    size_t bound = runs_needed(in_one_run, SET_MAX_EVENTS, packer->event_count);
    for (size_t pmu = 0; pmu < MAX_CORE_PMUS; pmu++)
        bound = larger(bound, counter_bound(packer, pmu));
    return bound;
}

static bool packer_run(struct packer *packer, struct packing *packing)
{
    const size_t count = packer->bundles->count;
    const bool slow = packer->request->confirm != NULL;
    bundles_order(packer);
    const size_t clique = clique_find(packer);
    packing->lower_bound = larger(clique, capacity_bound(packer));

    struct partition partition = {count, run_fits, packer,
                                  slow ? KERNEL_QUESTIONS : SEARCH_QUESTIONS, packing};
    if (!partition_search(&partition, packer->order, clique))
        return false;
    partition.questions_left = slow ? KERNEL_EXACT_QUESTIONS : EXACT_QUESTIONS;
    return packing->run_count == packing->lower_bound || count > PARTITION_EXACT_ITEMS ||
           partition_solve(&partition);
}

bool bundles_pack(const struct plan_request *request, const struct bundles *bundles,
                  struct packing *packing)
{
    struct packer *packer = calloc(1, sizeof *packer);
    if (!packer)
        return false;
    packer->request = request;
    packer->bundles = bundles;
    packer->list = (struct event_list){packer->events, 0, request->cpu_wide};
    const bool packed = natives_index(packer) && packer_run(packer, packing);
    free(packer->natives);
    free(packer->terms);
    free(packer);
    return packed;
}
