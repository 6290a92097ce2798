/*
 * Start, stop, read, reset and accum, for the sets of our component. The framework alone would take
 * twice as long as all that they have to do, and cannot stop a set whose counts are lost.
 */
#include "components/pmumap/entry/entry.h"

#include "components/pmumap/perf_event/counting.h"
#include "components/pmumap/perf_event/report.h"

#define OUT_OF_LINE __attribute__((noinline)) static

HOT EventSetInfo_t *running_set_of(int component, int handle)
{
    EventSetInfo_t *info = event_set_find(handle);
    const bool is_ours = info && info->CmpIdx == component && !framework_multiplexes(info);
    return likely(is_ours && (info->state & PAPI_RUNNING)) ? info : NULL;
}

HOT EventSetInfo_t *running_set_find(int handle)
{
    return running_set_of(OUR_COMPONENT, handle);
}

HOT bool registers_read_values(const struct event_set *set, long long *values)
{
    long long counts[FEW_SLOTS];
    const bool plain = set->columns.plain;
    if (unlikely(!set->in_registers || !registers_read(set->counters, plain ? values : counts)))
        return false;
    if (!plain)
        columns_sum(&set->columns, counts, values);
    return true;
}

OUT_OF_LINE int values_read(struct event_set *set, long long *values)
{
    struct refusal why;
    /* Programs read a multiplexed set right after its start, for a value to subtract later. */
    return likely(counting_read_values(set, values, &why) != READ_FAILED)
               ? PAPI_OK
               : entry_fail(report(&why));
}

PUBLIC int PAPI_read(int EventSet, long long *values)
{
    const EventSetInfo_t *info = running_set_find(EventSet);
    if (unlikely(!info || !values))
        return FRAMEWORK(PAPI_read)(EventSet, values);
    return registers_read_values(info->ctl_state, values) ? PAPI_OK
                                                          : values_read(info->ctl_state, values);
}

PUBLIC int PAPI_read_ts(int EventSet, long long *values, long long *cycles)
{
    const EventSetInfo_t *info = running_set_find(EventSet);
    if (unlikely(!info || !values))
        return FRAMEWORK(PAPI_read_ts)(EventSet, values, cycles);
    const int outcome = registers_read_values(info->ctl_state, values)
                            ? PAPI_OK
                            : values_read(info->ctl_state, values);
    if (likely(outcome == PAPI_OK))
        *cycles = _papi_os_vector.get_real_cycles();
    return outcome;
}

OUT_OF_LINE int set_reset(struct event_set *set)
{
    const int outcome = counting_reset(NULL, set);
    return likely(outcome == PAPI_OK) ? outcome : entry_fail(outcome);
}

HOT int running_set_reset(struct event_set *set)
{
    return likely(set->in_registers && registers_reset(set->counters)) ? PAPI_OK : set_reset(set);
}

PUBLIC int PAPI_reset(int EventSet)
{
    const EventSetInfo_t *info = running_set_find(EventSet);
    return likely(info) ? running_set_reset(info->ctl_state) : FRAMEWORK(PAPI_reset)(EventSet);
}

/* An interval that cannot be added yet goes on, so the sum loses nothing. */
OUT_OF_LINE int whole_values_read(struct event_set *set, long long *values)
{
    struct refusal why;
    return likely(counting_read_values(set, values, &why) == READ_COUNTED)
               ? PAPI_OK
               : entry_fail(report(&why));
}

HOT int values_accumulate(const EventSetInfo_t *info, long long *values)
{
    struct event_set *set = info->ctl_state;
    int outcome =
        registers_read_values(set, info->sw_stop) ? PAPI_OK : whole_values_read(set, info->sw_stop);
    if (likely(outcome == PAPI_OK))
        outcome = running_set_reset(set);
    for (int i = 0; likely(outcome == PAPI_OK) && i < info->NumberOfEvents; i++)
        __builtin_add_overflow(values[i], info->sw_stop[i], &values[i]);
    return outcome;
}

/* The framework would add up an uncore set whose events have not all had a turn. */
OUT_OF_LINE int other_accum(int handle, long long *values)
{
    const EventSetInfo_t *info = running_set_of(UNCORE_COMPONENT, handle);
    return info && values ? values_accumulate(info, values) : FRAMEWORK(PAPI_accum)(handle, values);
}

PUBLIC int PAPI_accum(int EventSet, long long *values)
{
    const EventSetInfo_t *info = running_set_find(EventSet);
    return likely(info && values) ? values_accumulate(info, values) : other_accum(EventSet, values);
}

/* Where the framework notes that the set is running, or NULL. */
HOT EventSetInfo_t **running_place(const EventSetInfo_t *info, int component)
{
    if (likely(!(info->state & (PAPI_ATTACHED | PAPI_CPU_ATTACHED))))
        return &info->master->running_eventset[component];
    return info->state & PAPI_CPU_ATTACHED ? &info->CpuInfo->running_eventset[component] : NULL;
}

HOT void running_toggle(EventSetInfo_t *info, int component, bool running)
{
    EventSetInfo_t **place = running_place(info, component);
    atomic_signal_fence(memory_order_seq_cst);
    info->state ^= PAPI_RUNNING | PAPI_STOPPED;
    if (likely(place))
        *place = running ? info : NULL;
}

/* `step` is what is left of a start that has begun, or START_FAILED if none has. */
OUT_OF_LINE int set_start(EventSetInfo_t *info, enum start_step step)
{
    struct refusal why;
    struct event_set *set = info->ctl_state;
    if (step == START_FAILED) {
        if (counting_prepare(set, &why))
            step = interval_start(set->counters, &why);
        if (unlikely(step == START_FAILED))
            return entry_fail(report(&why));
        running_toggle(info, OUR_COMPONENT, true);
    }
    if (likely(interval_start_finish(set->counters, step, &why)))
        return PAPI_OK;
    running_toggle(info, OUR_COMPONENT, false);
    return entry_fail(report(&why));
}

/* The framework says that an overflowing set runs before it does, for the sake of its handler. */
OUT_OF_LINE int framework_start(const EventSetInfo_t *info, int handle)
{
    struct refusal why;
    if (info && component_is_ours(info->CmpIdx) && info->NumberOfEvents > 0 &&
        !framework_multiplexes(info)) {
        if (info->state & PAPI_RUNNING)
            return entry_fail(PAPI_EISRUN);
        struct event_set *set = info->ctl_state;
        if (!counting_prepare(set, &why))
            return entry_fail(report(&why));
        counter_set_announce_start(set->counters);
    }
    return FRAMEWORK(PAPI_start)(handle);
}

PUBLIC int PAPI_start(int EventSet)
{
    EventSetInfo_t *info = event_set_find(EventSet);
    if (unlikely(!info || info->CmpIdx != OUR_COMPONENT || info->NumberOfEvents < 1 ||
                 (info->state & PAPI_OVERFLOWING) || framework_multiplexes(info) ||
                 info->master->running_eventset[OUR_COMPONENT]))
        return framework_start(info, EventSet);
    if (unlikely(info->state & PAPI_RUNNING))
        return entry_fail(PAPI_EISRUN);

    const struct event_set *set = info->ctl_state;
    if (!set->in_registers || !registers_unpark(set->counters))
        return set_start(info, START_FAILED);
    running_toggle(info, OUR_COMPONENT, true);
    return likely(registers_rebase(set->counters)) ? PAPI_OK
                                                   : set_start(info, START_NEEDS_REGISTERS);
}

HOT void stop_note(EventSetInfo_t *info, int component, long long *values)
{
    running_toggle(info, component, false);
    for (int i = 0; values && i < info->NumberOfEvents; i++)
        ((volatile long long *)values)[i] = info->sw_stop[i]; /* too few for a call of memcpy */
}

/* `has_values` says that sw_stop has them already. */
HOT int set_stop(EventSetInfo_t *info, int component, bool has_values, long long *values)
{
    struct refusal why;
    struct event_set *set = info->ctl_state;
    if (!has_values && !(info->state & PAPI_OVERFLOWING))
        has_values =
            kernel_stop_begin(set->counters, set->columns.plain ? info->sw_stop : NULL, &why);
    const enum stop_outcome outcome = counting_stop_set(set, has_values, &why);
    if (likely(outcome != STOP_FAILED))
        stop_note(info, component, outcome == STOP_LOST ? NULL : values);
    return likely(outcome == STOP_COUNTED) ? PAPI_OK : entry_fail(report(&why));
}

OUT_OF_LINE int core_stop(EventSetInfo_t *info, bool has_values, long long *values)
{
    return set_stop(info, OUR_COMPONENT, has_values, values);
}

OUT_OF_LINE int other_stop(int handle, long long *values)
{
    EventSetInfo_t *info = running_set_of(UNCORE_COMPONENT, handle);
    return info ? set_stop(info, UNCORE_COMPONENT, false, values)
                : FRAMEWORK(PAPI_stop)(handle, values);
}

PUBLIC int PAPI_stop(int EventSet, long long *values)
{
    EventSetInfo_t *info = running_set_find(EventSet);
    if (unlikely(!info))
        return other_stop(EventSet, values);
    const struct event_set *set = info->ctl_state;
    const bool has_values = registers_read_values(set, info->sw_stop);
    if (!has_values || !hold_park(set->counters))
        return core_stop(info, has_values, values);
    stop_note(info, OUR_COMPONENT, values);
    return PAPI_OK;
}
