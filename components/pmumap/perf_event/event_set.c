#include "components/pmumap/perf_event/event_set.h"

#include <limits.h>
#include <sched.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/base/text.h"
#include "lib/count/probe.h"

struct event_set *quick_sets[QUICK_SETS] SPARSE;
static _Atomic bool quick_sets_used; /* or else init need not touch its pages */

void quick_sets_clear(void)
{
    if (quick_sets_used)
        memset(quick_sets, 0, sizeof quick_sets);
    quick_sets_used = false;
}

int event_set_init(hwd_control_state_t *state)
{
    struct event_set *set = state;
    const PAPI_component_info_t *defaults = &_perf_event_vector.cmp_info;
    const bool whole_cpu = defaults->default_granularity == PAPI_GRN_SYS;
    set->options = (struct set_options){
        .domain = defaults->default_domain,
        .cpu = ANY_CPU,
        .whole_cpu = whole_cpu,
        .home_cpu = whole_cpu ? sched_getcpu() : 0,
        .all_threads = defaults->default_granularity == PAPI_GRN_PROC,
    };
    return PAPI_OK;
}

/* The one hook that shows us the framework's side of the set. It comes just before each add. */
int event_set_note_add(EventSetInfo_t *info)
{
    struct event_set *set = info->ctl_state;
    set->info = info;
    quick_sets_used = true;
    /* A set stays multiplexed across PAPI_cleanup_eventset, which gives us a new state. */
    if (set->member_count == 0 && (info->state & PAPI_MULTIPLEXING))
        set->options.multiplex = true;
    return PAPI_OK;
}

struct count_options count_options_of(const struct set_options *options)
{
    const int domain = options->domain;
    const bool whole_cpu = options->whole_cpu && !options->task;
    return (struct count_options){
        .levels = (domain & PAPI_DOM_USER ? LEVEL_USER : 0U) |
                  (domain & PAPI_DOM_KERNEL ? LEVEL_KERNEL : 0U) |
                  (domain & PAPI_DOM_SUPERVISOR ? LEVEL_HYPERVISOR : 0U),
        .task = options->task,
        .cpu = whole_cpu && options->cpu == ANY_CPU ? options->home_cpu : options->cpu,
        .whole_cpu = whole_cpu,
        .all_threads = options->all_threads,
        .inherit = options->inherit,
        .multiplex = options->multiplex,
    };
}

struct set_member *event_set_copy_members(const struct event_set *set, size_t more,
                                          struct refusal *why)
{
    struct set_member *members = calloc(set->member_count + more + 1, sizeof *members);
    if (!members)
        refuse_no_memory(why);
    else if (set->member_count > 0)
        memcpy(members, set->members, set->member_count * sizeof *members);
    return members;
}

static bool counters_update(struct event_set *set, const struct set_member *members, size_t count,
                            const struct set_options *options, struct refusal *why)
{
    const struct count_options scope = count_options_of(options);
    event_set_unsettle(set);
    if (!set->counters)
        set->counters = counter_set_create(&host.engine, why);
    return set->counters && counter_set_update(set->counters, members, count, &scope, why);
}

static void counters_close(struct event_set *set)
{
    counter_set_destroy(set->counters);
    set->counters = NULL;
}

void event_set_shrink(struct event_set *set)
{
    struct refusal unheard;
    set->unopened = !counters_update(set, set->members, set->member_count, &set->options, &unheard);
    if (set->unopened)
        counters_close(set);
}

bool event_set_replace(struct event_set *set, struct set_member *members, size_t count,
                       const struct set_options *options, struct refusal *why)
{
    if (!counters_update(set, members, count, options, why)) {
        free(members);
        if (set->member_count == 0 || set->unopened)
            counters_close(set);
        return false;
    }
    free(set->members);
    set->members = members;
    set->member_count = count;
    set->options = *options;
    set->unopened = false;
    return true;
}

void event_set_group_terms(struct event_set *set, int column)
{
    const struct count_options scope = count_options_of(&set->options);
    const int *slots = set->info->EventInfoArray[column].pos;
    for (size_t i = 1; set->counters && i < PAPI_EVENTS_IN_DERIVED_EVENT && slots[i] >= 0; i++)
        counter_set_group(set->counters, set->members, set->member_count, &scope, (size_t)slots[0],
                          (size_t)slots[i]);
}

static bool natives_add(struct event_set *set, NativeInfo_t *natives, size_t count,
                        struct refusal *why)
{
    bool taken[SET_MAX_EVENTS] = {false};
    for (size_t i = 0; i < set->member_count; i++)
        taken[set->members[i].slot] = true;
    struct set_member *members = event_set_copy_members(set, count - set->member_count, why);
    if (!members)
        return false;

    size_t added = set->member_count;
    for (size_t slot = 0; added < count; slot++) {
        if (taken[slot])
            continue;
        struct native *native = native_coded((unsigned)natives[added].ni_event);
        const struct event *event = set->options.cpu == ANY_CPU ? native_event(native, why)
                                                                : native_event_on_cpu(native, why);
        if (!event) {
            free(members);
            return false;
        }
        members[added++] = (struct set_member){.event = event, .slot = slot};
    }
    const size_t first_added = set->member_count;
    if (!event_set_replace(set, members, count, &set->options, why))
        return false;
    for (size_t i = first_added; i < count; i++)
        natives[i].ni_position = (int)set->members[i].slot;
    return true;
}

static void natives_remove(struct event_set *set, const NativeInfo_t *natives, size_t count)
{
    bool stays[SET_MAX_EVENTS] = {false};
    for (size_t i = 0; i < count; i++)
        stays[natives[i].ni_position] = true;
    size_t kept = 0;
    for (size_t i = 0; i < set->member_count; i++)
        if (stays[set->members[i].slot])
            set->members[kept++] = set->members[i];
    set->member_count = kept;
    event_set_shrink(set);
}

static void event_set_release(struct event_set *set)
{
    if (set->info && (unsigned)set->info->EventSetIndex < QUICK_SETS)
        quick_sets[set->info->EventSetIndex] = NULL; /* its thread has ended while it ran */
    counters_close(set);
    columns_free(&set->columns);
    free(set->members);
    if (set->info)
        repair_cleanup(set->info);
    *set = (struct event_set){0};
}

/* Also comes after a failed add, and before a start that follows another set's, with no change. */
int event_set_update(hwd_control_state_t *state, NativeInfo_t *natives, int count,
                     hwd_context_t *context)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    if (!natives)
        event_set_release(set);
    else if ((size_t)count < set->member_count)
        natives_remove(set, natives, (size_t)count);
    else if ((size_t)count > set->member_count && !natives_add(set, natives, (size_t)count, &why))
        return report(&why);
    return PAPI_OK;
}

int event_set_remove(EventSetInfo_t *info, int code)
{
    const int column = _papi_hwi_lookup_EventCodeIndex(info, (unsigned)code);
    if (column < 0)
        return column;
    repair_remove_column(info, column);
    event_set_unsettle(info->ctl_state);
    return event_set_update(info->ctl_state, info->NativeInfoArray, info->NativeCount, NULL);
}

/* Options. Each takes effect whether events were added before or after. */

/* The framework calls this only for a new set. */
int event_set_domain(hwd_control_state_t *state, int domain)
{
    struct event_set *set = state;
    set->options.domain = domain;
    return PAPI_OK;
}

static bool scope_differs(const struct set_options *a, const struct set_options *b)
{
    return a->task != b->task || a->cpu != b->cpu || a->whole_cpu != b->whole_cpu ||
           a->all_threads != b->all_threads;
}

static bool options_apply(struct event_set *set, const struct set_options *options,
                          struct refusal *why)
{
    if (set->member_count == 0) {
        const struct count_options scope = count_options_of(options);
        if (scope_differs(options, &set->options) && !probe_options(&host.engine, &scope, why))
            return false;
        set->options = *options;
        return true;
    }
    struct set_member *members = event_set_copy_members(set, 0, why);
    return members && event_set_replace(set, members, set->member_count, options, why);
}

static EventSetInfo_t *set_named_by(int option, const _papi_int_option_t *value)
{
    switch (option) {
    case PAPI_ATTACH:
    case PAPI_DETACH:
        return value->attach.ESI;
    case PAPI_CPU_ATTACH:
        return value->cpu.ESI;
    case PAPI_DOMAIN:
        return value->domain.ESI;
    case PAPI_GRANUL:
        return value->granularity.ESI;
    case PAPI_INHERIT:
        return value->inherit.ESI;
    case PAPI_MULTIPLEX:
        return value->multiplex.ESI;
    default:
        return NULL;
    }
}

static bool option_change(struct set_options *options, int option, const _papi_int_option_t *value,
                          struct refusal *why)
{
    switch (option) {
    case PAPI_ATTACH:
        options->task = (pid_t)value->attach.tid;
        return value->attach.tid <= INT_MAX ||
               refuse(why, REFUSAL_INVALID, "%lu is no task's id", value->attach.tid) ||
               advise(why, "attach by gettid(), not pthread_self()");
    case PAPI_DETACH:
        options->task = 0;
        return true;
    case PAPI_CPU_ATTACH:
        options->cpu = (int)value->cpu.cpu_num;
        return value->cpu.cpu_num <= INT_MAX ||
               refuse(why, REFUSAL_INVALID, "there is no CPU %u", value->cpu.cpu_num);
    case PAPI_DOMAIN:
        options->domain = value->domain.domain;
        return true;
    case PAPI_GRANUL:
        options->whole_cpu = value->granularity.granularity == PAPI_GRN_SYS;
        options->all_threads = value->granularity.granularity == PAPI_GRN_PROC;
        options->home_cpu = sched_getcpu();
        return true;
    case PAPI_INHERIT:
        options->inherit = value->inherit.inherit != PAPI_INHERIT_NONE;
        return true;
    default:
        options->multiplex = true;
        return true;
    }
}

int event_set_control(hwd_context_t *context, int option, _papi_int_option_t *value)
{
    (void)context;
    struct refusal why;
    if (option == PAPI_DEF_ITIMER || option == PAPI_DEF_ITIMER_NS)
        return PAPI_OK; /* the framework's own timer */
    EventSetInfo_t *info = set_named_by(option, value);
    if (!info)
        return report_reason(
            PAPI_ENOSUPP,
            "perf_event has no address ranges, and sets its own pace of multiplexing");
    struct event_set *set = info->ctl_state;
    set->info = info;
    struct set_options options = set->options;
    if (option == PAPI_GRANUL && (info->state & PAPI_RUNNING))
        return PAPI_EISRUN; /* the framework checks this for every other option */
    if (!option_change(&options, option, value, &why) || !options_apply(set, &options, &why))
        return report(&why);
    for (int column = 0; option == PAPI_MULTIPLEX && column < info->NumberOfEvents; column++)
        event_set_group_terms(set, column);
    if (option == PAPI_DETACH)
        repair_detach(info);
    return PAPI_OK;
}
