#include "components/pmumap/perf_event/overflow.h"

#include <errno.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/report.h"

/* The handler's overflow vector has a bit for each slot, and is signed. */
enum {
    OVERFLOW_SLOTS = 63
};

/* The core keeps overflow and profile entries in two lists of one shape. */
struct entries {
    int *count;
    int *columns;
    int *thresholds;
};

static struct entries overflow_entries(EventSetInfo_t *core)
{
    return (struct entries){&core->overflow.event_counter, core->overflow.EventIndex,
                            core->overflow.threshold};
}

static struct entries profile_entries(EventSetInfo_t *core)
{
    return (struct entries){&core->profile.event_counter, core->profile.EventIndex,
                            core->profile.threshold};
}

static int slot_of_column(const EventSetInfo_t *core, int column)
{
    return column < 0 ? -1 : core->EventInfoArray[column].pos[0];
}

static bool periods_take(const struct event_set *set, struct entries entries,
                         struct member *members, struct refusal *why)
{
    for (int i = 0; i < *entries.count; i++) {
        const int slot = slot_of_column(set->core, entries.columns[i]);
        struct member *member = member_at_slot(members, set->member_count, slot);
        const uint64_t period = (uint64_t)entries.thresholds[i];
        if (!member)
            continue;
        if (slot >= OVERFLOW_SLOTS)
            return refuse(why, REFUSAL_TOO_MANY,
                          "%s: only the first %d native events of a set can overflow",
                          member->native->name, OVERFLOW_SLOTS);
        if (member->period && member->period != period)
            return refuse(why, REFUSAL_CONFLICT, "%s cannot overflow at two thresholds",
                          member->native->name);
        member->period = period;
    }
    return true;
}

static bool handler_install(struct refusal *why)
{
    const struct sigaction action = {.sa_sigaction = overflow_dispatch,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    return sigaction(_perf_event_vector.cmp_info.hardware_intr_sig, &action, NULL) == 0 ||
           refuse_errno(why, "cannot handle the overflow signal");
}

/* Makes the counters' periods those of the core's lists. The core asks again after each change. */
static bool periods_follow(struct event_set *set, bool only_fewer, struct refusal *why)
{
    EventSetInfo_t *core = set->core;
    repair_overflow_columns(core);
    struct member *members = event_set_copy_members(set, 0, why);
    if (!members)
        return false;
    for (size_t i = 0; i < set->member_count; i++)
        members[i].period = 0;
    bool changed = false;
    bool valid = ((core->overflow.flags & PAPI_OVERFLOW_FORCE_SW) ||
                  periods_take(set, overflow_entries(core), members, why)) &&
                 ((core->profile.flags & PAPI_PROFIL_FORCE_SW) ||
                  periods_take(set, profile_entries(core), members, why));
    for (size_t i = 0; valid && i < set->member_count; i++) {
        changed |= members[i].period != set->members[i].period;
        if (only_fewer)
            set->members[i].period = members[i].period;
    }
    if (changed && !only_fewer) {
        if (handler_install(why))
            return event_set_replace(set, members, set->member_count, &set->options, why);
        valid = false;
    }
    if (changed && only_fewer)
        event_set_shrink(set);
    free(members);
    return valid;
}

/* The core has already noted the entry, and does not take it back when we refuse it. */
static void entry_undo(struct event_set *set, struct entries entries, int column)
{
    const struct member *member =
        member_at_slot(set->members, set->member_count, slot_of_column(set->core, column));
    for (int i = 0; i < *entries.count; i++) {
        if (entries.columns[i] != column)
            continue;
        if (member && member->period)
            entries.thresholds[i] = (int)member->period;
        else if (i == *entries.count - 1)
            --*entries.count;
    }
}

int overflow_set(EventSetInfo_t *core, int column, int threshold)
{
    struct refusal why;
    struct event_set *set = core->ctl_state;
    if (periods_follow(set, threshold == 0, &why))
        return PAPI_OK;
    entry_undo(set, overflow_entries(core), column);
    core->overflow.flags = core->state & PAPI_OVERFLOWING ? PAPI_OVERFLOW_HARDWARE : 0;
    return report(&why);
}

int overflow_set_profile(EventSetInfo_t *core, int column, int threshold)
{
    struct refusal why;
    struct event_set *set = core->ctl_state;
    const bool wants_ear = core->profile.flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR);
    if (wants_ear && threshold > 0)
        refuse(&why, REFUSAL_UNSUPPORTED,
               "perf_event has no event address registers to profile by");
    else if (periods_follow(set, threshold == 0, &why)) {
        /* The core sets these for a first profile, and leaves clearing them to us. */
        if (core->profile.event_counter == 0 && core->overflow.event_counter == 0) {
            core->state &= ~PAPI_OVERFLOWING;
            core->overflow.flags = 0;
        }
        return PAPI_OK;
    }
    entry_undo(set, profile_entries(core), column);
    core->profile.flags &= ~(PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR);
    return report(&why);
}

/* Each sample went into the profile as it came. */
int overflow_stop_profiling(ThreadInfo_t *thread, EventSetInfo_t *core)
{
    (void)thread, (void)core;
    return PAPI_OK;
}

static void slot_dispatch(EventSetInfo_t *core, int slot, vptr_t address, void *machine_context)
{
    for (int i = 0; i < core->profile.event_counter; i++) {
        if (slot_of_column(core, core->profile.EventIndex[i]) == slot) {
            _papi_hwi_dispatch_profile(core, address, 0, i);
            return;
        }
    }
    core->overflow.handler(core->EventSetIndex, address, 1LL << slot, machine_context);
}

void overflow_dispatch(int signal, hwd_siginfo_t *info, void *machine_context)
{
    ThreadInfo_t *thread = _papi_hwi_lookup_thread(0);
    EventSetInfo_t *core = thread ? thread->running_eventset[OUR_COMPONENT] : NULL;
    if (!core || !(core->state & PAPI_OVERFLOWING))
        return;
    const int interrupted_errno = errno;
    _papi_hwi_context_t context = {.si = info, .ucontext = machine_context};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a saved register */
    vptr_t address = GET_OVERFLOW_ADDRESS(context);
    struct counter_set *counters = ((struct event_set *)core->ctl_state)->counters;
    size_t slot = 0;
    if (!(core->overflow.flags & PAPI_OVERFLOW_HARDWARE)) {
        _papi_hwi_dispatch_overflow_signal(&context, address, NULL, 0, 0, &thread, OUR_COMPONENT);
    } else if (signal == _perf_event_vector.cmp_info.hardware_intr_sig && counters &&
               counter_set_find(counters, info->si_fd, &slot)) {
        /* Pausing also lifts the kernel's throttling, which would otherwise drop counts. */
        counter_set_pause(counters);
        slot_dispatch(core, (int)slot, address, machine_context);
        /* The handler may have stopped the set, or even destroyed it. */
        if (thread->running_eventset[OUR_COMPONENT] == core)
            counter_set_resume(((struct event_set *)core->ctl_state)->counters);
    }
    errno = interrupted_errno;
}
