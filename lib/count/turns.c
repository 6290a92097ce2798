#include "lib/count/turns.h"

#include "lib/count/user_read.h"

void turns_hurry(struct counter_set *set)
{
    const struct layout *layout = set->layout;
    bool overdue = false;
    bool served = false;
    FOR_EACH_COUNTER (counter, layout) {
        overdue |=
            counter->estimate && estimate_is_overdue(counter->estimate, turns_patience(layout));
        served |= counter->estimate && estimate_is_served(counter->estimate);
    }
    if (!overdue)
        set->hurries = 0;
    /* A group that can never run must not keep us at this. */
    if (!overdue || !served || set->hurries >= layout->group_count)
        return;
    set->hurries++;
    user_reads_end(set);
    FOR_EACH_GROUP (group, layout) {
        struct counter *leader = group->counters;
        if (group->count == 1 && leader->estimate && estimate_is_served(leader->estimate) &&
            !leader->request.signal)
            counter_renew(leader);
    }
    if (user_reads_need_pages(&set->user))
        user_reads_map(set);
    struct refusal unheard;
    if (set_is_running(set))
        layout_enable(layout, &unheard);
}

static inline uint32_t page_lock(const struct counter *counter)
{
    atomic_signal_fence(memory_order_seq_cst);
    return __atomic_load_n(&counter->page->lock, __ATOMIC_RELAXED);
}

/* A group that has missed time since its page was written is off the PMU. */
static bool group_read_turn(struct group *group, uint64_t *words, struct refusal *why)
{
    struct counter *leader = group->counters;
    const uint64_t *own = words + group->word;
    group->turn = TURN_UNKNOWN;
    leader->lock = leader->page ? page_lock(leader) : 0;
    if (!group_read(group, words, why))
        return false;
    if (leader->page && group_time_missed(group, words) > page_time_missed(leader->page) &&
        page_lock(leader) == leader->lock && leader->estimate && group->count == 1) {
        group->turn = TURN_FOUND_WAITING;
        group->anchor_running = own[WORD_RUNNING];
        leader->anchor = own[WORD_TOTALS];
    }
    return true;
}

/* The first group is the clock of those that wait. It is read last, so they are never ahead. */
bool turns_read(struct counter_set *set, uint64_t *words, struct refusal *why)
{
    struct group *first = set->layout->groups;
    struct group *end = first + set->layout->group_count;
    const bool known = set->user.turns_known;
    set->user.turns_known = false;
    for (struct group *group = first + 1; group < end; group++) {
        const bool still_waits = known && group->turn == TURN_WAITING &&
                                 page_lock(group->counters) == group->counters->lock;
        if (!still_waits && !group_read_turn(group, words, why))
            return false;
    }
    if (!group_read(first, words, why))
        return false;
    const uint64_t now = words[first->word + WORD_ENABLED];
    for (struct group *group = first + 1; group < end; group++) {
        uint64_t *own = words + group->word;
        if (group->turn == TURN_FOUND_WAITING) {
            group->anchor_enabled = own[WORD_ENABLED] - now;
            group->turn = TURN_WAITING;
        } else if (group->turn == TURN_WAITING) {
            own[WORD_ENABLED] = group->anchor_enabled + now;
            own[WORD_RUNNING] = group->anchor_running;
            own[WORD_TOTALS] = group->counters->anchor;
        }
    }
    set->user.turns_known = true;
    return true;
}
