#include "components/pmumap/perf_event/counting.h"

#include <alloca.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/report.h"

#define COUNTS_ON_STACK(set) ((long long *)alloca((set)->columns.slot_count * sizeof(long long)))

/* The framework's timer looks at the counts, where no counter raises the signal. */
static bool overflows_by_timer(const EventSetInfo_t *info)
{
    return (info->state & PAPI_OVERFLOWING) && !(info->overflow.flags & PAPI_OVERFLOW_HARDWARE);
}

bool counting_settle(struct event_set *set, struct refusal *why)
{
    if (set->unopened) {
        struct set_member *members = event_set_copy_members(set, 0, why);
        if (!members || !event_set_replace(set, members, set->member_count, &set->options, why))
            return false;
    }
    if (!columns_build(&set->columns, set->info, why))
        return false;
    set->settled = true;
    set->in_registers = set->counters->user.path == PATH_REGISTERS && set->columns.summed;
    return true;
}

int counting_start(hwd_context_t *context, hwd_control_state_t *state)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    if (!counting_prepare(set, &why))
        return report(&why);
    /* The register path would not stop the timer, nor move its deadlines at a reset. */
    if (overflows_by_timer(set->info))
        set->in_registers = false;
    return counter_set_start(set->counters, &why) ? PAPI_OK : report(&why);
}

enum read_outcome counting_read_columns(struct event_set *set, long long *values,
                                        struct refusal *why)
{
    long long *counts = COUNTS_ON_STACK(set);
    const enum read_outcome outcome = set_read(set->counters, counts, why);
    return outcome == READ_FAILED || columns_evaluate(&set->columns, counts, values, why)
               ? outcome
               : READ_FAILED;
}

/* The framework would divide by 0, so the values are tried first. */
int counting_read(hwd_context_t *context, hwd_control_state_t *state, long long **counts, int flags)
{
    (void)context, (void)flags;
    struct event_set *set = state;
    struct refusal why;
    long long *values = alloca((size_t)set->info->NumberOfEvents * sizeof *values);
    *counts = set->columns.counts;
    return counter_set_read(set->counters, *counts, &why) != READ_FAILED &&
                   columns_evaluate(&set->columns, *counts, values, &why)
               ? PAPI_OK
               : report(&why);
}

/* PAPI_stop is ours, so the framework calls this only to undo a start that failed. */
int counting_stop(hwd_context_t *context, hwd_control_state_t *state)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    return !set->counters || interval_stop(set->counters, &why) ? PAPI_OK : report(&why);
}

static enum stop_outcome counters_stop(struct event_set *set, struct refusal *why)
{
    const EventSetInfo_t *info = set->info;
    long long *counts = set->columns.plain ? info->sw_stop : COUNTS_ON_STACK(set);
    if (likely(counter_set_stop(set->counters, counts, why) == READ_COUNTED))
        return set->columns.plain || columns_evaluate(&set->columns, counts, info->sw_stop, why)
                   ? STOP_COUNTED
                   : STOP_UNDEFINED;
    if (why->kind != REFUSAL_LOST)
        return STOP_FAILED;
    for (int i = 0; i < info->NumberOfEvents; i++)
        info->sw_stop[i] = -1;
    return STOP_LOST;
}

enum stop_outcome counting_stop_set(struct event_set *set, bool has_values, struct refusal *why)
{
    if (has_values)
        return interval_stop(set->counters, why) ? STOP_COUNTED : STOP_FAILED;
    EventSetInfo_t *info = set->info;
    if (likely(!overflows_by_timer(info)))
        return counters_stop(set, why);

    /* The timer's handler reads into sw_stop too, and must not come between. */
    info->state &= ~PAPI_OVERFLOWING;
    atomic_signal_fence(memory_order_seq_cst);
    const enum stop_outcome outcome = counters_stop(set, why);
    if (outcome != STOP_FAILED) {
        _papi_hwi_stop_timer(_papi_os_info.itimer_num, _papi_os_info.itimer_sig);
        _papi_hwi_stop_signal(_papi_os_info.itimer_sig);
        repair_deadlines(info, info->sw_stop);
        event_set_unsettle(set);
    }
    info->state |= PAPI_OVERFLOWING;
    return outcome;
}

static bool counters_reset(struct event_set *set, struct refusal *why)
{
    if (likely(!overflows_by_timer(set->info)))
        return counter_set_reset(set->counters, why);
    long long *values = alloca((size_t)set->info->NumberOfEvents * sizeof *values);
    const bool has_values = counting_read_values(set, values, why) != READ_FAILED;
    if (!counter_set_reset(set->counters, why))
        return false;
    repair_deadlines(set->info, has_values ? values : NULL);
    return true;
}

int counting_reset(hwd_context_t *context, hwd_control_state_t *state)
{
    (void)context;
    struct refusal why;
    return counters_reset(state, &why) ? PAPI_OK : report(&why);
}

/* A value can be written only to an event that is one counter's count. */
static bool values_are_writable(const EventSetInfo_t *info, const long long *values,
                                struct refusal *why)
{
    for (int i = 0; i < info->NumberOfEvents; i++) {
        const EventInfo_t *event = &info->EventInfoArray[i];
        const bool is_sum = event->derived != NOT_DERIVED && event->derived != DERIVED_CMPD;
        if (is_sum)
            return refuse(why, REFUSAL_UNSUPPORTED,
                          "event %d of the set is derived, so no one counter holds its value; "
                          "use PAPI_reset",
                          i);
        for (int earlier = 0; earlier < i; earlier++)
            if (info->EventInfoArray[earlier].pos[0] == event->pos[0] &&
                values[earlier] != values[i])
                return refuse(why, REFUSAL_CONFLICT,
                              "events %d and %d of the set are one counter, and get one value",
                              earlier, i);
    }
    return true;
}

int counting_write(hwd_context_t *context, hwd_control_state_t *state, long long *values)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    if (!values_are_writable(set->info, values, &why) || !counters_reset(set, &why))
        return report(&why);
    for (int i = 0; i < set->info->NumberOfEvents; i++)
        counter_set_offset(set->counters, (size_t)set->info->EventInfoArray[i].pos[0], values[i]);
    return PAPI_OK;
}
