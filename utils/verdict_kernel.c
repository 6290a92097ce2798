#include "utils/verdict_kernel.h"

#include <sched.h>

#include "lib/base/text.h"
#include "utils/library.h"

bool kernel_accepts(const struct target *target, const struct item *const *items, size_t count,
                    struct refusal *why)
{
    const char *names[SET_MAX_EVENTS];
    for (size_t i = 0; i < count; i++)
        names[i] = items[i]->name;
    const struct scope scope = {.cpu_wide = target->cpu_wide, .cpu = (unsigned)sched_getcpu()};
    return library_count(names, count, scope, NULL, NULL, why);
}

bool needs_kernel(const struct target *target, const struct item *item)
{
    for (size_t i = 0; machine_is_host(&target->machine) && i < item->event_count; i++) {
        const struct event *event = item->events[i];
        if ((event->way_count == 0 && event->unit != UNIT_SOFTWARE) ||
            event->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET)
            return true;
    }
    return false;
}

/* Drops each culprit that the kernel refuses the others without. */
static void culprits_narrow(const struct target *target, struct verdict *verdict)
{
    for (size_t i = verdict->culprit_count; i-- > 0;) {
        const struct item *others[SET_MAX_EVENTS];
        size_t count = 0;
        for (size_t n = 0; n < verdict->culprit_count; n++)
            if (n != i)
                others[count++] = verdict->culprits[n];
        if (count == 0 || kernel_accepts(target, others, count, &verdict->why))
            continue;
        for (verdict->culprit_count = 0; verdict->culprit_count < count; verdict->culprit_count++)
            verdict->culprits[verdict->culprit_count] = others[verdict->culprit_count];
    }
}

bool kernel_judges(const struct target *target, const struct selection *selection,
                   struct verdict *verdict)
{
    bool needed = false;
    for (size_t i = 0; i < selection->count; i++) {
        needed |= needs_kernel(target, selection->items[i]);
        verdict->culprits[i] = selection->items[i];
    }
    if (!needed || kernel_accepts(target, verdict->culprits, selection->count, &verdict->why))
        return true;
    verdict->culprit_count = selection->count;
    culprits_narrow(target, verdict);

    const struct refusal cause = verdict->why;
    char names[sizeof cause.reason / 2] = "";
    for (size_t i = 0; i < verdict->culprit_count; i++)
        text_append(names, sizeof names, "%s%s", i ? ", " : "", verdict->culprits[i]->name);
    text_copy(verdict->resource, sizeof verdict->resource, "the kernel's event group");
    return refuse(&verdict->why, REFUSAL_CONFLICT, "%s cannot be counted together: %s", names,
                  cause.reason);
}
