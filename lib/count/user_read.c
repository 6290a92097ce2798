/* Totals without a system call; read.h says how. */
#include "lib/count/read.h"

enum {
    NO_LOCK = 1 /* a page's lock is odd only while the kernel writes to it */
};

/* The times on two groups' pages were taken at different moments of a switch. */
#define TIMES_AGREE (100 * MICROSECONDS)

/* A multiplexed event's page is of use even without its register: it shows that it still waits. */
static bool counter_map(struct counter *counter)
{
    struct handle *handle = &counter->handle;
    const struct counter_request *request = &counter->request;
    if (!handle->ring.mapping && !handle->mapping && (request->user_reads || request->multiplexed))
        handle->mapping = mapping_create(handle->descriptor, 1, MAPPING_HARDWARE);
    const struct mapping *mapping = handle->ring.mapping ? handle->ring.mapping : handle->mapping;
    counter->page = mapping ? mapping->page : NULL;
    return mapping && request->user_reads && mapping->page->cap_user_rdpmc;
}

void user_read_open(struct user_read *user, const struct layout *layout, bool is_hybrid)
{
    user->registers.counters = layout->counters;
    user->registers.end = layout->end;
    WRITE_ONCE(user->possible, false);
    user->in_registers = user->follows_pages = user->holds = user->has_software = false;
    user->software.page = NULL;
    user->guarded = is_hybrid && layout->hardware;
    bool has_software = false, has_registers = true;
    FOR_EACH_GROUP (group, layout)
        group->enabled = group->running = 0;
    FOR_EACH_COUNTER (counter, layout) {
        counter->lock = NO_LOCK;
        counter->page = NULL;
        WRITE_ONCE(counter->highest, 0);
        has_software |= counter->kind != COUNTER_HARDWARE;
        has_registers &= counter->kind != COUNTER_HARDWARE || counter->request.user_reads;
    }
    /* An overflow handler pauses the set, which only the pages of running counters would show. */
    if (!layout->private || !layout->slot_count || (!has_registers && !layout->multiplexed) ||
        (layout->sampling && (has_software || layout->multiplexed)) ||
        (user->guarded && !user_counter_has_guard()))
        return;
    bool some_register = false;
    FOR_EACH_COUNTER (counter, layout) {
        const bool has_register = counter->kind == COUNTER_HARDWARE && counter_map(counter);
        some_register |= has_register;
        has_registers &= has_register || counter->kind != COUNTER_HARDWARE;
    }
    if (has_software)
        software_read_open(&user->software, layout);
    WRITE_ONCE(user->possible,
               layout->multiplexed || (has_registers && (!has_software || user->software.page)));
    user->follows_pages = user->possible && !layout->multiplexed && !has_software;
    user->in_registers = user->follows_pages && !user->guarded && layout_group_count(layout) == 1;
    user->needs_time =
        (user->software.page && user->software.clock) || (layout->multiplexed && some_register);
}

/* How long the counter had gone without its register when its page was last written. */
static uint64_t page_time_missed(const struct counter *counter)
{
    return counter->page->time_enabled - counter->page->time_running;
}

/* A handler's read never finds the terms half written. */
static bool counter_follow_page(struct counter *counter)
{
    const volatile struct perf_event_mmap_page *page = counter->page;
    counter->lock = NO_LOCK;
    if (!page)
        return false;
    atomic_signal_fence(memory_order_seq_cst);
    const uint32_t lock = page->lock;
    const uint32_t index = page->index;
    /* A page that is written after a read() can have an offset that is off by the whole range. */
    const bool has_register = index && counter->request.user_reads && page->cap_user_rdpmc &&
                              user_counter_exists(index - 1) &&
                              (page->offset >= 0 || page->pmc_width == 64);
    if (index ? !has_register || counter_is_misplaced(counter, index)
              : !counter->request.partial && !counter->request.multiplexed)
        return false;
    counter->number = index - 1;
    counter->sign = index ? UINT64_C(1) << ((page->pmc_width - 1U) % 64) : 0;
    counter->mask = index ? 2 * counter->sign - 1 : 0;
    counter->offset = (uint64_t)page->offset - counter->sign;
    atomic_signal_fence(memory_order_seq_cst);
    counter->lock = lock;
    return true;
}

/* On a hybrid, a group that has lost its counters looks like one of another kind of core. But the
 * time that the running group has missed is then more than the others have run. */
static bool times_add_up(const struct layout *layout, const struct group *running)
{
    uint64_t unexplained = page_time_missed(running->counters);
    if (!running->counters->request.partial)
        return unexplained == READ_ONCE(running->missed);
    unexplained -= running->enabled - running->running;
    FOR_EACH_GROUP (group, layout)
        if (group != running)
            unexplained -= group->counters->page->time_running - group->running;
    return (int64_t)unexplained < (int64_t)TIMES_AGREE;
}

bool user_read_renew(struct user_read *user, const struct layout *layout)
{
    user->holds = false;
    FOR_EACH_COUNTER (counter, layout)
        if (!counter_follow_page(counter))
            return false;
    FOR_EACH_GROUP (group, layout)
        if (group->counters->mask)
            user->holds = times_add_up(layout, group);
    if (!user->holds)
        layout->counters->lock = NO_LOCK;
    return user->holds;
}

HOT bool hardware_total(const struct counter *counter, bool guarded, uint64_t *total)
{
    const volatile uint32_t *lock = &counter->page->lock;
    uint64_t value = 0;
    if (*lock != counter->lock)
        return false;
    if (!counter->mask)
        return true;
    if (!guarded)
        value = user_counter_read(counter->number);
    else if (!user_counter_read_guarded(counter->number, lock, counter->lock, &value))
        return false;
    return register_add(counter, counter->lock, value, total);
}

HOT bool counter_total(struct counter *counter, bool guarded, uint64_t now, uint64_t *words)
{
    uint64_t total = counter->offset;
    if (counter->kind == COUNTER_HARDWARE && !hardware_total(counter, guarded, &total))
        return false;
    if (counter->kind == COUNTER_CLOCK) {
        total = total + now > counter->highest ? total + now : counter->highest;
        WRITE_ONCE(counter->highest, total);
    }
    words[counter->word] = total;
    return true;
}

/* Groups that need the kernel are read first. Their time is the task's, whatever has happened. */
OUT_OF_LINE bool unknown_groups_read(const struct layout *layout, uint64_t *words,
                                     uint64_t *elapsed)
{
    struct refusal unheard;
    FOR_EACH_GROUP (group, layout) {
        if (group->state != GROUP_UNKNOWN)
            continue;
        if (!group_read(group, words, &unheard))
            return false;
        *elapsed = words[group->word + WORD_ENABLED] - group->enabled;
    }
    return true;
}

OUT_OF_LINE bool multiplexed_totals(const struct user_read *user, const struct layout *layout,
                                    uint64_t now, uint64_t *words)
{
    uint64_t elapsed = now - user->time;
    if (user->has_unknown_group && !unknown_groups_read(layout, words, &elapsed))
        return false;
    const bool guarded = user->guarded;
    FOR_EACH_GROUP (group, layout) {
        if (group->state == GROUP_UNKNOWN)
            continue;
        uint64_t *own = words + group->word;
        own[WORD_ENABLED] = group->enabled + elapsed;
        own[WORD_RUNNING] = group->running;
        if (group->state == GROUP_WAITING && group->count == 1) {
            own[WORD_TOTALS] = group->counters->offset;
            if (page_lock(group->counters) != group->counters->lock)
                return false;
            continue;
        }
        own[WORD_RUNNING] += group->state == GROUP_RUNNING ? elapsed : 0;
        FOR_EACH_COUNTER (counter, group)
            if (!counter_total(counter, guarded, now, words))
                return false;
    }
    return true;
}

HOT bool totals_go_on(struct user_read *user, const struct layout *layout, uint64_t *words)
{
    const uint64_t now = user->needs_time ? clock_now() : 0;
    if (user->has_software && !software_read_holds(&user->software, now))
        return false;
    if (layout->hardware)
        user_counter_fence();
    if (layout->multiplexed)
        return multiplexed_totals(user, layout, now, words);
    FOR_EACH_COUNTER (counter, layout)
        if (!counter_total(counter, user->guarded, now, words))
            return false;
    return true;
}

OUT_OF_LINE bool totals_renew(struct user_read *user, const struct layout *layout, uint64_t *words)
{
    return user_read_renew(user, layout) && totals_go_on(user, layout, words);
}

bool user_read(struct user_read *user, const struct layout *layout, uint64_t *words)
{
    return (user->holds && totals_go_on(user, layout, words)) ||
           (user->follows_pages && totals_renew(user, layout, words));
}

/* The pages are noted first, so whatever happens during the read shows later. */
void user_read_begin(struct user_read *user, const struct layout *layout)
{
    user->holds = false;
    if (layout->hardware)
        FOR_EACH_COUNTER (counter, layout)
            counter_follow_page(counter);
    user->has_software = user->software.page && software_read_begin(&user->software, layout);
}

static enum group_state counter_state(const struct user_read *user, const struct group *group,
                                      const struct counter *counter)
{
    if (counter->kind != COUNTER_HARDWARE)
        return user->has_software ? GROUP_RUNNING : GROUP_UNKNOWN;
    if (counter->lock == NO_LOCK)
        return GROUP_UNKNOWN;
    if (counter->mask)
        return GROUP_RUNNING;
    /* A group that has missed time since its page was written is off the PMU. */
    return group->enabled - group->running > page_time_missed(group->counters) ? GROUP_WAITING
                                                                               : GROUP_UNKNOWN;
}

void user_read_end(struct user_read *user, const struct layout *layout, uint64_t *words)
{
    if (!user->has_software && !layout->hardware)
        return;
    const uint64_t now = user->time = user->needs_time ? clock_now() : 0;
    user->has_software = user->has_software && software_read_end(&user->software, words, now);
    unsigned states = 0;
    FOR_EACH_GROUP (group, layout) {
        group->enabled = words[group->word + WORD_ENABLED];
        group->running = words[group->word + WORD_RUNNING];
        group->state = counter_state(user, group, group->counters);
        FOR_EACH_COUNTER (counter, group) {
            if (counter > group->counters && counter_state(user, group, counter) != group->state)
                group->state = GROUP_UNKNOWN;
            if (!counter->mask)
                counter->offset = words[counter->word] - (counter->kind == COUNTER_CLOCK ? now : 0);
        }
        states |= 1U << group->state;
    }
    user->has_unknown_group = states & 1U << GROUP_UNKNOWN;
    /* Only the page of a running group shows that the thread has been off its CPU. */
    const bool runs = states & 1U << GROUP_RUNNING;
    if (!layout->multiplexed)
        user->holds = runs && !user->has_unknown_group;
    else
        user->holds =
            user->has_unknown_group ? states != 1U << GROUP_UNKNOWN : runs && user->needs_time;
}
