#include "lib/count/lifecycle.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "lib/count/hold.h"
#include "lib/count/rehearsal.h"
#include "lib/count/user_read.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"

bool engine_open(struct engine *engine, const struct target *target, struct refusal *why)
{
    *engine = (struct engine){
        .target = target,
        .user_reads = target_has_pmu(target) && user_counter_allowed(target->pmus->name),
        .signal = SIGRTMIN + 2,
    };
    return hold_policy_read(&engine->hold, why) && (process_prepare() || refuse_no_memory(why));
}

/* The kernel looks at our rights before it looks for the event. One that does not exist spares us
 * the milliseconds that a task's first event costs. */
bool counting_is_permitted(struct refusal *why)
{
    const struct counter_request nothing = {
        .attr = {.type = PERF_TYPE_SOFTWARE, .config = INT32_MAX, .exclude_kernel = 1},
        .cpu = ANY_CPU,
        .name = "perf_event_open",
    };
    return counter_probe(&nothing, why) || (why->kind != REFUSAL_PERMISSION && errno != ENOSYS);
}

static bool members_probe(const struct engine *engine, const struct event *event,
                          const struct count_options *options, const char *name,
                          struct refusal *why)
{
    struct request_list list;
    if (!requests_build(engine, &(struct set_member){.event = event}, 1, options, &list, why))
        return false;
    for (size_t i = 0; i < list.count; i++)
        list.requests[i].name = name;
    struct layout *layout = layout_open(&list, NULL, why);
    const bool opened = layout != NULL;
    free(list.requests);
    layout_close(layout, NULL, true);
    return opened;
}

bool engine_probe_event(const struct engine *engine, const struct event *event, struct refusal *why)
{
    const struct privileges *privileges = &engine->target->privileges;
    struct count_options options = COUNT_OWN_THREAD;
    /* The first event on a task costs the kernel milliseconds, and one on a CPU does not. */
    if (event->unit == UNIT_OTHER && privileges_allow(privileges, PARANOID_CPU)) {
        options.whole_cpu = true;
        options.cpu = 0;
    }
    const bool known = event->unit == UNIT_SOFTWARE && software_is_in_every_kernel(event->config);
    if (!known || !privileges_allow(privileges, PARANOID_KERNEL))
        return members_probe(engine, event, &options, event->name, why);
    struct request_list list;
    if (!requests_build(engine, &(struct set_member){.event = event}, 1, &options, &list, why))
        return false;
    free(list.requests);
    return true;
}

bool engine_probe_options(const struct engine *engine, const struct count_options *options,
                          struct refusal *why)
{
    struct event clock;
    return catalog_resolve(engine->target, "perf::TASK-CLOCK", &clock, why) &&
           members_probe(engine, &clock, options, "the event set", why);
}

/* A set is on the list of the process that opened it. */
static void set_take_over(struct counter_set *set)
{
    const struct identity caller = identity_of_caller();
    if (set->opener.process != caller.process) {
        const bool locked = process_lock();
        LIST_INSERT_HEAD(&process_state->sets, set, link);
        if (locked)
            process_unlock();
    }
    set->opener = caller;
}

struct counter_set *counter_set_create(struct engine *engine, struct refusal *why)
{
    struct counter_set *set = calloc(1, sizeof *set);
    if (!set) {
        refuse_no_memory(why);
        return NULL;
    }
    set->engine = engine;
    set_close_user_paths(set);
    set_take_over(set);
    optional_pages_prepare();
    /* The first look at the clock faults its pages in, which must not happen during a count. */
    hold_begin(set, clock_now());
    return set;
}

/* Leaves the counters disabled and unmapped. A forked child leaves its parent's counters be. */
static bool set_quiesce(struct counter_set *set, struct refusal *why)
{
    set_close_user_paths(set);
    hold_release(set);
    if (set->activity != SET_DISABLED && identity_shares_process(&set->opener) &&
        !layout_disable(set->layout, why))
        return false;
    set->activity = SET_DISABLED;
    user_reads_end(set);
    return true;
}

void counter_set_destroy(struct counter_set *set)
{
    if (!set)
        return;
    /* Closing alone would not stop counters that a child still holds descriptors for. */
    struct refusal unheard;
    set_quiesce(set, &unheard);
    user_reads_end(set);
    const bool same_process = identity_shares_process(&set->opener);
    layout_close(set->layout, NULL, same_process);
    if (same_process) {
        const bool locked = process_lock();
        LIST_REMOVE(set, link);
        if (locked)
            process_unlock();
    }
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

bool set_check_companions(const struct counter_set *set, struct refusal *why)
{
    const struct event *events[SET_MAX_EVENTS];
    struct event_list list = {.events = events};
    FOR_EACH_COUNTER (counter, set->layout) {
        const struct event *event = counter->request.event;
        if (event && counter->request.pmu == event->encodings->pmu)
            events[list.count++] = event;
    }
    return companions_check(&list, why);
}

static void layout_install(struct counter_set *set, struct layout *layout, bool shares_descriptors)
{
    layout_close(set->layout, shares_descriptors ? layout : NULL,
                 identity_shares_process(&set->opener));
    const struct map *map = set->engine->target->host_map;
    set->layout = layout;
    set->least_jump = map && layout->hardware ? map->quirks.least_jump : 0;
    set->plain = layout->group_count == 1 && !layout->shared && !set->least_jump &&
                 !target_is_hybrid(set->engine->target);
    FOR_EACH_COUNTER (counter, layout)
        set->plain &= counter->request.role == ROLE_MEMBER && !counter->handle.ring.page &&
                      !counter->request.signal;
    set->toured_at = 0;
    set->hurries = set->disabled_starts = 0;
    set->written = set->hold.weighed = false;
    struct refusal unheard;
    set->lacks_companion = !set_check_companions(set, &unheard);
    set_take_over(set);
    user_reads_begin(set);
}

static bool groups_fit(struct counter_set *set, const struct layout *layout, struct refusal *why)
{
    const struct target *target = set->engine->target;
    FOR_EACH_GROUP (group, layout)
        if (!group_surely_fits(target, layout, group) &&
            !rehearsal_run(target, layout, group, hold_clear_thread(), why))
            return false;
    return true;
}

bool counter_set_update(struct counter_set *set, const struct set_member *members, size_t count,
                        const struct count_options *options, struct refusal *why)
{
    struct request_list list;
    if (!set_quiesce(set, why) || !requests_build(set->engine, members, count, options, &list, why))
        return false;
    const struct layout *old = identity_is_caller(&set->opener) ? set->layout : NULL;
    struct layout *layout = layout_open(&list, old, why);
    free(list.requests);
    if (!layout)
        return false;
    if (!groups_fit(set, layout, why)) {
        layout_close(layout, old, true);
        return false;
    }
    layout_install(set, layout, old != NULL);
    return true;
}

bool set_reopen(struct counter_set *set, struct refusal *why)
{
    struct layout *layout = set_quiesce(set, why) ? layout_reopen(set->layout, why) : NULL;
    if (layout)
        layout_install(set, layout, false);
    return layout != NULL;
}
