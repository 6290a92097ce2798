#include "lib/count/group.h"

#include "lib/count/kernel.h"
#include "lib/count/switch_log.h"

/* Siblings stay enabled, so the leader alone starts and stops them all at one instant. */
static bool group_switch(const struct group *group, unsigned long request, struct refusal *why)
{
    return likely(kernel_control(group->counters->descriptor, request, 0) == 0) ||
           refuse_errno(why, "%s: cannot %s it", group->counters->request.name,
                        request == PERF_EVENT_IOC_ENABLE ? "start" : "stop");
}

static bool groups_switch(const struct layout *layout, unsigned long request, unsigned long undoing,
                          struct refusal *why)
{
    for (size_t i = 0; i < layout->group_count; i++) {
        if (group_switch(&layout->groups[i], request, why))
            continue;
        while (i-- > 0)
            group_switch(&layout->groups[i], undoing, why);
        return false;
    }
    return true;
}

bool groups_enable(const struct layout *layout, struct refusal *why)
{
    return groups_switch(layout, PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE, why);
}

bool groups_disable(const struct layout *layout, struct refusal *why)
{
    return groups_switch(layout, PERF_EVENT_IOC_DISABLE, PERF_EVENT_IOC_ENABLE, why);
}

static const char *group_name(const struct group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->counters[i].request.hardware)
            return group->counters[i].request.name;
    return group->counters->request.name;
}

bool group_refuse_lost(const struct group *group, struct refusal *why)
{
    return refuse(why, REFUSAL_LOST,
                  "%s did not have its counter all the time: the NMI watchdog or another user "
                  "held it, or the thread ran on another kind of core; free the counter, bind the "
                  "thread, or multiplex the set",
                  group_name(group));
}

bool group_refuse_read(const struct group *group, ssize_t got, struct refusal *why)
{
    return got < 0 ? refuse_errno(why, "%s: cannot read it", group_name(group))
                   : group_refuse_lost(group, why);
}

/*
 * An inherited group is read member by member. The kernel's sum for a whole group can miss a child
 * that is ending, or take it twice, and a thread is still ending when it has been joined.
 */
static bool group_read(const struct group *group, uint64_t *words, struct refusal *why)
{
    if (!group->counters->request.attr.inherit)
        return group_read_whole(group, words, why);
    struct {
        uint64_t total, enabled, running;
    } member = {0};
    for (size_t i = group->count; i-- > 0;) {
        const size_t size = i == 0 ? sizeof member : sizeof member.total;
        const ssize_t got = kernel_read(group->counters[i].descriptor, &member, size);
        if (got != (ssize_t)size)
            return group_refuse_read(group, got, why);
        words[group->counters[i].word] = member.total;
    }
    words[group->word + WORD_ENABLED] = member.enabled;
    words[group->word + WORD_RUNNING] = member.running;
    return true;
}

bool groups_read_each(const struct counter_set *set, const struct snapshot *snapshot,
                      struct refusal *why)
{
    const struct layout *layout = set->layout;
    if (unlikely(set->stalled))
        return refuse(why, REFUSAL_LOST, "%s could not be resumed after an overflow; reset the set",
                      group_name(layout->groups));
    for (size_t i = 0; i < layout->group_count; i++)
        if (!group_read(&layout->groups[i], snapshot->words, why))
            return false;

    for (size_t i = 0; i < layout->counter_count; i++) {
        const struct counter *counter = &layout->counters[i];
        if (likely(!counter->switch_log))
            continue;
        if (!identity_shares_process(&set->opener))
            return refuse(why, REFUSAL_LOST,
                          "%s was started before a fork; reset the set to count in the child",
                          counter->request.name);
        /* No record can be missing between two advances, so each start makes one. */
        const bool advance = snapshot == &layout->own || set->activity == SET_DISABLED;
        snapshot->words[counter->word] = switch_log_total(counter->switch_log, advance);
    }
    return true;
}

bool group_try(const struct group *group, uint64_t *words, struct refusal *why)
{
    if (!group_switch(group, PERF_EVENT_IOC_ENABLE, why))
        return false;
    const uint64_t *running = &words[group->word + WORD_RUNNING];
    bool ran = group_read(group, words, why);
    const uint64_t running_at_first = *running;
    ran = ran && group_read(group, words, why) &&
          (*running > running_at_first || group_refuse_lost(group, why));
    if (!group_switch(group, PERF_EVENT_IOC_DISABLE, why))
        return false;
    if (ran || why->kind != REFUSAL_LOST)
        return ran;
    return refuse(why, REFUSAL_CONFLICT,
                  "%s: the counter that it needs is held by the NMI watchdog or another user; set "
                  "kernel.nmi_watchdog to 0 with sysctl, or count fewer events at once",
                  group->counters[group->count - 1].request.name);
}
