/* The calls about events and threads that the framework answers badly before we are asked. */
#include "components/pmumap/entry/entry.h"

#include "components/pmumap/perf_event/definitions.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/inventory.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/base/text.h"
#include "lib/count/process.h"

EventSetInfo_t *pmumap_find_event_set(int handle)
{
    return event_set_find(handle);
}

void pmumap_note_event_code(unsigned code, int update)
{
    if (PAPI_is_initialized() != PAPI_NOT_INITED)
        _papi_hwi_set_papi_event_code(code, update);
}

int pmumap_remove_event(EventSetInfo_t *info, int code)
{
    return info->CmpIdx == OUR_COMPONENT ? event_set_remove(info, code)
                                         : _papi_hwi_remove_event(info, code);
}

/* Gives the reason for which the framework has just turned an event down, if it is ours to give. */
static int absence_explain(int outcome, int code)
{
    const PAPI_component_info_t *component = &_perf_event_vector.cmp_info;
    struct refusal why;
    if (outcome == PAPI_OK || outcome == PAPI_ENOEVST || outcome == PAPI_ENOINIT)
        return outcome;
    if (component->disabled && *component->disabled_reason && !IS_NATIVE(code)) {
        refuse(&why, REFUSAL_UNSUPPORTED, "the CPU component is disabled: %s",
               component->disabled_reason);
        report(&why);
    } else if (IS_PRESET(code) && !definition_of_code(code, &why) && why.kind != REFUSAL_UNKNOWN) {
        report(&why);
    }
    return outcome;
}

PUBLIC int PAPI_add_event(int EventSet, int Event)
{
    const int outcome = FRAMEWORK(PAPI_add_event)(EventSet, Event);
    /* No hook tells us of an event whose natives were all in the set already. */
    const EventSetInfo_t *info = event_set_find(EventSet);
    if (outcome == PAPI_OK && info->CmpIdx == OUR_COMPONENT)
        event_set_unsettle(info->ctl_state);
    return absence_explain(outcome, Event);
}

PUBLIC int PAPI_query_event(int EventCode)
{
    return absence_explain(FRAMEWORK(PAPI_query_event)(EventCode), EventCode);
}

PUBLIC int PAPI_event_name_to_code(const char *in, int *out)
{
    /* A spelling that has come to us before would come to us again, after a long search. */
    const struct native *native = in && out ? native_find(in) : NULL;
    if (native) {
        *out = native->papi_code;
        return PAPI_OK;
    }
    /* The framework offers a `pmu::` name only to a component that lists that very prefix. */
    char addressed[2 * EVENT_NAME_SIZE] = "";
    if (in && inventory_lacks_prefix(in)) {
        text_append(addressed, sizeof addressed, "%s:::%s", _perf_event_vector.cmp_info.name, in);
        in = addressed;
    }
    return absence_explain(FRAMEWORK(PAPI_event_name_to_code)(in, out), 0);
}

/* A missing preset's reason is its note. Storing a hundred of them would slow every init. */
PUBLIC int PAPI_get_event_info(int EventCode, PAPI_event_info_t *info)
{
    const int outcome = FRAMEWORK(PAPI_get_event_info)(EventCode, info);
    struct refusal why;
    if (outcome == PAPI_OK && IS_PRESET(EventCode) && !definition_of_code(EventCode, &why) &&
        why.kind != REFUSAL_UNKNOWN)
        text_copy(info->note, sizeof info->note, refusal_clause(&why, info->symbol));
    return outcome;
}

PUBLIC const PAPI_component_info_t *PAPI_get_component_info(int cidx)
{
    if (cidx == OUR_COMPONENT)
        inventory_complete();
    return FRAMEWORK(PAPI_get_component_info)(cidx);
}

static unsigned long thread_id(void)
{
    static _Thread_local struct identity known;
    static _Thread_local unsigned long id;
    if (!identity_is_caller(&known) || !id) {
        id = _papi_gettid();
        known = identity_of_caller();
    }
    return id;
}

/* The high-level API asks the kernel for the thread's id twice in each region. */
PUBLIC int PAPI_thread_init(unsigned long (*id_fn)(void))
{
    const bool remembers = id_fn == _papi_gettid && process_prepare();
    return FRAMEWORK(PAPI_thread_init)(remembers ? thread_id : id_fn);
}
