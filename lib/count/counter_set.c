/*
 * A set of counters. The kernel's totals only go up. Start and reset move a base, and a count is
 * the total now less that base.
 *
 *                 start                     stop, if the set holds
 *     STOPPED  ----------->  RUNNING  --------------------------------->  HELD
 *        ^     <-----------           <---------------------------------   |
 *        |         stop                             start                  |
 *        '--------- an update, or another set needs its counters ----------'
 *
 * The counters are enabled unless the set is STOPPED. It has four kinds of caller:
 *
 *   owner     The thread that last started or updated it. Only it reads in user space.
 *   control   Whoever updates, starts, resets, stops or destroys it, one at a time. That is the
 *             owner, or another thread while the owner makes no call. An update or a destroy also
 *             needs there to be no reader.
 *   reader    Any other thread, or a signal handler that has interrupted the owner's call.
 *   child     A forked process. Its copy reads the parent's counters, and changes nothing in the
 *             kernel until a start or a reset gives it counters of its own.
 *
 *   Field                                    Written by
 *   layout, multiplex, and what they hold    control, in an update. A start only puts other events
 *                                            behind the same descriptors and rings, so nothing is
 *                                            ever freed under a reader. The start that attaches all
 *                                            threads is the first since an update or a fork, and so
 *                                            has no reader who looks at the layout
 *   owner, link                              control, under the process's lock
 *   state                                    control; from HELD to STOPPED anyone, under that lock
 *   interval, a counter's base, the tail     control. `interval` is odd meanwhile, and a reader who
 *   of a log of switches                     meets that gives 0, as it would a moment later
 *   user.registers.reader                    control
 *   the rest of user, a counter's terms,     the owner, while `busy`
 *   a group's state and times
 *   multiplex's running totals               the owner while `busy`, or control. Readers copy them
 *   a group's missed, lost_in, untold_in     anyone but a child, on finding a loss
 *   the rings of overflows                   the owner, and its overflow handler
 *   all others                               control
 */
#include "lib/count/counter_set.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/count/multiplex.h"
#include "lib/count/probe.h"
#include "lib/count/read.h"
#include "lib/schedule/conflict.h"

enum set_state {
    SET_STOPPED,
    SET_RUNNING,
    SET_HELD,
};

#define NO_INTERVAL 0      /* the first is 2 */
#define NOBODY UINTPTR_MAX /* as an owner: the next start opens the counters anew */

struct counter_set {
    struct user_read user;
    struct layout *layout;
    struct multiplex *multiplex; /* NULL unless some group is multiplexed */
    const struct engine *engine;
    struct count_options options;
    size_t slot_count;
    struct identity owner;
    _Atomic enum set_state state;
    _Atomic unsigned long interval;
    _Atomic bool busy;        /* the owner is inside a call */
    uintptr_t running_reader; /* what user.registers.reader is while the set runs */

    /* The last interval that lost counts. The second is cleared once the owner has been told. */
    _Atomic unsigned long lost_in, untold_in;

    bool holds;      /* its stop will leave it HELD */
    unsigned starts; /* every few of them, it looks at the time since `reviewed_at` */
    uint64_t reviewed_at;
    bool counts_other_tasks; /* it is among the process's sets_of_other_tasks */
    bool lacks_companion;    /* so it may not start */
    const struct driver_quirks *quirks;
    uint64_t claimed_at, based_at; /* when counters_claim() and base_take() last ran, for those */
    LIST_ENTRY(counter_set) link;

    /* Only for asserting the rules. */
    _Atomic uintptr_t controller;
    _Atomic unsigned readers;
};

/* The rules, which the test builds assert */

#ifndef ASSERT_RULES
#define ASSERT_RULES false
#endif
#define RULE(condition) (ASSERT_RULES ? assert(condition) : (void)0)

/* A handler may stop the set that its thread is starting, so the same thread may come twice. */
HOT uintptr_t control_begin(struct counter_set *set)
{
    const uintptr_t self = ASSERT_RULES ? (uintptr_t)pthread_self() : 0;
    const uintptr_t other = ASSERT_RULES ? atomic_exchange(&set->controller, self) : 0;
    RULE(!other || other == self || !identity_shares_process(&set->owner));
    return other == self ? self : 0;
}

HOT bool control_end(struct counter_set *set, uintptr_t outer, bool outcome)
{
    if (ASSERT_RULES)
        set->controller = outer;
    return outcome;
}

#define AS_CONTROL(set, call)                                                                      \
    const uintptr_t outer = control_begin(set);                                                    \
    return control_end(set, outer, call)

HOT bool is_control(const struct counter_set *set)
{
    return set->controller == (uintptr_t)pthread_self();
}

HOT enum set_state state_of(const struct counter_set *set)
{
    return atomic_load_explicit(&set->state, memory_order_acquire);
}

HOT unsigned long interval_of(const struct counter_set *set)
{
    return atomic_load_explicit(&set->interval, memory_order_acquire);
}

HOT bool counters_enable(const struct counter_set *set, struct refusal *why)
{
    RULE(identity_shares_process(&set->owner));
    return layout_enable(set->layout, why);
}

HOT bool counters_disable(const struct counter_set *set, struct refusal *why)
{
    RULE(identity_shares_process(&set->owner));
    return layout_disable(set->layout, why);
}

HOT void registers_close(struct counter_set *set)
{
    atomic_store_explicit(&set->user.registers.reader, NO_READER, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

HOT void interval_end(struct counter_set *set)
{
    RULE(is_control(set));
    registers_close(set);
    atomic_store_explicit(&set->interval, interval_of(set) | 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
}

HOT bool interval_begin(struct counter_set *set)
{
    RULE(is_control(set) && interval_of(set) % 2 == 1);
    atomic_store_explicit(&set->interval, interval_of(set) + 1, memory_order_release);
    atomic_store_explicit(&set->user.registers.reader, set->running_reader, memory_order_relaxed);
    return true;
}

/* Whether the caller may use, and change, what the owner knows of the running counters. */
HOT bool owner_enter(struct counter_set *set)
{
    if ((!READ_ONCE(set->user.possible) && !set->multiplex) || !identity_is_caller(&set->owner) ||
        atomic_load_explicit(&set->busy, memory_order_relaxed) || state_of(set) != SET_RUNNING)
        return false;
    atomic_store_explicit(&set->busy, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

HOT void owner_leave(struct counter_set *set, bool entered)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (entered)
        atomic_store_explicit(&set->busy, false, memory_order_relaxed);
}

/* Holding */

enum {
    STARTS_PER_REVIEW = 8,
    MOST_HELD_SETS = 4, /* of one thread. Each adds a little to its faults and switches */
};

/* At a slower pace, the system calls of a start and a stop are under a thousandth of the time. */
#define HOLDING_PACE (STARTS_PER_REVIEW * 5 * MILLISECONDS)

bool engine_open(struct engine *engine, const struct target *target, struct refusal *why)
{
    static const char *const policies[] = {
        [HOLD_AUTO] = "auto", [HOLD_NEVER] = "never", [HOLD_ALWAYS] = "always"};
    *engine = (struct engine){
        .target = target,
        .user_reads = target_has_pmu(target) && user_counter_allowed(target->pmus->name),
        .signal = SIGRTMIN + 2,
    };
    const char *setting = getenv("PMUMAP_HOLD");
    char copy[32];
    text_copy(copy, sizeof copy, setting ? setting : "");
    const char *word = text_trim(copy);
    for (; engine->hold < LENGTH_OF(policies); engine->hold++)
        if (!*word || strcasecmp(word, policies[engine->hold]) == 0)
            return process_prepare() || refuse_no_memory(why);
    return refuse(why, REFUSAL_INVALID, "PMUMAP_HOLD: '%s' is not auto, never or always", word);
}

/* Left enabled, a set must raise no signal and take no other task's counters. */
static bool hold_is_wanted(struct counter_set *set)
{
    const struct layout *layout = set->layout;
    const enum hold_policy policy = set->engine->hold;
    if (policy == HOLD_NEVER || (policy == HOLD_AUTO && layout->hardware) || layout->sampling ||
        !(layout->private || layout->only_software))
        return false;
    if (policy == HOLD_ALWAYS || ++set->starts % STARTS_PER_REVIEW != 0)
        return policy == HOLD_ALWAYS || set->holds;
    const uint64_t before = set->reviewed_at;
    set->reviewed_at = clock_now();
    return set->reviewed_at - before < HOLDING_PACE;
}

/* Under the lock. */
static void hold_release(struct counter_set *set)
{
    enum set_state held = SET_HELD;
    struct refusal unheard;
    if (atomic_compare_exchange_strong(&set->state, &held, SET_STOPPED))
        counters_disable(set, &unheard);
}

/* Before a set is enabled, the held sets that are in its way let go. Whoever is releasing this one
 * has the lock until that is done. */
static void holds_make_way(const struct counter_set *set)
{
    const bool locked = process_lock();
    unsigned held = 0;
    for (struct counter_set *other = locked ? LIST_FIRST(&process_state->sets) : NULL; other;
         other = LIST_NEXT(other, link)) {
        if (state_of(other) != SET_HELD)
            continue;
        const bool same_thread = other->owner.thread == set->owner.thread;
        if ((same_thread && ++held >= MOST_HELD_SETS) ||
            (other->layout->hardware && set->layout->hardware &&
             (same_thread || !set->layout->private)))
            hold_release(other);
    }
    process_unlock(locked);
}

/* Takes the hardware counters from this thread's held sets. False if a running set has some. */
static bool pmu_clear(void)
{
    const bool locked = process_lock();
    bool clear = locked && process_state->sets_of_other_tasks == 0;
    for (struct counter_set *set = locked ? LIST_FIRST(&process_state->sets) : NULL; set;
         set = LIST_NEXT(set, link)) {
        if (!identity_is_caller(&set->owner) || state_of(set) == SET_STOPPED ||
            !set->layout->hardware)
            continue;
        hold_release(set);
        clear &= state_of(set) == SET_STOPPED;
    }
    process_unlock(locked);
    return clear;
}

static void other_tasks_leave(struct counter_set *set)
{
    if (unlikely(set->counts_other_tasks) && identity_shares_process(&set->owner))
        process_state->sets_of_other_tasks--;
    set->counts_other_tasks = false;
}

/* Leaves the set STOPPED, from any state. Closing alone would not stop counters that a child still
 * has descriptors for. */
static void set_halt(struct counter_set *set)
{
    struct refusal unheard;
    registers_close(set);
    const bool locked = process_lock();
    if (atomic_exchange(&set->state, SET_STOPPED) != SET_STOPPED &&
        identity_shares_process(&set->owner))
        counters_disable(set, &unheard);
    process_unlock(locked);
    other_tasks_leave(set);
}

/* Making and changing a set */

static void owner_become(struct counter_set *set)
{
    const bool locked = process_lock();
    if (!set->owner.process || !identity_shares_process(&set->owner)) {
        LIST_INSERT_HEAD(&process_state->sets, set, link);
        set->readers = 0;
    }
    identity_set_to_caller(&set->owner);
    process_unlock(locked);
}

struct counter_set *counter_set_create(const struct engine *engine, struct refusal *why)
{
    struct counter_set *set = calloc(1, sizeof *set);
    if (!set) {
        refuse_no_memory(why);
        return NULL;
    }
    set->engine = engine;
    set->interval = 1;
    set->lost_in = set->untold_in = NO_INTERVAL;
    /* The first look at the clock faults its pages in, which must not happen during a count. */
    set->reviewed_at = clock_now();
    registers_close(set);
    owner_become(set);
    return set;
}

void counter_set_destroy(struct counter_set *set)
{
    if (!set)
        return;
    const bool same_process = identity_shares_process(&set->owner);
    RULE(!same_process || (!set->readers && !set->controller));
    set_halt(set);
    layout_close(set->layout, NULL, same_process);
    const bool locked = process_lock();
    if (same_process)
        LIST_REMOVE(set, link);
    process_unlock(locked);
    free(set->multiplex);
    free(set);
}

void counter_sets_destroy_all(void)
{
    if (!process_state)
        return;
    for (struct counter_set *set = LIST_FIRST(&process_state->sets), *next = NULL; set;
         set = next) {
        next = LIST_NEXT(set, link);
        counter_set_destroy(set);
    }
    descriptors_close_inherited();
}

const struct registers *counter_set_registers(const struct counter_set *set)
{
    return set->layout->hardware && set->layout->private ? &set->user.registers : NULL;
}

static bool companions_are_there(const struct layout *layout, struct refusal *why)
{
    const struct event *events[SET_MAX_EVENTS];
    struct event_list list = {.events = events};
    FOR_EACH_COUNTER (counter, layout) {
        if (counter->first_of_slot)
            events[list.count++] = counter->request.event;
    }
    return companions_check(&list, why);
}

/* For counters that have just been opened. */
static void counters_adopt(struct counter_set *set)
{
    owner_become(set);
    user_read_open(&set->user, set->layout, target_is_hybrid(set->engine->target));
    set->running_reader = NO_READER;
    set->claimed_at = 0;
}

/* Puts a new layout in the old one's place, or else closes it. They may share descriptors. */
static bool layout_install(struct counter_set *set, struct layout *layout, bool shares,
                           struct refusal *why)
{
    const struct target *target = set->engine->target;
    struct multiplex *multiplex = layout->multiplexed ? multiplex_create(layout, target) : NULL;
    if (layout->multiplexed && !multiplex) {
        layout_close(layout, shares ? set->layout : NULL, true);
        return refuse_no_memory(why);
    }
    layout_close(set->layout, shares ? layout : NULL, identity_shares_process(&set->owner));
    free(set->multiplex);
    set->layout = layout;
    set->multiplex = multiplex;
    return true;
}

static bool layout_replace(struct counter_set *set, const struct engine *engine,
                           const struct set_member *members, size_t count,
                           const struct count_options *options, struct refusal *why)
{
    struct request_list list;
    if (!requests_build(engine, members, count, options, &list, why))
        return false;
    const struct layout *old = identity_is_caller(&set->owner) ? set->layout : NULL;
    struct layout *layout = layout_open(&list, old, why);
    free(list.requests);
    if (!layout || !probe_groups_fit(engine->target, layout, pmu_clear, why)) {
        layout_close(layout, old, true);
        return false;
    }
    if (!layout_install(set, layout, old != NULL, why))
        return false;
    set->options = *options;
    set->slot_count = layout->slot_count;
    set->quirks = layout->hardware ? target_quirks(engine->target) : &no_quirks;
    set->holds = false;
    struct refusal unheard;
    set->lacks_companion = !companions_are_there(layout, &unheard);
    counters_adopt(set);
    if (options->all_threads)
        set->owner.thread = NOBODY;
    return true;
}

/* A thread may have been bound to CPUs without a watchdog since the target was read. */
static bool set_update(struct counter_set *set, const struct set_member *members, size_t count,
                       const struct count_options *options, struct refusal *why)
{
    RULE(!set->readers || !identity_shares_process(&set->owner));
    set_halt(set);
    if (layout_replace(set, set->engine, members, count, options, why))
        return true;
    struct target target = *set->engine->target;
    struct engine engine = *set->engine;
    engine.target = &target;
    return why->kind == REFUSAL_CONFLICT &&
           target_drop_absent_watchdog(&target, options->task, options->cpu) &&
           layout_replace(set, &engine, members, count, options, why);
}

/* A pinned event that is added later may leave the larger groups no room. */
static bool set_update_or_ungroup(struct counter_set *set, const struct set_member *members,
                                  size_t count, const struct count_options *options,
                                  struct refusal *why)
{
    if (set_update(set, members, count, options, why))
        return true;
    struct set_member alone[SET_MAX_EVENTS];
    bool grouped = false;
    for (size_t i = 0; i < count; i++) {
        grouped |= members[i].group != 0;
        alone[i] = members[i];
        alone[i].group = 0;
    }
    return grouped && why->kind == REFUSAL_CONFLICT && set_update(set, alone, count, options, why);
}

bool counter_set_update(struct counter_set *set, const struct set_member *members, size_t count,
                        const struct count_options *options, struct refusal *why)
{
    AS_CONTROL(set, set_update_or_ungroup(set, members, count, options, why));
}

void counter_set_group(struct counter_set *set, struct set_member *members, size_t count,
                       const struct count_options *options, size_t slot, size_t other_slot)
{
    int unused = 1, one = 0, other = 0;
    for (size_t i = 0; i < count; i++) {
        unused = members[i].group < unused ? unused : members[i].group + 1;
        one = members[i].slot == slot ? members[i].group : one;
        other = members[i].slot == other_slot ? members[i].group : other;
    }
    if (!set->multiplex || (one && one == other))
        return;
    struct set_member joined[SET_MAX_EVENTS];
    for (size_t i = 0; i < count; i++) {
        const int group = members[i].group;
        joined[i] = members[i];
        if (members[i].slot == slot || members[i].slot == other_slot ||
            (group && (group == one || group == other)))
            joined[i].group = unused;
    }
    struct refusal unheard;
    if (set_update(set, joined, count, options, &unheard))
        memcpy(members, joined, count * sizeof *members);
}

/* Reading */

/* For a loss whose cause is no longer known. */
static bool loss_refuse(const struct counter_set *set, struct refusal *why)
{
    return refuse(why, REFUSAL_LOST, "%s has lost counts, as %s", set->layout->end[-1].request.name,
                  set->layout->sampling
                      ? "overflows came faster than they were handled, or another user took its "
                        "counter; raise the threshold, and unblock the signal"
                      : "the NMI watchdog or another user held its counter for a while; free the "
                        "counter");
}

static void loss_note(struct counter_set *set, unsigned long interval, bool owner_is_told)
{
    set->lost_in = interval;
    set->untold_in = owner_is_told ? NO_INTERVAL : interval;
}

/* The kernel gives up on a pinned group until it is enabled again. If this meets another thread's
 * stop, the counters stay enabled, which changes no count. */
static bool counters_recover(const struct counter_set *set, struct refusal *why)
{
    return counters_enable(set, why) && missed_time_accept(set->layout, why);
}

HOT bool totals_take(struct counter_set *set, bool as_owner, uint64_t *words, struct refusal *why)
{
    RULE(!as_owner || (set->busy && identity_is_caller(&set->owner)));
    if (!READ_ONCE(set->user.possible))
        return totals_read_by_kernel(set->layout, words, why);
    return (as_owner && user_read(&set->user, set->layout, words)) ||
           totals_read_anew(set->layout, as_owner ? &set->user : NULL, words, why);
}

HOT bool totals_scale(struct counter_set *set, bool advances, uint64_t *words, struct refusal *why)
{
    const struct group *starved =
        advances ? multiplex_advance(set->multiplex, words) : multiplex_peek(set->multiplex, words);
    return likely(!starved) ||
           refuse(
               why, REFUSAL_LOST,
               "%s gets no turn on the counters: pinned events, the NMI watchdog or another user "
               "hold those that it needs",
               group_request(starved)->name);
}

HOT bool counts_read(struct counter_set *set, bool as_control, long long *counts,
                     struct refusal *why)
{
    const struct layout *layout = set->layout;
    if (unlikely(!identity_shares_process(&set->owner)) && !child_may_read(layout, why))
        return false;
    if (unlikely(layout->sampling) && identity_is_caller(&set->owner) &&
        throttling_cost_counts(layout, state_of(set) == SET_STOPPED))
        return loss_refuse(set, why);
    uint64_t *words = READING_ON_STACK(layout);
    const bool as_owner = owner_enter(set);
    const bool read = totals_take(set, as_owner, words, why) &&
                      (!set->multiplex || totals_scale(set, as_owner || as_control, words, why));
    owner_leave(set, as_owner);
    const uint64_t least_jump = set->quirks->least_jump;
    if (unlikely(!read) ||
        (unlikely(least_jump) &&
         !jumps_are_absent(layout, words, least_jump, READ_ONCE(set->based_at), why)))
        return false;
    counts_fill(layout, words, counts);
    return true;
}

/* A loss fails the read that finds it, and the owner's next read if it was not the owner's. */
__attribute__((cold)) static bool loss_tell(struct counter_set *set, unsigned long interval,
                                            bool read, struct refusal *why)
{
    const bool is_owner = identity_is_caller(&set->owner);
    if (read && !is_owner)
        return true;
    if (read)
        loss_refuse(set, why);
    if (why->kind != REFUSAL_LOST || !identity_shares_process(&set->owner))
        return false;
    loss_note(set, interval, is_owner);
    struct refusal unheard;
    if (state_of(set) == SET_RUNNING)
        counters_recover(set, &unheard);
    return false;
}

bool counter_set_read(struct counter_set *set, long long *counts, struct refusal *why)
{
    const unsigned long interval = interval_of(set);
    if (likely(interval % 2 == 0)) {
        if (ASSERT_RULES)
            set->readers++;
        const bool read = counts_read(set, false, counts, why);
        if (ASSERT_RULES)
            set->readers--;
        atomic_thread_fence(memory_order_acquire);
        if (likely(interval == interval_of(set)))
            return likely(read && set->untold_in != interval) ||
                   loss_tell(set, interval, read, why);
    }
    memset(counts, 0, set->slot_count * sizeof *counts);
    return true;
}

void counter_set_times(struct counter_set *set, struct multiplex_times *times)
{
    const bool as_owner = owner_enter(set);
    memset(times, 0, set->slot_count * sizeof *times);
    if (set->multiplex)
        multiplex_add_times(set->multiplex, times);
    owner_leave(set, as_owner);
}

/* Start, reset and stop */

/* Begins an interval at the totals of now. What was lost before that does not matter. */
OUT_OF_LINE bool base_take(struct counter_set *set, bool for_start, const long long *values,
                           struct refusal *why)
{
    const struct layout *layout = set->layout;
    uint64_t *words = READING_ON_STACK(layout);
    if (unlikely(layout->sampling))
        throttling_cost_counts(layout, for_start);
    const bool as_owner = owner_enter(set);
    bool read = totals_take(set, as_owner, words, why);
    if (unlikely(read ? set->lost_in == interval_of(set) : why->kind == REFUSAL_LOST))
        read = counters_recover(set, why) && totals_take(set, as_owner, words, why);
    if (likely(read)) {
        interval_end(set);
        if (set->multiplex)
            multiplex_begin_interval(set->multiplex, for_start, words);
        bases_move(layout, words, values);
        if (unlikely(set->quirks->least_jump))
            WRITE_ONCE(set->based_at, clock_now());
        interval_begin(set);
    }
    owner_leave(set, as_owner);
    return read;
}

static bool counters_reopen(struct counter_set *set, bool same_process, struct refusal *why)
{
    if (!set->options.all_threads || !set->slot_count)
        return layout_reopen(set->layout, same_process, why);
    RULE(!set->readers || !same_process);
    struct layout *layout = layout_open_threads(set->layout, set->options.task, why);
    return layout && layout_install(set, layout, false, why);
}

/* The counters must be the caller's: not those of the thread, or the parent, that opened them. */
__attribute__((cold)) static bool set_take_over(struct counter_set *set, struct refusal *why)
{
    const bool same_process = identity_shares_process(&set->owner);
    const int callers_errno = errno;
    set_halt(set);
    set->holds = false;
    set->owner.thread = NOBODY; /* in case this fails halfway */
    if ((set->layout->follows_caller || !same_process) && !counters_reopen(set, same_process, why))
        return false;
    counters_adopt(set);
    errno = callers_errno;
    return true;
}

/* Some drivers need counters that another program has used to be reset on every CPU. That may have
 * to wait for busy ones, so it is done once a second at most, unless a count has jumped. */
__attribute__((cold)) static bool counters_claim(struct counter_set *set, struct refusal *why)
{
    if (set->claimed_at && clock_now() - set->claimed_at < 1000 * MILLISECONDS &&
        set->lost_in != interval_of(set) - 1)
        return true;
    if (!probe_run(set->layout, set->quirks->claim_counters, why))
        return false;
    set->claimed_at = clock_now();
    return true;
}

/* All that comes before the counters of a STOPPED set are enabled. */
static bool counters_prepare(struct counter_set *set, bool held_before, struct refusal *why)
{
    const struct layout *layout = set->layout;
    if ((unlikely(set->lacks_companion) && !companions_are_there(layout, why)) ||
        (unlikely(set->quirks->claim_counters) && !counters_claim(set, why)))
        return false;
    set->counts_other_tasks = layout->hardware && !layout->private;
    if (set->counts_other_tasks)
        process_state->sets_of_other_tasks++;
    if (set->holds || held_before || (layout->hardware && set->engine->hold == HOLD_ALWAYS))
        holds_make_way(set);
    set->user.holds = false;
    FOR_EACH_GROUP (group, layout) {
        if (unlikely(group->logs_switches))
            group_restart_switches(group);
    }
    return !layout->has_enabled_reference || missed_time_accept(layout, why) ||
           why->kind == REFUSAL_LOST;
}

static bool pages_show_it_runs(struct counter_set *set)
{
    return set->user.follows_pages && user_read_renew(&set->user, set->layout);
}

enum start_rest {
    START_FAILED,
    START_DONE,
    START_NEEDS_BASE,
    START_NEEDS_REGISTERS,
};

OUT_OF_LINE enum start_rest start_begin(struct counter_set *set, struct refusal *why)
{
    RULE(state_of(set) != SET_RUNNING || !identity_shares_process(&set->owner));
    if (unlikely(!identity_is_caller(&set->owner)) && !set_take_over(set, why))
        return START_FAILED;
    const struct user_read *user = &set->user;
    const bool in_registers = user->in_registers && !set->quirks->least_jump;
    const enum start_rest rest = in_registers ? START_NEEDS_REGISTERS : START_NEEDS_BASE;
    set->running_reader = in_registers ? reader_of_caller() : NO_READER;
    /* A signal handler may have jumped out of a call. */
    atomic_store_explicit(&set->busy, false, memory_order_relaxed);

    enum set_state held = SET_HELD;
    const bool held_before = set->holds;
    const bool was_held =
        held_before && atomic_compare_exchange_strong(&set->state, &held, SET_RUNNING);
    set->holds = hold_is_wanted(set);
    /* A held set is enabled all the same, since prctl() may have disabled it. */
    if (was_held && pages_show_it_runs(set))
        return rest;
    if (!was_held && !counters_prepare(set, held_before, why))
        return START_FAILED;

    /* A base that is taken while the counters stand still keeps the kernel's read out of the
     * counts. But a multiplexed set must not count the time that it takes to enable its groups. */
    const bool base_first =
        !was_held && !in_registers && !set->multiplex && !set->quirks->base_after_enable;
    if (base_first && !base_take(set, true, NULL, why))
        return START_FAILED;
    atomic_store_explicit(&set->state, SET_RUNNING, memory_order_release);
    if (!counters_enable(set, why))
        return START_FAILED;
    if (base_first)
        return START_DONE;
    return in_registers && pages_show_it_runs(set) ? rest : START_NEEDS_BASE;
}

OUT_OF_LINE bool start_finish(struct counter_set *set, enum start_rest rest, struct refusal *why)
{
    if (rest != START_FAILED && base_take(set, true, NULL, why))
        return true;
    const int cause = errno;
    atomic_store(&set->state, SET_RUNNING); /* some counters may be enabled */
    set_halt(set);
    errno = cause;
    return false;
}

/* Pages that have not changed show that nobody has disabled the counters. */
HOT bool hold_take_back(struct counter_set *set)
{
    enum set_state held = SET_HELD;
    return set->holds && set->running_reader == reader_of_caller() &&
           registers_are_current(&set->user.registers) &&
           atomic_compare_exchange_strong(&set->state, &held, SET_RUNNING);
}

HOT bool set_start(struct counter_set *set, struct refusal *why)
{
    interval_end(set);
    const enum start_rest rest =
        hold_take_back(set) ? START_NEEDS_REGISTERS : start_begin(set, why);
    if (rest == START_NEEDS_REGISTERS && likely(registers_rebase(&set->user.registers)))
        return interval_begin(set);
    return rest == START_DONE || start_finish(set, rest, why);
}

bool counter_set_start(struct counter_set *set, struct refusal *why)
{
    AS_CONTROL(set, set_start(set, why));
}

void counter_set_announce_start(struct counter_set *set)
{
    const uintptr_t outer = control_begin(set);
    interval_end(set);
    control_end(set, outer, true);
}

OUT_OF_LINE bool set_write(struct counter_set *set, const long long *values, struct refusal *why)
{
    RULE(state_of(set) == SET_RUNNING);
    if (unlikely(!identity_shares_process(&set->owner)) && !counter_set_start(set, why))
        return false;
    if (likely(base_take(set, false, values, why)))
        return true;
    if (interval_of(set) % 2) { /* some bases have moved */
        interval_begin(set);
        loss_note(set, interval_of(set), false);
    }
    return false;
}

HOT bool set_reset(struct counter_set *set, struct refusal *why)
{
    if (registers_are_ready(&set->user.registers)) {
        interval_end(set);
        if (likely(registers_rebase(&set->user.registers)))
            return interval_begin(set);
    }
    return set_write(set, NULL, why);
}

bool counter_set_reset(struct counter_set *set, struct refusal *why)
{
    AS_CONTROL(set, set_reset(set, why));
}

bool counter_set_write(struct counter_set *set, const long long *counts, struct refusal *why)
{
    AS_CONTROL(set, set_write(set, counts, why));
}

/* The state comes first, so that the handler of a last overflow does not resume the set. */
HOT bool counters_stop(struct counter_set *set, struct refusal *why)
{
    registers_close(set);
    atomic_store_explicit(&set->state, SET_STOPPED, memory_order_release);
    if (likely(counters_disable(set, why)))
        return true;
    set->state = SET_RUNNING;
    return false;
}

/* Held hardware counters must give way to a set that counts other tasks. If one starts meanwhile,
 * either this finds it running or its start finds this one held. */
static void counters_hold(struct counter_set *set)
{
    registers_close(set);
    set->state = SET_HELD;
    if (set->layout->hardware && process_state->sets_of_other_tasks > 0)
        set_halt(set);
}

/* `read` says whether the counts were had, or else are lost. */
OUT_OF_LINE bool stop_finish(struct counter_set *set, bool read, struct refusal *why)
{
    if (!read)
        loss_note(set, interval_of(set), true);
    if (set->holds)
        counters_hold(set);
    else if (state_of(set) == SET_RUNNING && !counters_stop(set, why))
        return false;
    other_tasks_leave(set);
    return read && (likely(set->lost_in != interval_of(set)) || loss_refuse(set, why));
}

/* The set is disabled before it is read, under the same terms as its base was taken. */
OUT_OF_LINE bool stop_by_reading(struct counter_set *set, long long *counts, struct refusal *why)
{
    if (unlikely(!identity_shares_process(&set->owner)))
        return counts_read(set, false, counts, why);
    const bool disables_first = !set->holds && !set->multiplex && !set->user.follows_pages;
    if (disables_first && !counters_stop(set, why))
        return false;
    const bool read = counts_read(set, true, counts, why);
    if (likely(read) || why->kind == REFUSAL_LOST)
        return stop_finish(set, read, why);
    struct refusal unheard;
    set->state = SET_RUNNING;
    if (disables_first)
        counters_enable(set, &unheard);
    return false;
}

HOT bool set_stop(struct counter_set *set, long long *counts, struct refusal *why)
{
    RULE(state_of(set) == SET_RUNNING || !identity_shares_process(&set->owner));
    return !counts || registers_read(&set->user.registers, counts)
               ? stop_finish(set, true, why)
               : stop_by_reading(set, counts, why);
}

bool counter_set_stop(struct counter_set *set, long long *counts, struct refusal *why)
{
    AS_CONTROL(set, set_stop(set, counts, why));
}

/* For the overflow handler */

/* Pausing also lifts the kernel's throttling, which would otherwise drop counts. */
bool counter_set_pause(struct counter_set *set, int descriptor, uintptr_t signal_address)
{
    if (!identity_shares_process(&set->owner) || !overflow_is_pending(set->layout, descriptor))
        return false;
    struct refusal unheard;
    counters_disable(set, &unheard);
    if (throttling_cost_counts(set->layout, true) &&
        !overflow_is_prompt(set->layout, descriptor, signal_address))
        loss_note(set, interval_of(set), false);
    return true;
}

bool counter_set_sample(struct counter_set *set, int descriptor, bool first, struct sample *sample)
{
    return overflow_take_sample(set->layout, descriptor, first, sample);
}

/* Enabling would hide that a group had lost its counters. A lone one that overflowed has not. */
void counter_set_resume(struct counter_set *set)
{
    const struct layout *layout = set->layout;
    if (state_of(set) != SET_RUNNING)
        return;
    struct refusal unheard;
    const bool intact = layout_group_count(layout) == 1 ||
                        totals_read_by_kernel(layout, READING_ON_STACK(layout), &unheard);
    if (!counters_enable(set, &unheard) || !intact)
        loss_note(set, interval_of(set), false);
}
