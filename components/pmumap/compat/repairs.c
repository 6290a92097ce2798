#include "components/pmumap/compat/repairs.h"

#include <linux-memory.h>
#include <linux-timer.h>
#include <malloc.h>
#include <stdio.h>

#include "lib/base/text.h"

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

int repair_component_index(const char *name)
{
    for (int i = 0; i < papi_num_components; i++)
        if (strcmp(_papi_hwd[i]->cmp_info.name, name) == 0)
            return i;
    return PAPI_ENOCMP;
}

/* Each is at least twice as large as the one before it. */
static void *old_tables[3 * 64];
static _Atomic size_t old_table_count;

void *pmumap_grow_table(void *table, size_t size)
{
    const size_t old_size = table ? malloc_usable_size(table) : 0;
    if (size <= old_size)
        return table;
    void *grown = malloc(size > 2 * old_size ? size : 2 * old_size);
    if (!grown || !table)
        return grown;
    memcpy(grown, table, old_size);
    const size_t place = old_table_count++;
    if (place < LENGTH_OF(old_tables))
        old_tables[place] = table;
    return grown;
}

void repair_free_old_tables(void)
{
    for (size_t i = 0; i < old_table_count && i < LENGTH_OF(old_tables); i++)
        free(old_tables[i]);
    old_table_count = 0;
}

static void natives_release(EventSetInfo_t *info, const EventInfo_t *event)
{
    NativeInfo_t *natives = info->NativeInfoArray;
    for (int i = info->NativeCount; i-- > 0;) {
        for (size_t term = 0; term < PAPI_EVENTS_IN_DERIVED_EVENT; term++)
            natives[i].ni_owners -= event->pos[term] == natives[i].ni_position;
        if (natives[i].ni_owners > 0)
            continue;
        const NativeInfo_t vacant = {
            .ni_event = -1, .ni_papi_code = -1, .ni_position = -1, .ni_bits = natives[i].ni_bits};
        memmove(&natives[i], &natives[i + 1], (size_t)(--info->NativeCount - i) * sizeof *natives);
        natives[info->NativeCount] = vacant;
    }
}

void repair_remove_column(EventSetInfo_t *info, int column)
{
    EventInfo_t *events = info->EventInfoArray;
    natives_release(info, &events[column]);
    const int last = --info->NumberOfEvents;
    const size_t later = (size_t)(last - column);
    memmove(&events[column], &events[column + 1], later * sizeof *events);
    memmove(&info->sw_stop[column], &info->sw_stop[column + 1], later * sizeof *info->sw_stop);
    info->sw_stop[last] = 0;
    events[last] = (EventInfo_t){.event_code = (unsigned)PAPI_NULL, .derived = NOT_DERIVED};
    for (size_t term = 0; term < PAPI_EVENTS_IN_DERIVED_EVENT; term++)
        events[last].pos[term] = PAPI_NULL;
    repair_overflow_columns(info);
}

static void columns_find(const EventSetInfo_t *info, const int *codes, int *columns, int count)
{
    for (int i = 0; i < count; i++)
        columns[i] = _papi_hwi_lookup_EventCodeIndex(info, (unsigned)codes[i]);
}

void repair_overflow_columns(EventSetInfo_t *info)
{
    columns_find(info, info->overflow.EventCode, info->overflow.EventIndex,
                 info->overflow.event_counter);
    columns_find(info, info->profile.EventCode, info->profile.EventIndex,
                 info->profile.event_counter);
}

void repair_deadlines(EventSetInfo_t *info, const long long *values)
{
    EventSetOverflowInfo_t *overflow = &info->overflow;
    for (int i = 0; i < overflow->event_counter; i++) {
        const long long reached = values ? values[overflow->EventIndex[i]] : -1;
        overflow->deadline[i] =
            reached < 0 ? overflow->threshold[i] : overflow->deadline[i] - reached;
    }
}

void repair_hardware_info(const char *model)
{
    PAPI_hw_info_t *hardware = &_papi_hwi_system_info.hw_info;
    mmtimer_setup();
    if (!*hardware->model_string && model)
        text_copy(hardware->model_string, sizeof hardware->model_string, model);
}

void repair_detach(EventSetInfo_t *info)
{
    _papi_hwi_lookup_or_create_thread(&info->master, 0);
}

void repair_thread_record(void)
{
#ifdef HAVE_THREAD_LOCAL_STORAGE
    const unsigned long id = PAPI_thread_id();
    _papi_hwi_lock(THREADS_LOCK);
    const volatile ThreadInfo_t *record = _papi_hwi_thread_head;
    while (record && record != _papi_hwi_my_thread && record->next != _papi_hwi_thread_head)
        record = record->next;
    if (!record || record != _papi_hwi_my_thread || record->tid != id)
        _papi_hwi_my_thread = NULL;
    _papi_hwi_unlock(THREADS_LOCK);
#endif
}

void repair_cleanup(EventSetInfo_t *info)
{
    if (info->state & PAPI_ATTACHED)
        info->master = _papi_hwi_lookup_thread(0) ? _papi_hwi_lookup_thread(0) : info->master;
    info->state &= ~(PAPI_ATTACHED | PAPI_CPU_ATTACHED);
}

/* The executable's code and data, and the anonymous memory that follows those. */
static void executable_find(FILE *maps, PAPI_exe_info_t *executable)
{
    PAPI_address_map_t *found = &executable->address_info;
    char line[2 * PAPI_HUGE_STR_LEN];
    for (bool past_data = false; fgets(line, sizeof line, maps);) {
        char *rest = NULL;
        *strchrnul(line, '\n') = '\0';
        /* NOLINTBEGIN(performance-no-int-to-ptr): sscanf would be a fifth of some inits */
        void *start = (void *)strtoul(line, &rest, 16);
        void *end = (void *)strtoul(rest + 1, &rest, 16);
        /* NOLINTEND(performance-no-int-to-ptr) */
        const char *rights = rest + 1, *path = strchrnul(rights, '/');
        const bool own = strcmp(path, executable->fullname) == 0;
        if (own && rights[2] == 'x') {
            found->text_start = start, found->text_end = end;
        } else if (own && rights[1] == 'w') {
            found->data_start = start, found->data_end = end;
            past_data = true;
        } else if (!own && past_data) {
            if (rights[1] == 'w' && !*path)
                found->bss_start = start, found->bss_end = end;
            return;
        }
    }
}

int pmumap_update_address_maps(papi_mdi_t *system)
{
    if (PAPI_is_initialized() != PAPI_NOT_INITED)
        return _linux_update_shlib_info(system);
    FILE *maps = fopen("/proc/self/maps", "re");
    if (maps) {
        executable_find(maps, &system->exe_info);
        fclose(maps);
    }
    return PAPI_OK;
}
