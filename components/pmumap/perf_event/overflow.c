/* PAPI's hooks for PAPI_overflow and PAPI_profil, and the signal handler that serves both. */
#include <errno.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/report.h"

/* The handler's overflow vector has a bit for each slot, and is signed. */
enum {
    OVERFLOW_SLOTS = 63
};

/* The framework keeps overflow and profile entries in two lists of one shape. */
struct entries {
    int *count;
    int *columns;
    int *thresholds;
};

static struct entries overflow_entries(EventSetInfo_t *info)
{
    return (struct entries){&info->overflow.event_counter, info->overflow.EventIndex,
                            info->overflow.threshold};
}

static struct entries profile_entries(EventSetInfo_t *info)
{
    return (struct entries){&info->profile.event_counter, info->profile.EventIndex,
                            info->profile.threshold};
}

static int slot_of_column(const EventSetInfo_t *info, int column)
{
    return column < 0 ? -1 : info->EventInfoArray[column].pos[0];
}

static struct set_member *member_at_slot(struct set_member *members, size_t count, int slot)
{
    for (size_t i = 0; i < count; i++)
        if ((int)members[i].slot == slot)
            return &members[i];
    return NULL;
}

static bool periods_take(const struct event_set *set, struct entries entries,
                         struct set_member *members, struct refusal *why)
{
    for (int i = 0; i < *entries.count; i++) {
        const int slot = slot_of_column(set->info, entries.columns[i]);
        struct set_member *member = member_at_slot(members, set->member_count, slot);
        const uint64_t period = (uint64_t)entries.thresholds[i];
        if (!member)
            continue;
        if (slot >= OVERFLOW_SLOTS)
            return refuse_about(why, REFUSAL_TOO_MANY, member->event->name,
                                "only the first %d native events of a set can overflow",
                                OVERFLOW_SLOTS);
        if (member->period && member->period != period)
            return refuse(why, REFUSAL_CONFLICT, "%s cannot overflow at two thresholds",
                          member->event->name);
        member->period = period;
    }
    return true;
}

static void signal_ignore(int signal)
{
    (void)signal;
}

/*
 * While the overflow signal is blocked, its queue fills up. The kernel then sends SIGIO instead,
 * which by default ends the process.
 */
static bool handlers_install(struct refusal *why)
{
    const struct sigaction dispatch = {.sa_sigaction = overflow_dispatch,
                                       .sa_flags = SA_SIGINFO | SA_RESTART};
    const struct sigaction ignore = {.sa_handler = signal_ignore, .sa_flags = SA_RESTART};
    struct sigaction present;
    return (sigaction(host.engine.signal, &dispatch, NULL) == 0 &&
            sigaction(SIGIO, NULL, &present) == 0 &&
            (present.sa_handler != SIG_DFL || sigaction(SIGIO, &ignore, NULL) == 0)) ||
           refuse_errno(why, "cannot handle the overflow signal");
}

/* Makes the counters' periods those of the framework's lists. The framework asks again after each
 * change. */
static bool periods_follow(struct event_set *set, bool only_fewer, struct refusal *why)
{
    EventSetInfo_t *info = set->info;
    repair_overflow_columns(info);
    struct set_member *members = event_set_copy_members(set, 0, why);
    if (!members)
        return false;
    for (size_t i = 0; i < set->member_count; i++)
        members[i].period = 0;
    bool changed = false;
    bool valid = ((info->overflow.flags & PAPI_OVERFLOW_FORCE_SW) ||
                  periods_take(set, overflow_entries(info), members, why)) &&
                 ((info->profile.flags & PAPI_PROFIL_FORCE_SW) ||
                  periods_take(set, profile_entries(info), members, why));
    for (size_t i = 0; valid && i < set->member_count; i++) {
        changed |= members[i].period != set->members[i].period;
        if (only_fewer)
            set->members[i].period = members[i].period;
    }
    if (changed && !only_fewer) {
        if (handlers_install(why))
            return event_set_replace(set, members, set->member_count, &set->options, why);
        valid = false;
    }
    if (changed && only_fewer)
        event_set_shrink(set);
    free(members);
    return valid;
}

/* The framework has already noted the entry, and does not take it back when we refuse it. */
static void entry_undo(struct event_set *set, struct entries entries, int column)
{
    const struct set_member *member =
        member_at_slot(set->members, set->member_count, slot_of_column(set->info, column));
    for (int i = 0; i < *entries.count; i++) {
        if (entries.columns[i] != column)
            continue;
        if (member && member->period)
            entries.thresholds[i] = (int)member->period;
        else if (i == *entries.count - 1)
            --*entries.count;
    }
}

int overflow_set(EventSetInfo_t *info, int column, int threshold)
{
    struct refusal why;
    struct event_set *set = info->ctl_state;
    if (periods_follow(set, threshold == 0, &why))
        return PAPI_OK;
    entry_undo(set, overflow_entries(info), column);
    info->overflow.flags = info->state & PAPI_OVERFLOWING ? PAPI_OVERFLOW_HARDWARE : 0;
    return report(&why);
}

int overflow_set_profile(EventSetInfo_t *info, int column, int threshold)
{
    struct refusal why;
    struct event_set *set = info->ctl_state;
    const bool wants_ear = info->profile.flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR);
    if (wants_ear && threshold > 0)
        refuse(&why, REFUSAL_UNSUPPORTED,
               "perf_event has no event address registers to profile by");
    else if (periods_follow(set, threshold == 0, &why)) {
        /* The framework sets these for a first profile, and leaves clearing them to us. */
        if (info->profile.event_counter == 0 && info->overflow.event_counter == 0) {
            info->state &= ~PAPI_OVERFLOWING;
            info->overflow.flags = 0;
        }
        return PAPI_OK;
    }
    entry_undo(set, profile_entries(info), column);
    info->profile.flags &= ~(PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR);
    return report(&why);
}

/* Each sample went into the profile as it came. */
int overflow_stop_profiling(ThreadInfo_t *thread, EventSetInfo_t *info)
{
    (void)thread, (void)info;
    return PAPI_OK;
}

static void slot_dispatch(EventSetInfo_t *info, int slot, vptr_t address, void *machine_context)
{
    for (int i = 0; i < info->profile.event_counter; i++) {
        if (slot_of_column(info, info->profile.EventIndex[i]) == slot) {
            _papi_hwi_dispatch_profile(info, address, 0, i);
            return;
        }
    }
    info->overflow.handler(info->EventSetIndex, address, 1LL << slot, machine_context);
}

/* The set that overflows in the calling thread, if it is still this one. */
static struct counter_set *counters_if_running(const ThreadInfo_t *thread,
                                               const EventSetInfo_t *info)
{
    return thread->running_eventset[OUR_COMPONENT] == info
               ? ((struct event_set *)info->ctl_state)->counters
               : NULL;
}

/* The user's handler may stop the set, or even destroy it. */
static void samples_dispatch(const ThreadInfo_t *thread, EventSetInfo_t *info, int descriptor,
                             vptr_t signal_address, void *machine_context)
{
    struct counter_set *counters = counters_if_running(thread, info);
    if (!counters || !counter_set_pause(counters, descriptor, (uintptr_t)signal_address))
        return;
    struct sample sample;
    for (bool first = true; counters && counter_set_sample(counters, descriptor, first, &sample);
         first = false) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel recorded it */
        vptr_t address = sample.address ? (vptr_t)sample.address : signal_address;
        slot_dispatch(info, (int)sample.slot, address, machine_context);
        counters = counters_if_running(thread, info);
    }
    if (counters)
        counter_set_resume(counters);
}

static void set_dispatch(ThreadInfo_t *thread, int component, int signal,
                         _papi_hwi_context_t context)
{
    EventSetInfo_t *info = thread->running_eventset[component];
    if (!info || !(info->state & PAPI_OVERFLOWING))
        return;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a saved register */
    vptr_t address = GET_OVERFLOW_ADDRESS(context);
    if (!(info->overflow.flags & PAPI_OVERFLOW_HARDWARE))
        _papi_hwi_dispatch_overflow_signal(&context, address, NULL, 0, 0, &thread, component);
    else if (signal == host.engine.signal)
        samples_dispatch(thread, info, context.si->si_fd, address, context.ucontext);
}

/* The framework's timer has one handler for all components. */
void overflow_dispatch(int signal, hwd_siginfo_t *cause, void *machine_context)
{
    const int interrupted_errno = errno;
    const _papi_hwi_context_t context = {.si = cause, .ucontext = machine_context};
    for (int component = OUR_COMPONENT; component <= UNCORE_COMPONENT; component++) {
        /* A signal that was blocked may come after the shutdown. */
        ThreadInfo_t *thread =
            _papi_hwd[component]->cmp_info.initialized ? _papi_hwi_lookup_thread(0) : NULL;
        if (thread)
            set_dispatch(thread, component, signal, context);
    }
    errno = interrupted_errno;
}
