#include "components/pmumap/compat/repairs.h"

#include "components/pmumap/perf_event/definitions.h"

static int no_such_event(const char *name, unsigned *code)
{
    (void)name, (void)code;
    return PAPI_ENOEVNT;
}

void repair_unknown_names(void)
{
    papi_vector_t *last = _papi_hwd[papi_num_components - 1];
    if (strcmp(last->cmp_info.name, "sysdetect") == 0)
        last->ntv_name_to_code = no_such_event;
}

void repair_set_table(void)
{
    const int sets_without_growing = 1024;
    DynamicArray_t *table = &_papi_hwi_system_info.global_eventset_map;
    EventSetInfo_t **slots = calloc((size_t)sets_without_growing, sizeof(EventSetInfo_t *));
    if (!slots)
        return;
    free(table->dataSlotArray); /* init has just made it, so it is empty */
    table->dataSlotArray = slots;
    table->totalSlots = table->availSlots = sets_without_growing;
}

static const unsigned *terms_of(const EventInfo_t *event, size_t *count)
{
    const hwi_presets_t *definition = definition_entry((int)event->event_code);
    *count = definition ? definition->count : 1;
    return definition ? definition->code : &event->event_code;
}

static void native_claim(EventSetInfo_t *core, int papi_code)
{
    NativeInfo_t *native = core->NativeInfoArray;
    const NativeInfo_t *end = native + core->NativeCount;
    while (native < end && native->ni_papi_code != papi_code)
        native++;
    if (native == end) {
        if (core->NativeCount == _perf_event_vector.cmp_info.num_mpx_cntrs)
            return;
        native->ni_event = _papi_hwi_eventcode_to_native(papi_code);
        native->ni_papi_code = papi_code;
        native->ni_position = -1;
        native->ni_owners = 0;
        core->NativeCount++;
    }
    native->ni_owners++;
}

int repair_natives(EventSetInfo_t *core)
{
    const int present = core->NativeCount;
    for (int i = 0; i < present; i++)
        core->NativeInfoArray[i].ni_owners = 0;
    for (int i = 0; i < core->NumberOfEvents; i++) {
        size_t count = 0;
        const unsigned *terms = terms_of(&core->EventInfoArray[i], &count);
        for (size_t term = 0; term < count; term++)
            native_claim(core, (int)terms[term]);
    }
    const int outcome = _perf_event_vector.update_control_state(
        core->ctl_state, core->NativeInfoArray, core->NativeCount, NULL);
    if (outcome == PAPI_OK)
        _papi_hwi_map_events_to_native(core);
    else
        core->NativeCount = present;
    return outcome;
}

static bool event_loses_a_term(const EventInfo_t *event, const bool *stays)
{
    for (size_t term = 0; term < PAPI_EVENTS_IN_DERIVED_EVENT && event->pos[term] >= 0; term++)
        if (!stays[event->pos[term]])
            return true;
    return false;
}

void repair_stopped_counts(EventSetInfo_t *core, const bool *stays)
{
    const size_t count = (size_t)core->NumberOfEvents;
    size_t leaving = 0;
    while (leaving < count && !event_loses_a_term(&core->EventInfoArray[leaving], stays))
        leaving++;
    /* A user-defined event goes in several steps, which cannot be told apart. */
    if (leaving == count || user_defined_events_count > 0) {
        memset(core->sw_stop, 0, count * sizeof *core->sw_stop);
        return;
    }
    memmove(&core->sw_stop[leaving], &core->sw_stop[leaving + 1],
            (count - leaving - 1) * sizeof *core->sw_stop);
    core->sw_stop[count - 1] = 0;
}

static void columns_find(const EventSetInfo_t *core, const int *codes, int *columns, int count)
{
    for (int i = 0; i < count; i++)
        columns[i] = _papi_hwi_lookup_EventCodeIndex(core, (unsigned)codes[i]);
}

void repair_overflow_columns(EventSetInfo_t *core)
{
    columns_find(core, core->overflow.EventCode, core->overflow.EventIndex,
                 core->overflow.event_counter);
    columns_find(core, core->profile.EventCode, core->profile.EventIndex,
                 core->profile.event_counter);
}

void repair_deadlines(EventSetInfo_t *core)
{
    for (int i = 0; i < core->overflow.event_counter; i++)
        core->overflow.deadline[i] = core->overflow.threshold[i];
}

void repair_detach(EventSetInfo_t *core)
{
    _papi_hwi_lookup_or_create_thread(&core->master, 0);
}

void repair_cleanup(EventSetInfo_t *core)
{
    if (core->state & PAPI_ATTACHED)
        core->master = _papi_hwi_lookup_thread(0) ? _papi_hwi_lookup_thread(0) : core->master;
    core->state &= ~(PAPI_ATTACHED | PAPI_CPU_ATTACHED);
}
