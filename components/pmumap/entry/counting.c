/*
 * The calls on a set that counts, for both of our components. The framework alone would take twice
 * as long as all that they have to do, and cannot stop a set whose counts are lost.
 */
#include "components/pmumap/entry/entry.h"

#include "components/pmumap/perf_event/event_set.h"

/* Another thread may be starting or stopping the set. */
HOT bool is_running(const EventSetInfo_t *info)
{
    return __atomic_load_n(&info->state, __ATOMIC_ACQUIRE) & PAPI_RUNNING;
}

/* A running set that needs nothing of the framework, or NULL if that takes longer to tell. */
HOT struct event_set *quick_set_find(int handle)
{
    return (unsigned)handle < QUICK_SETS
               ? __atomic_load_n(&quick_sets[(unsigned)handle], __ATOMIC_ACQUIRE)
               : NULL;
}

OUT_OF_LINE int refusal_return(const struct refusal *why)
{
    return entry_fail(report(why));
}

OUT_OF_LINE int last_values_read(const EventSetInfo_t *info, long long *values)
{
    for (int i = 0; i < info->NumberOfEvents; i++)
        values[i] = READ_ONCE(info->sw_stop[i]);
    return PAPI_OK;
}

/* A set that was stopped during the read gives its last values, as it does from then on. */
OUT_OF_LINE int running_set_read(struct event_set *set, long long *values)
{
    struct refusal why;
    const bool read = counting_read_values(set, values, &why);
    if (unlikely(!is_running(set->info)))
        return last_values_read(set->info, values);
    return likely(read) ? PAPI_OK : refusal_return(&why);
}

OUT_OF_LINE int sums_read(struct event_set *set, long long *values)
{
    long long counts[FEW_SLOTS];
    if (!registers_read(set->term_registers, counts))
        return running_set_read(set, values);
    columns_sum(&set->columns, counts, values);
    return PAPI_OK;
}

OUT_OF_LINE int any_set_read(int handle, long long *values)
{
    const EventSetInfo_t *info = event_set_find(handle);
    if (!event_set_is_ours(info) || !values)
        return FRAMEWORK(PAPI_read)(handle, values);
    return is_running(info) ? running_set_read(info->ctl_state, values)
                            : last_values_read(info, values);
}

HOT int set_read(int handle, long long *values)
{
    struct event_set *set = quick_set_find(handle);
    if (unlikely(!set || !values))
        return any_set_read(handle, values);
    if (likely(registers_read(set->registers, values)))
        return PAPI_OK;
    return set->term_registers ? sums_read(set, values) : running_set_read(set, values);
}

PUBLIC int PAPI_read(int EventSet, long long *values)
{
    return set_read(EventSet, values);
}

PUBLIC int PAPI_read_ts(int EventSet, long long *values, long long *cycles)
{
    if (unlikely(!quick_set_find(EventSet) && !event_set_is_ours(event_set_find(EventSet))))
        return FRAMEWORK(PAPI_read_ts)(EventSet, values, cycles);
    const int outcome = set_read(EventSet, values);
    if (likely(outcome == PAPI_OK))
        *cycles = _papi_os_vector.get_real_cycles();
    return outcome;
}

/* The framework's reset reaches the same engine. */
HOT int set_reset(int handle)
{
    const struct event_set *set = quick_set_find(handle);
    if (unlikely(!set))
        return FRAMEWORK(PAPI_reset)(handle);
    struct refusal why;
    return likely(counter_set_reset(set->counters, &why)) ? PAPI_OK : refusal_return(&why);
}

PUBLIC int PAPI_reset(int EventSet)
{
    return set_reset(EventSet);
}

/* An interval that cannot be added yet goes on, so the sum lacks only what was lost. */
PUBLIC int PAPI_accum(int EventSet, long long *values)
{
    const EventSetInfo_t *info = event_set_find(EventSet);
    if (unlikely(!event_set_is_ours(info) || !is_running(info) || !values))
        return FRAMEWORK(PAPI_accum)(EventSet, values);
    long long *last = ((struct event_set *)info->ctl_state)->columns.last_values;
    int outcome = set_read(EventSet, last);
    if (likely(outcome == PAPI_OK))
        outcome = set_reset(EventSet);
    for (int i = 0; likely(outcome == PAPI_OK) && i < info->NumberOfEvents; i++)
        __builtin_add_overflow(values[i], last[i], &values[i]);
    return outcome;
}

/* The framework takes a value for each counter of the component, however few the set has. */
PUBLIC int PAPI_write(int EventSet, long long *values)
{
    const EventSetInfo_t *info = event_set_find(EventSet);
    if (!info || info->CmpIdx < 0 || !values)
        return FRAMEWORK(PAPI_write)(EventSet, values);
    const PAPI_component_info_t *component = &_papi_hwd[info->CmpIdx]->cmp_info;
    const size_t room = (size_t)component->num_cntrs + (size_t)info->NumberOfEvents;
    long long *padded = memset(__builtin_alloca(room * sizeof *padded), 0, room * sizeof *padded);
    memcpy(padded, values, (size_t)info->NumberOfEvents * sizeof *padded);
    const int outcome = FRAMEWORK(PAPI_write)(EventSet, padded);
    return outcome == PAPI_OK ? outcome : entry_fail(outcome);
}

/* Where the framework notes that the set is running, or NULL. */
HOT EventSetInfo_t **running_place(const EventSetInfo_t *info)
{
    if (likely(!(info->state & (PAPI_ATTACHED | PAPI_CPU_ATTACHED))))
        return &info->master->running_eventset[info->CmpIdx];
    return info->state & PAPI_CPU_ATTACHED ? &info->CpuInfo->running_eventset[info->CmpIdx] : NULL;
}

HOT void running_toggle(EventSetInfo_t *info, bool running)
{
    EventSetInfo_t **place = running_place(info);
    if (likely(info->EventSetIndex < QUICK_SETS))
        __atomic_store_n(&quick_sets[info->EventSetIndex], running ? info->ctl_state : NULL,
                         __ATOMIC_RELEASE);
    __atomic_store_n(&info->state, info->state ^ (PAPI_RUNNING | PAPI_STOPPED), __ATOMIC_RELEASE);
    if (likely(place))
        *place = running ? info : NULL;
}

OUT_OF_LINE int start_refuse(const EventSetInfo_t *info)
{
    if (info->state & PAPI_RUNNING)
        return entry_fail(PAPI_EISRUN);
    if (info->CmpIdx < 0 || !info->master->running_eventset[info->CmpIdx])
        return entry_refuse(info->CmpIdx < 0 ? PAPI_ENOCMP : PAPI_EINVAL,
                            "event set %d has no events; add one before its start",
                            info->EventSetIndex);
    return entry_refuse(PAPI_EISRUN,
                        "a thread runs one set of a component at a time, and set %d is running; "
                        "stop that, or count all the events in one set",
                        info->master->running_eventset[info->CmpIdx]->EventSetIndex);
}

/* PAPI says that a set runs before it does, so that our own work stays out of the counts. */
PUBLIC int PAPI_start(int EventSet)
{
    EventSetInfo_t *info = event_set_find(EventSet);
    if (unlikely(!event_set_is_ours(info)))
        return info && info->CmpIdx < 0 ? start_refuse(info) : FRAMEWORK(PAPI_start)(EventSet);
    if (unlikely((info->state & PAPI_RUNNING) || info->NumberOfEvents < 1 ||
                 info->master->running_eventset[info->CmpIdx]))
        return start_refuse(info);
    struct refusal why;
    struct event_set *set = info->ctl_state;
    if (unlikely(!counting_prepare(set, &why)))
        return refusal_return(&why);
    counter_set_announce_start(set->counters);
    if (unlikely(overflows_by_timer(info)))
        return FRAMEWORK(PAPI_start)(EventSet);
    running_toggle(info, true);
    if (likely(counter_set_start(set->counters, &why)))
        return PAPI_OK;
    running_toggle(info, false);
    return refusal_return(&why);
}

/* After a loss, the stopped set reads -1. */
HOT int stop_finish(EventSetInfo_t *info, bool counted, long long *values, struct refusal *why)
{
    const struct columns *columns = &((struct event_set *)info->ctl_state)->columns;
    if (unlikely(!counted) && why->kind != REFUSAL_LOST)
        return refusal_return(why);
    const long long *last = columns->plain ? columns->last_counts : columns->last_values;
    const bool has_values =
        counted && (columns->plain ||
                    columns_evaluate(columns, columns->last_counts, columns->last_values, why));
    for (int i = 0; i < info->NumberOfEvents; i++) {
        WRITE_ONCE(info->sw_stop[i], counted ? last[i] : -1);
        if (values && counted)
            values[i] = last[i];
    }
    running_toggle(info, false);
    return likely(has_values) ? PAPI_OK : refusal_return(why);
}

/* `has_counts` says that the registers have been read. */
OUT_OF_LINE int running_set_stop(const struct event_set *set, bool has_counts, long long *values)
{
    struct refusal why;
    const bool counted =
        counter_set_stop(set->counters, has_counts ? NULL : set->columns.last_counts, &why);
    return stop_finish(set->info, counted, values, &why);
}

OUT_OF_LINE int any_set_stop(int handle, long long *values)
{
    EventSetInfo_t *info = event_set_find(handle);
    if (!event_set_is_ours(info) || !is_running(info))
        return FRAMEWORK(PAPI_stop)(handle, values);
    if (!overflows_by_timer(info))
        return running_set_stop(info->ctl_state, false, values);
    /* The timer's handler reads into sw_stop too, and must not come between. */
    __atomic_fetch_and(&info->state, ~PAPI_OVERFLOWING, __ATOMIC_SEQ_CST);
    const int outcome = running_set_stop(info->ctl_state, false, values);
    if (!is_running(info))
        counting_stop_timer(info);
    __atomic_fetch_or(&info->state, PAPI_OVERFLOWING, __ATOMIC_SEQ_CST);
    return outcome;
}

PUBLIC int PAPI_stop(int EventSet, long long *values)
{
    const struct event_set *set = quick_set_find(EventSet);
    if (unlikely(!set))
        return any_set_stop(EventSet, values);
    return running_set_stop(set, registers_read(set->registers, set->columns.last_counts), values);
}
