#include "lib/schedule/plan.h"

#include <stdlib.h>
#include <string.h>

#include "lib/schedule/planner.h"

struct workspace {
    struct bundles bundles;
    struct packing packing;
    size_t numbers[PLAN_MAX_ITEMS]; /* what each run of the packing is called in the plan */
};

/* An item's own run is that of its first bundle. */
static void items_place(const struct workspace *work, size_t item_count, struct plan *plan)
{
    for (size_t i = 0; i < item_count; i++) {
        plan->run_of[i] = PLAN_NO_RUN;
        plan->in_every_run[i] = false;
    }
    plan->repeat_count = 0;
    for (size_t i = 0; i < work->bundles.count; i++) {
        const struct plan_group *bundle = &work->bundles.groups[i];
        const size_t run = work->packing.run_of[i];
        for (const size_t *item = bundle->items; item < bundle->items + bundle->count; item++) {
            if (plan->run_of[*item] == PLAN_NO_RUN) {
                plan->run_of[*item] = run;
            } else {
                plan->repeats[plan->repeat_count].item = (uint16_t)*item;
                plan->repeats[plan->repeat_count++].run = (uint16_t)run;
            }
        }
    }
}

static size_t run_number(size_t *numbers, size_t run, size_t *next)
{
    if (numbers[run] == PLAN_NO_RUN)
        numbers[run] = (*next)++;
    return numbers[run];
}

static void runs_number(struct workspace *work, size_t item_count, struct plan *plan)
{
    for (size_t run = 0; run < work->packing.run_count; run++)
        work->numbers[run] = PLAN_NO_RUN;
    plan->run_count = 0;
    for (size_t i = 0; i < item_count; i++)
        if (plan->run_of[i] != PLAN_NO_RUN)
            plan->run_of[i] = run_number(work->numbers, plan->run_of[i], &plan->run_count);
    for (size_t i = 0; i < plan->repeat_count; i++)
        plan->repeats[i].run =
            (uint16_t)run_number(work->numbers, plan->repeats[i].run, &plan->run_count);
}

static void plan_write(struct workspace *work, size_t item_count, struct plan *plan)
{
    items_place(work, item_count, plan);
    runs_number(work, item_count, plan);
    plan->lower_bound = work->packing.lower_bound;
    const struct plan_group *every = &work->bundles.every;
    for (size_t i = 0; i < every->count; i++) {
        plan->run_of[every->items[i]] = 0;
        plan->in_every_run[every->items[i]] = true;
    }
    if (every->count > 0 && plan->run_count == 0)
        plan->run_count = plan->lower_bound = 1;
}

bool plan_make(const struct plan_request *request, struct plan *plan, struct refusal *why)
{
    struct workspace *work = calloc(1, sizeof *work);
    if (work && !bundles_make(request, &work->bundles, why)) {
        free(work);
        return false;
    }
    const bool made = work && bundles_pack(request, &work->bundles, &work->packing);
    if (made)
        plan_write(work, request->item_count, plan);
    free(work);
    return made || refuse(why, REFUSAL_NO_MEMORY, "out of memory for a plan");
}

size_t plan_run_items(const struct plan *plan, size_t item_count, size_t run, size_t *items)
{
    bool present[PLAN_MAX_ITEMS];
    memcpy(present, plan->in_every_run, item_count * sizeof *present);
    for (size_t i = 0; i < plan->repeat_count; i++)
        present[plan->repeats[i].item] |= plan->repeats[i].run == run;
    size_t count = 0;
    for (size_t i = 0; i < item_count; i++)
        if (present[i] || plan->run_of[i] == run)
            items[count++] = i;
    return count;
}
