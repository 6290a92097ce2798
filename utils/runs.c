#include "utils/runs.h"

#include <stdlib.h>

#include "utils/output/status.h"
#include "utils/verdict.h"

struct planning {
    const struct subject *subject;
    const struct selection *selection;
};

static bool run_confirm(const size_t *places, size_t count, void *context)
{
    const struct planning *planning = context;
    const struct item *items[SET_MAX_EVENTS];
    bool needed = false;
    for (size_t i = 0; i < count; i++) {
        items[i] = planning->selection->items[places[i]];
        needed |= needs_kernel(planning->subject, items[i]);
    }
    struct refusal why;
    return !needed || count == 1 || kernel_accepts(planning->subject, items, count, &why);
}

void runs_plan(const struct subject *subject, const struct selection *selection, struct plan *plan)
{
    struct plan_item *items = allocate(selection->count * sizeof *items);
    struct plan_request request = {.target = &subject->target,
                                   .items = items,
                                   .item_count = selection->count,
                                   .cpu_wide = subject->cpu_wide,
                                   .context = &(struct planning){subject, selection}};
    for (size_t i = 0; i < selection->count; i++) {
        items[i] = item_events(selection->items[i]);
        if (needs_kernel(subject, selection->items[i]))
            request.confirm = run_confirm;
    }
    if (!plan_make(&request, plan))
        out_of_memory();
    free(items);
}

size_t run_names(const struct selection *selection, const struct plan *plan, size_t run,
                 const char **names)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->count; i++)
        if (plan->run_of[i] == run)
            names[count++] = selection->items[i]->name;
    return count;
}

void run_print(FILE *out, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%c", names[i], i + 1 < count ? ',' : '\n');
}

void runs_print(FILE *out, const struct selection *selection, const struct plan *plan)
{
    const char *names[SET_MAX_EVENTS];
    for (size_t run = 0; run < plan->run_count; run++)
        run_print(out, names, run_names(selection, plan, run, names));
}
