/* The calls about events that the framework answers badly before we are asked. */
#include "components/pmumap/entry/entry.h"

#include <strings.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/inventory.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/presets.h"
#include "lib/base/text.h"

EventSetInfo_t *pmumap_find_event_set(int handle)
{
    return event_set_find(handle);
}

int pmumap_remove_event(EventSetInfo_t *info, int code)
{
    if (info->CmpIdx < 0) /* a set that has no component yet has no event */
        return PAPI_EINVAL;
    return event_set_is_ours(info) ? event_set_remove(info, code)
                                   : _papi_hwi_remove_event(info, code);
}

/* Gives the reason for which the framework has just turned an event down, if it is ours to give. */
static int absence_explain(int outcome, int code)
{
    const PAPI_component_info_t *component = &_perf_event_vector.cmp_info;
    struct refusal why;
    if (outcome == PAPI_OK || outcome == PAPI_ENOEVST || outcome == PAPI_ENOINIT)
        return outcome;
    if (component->disabled && *component->disabled_reason && !IS_NATIVE(code))
        report_reason(PAPI_ENOSUPP, "the CPU component is disabled: %s",
                      component->disabled_reason);
    else if (IS_PRESET(code) && !definition_of_code(code, &why) && why.kind != REFUSAL_UNKNOWN)
        report(&why);
    return outcome;
}

/* The same for a name or a set that is addressed to the uncore's component. */
static int uncore_explain(int outcome)
{
    if (uncore_component_complete())
        report_reason(PAPI_ENOEVNT,
                      "perf_event_uncore takes only the events that papi_native_avail lists under "
                      "it; presets, core events and perf's names belong to perf_event");
    else
        report_reason(PAPI_ENOSUPP, "perf_event_uncore is disabled: %s",
                      _perf_event_uncore_vector.cmp_info.disabled_reason);
    return outcome;
}

/* The framework has two conflicts of its own, and calls the second a bug for a defined event. */
static int clash_explain(const EventSetInfo_t *info, int code)
{
    char name[PAPI_MAX_STR_LEN] = "";
    PAPI_event_code_to_name(code, name);
    return entry_refuse(
        PAPI_ECNFLCT, "%s is %s", name,
        _papi_hwi_lookup_EventCodeIndex(info, (unsigned)code) >= 0
            ? "in the set already"
            : "counted by an event that overflows in this set; add it before the overflow is set");
}

/* One read then gives core and uncore counts. The framework only compares the two indices. */
static int uncore_add_to_core_set(EventSetInfo_t *info, int code)
{
    info->CmpIdx = UNCORE_COMPONENT;
    const int outcome = FRAMEWORK(PAPI_add_event)(info->EventSetIndex, code);
    info->CmpIdx = OUR_COMPONENT;
    return outcome;
}

PUBLIC int PAPI_add_event(int EventSet, int Event)
{
    EventSetInfo_t *info = event_set_find(EventSet);
    struct refusal why;
    if (info && definition_is_for_some_cores(Event) && !definition_offer(Event, &why))
        return entry_fail(report_as(PAPI_ENOEVNT, &why));
    const unsigned reports = report_count();
    int outcome = FRAMEWORK(PAPI_add_event)(EventSet, Event);
    if ((outcome == PAPI_ECNFLCT || (outcome == PAPI_EBUG && IS_USER_DEFINED(Event))) &&
        event_set_is_ours(info) && report_count() == reports)
        return clash_explain(info, Event);
    if (outcome == PAPI_EINVAL && info) {
        const int owner = _papi_hwi_component_index(Event);
        if (info->CmpIdx == OUR_COMPONENT && owner == UNCORE_COMPONENT)
            outcome = uncore_add_to_core_set(info, Event);
        else if (info->CmpIdx == UNCORE_COMPONENT && owner == OUR_COMPONENT)
            return uncore_explain(outcome);
    }
    /* No hook tells us of an event whose natives were all in the set already. */
    if (outcome == PAPI_OK && event_set_is_ours(info)) {
        event_set_unsettle(info->ctl_state);
        event_set_group_terms(info->ctl_state, info->NumberOfEvents - 1);
    }
    return absence_explain(outcome, Event);
}

OUT_OF_LINE int any_event_query(int code)
{
    struct refusal why;
    if (target_is_hybrid(&host.target) && definition_is_for_some_cores(code))
        return definition_offer(code, &why) ? PAPI_OK : report_as(PAPI_ENOEVNT, &why);
    return absence_explain(FRAMEWORK(PAPI_query_event)(code), code);
}

/* Programs ask for each preset in turn, and seldom want to know why one is missing. */
PUBLIC int PAPI_query_event(int EventCode)
{
    const unsigned place = (unsigned)EventCode - (unsigned)PAPI_PRESET_MASK;
    const unsigned answer = place < PAPI_MAX_PRESET_EVENTS ? query_answers[place] : QUERY_ASKS;
    if (answer == QUERY_PRESENT)
        return PAPI_OK;
    if (answer == QUERY_ASKS || _papi_hwi_error_level != PAPI_QUIET)
        return any_event_query(EventCode);
    absent_preset = EventCode;
    return PAPI_ENOEVNT;
}

/* From 7.2 the framework takes qualifiers after a preset, and crashes on one of the CPU. */
static bool preset_lacks_qualifier(const char *name)
{
    const char *after_component = strstr(name, ":::");
    const char *preset = after_component ? after_component + strlen(":::") : name;
    const size_t length = strcspn(preset, ":");
    char bare[PAPI_MIN_STR_LEN] = "";
    if (!preset[length] || strncasecmp(preset, "PAPI_", strlen("PAPI_")) != 0)
        return true;
    text_append(bare, sizeof bare, "%.*s", (int)length, preset);
    if (!IS_PRESET(definition_code(bare)))
        return true;
    report_reason(PAPI_ENOEVNT,
                  "%s: a preset takes no qualifier; set the domain with PAPI_set_domain, or "
                  "qualify the native events that papi_avail -e %s shows",
                  name, bare);
    return false;
}

PUBLIC int PAPI_event_name_to_code(const char *in, int *out)
{
    /* The framework compares a preset's name with that of each in turn. */
    const int preset =
        in && out && strncmp(in, "PAPI_", strlen("PAPI_")) == 0 ? definition_code(in) : PAPI_NULL;
    if (preset != PAPI_NULL) {
        *out = preset;
        return PAPI_OK;
    }
    /* A spelling that has come to us before would come to us again, after a long search. */
    const struct native *native = in && out ? native_find(in) : NULL;
    if (native) {
        *out = native->papi_code;
        return PAPI_OK;
    }
    if (in && out && !preset_lacks_qualifier(in))
        return entry_fail(PAPI_ENOEVNT);
    /* The framework offers a `pmu::` name only to a component that lists that very prefix. */
    char addressed[2 * EVENT_NAME_SIZE] = "";
    if (in && inventory_lacks_prefix(in)) {
        const bool uncore_is_alone =
            _perf_event_vector.cmp_info.disabled && _perf_event_uncore_vector.cmp_info.initialized;
        text_append(addressed, sizeof addressed, "%s:::%s",
                    _papi_hwd[uncore_is_alone ? UNCORE_COMPONENT : OUR_COMPONENT]->cmp_info.name,
                    in);
        in = addressed;
    }
    const unsigned reports = report_count();
    const int outcome = FRAMEWORK(PAPI_event_name_to_code)(in, out);
    const bool absent = outcome == PAPI_ENOEVNT || outcome == PAPI_ECMP; /* 7.3, if disabled */
    if (absent && in && strstr(in, "perf_event_uncore:::") == in)
        return report_count() == reports ? uncore_explain(outcome) : outcome;
    return absence_explain(outcome, 0);
}

/* A missing preset's reason is its note. Storing a hundred of them would slow every init. */
PUBLIC int PAPI_get_event_info(int EventCode, PAPI_event_info_t *info)
{
    const int outcome = FRAMEWORK(PAPI_get_event_info)(EventCode, info);
    struct refusal why;
    if (outcome == PAPI_OK && IS_PRESET(EventCode) && info->count == 0 &&
        !definition_of_code(EventCode, &why) && why.kind != REFUSAL_UNKNOWN)
        text_copy(info->note, sizeof info->note, refusal_clause(&why, info->symbol));
    return outcome;
}

static void component_complete(int index)
{
    if (index == OUR_COMPONENT)
        inventory_complete();
    else if (index == UNCORE_COMPONENT)
        uncore_component_complete();
}

PUBLIC const PAPI_component_info_t *PAPI_get_component_info(int cidx)
{
    component_complete(cidx);
    return FRAMEWORK(PAPI_get_component_info)(cidx);
}

PUBLIC int PAPI_get_component_index(const char *name)
{
    return repair_component_index(name);
}

PUBLIC int PAPI_get_cmp_opt(int option, PAPI_option_t *ptr, int cidx)
{
    if (option == PAPI_COMPONENTINFO || cidx == UNCORE_COMPONENT)
        component_complete(cidx);
    return FRAMEWORK(PAPI_get_cmp_opt)(option, ptr, cidx);
}

PUBLIC int PAPI_enum_cmp_event(int *EventCode, int modifier, int cidx)
{
    if (cidx == UNCORE_COMPONENT)
        component_complete(cidx);
    return FRAMEWORK(PAPI_enum_cmp_event)(EventCode, modifier, cidx);
}

PUBLIC void PAPI_perror(const char *msg)
{
    FRAMEWORK(PAPI_perror)(msg);
    report_recall(_papi_hwi_errno);
}
