#include "lib/count/snapshot.h"

#include <unistd.h>

#include "lib/count/turns.h"
#include "lib/count/user_read.h"

enum {
    MOST_EVENTS_A_NANOSECOND = 64, /* 16 a cycle at 4 GHz */
    BRIEF_VISIT_PARTS = 32,
};

__attribute__((cold)) static bool child_may_read(const struct counter_set *set, struct refusal *why)
{
    bool readable = layout_is_open(set->layout);
    FOR_EACH_COUNTER (counter, set->layout)
        readable &= counter->request.signal || !counter->handle.ring.page;
    return readable || refuse(why, REFUSAL_LOST,
                              "%s was started before a fork; reset the set to count in the child",
                              group_name(set->layout->groups));
}

/* Unless the layout is private, a base is read backward and counts forward, so that the first
 * group's time lies within the others'. */
static bool groups_read(struct counter_set *set, bool for_base, bool by_opener, uint64_t *words,
                        struct refusal *why)
{
    const struct layout *layout = set->layout;
    if (likely(layout->one_read))
        return group_read(layout->groups, words, why);
    const bool backward = for_base && !layout->private;
    if (by_opener && set->user.follows_turns) {
        if (!turns_read(set, words, why))
            return false;
    } else {
        for (size_t i = 0, last = layout->group_count - 1; i <= last; i++)
            if (!group_read(&layout->groups[backward ? last - i : i], words, why))
                return false;
    }
    /* No record can be missing between two advances of a log, so each new base makes one. */
    FOR_EACH_COUNTER (counter, layout)
        if (counter->handle.ring.page && !counter->request.signal)
            words[counter->word] =
                ring_count_switches(&counter->handle.ring, by_opener || for_base);
    return true;
}

/* A clock goes on from the kernel's value, but never shows less than it has shown. */
static void clocks_keep_rising(const struct layout *layout, uint64_t *words)
{
    FOR_EACH_COUNTER (counter, layout)
        if (counter->kind == COUNTER_CLOCK && words[counter->word] < counter->shown)
            words[counter->word] = counter->shown;
}

/* `missed` tells whether an anchor was due, but the read was too slow to pin the clock down. */
static bool anchor_take(struct counter_set *set, uint64_t *words, bool *missed, struct refusal *why)
{
    const bool anchors = anchor_prepare(set);
    const uint64_t began_at = anchors && set->user.needs_time ? clock_now() : 0;
    if (!groups_read(set, false, true, words, why))
        return false;
    if (anchors)
        anchor_set(set, words, began_at);
    *missed = anchors && !set->user.anchored;
    return true;
}

/* A read after a pause is slow, and a second one finds warm caches. A base is the later of them. */
static bool anchoring_read(struct counter_set *set, bool for_base, uint64_t *words,
                           struct refusal *why)
{
    bool missed = false;
    if (!anchor_take(set, words, &missed, why) ||
        (missed && !anchor_take(set, for_base ? words : SNAPSHOT_ON_STACK(set), &missed, why)))
        return false;
    anchor_review_sentinel(set);
    if (set->user.has_clock)
        clocks_keep_rising(set->layout, words);
    return true;
}

bool snapshot_take(struct counter_set *set, enum reader reader, bool for_base, uint64_t *words,
                   struct refusal *why)
{
    const enum user_path path = set->user.path;
    if (reader == READER_OPENER && (path == PATH_ANCHORED || path == PATH_SNAPSHOT))
        return user_snapshot(set, words) || anchoring_read(set, for_base, words, why);
    return (reader == READER_OPENER || likely(identity_shares_process(&set->opener)) ||
            child_may_read(set, why)) &&
           groups_read(set, for_base, reader == READER_OPENER, words, why);
}

static uint64_t enabled_since_base(const struct group *group, const uint64_t *words)
{
    return words[group->word + WORD_ENABLED] - group->base_enabled;
}

/* A pinned group that finds no room cannot be read, unless it is a child's copy that fails. */
static inline bool group_ran_throughout(const struct group *group, const uint64_t *words)
{
    const struct counter_request *leader = &group->counters->request;
    if (unlikely(group->witness))
        return enabled_since_base(group, words) >= enabled_since_base(group->witness, words);
    return likely((int64_t)(group_time_missed(group, words) - group->base_missed) <= 0) ||
           leader->partial || leader->role == ROLE_WITNESS;
}

/* On a hybrid, the time on other kinds of core is no time that the group has missed. */
static struct reading reading_of(const struct group *group, const struct counter *counter,
                                 const uint64_t *words)
{
    const struct group *residence = group->residence;
    return (struct reading){.total = words[counter->word],
                            .enabled = words[group->word + WORD_ENABLED],
                            .running = words[group->word + WORD_RUNNING],
                            .present = residence ? words[residence->word + WORD_RUNNING] : 0,
                            .away = residence ? group_time_missed(residence, words) : 0};
}

/* The same, with the waiting time that the kernel has forgotten since the base as children ended.
 * The residence's time lies within the group's, so it is the longer only if there was some. */
static struct reading reading_since_base(const struct group *group, const struct counter *counter,
                                         const uint64_t *words)
{
    struct reading now = reading_of(group, counter, words);
    const struct reading *base = &counter->estimate->base;
    if (counter->request.attr.inherit && now.present - base->present > now.enabled - base->enabled)
        now.enabled = base->enabled + (now.present - base->present);
    return now;
}

/* Whatever value was written, this wraps and does not overflow. */
static inline void count_add(long long *count, uint64_t more)
{
    const uint64_t sum = (uint64_t)*count + more;
    *count = (long long)sum;
}

/* Whether the task spent so little time on this kind of core that the other kinds' counts will do.
 */
static bool visit_was_brief(const struct group *group, const uint64_t *words)
{
    const struct counter *leader = group->counters;
    const uint64_t visit =
        reading_of(group, leader, words).present - leader->estimate->base.present;
    return group->residence && leader->request.event && leader->request.event->encoding_count > 1 &&
           visit < enabled_since_base(group, words) / BRIEF_VISIT_PARTS;
}

static enum read_outcome group_estimate(const struct group *group,
                                        const struct estimate_terms *terms, const uint64_t *words,
                                        long long *counts, struct refusal *why)
{
    enum estimate_outcome outcome = ESTIMATED;
    for (struct counter *counter = group->counters; counter < group->counters + group->count;
         counter++) {
        uint64_t count = 0;
        const struct reading now = reading_since_base(group, counter, words);
        outcome = estimate_count(counter->estimate, &now, terms, &count);
        if (counter->request.role == ROLE_MEMBER)
            count_add(&counts[counter->slot], count);
    }
    if (outcome == ESTIMATED || (outcome == ESTIMATE_TOO_EARLY && visit_was_brief(group, words)))
        return READ_COUNTED;
    if (outcome == ESTIMATE_TOO_EARLY) {
        refuse(why, REFUSAL_LOST,
               "%s has had no turn on the counters yet; multiplex over some tens of milliseconds "
               "in all",
               group_name(group));
        return READ_TOO_EARLY;
    }
    refuse(why, REFUSAL_LOST,
           "%s gets no turn on the counters: pinned events, the NMI watchdog or another user hold "
           "those that it needs",
           group_name(group));
    return READ_FAILED;
}

/* Refuses totals that have grown by more since the base than the time allows. */
__attribute__((cold)) static bool jumps_absent(struct counter_set *set, const uint64_t *words,
                                               struct refusal *why)
{
    FOR_EACH_COUNTER (counter, set->layout) {
        const struct counter_request *request = &counter->request;
        const uint64_t counted = words[counter->word] - counter->base;
        if (!request->hardware || counted < set->least_jump)
            continue;
        const uint64_t cpus = request->attr.inherit ? (uint64_t)sysconf(_SC_NPROCESSORS_CONF) : 1;
        if (counted / (cpus * MOST_EVENTS_A_NANOSECOND) <= clock_now() - set->based_at)
            continue;
        set->toured_at = 0;
        return refuse(why, REFUSAL_LOST,
                      "%s jumped, as this kernel's driver makes it when another program has "
                      "used its counter; stop other profilers and count again",
                      request->name);
    }
    return true;
}

__attribute__((cold)) static bool interval_is_sound(struct counter_set *set, const uint64_t *words,
                                                    struct refusal *why)
{
    if (set->spoilt)
        return refuse(why, REFUSAL_LOST,
                      "%s stood still for a while, as overflows came faster than they were "
                      "handled; raise the threshold, unblock the signal, and reset the set",
                      group_name(set->layout->groups));
    return jumps_absent(set, words, why);
}

static inline void group_count(const struct group *group, const uint64_t *words, long long *counts)
{
    for (const struct counter *counter = group->counters; counter < group->counters + group->count;
         counter++) {
        if (likely(counter->request.role == ROLE_MEMBER))
            count_add(&counts[counter->slot],
                      (uint64_t)count_since(counter->base, words[counter->word]));
    }
}

enum read_outcome snapshot_counts(struct counter_set *set, enum reader reader, unsigned interval,
                                  const uint64_t *words, long long *counts, struct refusal *why)
{
    const struct layout *layout = set->layout;
    if (unlikely(set->spoilt || set->least_jump) && !interval_is_sound(set, words, why))
        return READ_FAILED;
    for (size_t slot = 0; slot < layout->slot_count; slot++)
        counts[slot] = set->written ? layout->offsets[slot] : 0;

    const struct estimate_terms terms = {interval, turns_patience(layout), reader == READER_OPENER};
    enum read_outcome worst = READ_COUNTED;
    FOR_EACH_GROUP (group, layout) {
        if (unlikely(group->counters->estimate)) {
            const enum read_outcome outcome = group_estimate(group, &terms, words, counts, why);
            if (outcome == READ_FAILED)
                return outcome;
            worst = outcome > worst ? outcome : worst;
        } else if (likely(group_ran_throughout(group, words))) {
            group_count(group, words, counts);
        } else {
            group_refuse_lost(group, why);
            return READ_FAILED;
        }
    }
    return worst;
}

bool counter_set_times(struct counter_set *set, struct turn_times *times, struct refusal *why)
{
    const struct layout *layout = set->layout;
    uint64_t *words = SNAPSHOT_ON_STACK(set);
    for (size_t slot = 0; slot < layout->slot_count; slot++)
        times[slot] = (struct turn_times){0};
    if (layout->shared && !snapshot_take(set, READER_FOREIGN, false, words, why))
        return false;
    FOR_EACH_GROUP (group, layout) {
        for (const struct counter *counter = group->counters;
             counter < group->counters + group->count && counter->estimate; counter++) {
            if (counter->request.role != ROLE_MEMBER)
                continue;
            const struct reading now = reading_since_base(group, counter, words);
            const struct reading base = counter->estimate->base;
            times[counter->slot].enabled +=
                counter->request.partial ? now.present - base.present : now.enabled - base.enabled;
            times[counter->slot].running += now.running - base.running;
        }
    }
    return true;
}

void snapshot_learn(struct counter_set *set, unsigned interval, bool by_reset,
                    const uint64_t *words)
{
    FOR_EACH_GROUP (group, set->layout) {
        for (struct counter *counter = group->counters;
             counter < group->counters + group->count && counter->estimate; counter++) {
            const struct reading now = reading_since_base(group, counter, words);
            estimate_learn(counter->estimate, &now, interval, by_reset);
        }
    }
}

void snapshot_make_base(struct counter_set *set, const uint64_t *words)
{
    FOR_EACH_GROUP (group, set->layout) {
        group->base_enabled = words[group->word + WORD_ENABLED];
        group->base_missed = group_time_missed(group, words);
        for (struct counter *counter = group->counters; counter < group->counters + group->count;
             counter++) {
            counter->base = words[counter->word];
            if (counter->estimate)
                counter->estimate->base = reading_of(group, counter, words);
        }
    }
    if (unlikely(set->least_jump))
        set->based_at = clock_now();
}
