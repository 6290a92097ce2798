/* The reasons for what the framework turns down by itself, where its error code does not tell. */
#include "components/pmumap/entry/entry.h"

#include "components/pmumap/perf_event/presets.h"

/* `reports` is report_count() before the call. These codes say all there is to say. */
static bool needs_reason(int outcome, unsigned reports)
{
    return outcome < PAPI_OK && report_count() == reports && outcome != PAPI_ENOEVST &&
           outcome != PAPI_ENOINIT && outcome != PAPI_EISRUN;
}

static int event_reason_give(int outcome, int code, const char *reason)
{
    char name[PAPI_MAX_STR_LEN] = "";
    if (PAPI_event_code_to_name(code, name) != PAPI_OK)
        return entry_refuse(outcome, "the event's code: no event has it");
    return entry_refuse(outcome, "%s: %s", name, reason);
}

#define NO_COMPONENT                                                                               \
    "the set has no component yet; add an event first, or call PAPI_assign_eventset_component"
#define NOT_IN_SET "it is not in the set"

PUBLIC int PAPI_library_init(int version)
{
    /* In a forked child, the framework begins anew. */
    if (version == PAPI_VER_CURRENT && _papi_hwi_system_info.pid != getpid())
        high_level_release("PAPI_library_init in a forked child");
    const int outcome = FRAMEWORK(PAPI_library_init)(version);
    if (version == PAPI_VER_CURRENT)
        return outcome;
    return report_reason(outcome,
                         "the program was built for PAPI %d.%d, and this library is PAPI %d.%d; "
                         "compile it again, or build pmumap --with-papi-source of that release",
                         PAPI_VERSION_MAJOR(version), PAPI_VERSION_MINOR(version),
                         PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION));
}

static int sampling_explain(int outcome, int handle, int code, bool by_timer)
{
    const EventSetInfo_t *info = event_set_find(handle);
    struct refusal why;
    const struct definition *definition = IS_NATIVE(code) ? NULL : definition_of_code(code, &why);
    const int column =
        info->CmpIdx < 0 ? -1 : _papi_hwi_lookup_EventCodeIndex(info, (unsigned)code);
    if (column < 0)
        return event_reason_give(outcome, code, NOT_IN_SET "; add it first");
    if (info->state & (PAPI_ATTACHED | PAPI_CPU_ATTACHED))
        return event_reason_give(outcome, code,
                                 "PAPI samples no set that is attached; give each thread a set");
    if (outcome == PAPI_ECNFLCT)
        return event_reason_give(outcome, code,
                                 "a set samples by the timer or by the counters, and by no more "
                                 "events than there are counters; give all the same flags");
    const int derived = info->EventInfoArray[column].derived;
    if (!definition || by_timer || derived == NOT_DERIVED || derived == DERIVED_CMPD)
        return event_reason_give(outcome, code,
                                 "an argument is out of range. A first call needs a threshold "
                                 "above 0, and a handler or a buffer with a valid scale");
    return entry_refuse(outcome,
                        "%s: it is derived, and only a single counter can overflow; sample by a "
                        "term such as %s, or by the timer, with the flag FORCE_SW",
                        definition->name, definition->terms[0]);
}

PUBLIC int PAPI_overflow(int EventSet, int EventCode, int threshold, int flags,
                         PAPI_overflow_handler_t handler)
{
    const unsigned reports = report_count();
    const int outcome = FRAMEWORK(PAPI_overflow)(EventSet, EventCode, threshold, flags, handler);
    return needs_reason(outcome, reports)
               ? sampling_explain(outcome, EventSet, EventCode,
                                  threshold == 0 || flags & PAPI_OVERFLOW_FORCE_SW)
               : outcome;
}

PUBLIC int PAPI_sprofil(PAPI_sprofil_t *prof, int profcnt, int EventSet, int EventCode,
                        int threshold, int flags)
{
    const unsigned reports = report_count();
    const int outcome =
        FRAMEWORK(PAPI_sprofil)(prof, profcnt, EventSet, EventCode, threshold, flags);
    return needs_reason(outcome, reports)
               ? sampling_explain(outcome, EventSet, EventCode, flags & PAPI_PROFIL_FORCE_SW)
               : outcome;
}

static const char *option_reason(int option, int outcome, const PAPI_option_t *value)
{
    if (outcome == PAPI_ENOCMP)
        return NO_COMPONENT;
    if (option == PAPI_DOMAIN || option == PAPI_DEFDOM)
        return value->domain.domain & PAPI_DOM_KERNEL && !(value->domain.domain & PAPI_DOM_OTHER)
                   ? "counting in the kernel needs kernel.perf_event_paranoid at 1 or less, or "
                     "CAP_PERFMON; PAPI_DOM_ALL stands for the levels that are permitted"
                   : "the component has no such domain";
    if (option == PAPI_GRANUL || option == PAPI_DEFGRN)
        return "the granularity must be one of the component's available_granularities";
    if (option == PAPI_MULTIPLEX)
        return "the set is multiplexed already, or its time is negative";
    if (option == PAPI_DETACH)
        return "the set is attached to no task";
    if (option == PAPI_ATTACH || option == PAPI_CPU_ATTACH || option == PAPI_INHERIT)
        return "a set is attached to one task or to one CPU, and inherits only if to no CPU";
    return "PAPI has no such option, or its value is out of range";
}

PUBLIC int PAPI_set_opt(int option, PAPI_option_t *ptr)
{
    const unsigned reports = report_count();
    const int outcome = FRAMEWORK(PAPI_set_opt)(option, ptr);
    return ptr && needs_reason(outcome, reports)
               ? entry_refuse(outcome, "PAPI_set_opt: %s", option_reason(option, outcome, ptr))
               : outcome;
}

PUBLIC int PAPI_set_multiplex(int EventSet)
{
    const int outcome = FRAMEWORK(PAPI_set_multiplex)(EventSet);
    return outcome == PAPI_ENOCMP ? entry_refuse(outcome, "%s: %s", __func__, NO_COMPONENT)
                                  : outcome;
}

PUBLIC int PAPI_remove_event(int EventSet, int EventCode)
{
    const int outcome = FRAMEWORK(PAPI_remove_event)(EventSet, EventCode);
    return outcome == PAPI_EINVAL ? event_reason_give(outcome, EventCode, NOT_IN_SET) : outcome;
}

PUBLIC int PAPI_destroy_eventset(int *EventSet)
{
    const int outcome = FRAMEWORK(PAPI_destroy_eventset)(EventSet);
    return EventSet && outcome == PAPI_EINVAL
               ? entry_refuse(outcome, "%s: %s", __func__,
                              "the set still has events; call PAPI_cleanup_eventset first")
               : outcome;
}
