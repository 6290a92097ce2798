#include "utils/runs.h"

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
    const char *names[PLAN_RUN_SIZE];
    for (size_t run = 0; run < plan->run_count; run++)
        run_print(out, names, run_names(selection, plan, run, names));
}
