#include "lib/count/user_read.h"

#include "lib/count/group.h"
#include "lib/count/kernel.h"

enum {
    READS_TO_LEARN_FROM = 3
};

bool counters_allow_user_reads(void)
{
    return user_counter_allowed();
}

static enum watched_faults faults_counted(const struct layout *layout)
{
    enum watched_faults watched = NO_FAULTS;
    for (size_t i = 0; i < layout->counter_count && watched != ALL_FAULTS; i++)
        if (layout->counters[i].kind == COUNTER_FAULTS)
            watched = layout->counters[i].request.attr.exclude_kernel ? USER_FAULTS : ALL_FAULTS;
    return watched;
}

static bool pages_map(struct counter_set *set)
{
    struct layout *layout = set->layout;
    bool software = false;
    for (size_t i = 0; i < layout->counter_count; i++)
        if (layout->counters[i].kind == COUNTER_OPAQUE)
            return false;
    for (size_t i = 0; i < layout->counter_count; i++) {
        struct counter *counter = &layout->counters[i];
        software |= counter->kind != COUNTER_HARDWARE;
        set->user.has_clock |= counter->kind == COUNTER_CLOCK;
        set->user.minds_switches |= set->user.has_clock || counter->kind == COUNTER_SCHEDULING;
        if (counter->kind != COUNTER_HARDWARE)
            continue;
        counter->page = kernel_map(counter->descriptor, 1);
        if (!counter->page)
            return false;
    }
    return !software || sentinel_open(&set->user.sentinel, faults_counted(layout));
}

void user_reads_map(struct counter_set *set)
{
    set->user.mapped = set->layout->private && set->layout->group_count == 1 && pages_map(set);
    if (!set->user.mapped) {
        user_reads_unmap(set);
        set->user.refused = true;
    }
}

void user_reads_unmap(struct counter_set *set)
{
    /* A forked child has no such mappings, and may have put others at their addresses. */
    const bool same_process = identity_shares_process(&set->opener);
    for (size_t i = 0; set->layout && i < set->layout->counter_count; i++) {
        struct counter *counter = &set->layout->counters[i];
        if (counter->page && same_process)
            kernel_unmap(counter->page, 1);
        counter->page = NULL;
    }
    sentinel_close(&set->user.sentinel, same_process);
    set->user = (struct user_reads){0};
}

/* The kernel took its time somewhere during the read, so only a quick one pins the clock down. */
static bool read_was_quick(struct user_reads *user, uint64_t duration)
{
    /* It takes a few reads to know what quick is. */
    if (user->timed_reads == 0 || duration < user->shortest_read)
        user->shortest_read = duration;
    if (user->timed_reads < READS_TO_LEARN_FROM) {
        user->timed_reads++;
        return false;
    }
    if (duration <= user->shortest_read + user->shortest_read / 8 + MICROSECONDS / 3)
        return true;
    user->shortest_read += user->shortest_read / 32; /* the processor may have slowed down */
    return false;
}

static uint64_t faults_sum(const struct layout *layout)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < layout->counter_count; i++)
        if (layout->counters[i].kind == COUNTER_FAULTS)
            sum += layout->own.words[layout->counters[i].word];
    return sum;
}

static void anchors_prepare(struct layout *layout)
{
    for (size_t i = 0; i < layout->counter_count; i++) {
        struct counter *counter = &layout->counters[i];
        counter->anchor =
            counter->page ? page_time_missed(counter->page) : layout->own.words[counter->word];
    }
}

/* A clock goes on from the kernel's value, but never shows less than it has shown. */
static void clocks_anchor(struct layout *layout)
{
    for (size_t i = 0; i < layout->counter_count; i++) {
        struct counter *counter = &layout->counters[i];
        if (counter->kind != COUNTER_CLOCK)
            continue;
        uint64_t *total = &layout->own.words[counter->word];
        const uint64_t shown = counter->anchor;
        counter->anchor = *total;
        if (*total < shown)
            *total = shown;
    }
}

/* Comes before the read, so that whatever happens during it voids the anchor. True if armed. */
static bool sentinel_note(struct user_reads *user)
{
    struct sentinel *sentinel = &user->sentinel;
    user->anchor_lock = sentinel_lock(sentinel);
    user->anchor_head = sentinel_head(sentinel);
    if (sentinel_is_armed(sentinel, user->anchor_head))
        sentinel_note_armed_read(sentinel, user->anchor_served);
    user->anchor_served = false;
    return sentinel_is_armed(sentinel, user->anchor_head);
}

bool user_reads_refresh(struct counter_set *set, struct refusal *why)
{
    struct user_reads *user = &set->user;
    struct layout *layout = set->layout;
    user->anchored = false;
    anchors_prepare(layout);
    const uint64_t faults = faults_sum(layout);

    const bool armed = user->sentinel.page && sentinel_note(user);
    const bool timed = armed && user->has_clock;
    const uint64_t before = timed ? clock_now() : 0;
    if (!groups_read(set, &layout->own, why)) {
        /* No page has missed this much, so user reads stay off until a kernel read succeeds. */
        for (size_t i = 0; i < layout->counter_count; i++)
            layout->counters[i].anchor = UINT64_MAX;
        return false;
    }
    const uint64_t duration = timed ? clock_now() - before : 0;
    clocks_anchor(layout);

    user->anchor_time = before + duration / 2;
    user->anchored =
        armed && set->activity == SET_RUNNING && (!timed || read_was_quick(user, duration));
    if (user->sentinel.page && !armed)
        sentinel_note_unarmed_read(&user->sentinel, faults_sum(layout) == faults);
    return true;
}
