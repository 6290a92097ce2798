/* Divides a list into runs, and names those. */
#include <stdlib.h>

#include "utils/input/lists.h"

struct planning {
    const struct scope *scope;
    const struct selection *selection;
    const struct plan_request *wishes;
};

static void item_leave_out(size_t place, const struct refusal *why, void *context)
{
    const struct plan_request *wishes = ((const struct planning *)context)->wishes;
    wishes->leave_out(place, why, wishes->context);
}

static bool run_confirm(const size_t *places, size_t count, void *context, struct refusal *why)
{
    const struct planning *planning = context;
    const struct item *items[SET_MAX_EVENTS];
    bool needed = false;
    for (size_t i = 0; i < count; i++) {
        items[i] = planning->selection->items[places[i]];
        needed |= needs_kernel(planning->scope, items[i]);
    }
    return !needed || planning->scope->kernel_accepts(planning->scope, items, count, why);
}

bool runs_plan(const struct scope *scope, const struct selection *selection,
               struct plan_request wishes, struct plan *plan)
{
    struct plan_item *items = allocate(selection->count * sizeof *items);
    struct plan_request request = {.target = &scope->target,
                                   .items = items,
                                   .item_count = selection->count,
                                   .cpu_wide = scope->cpu_wide,
                                   .groups = wishes.groups,
                                   .group_count = wishes.group_count,
                                   .every = wishes.every,
                                   .leave_out = wishes.leave_out ? item_leave_out : NULL,
                                   .context = &(struct planning){scope, selection, &wishes}};
    for (size_t i = 0; i < selection->count; i++) {
        items[i] = item_events(selection->items[i]);
        if (needs_kernel(scope, selection->items[i]))
            request.confirm = run_confirm;
    }
    struct refusal why;
    const bool made = plan_make(&request, plan, &why);
    if (!made)
        complain(STATUS_NO, "%s", why.reason);
    free(items);
    return made;
}

size_t run_names(const struct selection *selection, const struct plan *plan, size_t run,
                 const char **names)
{
    size_t places[PLAN_MAX_ITEMS];
    const size_t count = plan_run_items(plan, selection->count, run, places);
    for (size_t i = 0; i < count; i++)
        names[i] = selection->items[places[i]]->name;
    return count;
}

void run_print(FILE *out, const struct selection *selection, const struct plan *plan, size_t run)
{
    const char *names[PLAN_MAX_ITEMS];
    const size_t count = run_names(selection, plan, run, names);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%c", names[i], i + 1 < count ? ',' : '\n');
}

void runs_print(FILE *out, const struct selection *selection, const struct plan *plan)
{
    for (size_t run = 0; run < plan->run_count; run++)
        run_print(out, selection, plan, run);
}
