#include "lib/count/user_read.h"

enum {
    READS_TO_LEARN_FROM = 3,
    NO_LOCK = 1, /* a page's lock is odd only while the kernel writes to it */
};

/* Two clocks that differ by 500 ppm drift half a microsecond apart in the shorter of these. An
 * anchor lives longer for as long as the clocks are seen to agree. */
#define SHORTEST_ANCHOR_LIFE MILLISECONDS
#define LONGEST_ANCHOR_LIFE (16 * MILLISECONDS)
#define CLOCKS_AGREE (MICROSECONDS * 3 / 10)

/* The times on two groups' pages were taken at different moments of a switch. */
#define TIMES_AGREE (100 * MICROSECONDS)

static enum user_path path_choose(const struct counter_set *set)
{
    const struct layout *layout = set->layout;
    const struct user_reads *user = &set->user;
    FOR_EACH_COUNTER (counter, layout)
        if (counter->kind == COUNTER_OPAQUE)
            return PATH_NONE;
    if (!layout->private || (user->guarded && !user_counter_has_guard()))
        return PATH_NONE;
    const bool plain = !layout->shared && !set->least_jump;
    if (plain && layout->group_count == 1 && !user->has_software && !user->guarded)
        return PATH_REGISTERS;
    /* An overflow handler pauses the set, which an anchor's clock would not notice. */
    if (layout->sampling && (user->has_software || !plain))
        return PATH_NONE;
    return plain ? PATH_ANCHORED : PATH_SNAPSHOT;
}

void user_reads_begin(struct counter_set *set)
{
    struct user_reads *user = &set->user;
    *user = (struct user_reads){.anchor_life = SHORTEST_ANCHOR_LIFE, .reviewed_at = clock_now()};
    FOR_EACH_COUNTER (counter, set->layout) {
        user->has_hardware |= counter->request.hardware;
        user->has_software |= !counter->request.hardware;
        user->has_clock |= counter->kind == COUNTER_CLOCK;
        user->minds_switches |= user->has_clock || counter->kind == COUNTER_SCHEDULING;
    }
    user->guarded = user->has_hardware && target_is_hybrid(set->engine->target);
    user->needs_time = user->has_clock || set->layout->shared;
    user->path = path_choose(set);
    const struct layout *layout = set->layout;
    user->follows_turns = user->path == PATH_NONE && layout->shared && layout->private &&
                          layout->group_count > 1 && !layout->sampling;
}

void user_reads_end(struct counter_set *set)
{
    if (!set->layout)
        return;
    set_close_user_paths(set);
    set->frozen = false;
    sentinel_drop(&set->user.sentinel, identity_shares_process(&set->opener));
    user_reads_begin(set);
}

void user_reads_map(struct counter_set *set)
{
    struct layout *layout = set->layout;
    struct user_reads *user = &set->user;
    user->mapped = true;
    if (layout->one_read)
        counter_map(layout->counters);
    FOR_EACH_COUNTER (counter, layout) {
        counter->lock = NO_LOCK;
        if (user->follows_turns && counter->estimate && counter->request.hardware)
            counter_map(counter);
        if (user->path != PATH_NONE && counter->request.hardware &&
            !(counter_map(counter) && counter->page->cap_user_rdpmc))
            user->path = PATH_NONE;
    }
}

void user_reads_suspend(struct counter_set *set)
{
    set->user.anchored = set->user.comparable = set->user.turns_known = false;
    /* We could not enable it again, had the program disabled it with prctl(). */
    sentinel_drop(&set->user.sentinel, true);
}

/* Leaves the counter in its register or idle. A handler never finds the terms half written. */
static bool counter_follow_page(struct counter *counter)
{
    const volatile struct perf_event_mmap_page *page = counter->page;
    counter->lock = NO_LOCK;
    atomic_signal_fence(memory_order_seq_cst);
    const uint32_t lock = page->lock;
    const uint32_t index = page->index;
    counter->kind = index ? COUNTER_REGISTER : COUNTER_IDLE;
    if (index && !(page->cap_user_rdpmc && user_counter_exists(index - 1)))
        return false;
    if (index && page->pmc_width < 64 && page->offset < 0)
        return false; /* see user_reads_map() */
    counter->number = index - 1;
    counter->sign = UINT64_C(1) << ((page->pmc_width - 1U) % 64);
    counter->mask = 2 * counter->sign - 1;
    counter->anchor = (uint64_t)page->offset - counter->sign;
    atomic_signal_fence(memory_order_seq_cst);
    counter->lock = lock;
    return true;
}

bool registers_follow_pages(struct counter_set *set)
{
    FOR_EACH_COUNTER (counter, set->layout) {
        if (counter->page->index == 0 || !counter_follow_page(counter) ||
            counter->kind != COUNTER_REGISTER) {
            counter->lock = NO_LOCK;
            return false;
        }
    }
    return true;
}

/* Whether the time that this group has spent off the PMU is the time that the others have run. */
static bool times_add_up(const struct layout *layout, const struct group *running)
{
    int64_t unexplained = (int64_t)(page_time_missed(running->counters->page) -
                                    (running->anchor_enabled - running->anchor_running));
    FOR_EACH_GROUP (group, layout)
        if (group != running)
            unexplained -= (int64_t)(group->counters->page->time_running - group->anchor_running);
    return unexplained < (int64_t)TIMES_AGREE;
}

/* A group that has lost its counters looks idle on its page, but then the times do not add up. */
bool anchor_follow_move(struct counter_set *set)
{
    const struct layout *layout = set->layout;
    if (!set->user.anchored || set->user.has_software)
        return false;
    set->user.anchored = false;
    FOR_EACH_COUNTER (counter, layout) {
        if (!counter_follow_page(counter))
            return false;
        if (counter->kind == COUNTER_IDLE)
            counter->anchor += counter->sign;
    }
    FOR_EACH_GROUP (group, layout)
        if (group->counters->kind == COUNTER_REGISTER)
            set->user.anchored = layout->group_count == 1 || times_add_up(layout, group);
    return set->user.anchored;
}

bool user_snapshot(struct counter_set *set, uint64_t *words)
{
    struct user_reads *user = &set->user;
    const uint64_t now = anchor_now(user);
    if (!anchor_holds(user, now))
        return false;
    FOR_EACH_COUNTER (counter, set->layout)
        if (!anchored_total(counter, user, now, &words[counter->word]))
            return false;
    const uint64_t elapsed = now - user->anchor_time;
    FOR_EACH_GROUP (group, set->layout) {
        const bool idle = group->counters->kind == COUNTER_IDLE;
        words[group->word + WORD_ENABLED] = group->anchor_enabled + elapsed;
        words[group->word + WORD_RUNNING] = group->anchor_running + (idle ? 0 : elapsed);
    }
    return true;
}

/* What the anchor rests on is noted before the read, so whatever happens during it voids it. */
bool anchor_prepare(struct counter_set *set)
{
    struct user_reads *user = &set->user;
    struct sentinel *sentinel = &user->sentinel;
    user->anchored = false;
    if (!set_is_running(set) || (user->has_software && !sentinel->page) ||
        (user->has_hardware && !user->mapped))
        return false;
    if (user->has_software) {
        const uint32_t lock = sentinel_lock(sentinel);
        user->comparable &= lock == user->anchor_lock;
        user->anchor_lock = lock;
        user->anchor_head = sentinel_head(sentinel);
        if (sentinel_is_spent(user->anchor_head))
            return false;
    }
    /* Only a counter that is on the PMU shows that the thread has been off its CPU. */
    bool shows_switches = !user->has_hardware;
    FOR_EACH_COUNTER (counter, set->layout) {
        if (counter->request.hardware && !counter_follow_page(counter))
            return false;
        shows_switches |= counter->kind == COUNTER_REGISTER;
    }
    return shows_switches;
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

static void anchor_life_adapt(struct user_reads *user, const struct counter *clock, uint64_t total,
                              uint64_t time)
{
    const uint64_t elapsed = time - user->anchor_time;
    if (!user->comparable || elapsed < user->anchor_life)
        return;
    /* What matters is the drift over the next life, and a longer stretch shows it better. */
    const uint64_t lives = elapsed / user->anchor_life;
    const uint64_t error = total - (clock->anchor + elapsed) + CLOCKS_AGREE * lives;
    if (error > 2 * CLOCKS_AGREE * lives)
        user->anchor_life =
            user->anchor_life > SHORTEST_ANCHOR_LIFE ? user->anchor_life / 2 : SHORTEST_ANCHOR_LIFE;
    else if (user->anchor_life < LONGEST_ANCHOR_LIFE)
        user->anchor_life *= 2;
    user->comparable = false;
}

void anchor_set(struct counter_set *set, uint64_t *words, uint64_t began_at)
{
    struct user_reads *user = &set->user;
    const struct layout *layout = set->layout;
    const uint64_t duration =
        user->needs_time ? quick_clock_synchronise(&user->clock, user->anchor_life) - began_at : 0;
    if (user->has_clock && !read_was_quick(user, duration))
        return;
    /* The groups were read one after the other, each in the middle of its share of the time. */
    const uint64_t share = duration / layout->group_count;
    const uint64_t time = began_at + duration;
    uint64_t since = duration - share / 2;
    FOR_EACH_GROUP (group, layout) {
        const bool idle = group->counters->kind == COUNTER_IDLE;
        group->anchor_enabled = words[group->word + WORD_ENABLED] + since;
        group->anchor_running = words[group->word + WORD_RUNNING] + (idle ? 0 : since);
        for (struct counter *counter = group->counters; counter < group->counters + group->count;
             counter++) {
            const uint64_t total = words[counter->word] + (counter->kind == COUNTER_CLOCK) * since;
            if (counter->kind == COUNTER_CLOCK)
                anchor_life_adapt(user, counter, total, time);
            if (counter->kind != COUNTER_REGISTER)
                counter->anchor = total;
        }
        since -= share;
    }
    user->anchor_time = time;
    user->anchored = user->comparable = true;
}

static enum watched_faults faults_counted(const struct layout *layout)
{
    enum watched_faults watched = NO_FAULTS;
    FOR_EACH_COUNTER (counter, layout)
        if (counter->kind == COUNTER_FAULTS && watched != ALL_FAULTS)
            watched = counter->request.attr.exclude_kernel ? USER_FAULTS : ALL_FAULTS;
    return watched;
}

void anchor_review_sentinel(struct counter_set *set)
{
    struct sentinel *sentinel = &set->user.sentinel;
    if (!set->user.has_software || !set_is_running(set))
        return;
    if (sentinel->page) {
        if (!sentinel_is_of_use(sentinel))
            user_reads_suspend(set);
    } else if (!sentinel_can_wait(sentinel)) {
        /* No anchor would live from one read to the next if they come too far apart. */
        const uint64_t now = clock_now();
        const uint64_t pace = (now - set->user.reviewed_at) / sentinel->reads_without;
        set->user.reviewed_at = now;
        sentinel->reads_without = 0;
        if (!set->user.needs_time || pace < LONGEST_ANCHOR_LIFE / 4)
            sentinel_arm(sentinel, faults_counted(set->layout));
    }
}
