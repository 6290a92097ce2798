#include "lib/count/read.h"

#include <unistd.h>

bool totals_read_anew(const struct layout *layout, struct user_read *user, uint64_t *words,
                      struct refusal *why)
{
    if (user)
        user_read_begin(user, layout);
    if (!totals_read_by_kernel(layout, words, why))
        return false;
    FOR_EACH_COUNTER (counter, layout) {
        /* The owner's clocks may have got a moment ahead of the kernel's. */
        if (counter->kind == COUNTER_CLOCK && words[counter->word] < READ_ONCE(counter->highest))
            words[counter->word] = READ_ONCE(counter->highest);
        if (user && counter->page && counter_is_misplaced(counter, counter->page->index))
            return refuse(why, REFUSAL_LOST,
                          "%s is on a counter that cannot count it, as another user holds those "
                          "that can",
                          counter->request.name) ||
                   advise(why, "free them, or use a kernel that knows this processor");
    }
    if (user)
        user_read_end(user, layout, words);
    return true;
}

/* A reference is read last here and first in a reading, so its time lies within the group's. */
bool missed_time_accept(const struct layout *layout, struct refusal *why)
{
    uint64_t *words = READING_ON_STACK(layout);
    FOR_EACH_GROUP (group, layout) {
        if (!group_must_run(group))
            continue;
        if (!group_read(group, words, why) ||
            (group->enabled_reference && !group_read(group->enabled_reference, words, why)))
            return false;
        WRITE_ONCE(group->missed, group_time_missed(group, words));
    }
    return true;
}

bool child_may_read(const struct layout *layout, struct refusal *why)
{
    FOR_EACH_COUNTER (counter, layout) {
        const struct handle *handle = &counter->handle;
        if (handle->logs_switches ||
            !descriptor_has_id(READ_ONCE(handle->descriptor), READ_ONCE(handle->id)))
            return refuse(why, REFUSAL_LOST, "%s was started before a fork",
                          counter->request.name) ||
                   advise(why, "reset the set to count in the child");
    }
    return true;
}

bool jumps_are_absent(const struct layout *layout, const uint64_t *words, uint64_t least_jump,
                      uint64_t based_at, struct refusal *why)
{
    const uint64_t most_events_a_nanosecond = 64; /* 16 a cycle at 4 GHz */
    FOR_EACH_COUNTER (counter, layout) {
        const struct counter_request *request = &counter->request;
        const uint64_t counted =
            words[counter->word] - READ_ONCE(counter->base) - READ_ONCE(counter->written);
        if (!request->hardware || counted < least_jump)
            continue;
        const uint64_t cpus = request->attr.inherit ? (uint64_t)sysconf(_SC_NPROCESSORS_CONF) : 1;
        if (counted / (cpus * most_events_a_nanosecond) > clock_now() - based_at)
            return refuse(why, REFUSAL_LOST,
                          "%s jumped, as this kernel's driver makes it when another program has "
                          "used its counter",
                          request->name) ||
                   advise(why, "stop other profilers and count again");
    }
    return true;
}

void bases_move(const struct layout *layout, const uint64_t *words, const long long *values)
{
    FOR_EACH_COUNTER (counter, layout) {
        const uint64_t written =
            unlikely(values) && counter->first_of_slot ? (uint64_t)values[counter->slot] : 0;
        WRITE_ONCE(counter->base, words[counter->word] - written);
        WRITE_ONCE(counter->written, written);
    }
}
